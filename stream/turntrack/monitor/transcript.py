"""A call's turns, and what the page reads from them: stretches on one subject, and the words that a search found."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import msgspec

from turntrack.core.reading import UNFAMILIAR_FROM, is_framing
from turntrack.monitor.search import Search, Wording, marked

UNFAMILIAR = "Unfamiliar"
_EXCERPTS = 3  # in one row
_CONTEXT_CHARS = 60  # on each side of a match
_MARKS = 200  # for each term and speaker


class TranscriptLine(msgspec.Struct, gc=False):
    """One turn, from its two updates. `tag` and `topic` are as the latest revision has them."""

    turn: int
    speaker: str
    time: float
    text: str | None = None
    tag: str | None = None
    topic: str | None = None
    segment: int | None = None
    state: int | None = None
    name: str | None = None
    next_name: str | None = None
    out_of_order: bool = False
    unfamiliar: float | None = None
    subject: str | None = None  # what the page shows: the topic, or UNFAMILIAR

    def set_tag(self, tag: str) -> None:
        self.tag, self.topic = tag, tag[2:] or None
        self.subject = UNFAMILIAR if (self.unfamiliar or 0) >= UNFAMILIAR_FROM else self.topic


def _begins_segment(before: TranscriptLine, line: TranscriptLine) -> bool:
    # The topics are compared too, since the turn with the B tag may not have come yet.
    return line.topic != before.topic or line.tag == f"B-{line.topic}"


def number_segments(lines: list[TranscriptLine]) -> None:
    """Count the segments as the revised tags have them. Where early turns are gone, go on from the worker's count."""
    tagged = [line for line in lines if line.tag]
    if not tagged:
        return
    first = tagged[0]
    number = (first.segment or 0) if first.turn else 0
    if first.topic is None:
        first.segment, number = None, number - 1
    else:
        first.segment = number
    for before, line in pairwise(tagged):
        if line.topic and _begins_segment(before, line):
            number += 1
        line.segment = number if line.topic else None


def stretches_of(lines: list[TranscriptLine]) -> list[list[TranscriptLine]]:
    """The segments as they are shown. Unfamiliar turns in a row are one stretch, whatever their tags."""
    stretches: list[list[TranscriptLine]] = []
    for line in lines:
        if line.tag is None:
            continue
        before = stretches[-1][-1] if stretches else None
        if (
            before
            and before.subject == line.subject
            and (line.subject == UNFAMILIAR or not _begins_segment(before, line))
        ):
            stretches[-1].append(line)
        else:
            stretches.append([line])
    return stretches


def main_subject(stretches: list[list[TranscriptLine]]) -> str | None:
    turns: Counter[str] = Counter()
    for stretch in stretches:
        if (subject := stretch[0].subject) and not is_framing(subject):
            turns[subject] += len(stretch)
    return turns.most_common(1)[0][0] if turns else None


def entered_state(lines: list[TranscriptLine]) -> float | None:
    """When the call came into its present state."""
    stay: list[TranscriptLine] = []
    for line in reversed(lines):
        if line.state is None:
            continue
        if stay and line.state != stay[0].state:
            break
        stay.append(line)
    return min((line.time for line in stay), default=None)


def marked_turns(search: Search, wording: Wording, lines: Mapping[int, TranscriptLine]) -> dict[int, list[str]]:
    """The turns that match, each in pieces of which every second one is a match."""
    hits = wording.hits(search.terms, _MARKS)
    return {turn: marked(lines[turn].text or "", places) for turn, places in hits.items()}


def excerpts(search: Search, wording: Wording, lines: Mapping[int, TranscriptLine]) -> list[list[str]]:
    """Why a call was found, in such pieces: where the search stands as a whole, or else where each term does."""
    is_whole = search.whole.in_speech in wording.speech or search.whole.in_facts in wording.facts
    terms = [search.whole] if is_whole else search.terms
    hits = wording.hits(terms, most=1)
    said = [_shortened(marked(lines[turn].text or "", hits[turn])) for turn in sorted(hits)[:_EXCERPTS]]
    facts = dict.fromkeys(wording.fact_with(term) for term in terms if term.in_speech not in wording.speech)
    return [*(["", fact, ""] for fact in facts if fact), *said]


def _shortened(pieces: list[str]) -> list[str]:
    if len(pieces) == 1:
        return pieces
    before, *matches, after = pieces
    if len(before) > _CONTEXT_CHARS:
        before = "…" + before[-_CONTEXT_CHARS:].split(" ", 1)[-1]
    if len(after) > _CONTEXT_CHARS:
        after = after[:_CONTEXT_CHARS].rsplit(" ", 1)[0] + "…"
    return [before, *matches, after]
