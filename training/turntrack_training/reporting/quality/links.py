"""Which topics, steps of the flow, signals and rules go with a bad outcome, by more than chance."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.changes import FALSE_ALARMS
from turntrack_training.reporting.examples import Marks
from turntrack_training.reporting.groups import LEAST_CALLS
from turntrack_training.reporting.quality.checks import Check
from turntrack_training.reporting.quality.outcomes import Outcome
from turntrack_training.reporting.quality.strata import Counts, Evidence, Gap, by_topics, crossed, evidence, reasons_of

TOPIC, STEP = "topic", "step"
_TELLING_IF_ABSENT = (STEP, "signal")  # such as a booking that is never confirmed, or no thanks


class Link(NamedTuple):
    trait: Check
    is_absent: bool  # the calls without it are those that go badly
    gap: Gap


class Links(NamedTuple):
    outcome: Outcome
    weighed: int  # traits; none if too few calls have an outcome
    leading: list[Link]  # each holds with the others allowed for; the strongest comes first
    overlapping: list[Link]  # these cannot be told apart from the leading ones


def outcome_links(
    calls: CallTable,
    topics: Topics | None,
    steps: tuple[Sequence[str], Array] | None,
    checks: list[Check],
    outcome: Outcome,
) -> Links:
    """`steps` are the states' names, and the state of each turn."""
    return links(outcome, [*_course(calls, topics, steps), *checks], by_topics(topics, len(calls)))


def _course(calls: CallTable, topics: Topics | None, steps: tuple[Sequence[str], Array] | None) -> Iterator[Check]:
    """Each topic and step, as a check that applies to every call."""
    everyone = np.ones(len(calls), bool)
    if topics:
        for column, has in enumerate(reasons_of(topics).T):
            name = topics.names[column]
            yield Check(TOPIC, name, everyone, has, Marks(np.flatnonzero(topics.columns == column), f"under {name}"))
    if steps:
        names, path = steps
        for state, name in enumerate(names):
            marks = Marks(np.flatnonzero(path == state), "of this step", name)
            yield Check(STEP, name, everyone, calls.with_any(marks.turns), marks)


def links(outcome: Outcome, traits: list[Check], alike: Array) -> Links:
    """`alike` is each call's stratum by its topics."""
    if outcome.is_known.sum() < LEAST_CALLS:
        return Links(outcome, 0, [], [])
    varying = [
        trait for trait in traits if 0 < (trait.has & outcome.is_known).sum() < (trait.applies & outcome.is_known).sum()
    ]
    weighing = _Weighing(outcome, alike, FALSE_ALARMS / max(1, len(varying)))
    found = [link for trait in varying if (link := weighing.link(trait))]
    leading = weighing.leading(found)
    others = [link for link in found if not any(link is leader for leader in leading)]
    others.sort(key=lambda link: weighing.evidence(link, []).strength, reverse=True)
    return Links(outcome, len(varying), leading, others)


class _Weighing(NamedTuple):
    outcome: Outcome
    alike: Array
    level: float

    def _strata(self, trait: Check) -> Array:
        """A topic cannot be judged among calls on the same topics."""
        return np.zeros_like(self.alike) if trait.kind == TOPIC else self.alike

    def link(self, trait: Check) -> Link | None:
        among = trait.applies & self.outcome.is_known
        for is_absent in (False, True) if trait.kind in _TELLING_IF_ABSENT else (False,):
            is_own = among & (trait.has != is_absent)
            link = Link(trait, is_absent, Gap.of(self.outcome.is_bad, self._strata(trait), is_own, among & ~is_own))
            if link.gap.is_more and link.gap.is_worth_naming and self._holds(self.evidence(link, [])):
                return link
        return None

    def evidence(self, link: Link, allowing_for: list[Link]) -> Evidence:
        trait, is_bad, strata = link.trait, self.outcome.is_bad, self._strata(link.trait)
        for other in allowing_for:
            if other is not link:
                strata = crossed(strata, other.trait.has)
        among = trait.applies & self.outcome.is_known
        return evidence(
            Counts.of(is_bad, strata, among & (trait.has != link.is_absent)), Counts.of(is_bad, strata, among)
        )

    def _holds(self, found: Evidence) -> bool:
        return found.chance < self.level and found.score > 0

    def leading(self, found: list[Link]) -> list[Link]:
        """The strongest is allowed for before the next is tested, so that one cause does not fill the list."""
        chosen: list[Link] = []
        while found:
            tested = [(self.evidence(link, chosen), link) for link in found]
            holding = [pair for pair in tested if self._holds(pair[0])]
            if not holding:
                break
            chosen.append(max(holding, key=lambda pair: pair[0].strength)[1])
            found = [link for link in found if link is not chosen[-1]]
        # An early choice may have stood in for later ones, as a topic does for a check that is often missed in it.
        while True:
            chosen = sorted(chosen, key=lambda link: self.evidence(link, chosen).strength, reverse=True)
            if len(chosen) < 2 or self._holds(self.evidence(chosen[-1], chosen)):
                return chosen
            chosen.pop()
