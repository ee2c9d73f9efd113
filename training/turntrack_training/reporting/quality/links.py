"""Which topics, signals, rules, lines and steps of the flow go with a bad outcome, by more than chance."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.corpus import utterances_of
from turntrack_training.keywords import Keywords
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.chance import FALSE_ALARMS, LEAST_CALLS, Counts, Evidence, Gap, crossed, evidence
from turntrack_training.reporting.examples import Marks, shortened
from turntrack_training.reporting.quality.checks import SIGNAL, Check
from turntrack_training.reporting.quality.outcomes import Outcome

TOPIC, STEP, LINE = "topic", "step", "line"
_TELLING_IF_ABSENT = (STEP, SIGNAL)  # such as a booking that is never confirmed, or no thanks
_MOST_LINES, _LEAST_USES, _LEAST_TOKENS = 300, 10, 4


class Link(NamedTuple):
    trait: Check
    is_absent: bool  # the calls without it are those that go badly
    gap: Gap
    quote: str = ""  # what a step sounds like where it goes badly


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
    keywords: Keywords,
) -> Links:
    """`steps` are the states' names, and the state of each turn."""
    # Of two traits with the same calls the earlier is listed, so those that say most come first.
    traits = [*(_topics(topics) if topics else ()), *checks, *_lines(calls), *(_steps(calls, *steps) if steps else ())]
    found = links(outcome, traits, topics.strata() if topics else np.zeros(len(calls), int))
    return found._replace(
        leading=[_quoted(link, calls, keywords) for link in found.leading],
        overlapping=[_quoted(link, calls, keywords) for link in found.overlapping],
    )


def _topics(topics: Topics) -> Iterator[Check]:
    for column, (name, has) in enumerate(zip(topics.names, topics.reasons.T, strict=True)):
        marks = Marks(np.flatnonzero(topics.columns == column), f"under {name}")
        yield Check(TOPIC, name, np.ones_like(has), has, marks)


def _steps(calls: CallTable, names: Sequence[str], path: Array) -> Iterator[Check]:
    for state, name in enumerate(names):
        yield _of_turns(calls, STEP, name, Marks(np.flatnonzero(path == state), "of this step", name))


def _lines(calls: CallTable) -> Iterator[Check]:
    """The lines that are said most often. A refusal may share its state with many harmless replies."""
    turns, rows = utterances_of(calls.corpus), defaultdict(list)
    for row, said in enumerate(turns):
        if len(said.tokens) >= _LEAST_TOKENS:
            rows[said.speaker, said.text].append(row)
    for speaker, text in sorted(rows, key=lambda line: -len(rows[line]))[:_MOST_LINES]:
        if len(rows[speaker, text]) >= _LEAST_USES:
            marks = Marks(np.array(rows[speaker, text]), "with this line")
            yield _of_turns(calls, LINE, f"{speaker}: “{shortened(text)}”", marks)


def _of_turns(calls: CallTable, kind: str, name: str, marks: Marks) -> Check:
    return Check(kind, name, np.ones(len(calls), bool), calls.with_any(marks.turns), marks)


def _quoted(link: Link, calls: CallTable, keywords: Keywords) -> Link:
    """A step covers many lines. Of each bad call's, mark only the one most like what sets the bad calls apart."""
    if link.trait.kind != STEP or link.is_absent:
        return link
    every = link.trait.marks.turns
    bad = every[np.isin(calls.layout.owner[every], link.gap.hits)]
    bad = bad[np.argsort(-(keywords.in_turns[bad] @ keywords.worth(bad, every)), kind="stable")]
    marked = np.sort(bad[np.unique(calls.layout.owner[bad], return_index=True)[1]])
    quote = keywords.texts[keywords.typical(marked, 1, every)[0]]
    return link._replace(trait=link.trait._replace(marks=link.trait.marks._replace(turns=marked)), quote=quote)


def links(outcome: Outcome, traits: list[Check], alike: Array) -> Links:
    """`alike` is each call's stratum by its topics."""
    if outcome.is_known.sum() < LEAST_CALLS:
        return Links(outcome, 0, [], [])
    varying = [
        trait for trait in traits if 0 < (trait.has & outcome.is_known).sum() < (trait.applies & outcome.is_known).sum()
    ]
    # The many lines take half of the chance of a false alarm, or they would hide every other link.
    counts = Counter(trait.kind == LINE for trait in varying)
    weighing = _Weighing(outcome, alike, {is_line: FALSE_ALARMS / len(counts) / n for is_line, n in counts.items()})
    found = [link for trait in varying if (link := weighing.link(trait))]
    leading = weighing.leading(found)
    others = [link for link in found if not any(link is leader for leader in leading)]
    others.sort(key=lambda link: weighing.evidence(link, []).strength, reverse=True)
    return Links(outcome, len(varying), leading, others)


class _Weighing(NamedTuple):
    outcome: Outcome
    alike: Array
    levels: dict[bool, float]  # by whether the trait is a line

    def _strata(self, trait: Check) -> Array:
        """A topic cannot be judged among calls on the same topics."""
        return np.zeros_like(self.alike) if trait.kind == TOPIC else self.alike

    def link(self, trait: Check) -> Link | None:
        among = trait.applies & self.outcome.is_known
        for is_absent in (False, True) if trait.kind in _TELLING_IF_ABSENT else (False,):
            is_own = among & (trait.has != is_absent)
            link = Link(trait, is_absent, Gap.of(self.outcome.is_bad, self._strata(trait), is_own, among & ~is_own))
            if link.gap.is_more and link.gap.is_worth_naming and self._holds(link, []):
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

    def _holds(self, link: Link, allowing_for: list[Link]) -> bool:
        found = self.evidence(link, allowing_for)
        return found.chance < self.levels[link.trait.kind == LINE] and found.score > 0

    def leading(self, found: list[Link]) -> list[Link]:
        """The strongest comes first. Another is listed only if it still matters among calls alike in those before."""
        chosen: list[Link] = []
        while holding := [link for link in found if self._holds(link, chosen)]:
            chosen.append(max(holding, key=lambda link: self.evidence(link, chosen).strength))
            found = [link for link in found if link is not chosen[-1]]
        # An early choice may have stood in for later ones, as a topic does for a check that is often missed in it.
        while True:
            chosen = sorted(chosen, key=lambda link: self.evidence(link, chosen).strength, reverse=True)
            if len(chosen) < 2 or self._holds(chosen[-1], chosen):
                return chosen
            chosen.pop()
