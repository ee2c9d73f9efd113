"""How groups of calls, such as each agent's, differ from the usual group by more than chance."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import rel_entr

from turntrack.core.meta import ALWAYS_KEPT
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.changes import FALSE_ALARMS, Difference, Trend, difference, fisher, trend
from turntrack_training.reporting.reasons import Spread, Volume, volumes

log = logging.getLogger(__name__)
LEAST_CALLS = 30  # for a group to be compared
MOST_GROUPS = 200
NO_VALUE = "(none)"
# Among very many calls any two groups differ by more than chance, so a difference must also be worth naming.
LEAST_RATIO = 1.1
_TRIMMED = 0.1  # of the calls at each end, so that a forgotten open line does not decide a group's pace

# Given the calls to go by and the groups to choose from: the one that differs most from the others, and its p-value.
_Test = Callable[[Array, Array], tuple[int, float]]


class Pace(NamedTuple):
    ratio: float  # of a group's calls' length to that of the usual groups' calls on the same main topics
    calls: Array  # those that lie on that side of the usual length


class Group(NamedTuple):
    name: str
    calls: Array
    seconds: Spread | None
    turns: Spread | None
    is_compared: bool
    topics: list[Volume]
    mix: list[Difference]  # in its topics
    pace: Pace | None
    trend: Trend | None

    @property
    def differs(self) -> bool:
        return bool(self.mix or self.pace)


class Split(NamedTuple):
    key: str
    groups: list[Group]  # the largest
    group_count: int


def meta_keys(calls: CallTable) -> list[str]:
    """The commonest first."""
    return keys_of(calls.corpus)


def keys_of(corpus: Corpus) -> list[str]:
    keys = Counter(key for dialogue in corpus for key in dialogue.utterances[-1].meta or ())
    return [key for key, _ in keys.most_common()]


def key_among(known: list[str], key: str) -> str | None:
    """The key of `meta` that a user means."""
    spellings = {option.casefold(): option for option in reversed(known)}
    return key if key in known else spellings.get(key.casefold().removeprefix("meta."))


def splits(
    calls: CallTable, topics: Topics | None, by: Sequence[str], since: date | None = None
) -> tuple[list[Split], list[str]]:
    """One for each key of `by`, or else for agent and queue. Then the keys of `by` that no call has."""
    known = meta_keys(calls)
    wanted = {key: key_among(known, key) for key in by or ALWAYS_KEPT}
    missing = [key for key in by if wanted[key] is None]
    for key in missing:
        log.warning("no column or key of meta is named `%s`, so the report is not split by it", key)
    keys = list(dict.fromkeys(key for key in wanted.values() if key is not None))
    return [_split(calls, topics, key, max(1, MOST_GROUPS // len(keys)), since) for key in keys], missing


def name_in(calls: CallTable, call: int, key: str) -> str:
    """The call's value of a key of `meta`, as it is shown."""
    value = (calls.corpus[call].utterances[-1].meta or {}).get(key)
    if value is None or value == "":
        return NO_VALUE
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:100]


def _split(calls: CallTable, topics: Topics | None, key: str, most: int, since: date | None) -> Split:
    names = [name_in(calls, call, key) for call in range(len(calls))]
    sizes = Counter(names)
    numbers = {name: number for number, name in enumerate(sorted(sizes, key=lambda name: (-sizes[name], name)))}
    group_of = np.array([numbers[name] for name in names])  # [call]
    shown = list(numbers)[:most]
    compared = np.flatnonzero([LEAST_CALLS <= sizes[name] <= len(calls) - LEAST_CALLS for name in shown])
    # The groups, and each one's three kinds of difference, share the chance of a false alarm.
    level = FALSE_ALARMS / 3 / max(1, len(compared))
    lengths = calls.layout.lengths if np.isnan(calls.seconds).all() else calls.seconds
    main = topics.main if topics else np.zeros(len(calls), int)
    found_paces = paces(lengths, main, group_of, compared, level)
    found_mixes = mixes(topics.has, group_of, compared, level) if topics else {}
    groups = []
    for number, name in enumerate(shown):
        own = np.flatnonzero(group_of == number)
        group = Group(
            name=name,
            calls=own,
            seconds=Spread.of(calls.seconds, own),
            turns=Spread.of(calls.layout.lengths, own),
            is_compared=number in compared,
            topics=volumes(topics, own) if topics else [],
            mix=found_mixes.get(number, []),
            pace=found_paces.get(number),
            trend=trend(calls, topics, own, since, level) if number in compared else None,
        )
        groups.append(group)
    return Split(key, groups, len(sizes))


def outliers_of(test: _Test, group_of: Array, compared: Array, level: float) -> tuple[list[int], Array]:
    """The groups that stand out, and which calls are those of the others, the usual groups.

    The group that differs most is set aside before the next is tested. If it stayed among the rest, one slow group
    would make every ordinary one look quick.
    """
    outliers: list[int] = []
    is_usual = np.ones(len(group_of), bool)
    while len(candidates := np.setdiff1d(compared, outliers)):
        group, chance = test(is_usual, candidates)
        remaining = is_usual & (group_of != group)
        if chance >= level or remaining.sum() < LEAST_CALLS:
            break
        outliers.append(group)
        is_usual = remaining
    return outliers, is_usual


def paces(lengths: Array, main: Array, group_of: Array, compared: Array, level: float) -> dict[int, Pace]:
    """By group. A call is set against those with its main topic alone, so a hard topic makes no agent slow."""
    is_measured = ~np.isnan(lengths)

    def test(is_usual: Array, candidates: Array) -> tuple[int, float]:
        rows = is_usual & is_measured
        scores = _rank_scores(lengths[rows], main[rows], group_of[rows], group_of.max() + 1)[candidates]
        furthest = np.lexsort((scores, np.abs(scores).round(6)))[-1]  # of two groups, name the slower
        return int(candidates[furthest]), float(2 * stats.norm.sf(abs(scores[furthest])))

    outliers, is_usual = outliers_of(test, group_of, compared, level)
    excess = np.full(len(lengths), np.nan)  # [call]: the log of its length, less what is usual for its main topic
    for topic in np.unique(main[is_usual & is_measured]):
        alike = (main == topic) & is_measured
        excess[alike] = np.log(lengths[alike]) - stats.trim_mean(np.log(lengths[alike & is_usual]), _TRIMMED)
    found = {}
    for group in outliers:
        own = np.flatnonzero((group_of == group) & ~np.isnan(excess))
        typical = stats.trim_mean(excess[own], _TRIMMED) if len(own) else 0.0
        if abs(typical) >= np.log(LEAST_RATIO):
            found[group] = Pace(float(np.exp(typical)), own[excess[own] * typical > 0])
    return found


def _rank_scores(lengths: Array, main: Array, group_of: Array, groups: int) -> Array:
    """[group]: its calls' ranks within their topics, in standard deviations. This is van Elteren's test."""
    totals, variances = np.zeros(groups), np.zeros(groups)
    for topic in np.unique(main):
        alike = main == topic
        count = alike.sum()
        ranks = stats.rankdata(lengths[alike]) / (count + 1) - 1 / 2
        sizes = np.bincount(group_of[alike], minlength=groups)
        totals += np.bincount(group_of[alike], ranks, groups)
        variances += ranks.var() * sizes * (count - sizes) / max(1, count - 1)
    return np.asarray(totals / np.sqrt(variances + 1e-9))


def mixes(has: Array, group_of: Array, compared: Array, level: float) -> dict[int, list[Difference]]:
    """By group, the topics of which it has more or less, the largest difference first. `has` is [call, topic]."""
    found = defaultdict(list)
    for column in range(has.shape[1]):
        test = partial(_share_test, has[:, column], group_of)
        outliers, is_usual = outliers_of(test, group_of, compared, level / has.shape[1])
        for group in outliers:
            gap = difference(has, column, np.flatnonzero(group_of == group), np.flatnonzero(is_usual))
            if max(gap.share, gap.other_share) >= LEAST_RATIO * min(gap.share, gap.other_share):
                found[group].append(gap)
    return {group: sorted(own, key=lambda gap: -gap.size) for group, own in found.items()}


def _share_test(has: Array, group_of: Array, is_usual: Array, candidates: Array) -> tuple[int, float]:
    """The likelihood ratio picks the group, since it is quick, and Fisher's test judges it."""
    sizes, hits = (np.bincount(group_of, counted)[candidates] for counted in (is_usual, is_usual & has))
    other_sizes, other_hits = is_usual.sum() - sizes, has[is_usual].sum() - hits
    share = has[is_usual].mean()
    evidence = sum(
        rel_entr(some, calls * share) + rel_entr(calls - some, calls * (1 - share))
        for some, calls in ((hits, sizes), (other_hits, other_sizes))
    )
    best = np.lexsort((hits / sizes, np.round(evidence, 6)))[-1]  # of two groups, name the one with more
    return int(candidates[best]), float(fisher(hits[best], sizes[best], other_hits[best], other_sizes[best]))
