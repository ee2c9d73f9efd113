"""The few things that a manager should know first, each as one sentence with its number and its example calls."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import Topics
from turntrack_training.reporting.chance import Gap
from turntrack_training.reporting.changes import Trend, largest_changes
from turntrack_training.reporting.examples import NO_TURNS, Marks, shortened
from turntrack_training.reporting.formats import day, group_name, percent
from turntrack_training.reporting.groups import Split
from turntrack_training.reporting.quality.checks import MISSED, RULE, SIGNAL, Check
from turntrack_training.reporting.quality.links import LINE, TOPIC, Link, Links
from turntrack_training.reporting.quality.scorecard import Score
from turntrack_training.reporting.subjects.words import Subject

MOST_FINDINGS = 5
_MOST_OF_A_KIND = 2
_LEAST_SHARE = 0.05  # of its calls, for what is not critical


class Finding(NamedTuple):
    """A sentence in three pieces, of which the middle one opens the calls."""

    opening: str
    number: str
    ending: str
    calls: Array
    about: Marks | str  # the turns to mark, or their topic
    part: str  # the id of the page's part that says more
    is_critical: bool = False


def findings(
    scorecard: list[Score],
    links: Links | None,
    outcome_score: Score | None,
    topics: Topics | None,
    trend: Trend | None,
    new: Sequence[Subject],
    splits: list[Split],
) -> list[Finding]:
    """The most important first. The commonest reason keeps the last place, since every reader asks for it."""
    critical = [score for score in scorecard if score.check.severity == "critical" and len(score.share.hits)]
    trouble = [score for score in scorecard if score.check.is_trouble and score.check.severity != "critical"]
    common = [score for score in _without_echoes(trouble, critical) if score.share.share >= _LEAST_SHARE]
    kinds = [
        map(_of_check, critical),
        _of_groups([outcome_score] if outcome_score else [], "outcome"),
        (_of_link(link) for link in (links.leading if links else ()) if link.gap.is_plain),
        _of_groups(critical + trouble, "scorecard"),
        map(_of_check, common),
        map(_of_subject, new),
        _of_changes(topics, trend),
        _of_paces(splits),
    ]
    reasons = list(_of_reasons(topics)) if topics else []
    ranked = chain.from_iterable(islice(kind, _MOST_OF_A_KIND) for kind in kinds)
    return [*islice(ranked, MOST_FINDINGS - len(reasons)), *reasons]


def _without_echoes(scores: list[Score], critical: list[Score]) -> list[Score]:
    """Leaves out a signal where a rule tells of the same calls."""
    rules = [score.check for score in critical + scores if score.check.kind != SIGNAL]
    return [
        score
        for score in scores
        if score.check.kind != SIGNAL or not any(np.array_equal(score.check.has, rule.has) for rule in rules)
    ]


def _count(hits: Array, calls: Array) -> str:
    return f"{len(hits):,} of {len(calls):,} calls ({percent(len(hits) / len(calls))})"


def _against(gap: Gap) -> str:
    return f", against {len(gap.other_hits):,} of the other {len(gap.other_calls):,} ({percent(gap.other_share)})"


def _event(check: Check) -> str:
    """What happened, as the subject and verb of a sentence."""
    if check.kind == SIGNAL:
        return f"The signal {check.label} was found"
    critical = "critical " if check.severity == "critical" else ""
    if check.kind == MISSED:
        return f"The {critical}check “{check.label}” was missed"
    if check.kind == RULE:
        return f"The {critical}rule “{check.label}” fired"
    return "Calls ended badly"


def _doubt(check: Check, calls: Array) -> str:
    guessed = check.guessed_among(calls)
    return f"; in {guessed:,} of them it was a guess who spoke." if guessed else "."


def _of_check(score: Score) -> Finding:
    check, (calls, hits, *_) = score.check, score.share
    scope = "" if check.applies.all() or check.kind == SIGNAL else " that it applies to"
    ending = scope + _doubt(check, hits)
    opening, is_critical = f"{_event(check)} in ", check.severity == "critical"
    return Finding(opening, _count(hits, calls), ending, hits, check.marks, "scorecard", is_critical)


def _of_groups(scores: list[Score], part: str) -> Iterator[Finding]:
    """For each check, the agent, queue or week that has it most beyond the others. A topic has the links instead."""
    for score in scores:
        check = score.check
        worse = [each for each in score.outliers if each.gap.is_more and each.gap.is_plain and not each.is_topic]
        for key, name, gap in worse[:1]:
            opening = f"{_event(check)} most often for {group_name(key, name)}: in "
            ending = _against(gap) + _doubt(check, gap.hits)
            yield Finding(opening, _count(gap.hits, gap.calls), ending, gap.hits, check.marks, part)


def _of_link(link: Link) -> Finding:
    trait, gap = link.trait, link.gap
    if trait.kind == TOPIC:
        which = f"about {trait.name}"
    elif trait.kind == LINE or link.quote:
        which = f"with a line such as “{shortened(link.quote)}”" if link.quote else f"with the line {trait.name}"
    else:
        which = f"{'without' if link.is_absent else 'with'} the {trait.kind} “{trait.label}”"
    opening = f"Calls {which} ended badly more often: "
    return Finding(opening, _count(gap.hits, gap.calls), _against(gap) + ".", gap.hits, trait.marks, "outcome")


def _of_subject(subject: Subject) -> Finding:
    opening = f"A subject that the model has no topic for ({', '.join(subject.phrases[:3])}) came up in "
    marks = Marks(subject.turns, "on this subject")
    return Finding(opening, f"{len(subject.calls):,} calls", ".", subject.calls, marks, "new")


def _of_changes(topics: Topics | None, trend: Trend | None) -> Iterator[Finding]:
    for change, comparison in largest_changes(trend.comparisons) if trend else ():
        if topics and topics.is_known[change.column]:
            name = topics.names[change.column]
            opening = f"{name} {'rose' if change.is_more else 'fell'} to "
            ending = f" since {day(comparison.since)}, from {percent(change.other_share)} before."
            yield Finding(opening, _count(change.calls, comparison.later), ending, change.calls, name, "trend")


def _of_paces(splits: list[Split]) -> Iterator[Finding]:
    for number, split in enumerate(splits, 1):
        slow = [(group.pace, group.name) for group in split.groups if group.pace and group.pace.ratio > 1]
        for pace, name in sorted(slow, key=lambda pair: -pair[0].ratio)[:1]:
            opening, size = f"The calls of {split.key} {name} take about ", f"{pace.ratio - 1:.0%} longer"
            yield Finding(opening, size, " than is usual for their topics.", pace.calls, NO_TURNS, f"by-{number}")


def _of_reasons(topics: Topics) -> Iterator[Finding]:
    """By the main topic, since a remark on the weather in many calls is not why people call."""
    sizes = np.bincount(topics.main, minlength=len(topics.names)) * topics.is_known
    if sizes.any():
        name, calls = topics.names[int(sizes.argmax())], np.flatnonzero(topics.main == sizes.argmax())
        unknown = int((~topics.is_known[topics.main]).sum())
        kind = "known reason" if unknown > len(calls) else "reason"
        ending = f", but {unknown:,} calls have no known topic." if unknown > len(calls) else "."
        rank = "among the commonest reasons" if (sizes == sizes.max()).sum() > 1 else f"the commonest {kind}"
        opening = f"{name} is {rank} for calling: it is the main topic of "
        yield Finding(opening, _count(calls, topics.main), ending, calls, name, "topics")
