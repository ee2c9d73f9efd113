"""How groups of calls, such as each agent's, differ in their topics and their length by more than chance."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from turntrack.core.meta import ALWAYS_KEPT
from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.chance import FALSE_ALARMS, LEAST_CALLS, LEAST_RATIO, Gap, gaps, outliers_of
from turntrack_training.reporting.changes import Trend, trend
from turntrack_training.reporting.reasons import Spread, Volume, volumes
from turntrack_training.reporting.stints import Stints, key_among, keys_of

log = logging.getLogger(__name__)
MOST_GROUPS = 200
SEVERAL = "(more than one)"  # the group of the calls that were transferred, whose length is no single agent's
_TRIMMED = 0.1  # of the calls at each end, so that a forgotten open line does not decide a group's pace


class Pace(NamedTuple):
    ratio: float  # of a group's calls' length to the usual length for their main topics
    calls: Array  # those that lie on that side of the usual length


class Group(NamedTuple):
    name: str
    calls: Array
    seconds: Spread | None
    turns: Spread | None
    is_compared: bool
    topics: list[Volume]
    mix: dict[int, Gap]  # by topic, where it has more or less; the largest difference first
    pace: Pace | None
    trend: Trend | None

    @property
    def differs(self) -> bool:
        return bool(self.mix or self.pace)


class Split(NamedTuple):
    key: str
    stints: Stints
    groups: list[Group]  # the largest
    group_count: int


def splits(
    calls: CallTable, topics: Topics | None, by: Sequence[str], since: date | None = None
) -> tuple[list[Split], list[str]]:
    """One for each key of `by`, or else for agent and queue. Then the keys of `by` that no call has."""
    known = keys_of(calls.corpus)
    wanted = {key: key_among(known, key) for key in by or ALWAYS_KEPT}
    missing = [key for key in by if wanted[key] is None]
    for key in missing:
        log.warning("no column or key of meta is named `%s`, so the report is not split by it", key)
    keys = list(dict.fromkeys(key for key in wanted.values() if key is not None))
    return [_split(calls, topics, key, max(1, MOST_GROUPS // len(keys)), since) for key in keys], missing


def _split(calls: CallTable, topics: Topics | None, key: str, most: int, since: date | None) -> Split:
    stints = Stints(calls, key)
    names = [SEVERAL if others else name for name, *others in stints.names_by_call]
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
            mix=found_mixes.get(number, {}),
            pace=found_paces.get(number),
            trend=trend(calls, topics, own, since, level) if number in compared else None,
        )
        groups.append(group)
    return Split(key, stints, groups, len(sizes))


def paces(lengths: Array, main: Array, group_of: Array, compared: Array, level: float) -> dict[int, Pace]:
    """By group. A call is set against those with its main topic alone, so a hard topic makes no agent slow."""
    is_measured = ~np.isnan(lengths)

    def test(is_usual: Array, candidates: Array) -> tuple[int, float]:
        rows = is_usual & is_measured
        scores = _rank_scores(lengths[rows], main[rows], group_of[rows], group_of.max() + 1)[candidates]
        furthest = np.lexsort((scores, np.abs(scores).round(6)))[-1]  # of two groups, name the slower
        return int(candidates[furthest]), math.erfc(abs(scores[furthest]) / math.sqrt(2))

    outliers, is_usual = outliers_of(test, group_of, compared, level)
    excess = np.full(len(lengths), np.nan)  # [call]: the log of its length, less what is usual for its main topic
    for topic in np.unique(main[is_usual & is_measured]):
        alike = (main == topic) & is_measured
        excess[alike] = np.log(lengths[alike]) - _trimmed_mean(np.log(lengths[alike & is_usual]))
    found = {}
    for group in outliers:
        own = np.flatnonzero((group_of == group) & ~np.isnan(excess))
        typical = _trimmed_mean(excess[own]) if len(own) else 0.0
        if abs(typical) >= np.log(LEAST_RATIO):
            found[group] = Pace(float(np.exp(typical)), own[excess[own] * typical > 0])
    return found


def _trimmed_mean(values: Array) -> float:
    """SciPy has this and the ranks below, but importing its statistics takes longer than a small report."""
    cut = int(_TRIMMED * len(values))
    return float(np.sort(values)[cut : len(values) - cut].mean())


def _rank_scores(lengths: Array, main: Array, group_of: Array, groups: int) -> Array:
    """[group]: its calls' ranks within their topics, in standard deviations. This is van Elteren's test."""
    totals, variances = np.zeros(groups), np.zeros(groups)
    for topic in np.unique(main):
        alike = main == topic
        count = alike.sum()
        _, places, ties = np.unique(lengths[alike], return_inverse=True, return_counts=True)
        ranks = (ties.cumsum() - (ties - 1) / 2)[places] / (count + 1) - 1 / 2
        sizes = np.bincount(group_of[alike], minlength=groups)
        totals += np.bincount(group_of[alike], ranks, groups)
        variances += ranks.var() * sizes * (count - sizes) / max(1, count - 1)
    return np.asarray(totals / np.sqrt(variances + 1e-9))


def mixes(has: Array, group_of: Array, compared: Array, level: float) -> dict[int, dict[int, Gap]]:
    """By group, the topics of which it has more or less, the largest difference first. `has` is [call, topic]."""
    everyone, one_stratum = np.ones(len(has), bool), np.zeros(len(has), int)
    found = defaultdict(list)
    for column, has_topic in enumerate(has.T):
        for group, gap in gaps(has_topic, everyone, group_of, one_stratum, compared, level / has.shape[1]).items():
            if gap.is_plain:
                found[group].append((column, gap))
    return {group: dict(sorted(own, key=lambda pair: -pair[1].size)) for group, own in found.items()}
