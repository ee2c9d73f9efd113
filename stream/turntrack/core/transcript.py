"""A call, folded from its updates. They may come twice, and in any order."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Self

import msgspec

from turntrack.core.outline import UNFAMILIAR, Outline
from turntrack.core.reading import HORIZON, fits, is_framing, is_unfamiliar
from turntrack.core.timestamps import Timestamp
from turntrack.core.updates import Note, Quote, Revision, StateUpdate, Summary, TopicUpdate

Folded = TopicUpdate | StateUpdate | Summary


class TrackedTurn(msgspec.Struct, gc=False):
    """One turn, from its two updates. `tag`, `topic`, `segment` and `unfamiliar` are as later turns have left them."""

    turn: int
    speaker: str
    time: float = 0.0  # when its first update came, by the reader's clock
    text: str | None = None
    tag: str | None = None
    topic: str | None = None
    segment: int | None = None
    state: int | None = None
    name: str | None = None
    fit: float | None = None
    next_name: str | None = None
    out_of_order: bool = False
    unfamiliar: float | None = None
    subject: str | None = None  # the topic, or UNFAMILIAR
    timestamp: Timestamp | None = None
    audio_time: float | None = None
    model: str | None = None  # the id of the one that tagged it
    signals: dict[str, float] | None = None

    @property
    def labelled_by(self) -> str | None:
        return self.model and f"model {self.model}"

    @property
    def sure_name(self) -> str | None:
        """The state's name, if it can be shown as a fact about this turn."""
        return self.name if fits(self.fit) else None

    def set_tag(self, tag: str) -> None:
        self.tag, self.topic = tag, tag[2:] or None


@dataclass(slots=True)
class Transcript:
    """Read its lines through `in_order`, which brings their subjects and segments up to date."""

    lines: dict[int, TrackedTurn] = field(default_factory=dict)  # by turn
    summary: Summary | None = None
    reason: Quote | None = None  # why the customer called
    last_tagged: TrackedTurn | None = None
    last_placed: TrackedTurn | None = None  # the latest turn with a state

    # What later turns have said of a turn, which may come before the turn itself does.
    _revisions: dict[int, tuple[float, str]] = field(default_factory=dict)  # the reviser's turn, and its tag
    _named_unfamiliar: dict[int, float] = field(default_factory=dict)
    _dropped: int = -1  # the last turn that was dropped

    # The tagged lines pass through these in order, so that an update costs the same however long the call is.
    _open: deque[TrackedTurn] = field(default_factory=deque, compare=False)  # may yet be revised
    _undecided: deque[TrackedTurn] = field(default_factory=deque, compare=False)  # final, but for their subject
    _final: Outline = field(default_factory=Outline, compare=False)
    _current: Outline | None = field(default=None, compare=False)  # `_final` with the open lines; None when stale

    @classmethod
    def of(cls, updates: Iterable[object]) -> Self:
        transcript = cls()
        for update in updates:
            if isinstance(update, Folded):
                transcript.apply(update)
        return transcript

    def apply(self, update: Folded, time: float = 0.0) -> None:
        if isinstance(update, Summary):
            if self.summary is None:
                self.summary, self._current = update, None
                self._revise(update.revised, by=math.inf)
            return
        if update.turn <= self._dropped:
            return
        line = self.lines.get(update.turn)
        if line is None:
            line = self.lines[update.turn] = TrackedTurn(update.turn, update.speaker, time)
            line.timestamp, line.audio_time = update.timestamp, update.audio_time
            line.out_of_order = update.out_of_order
        if line.text is None:
            line.text = update.text
        line.signals = line.signals or update.signals
        if isinstance(update, TopicUpdate) and line.tag is None:
            self._tag(line, update)
        elif isinstance(update, StateUpdate) and line.state is None:
            line.state, line.name, line.next_name = update.state, update.name, update.next_name
            line.fit = update.fit
            if self.last_placed is None or self.last_placed.turn < line.turn:
                self.last_placed = line

    def drop_first(self) -> TrackedTurn:
        """Forget the earliest line, to bound memory. The call's topics still count it."""
        line = self.lines.pop(min(self.lines))
        self._dropped = line.turn
        self._revisions.pop(line.turn, None)
        self._named_unfamiliar.pop(line.turn, None)
        return line

    def _tag(self, line: TrackedTurn, update: TopicUpdate) -> None:
        turn, self.reason = line.turn, update.reason or self.reason
        line.segment, line.unfamiliar, line.model = update.segment, update.unfamiliar, update.model
        line.set_tag(self._revisions[turn][1] if turn in self._revisions else update.tag)
        self._revise(update.revised, by=turn)
        if turn in self._named_unfamiliar:
            self._name_unfamiliar(turn, self._named_unfamiliar[turn])
        if update.unfamiliar_since is not None and update.unfamiliar is not None:
            for earlier in range(max(update.unfamiliar_since, turn - HORIZON), turn):
                self._name_unfamiliar(earlier, update.unfamiliar)

        if self.last_tagged is None or self.last_tagged.turn < turn:
            self.last_tagged = line
            self._open.append(line)
        else:  # it came late, and may have revised lines that seemed final
            self._open = deque(sorted((line for line in self.lines.values() if line.tag), key=attrgetter("turn")))
            self._undecided, self._final = deque(), Outline()
        while self._open[0].turn <= self.last_tagged.turn - HORIZON:
            _fold(self._open.popleft(), self._final, self._undecided)
        self._current = None

    def _revise(self, revised: list[Revision] | None, by: float) -> None:
        """The word of the latest turn stands, whichever update came last."""
        for revision in revised or ():
            if revision.turn in self._revisions and self._revisions[revision.turn][0] > by:
                continue
            self._revisions[revision.turn] = by, revision.tag
            line = self.lines.get(revision.turn)
            if line and line.tag:
                line.set_tag(revision.tag)

    def _name_unfamiliar(self, turn: int, chance: float) -> None:
        self._named_unfamiliar[turn] = chance = max(chance, self._named_unfamiliar.get(turn, 0.0))
        line = self.lines.get(turn)
        if line and line.tag:
            line.unfamiliar = max(chance, line.unfamiliar or 0.0)

    @property
    def outline(self) -> Outline:
        """Of the turns so far."""
        if self._current is None:
            outline, undecided = self._final.copy(), deque(self._undecided)
            for line in self._open:
                _fold(line, outline, undecided)
            _set_subjects(undecided, outline.finish(is_live=self.summary is None))
            self._current = outline
        return self._current

    @property
    def subject(self) -> str | None:
        """Of the latest turn."""
        return self.last_tagged.subject if self.outline.turns and self.last_tagged else None

    @property
    def main_subject(self) -> str | None:
        """The main topic, or UNFAMILIAR. A reader that missed some turns goes by the summary, which had them all."""
        summary = self.summary
        if summary is None or sum(self.outline.turns.values()) == summary.turns:
            return self.outline.main_subject
        return summary_topics(summary)[0] or (UNFAMILIAR if summary.unfamiliar else None)

    @property
    def main_topic(self) -> str | None:
        return None if self.main_subject == UNFAMILIAR else self.main_subject

    @property
    def topics(self) -> list[str]:
        """Only the summary tells a passing remark from a topic, since the bundle says how short that is."""
        return summary_topics(self.summary)[1] if self.summary else self.outline.topics()

    @property
    def subjects(self) -> list[str]:
        """Its topics, with OPEN, CLOSE and UNFAMILIAR where it had them."""
        return self.topics + [name for name in self.outline.turns if name == UNFAMILIAR or is_framing(name)]

    @property
    def note(self) -> Note:
        """Until the call ends, only its reason is known."""
        return self.summary.note if self.summary and self.summary.note else Note(self.reason)

    @property
    def seconds(self) -> float | None:
        """An ended call's length, where its events had times."""
        return self.summary.seconds if self.summary else None

    def in_order(self) -> list[TrackedTurn]:
        lines = [self.lines[turn] for turn in sorted(self.lines)]
        if self.outline.turns:
            _number_segments([line for line in lines if line.tag])
        return lines

    def segments(self) -> list[list[TrackedTurn]]:
        """The lines of each settled segment."""
        segments: dict[int, list[TrackedTurn]] = {}
        for line in self.in_order():
            if line.segment is not None:
                segments.setdefault(line.segment, []).append(line)
        return list(segments.values())

    def stretches(self) -> list[list[TrackedTurn]]:
        """The segments as they are shown. Unfamiliar turns in a row are one stretch, whatever their tags."""
        stretches: list[list[TrackedTurn]] = []
        for line in self.in_order():
            if line.tag is None:
                continue
            before = stretches[-1][-1] if stretches else None
            if before and before.subject == line.subject and (line.subject == UNFAMILIAR or _goes_on(before, line)):
                stretches[-1].append(line)
            else:
                stretches.append([line])
        return stretches


def summary_topics(summary: Summary) -> tuple[str | None, list[str]]:
    """A summary's main topic and topics. Those of earlier releases left some of this to their readers."""
    if summary.topics is not None:
        return summary.main_topic, summary.topics
    segments = summary.segments if summary.settled_segments is None else summary.settled_segments
    outline = Outline()
    outline.count_segments(segments)
    if (summary.unfamiliar or 0) > 1 / 2:
        return None, outline.topics()
    main = summary.main_topic or outline.main_topic  # the summary's own counts the segments that the cap has dropped
    return main, list(dict.fromkeys(filter(None, [*outline.topics(), main])))


def _fold(line: TrackedTurn, outline: Outline, undecided: deque[TrackedTurn]) -> None:
    assert line.tag
    _set_subjects(undecided, outline.add(line.tag, is_unfamiliar(line.unfamiliar)))
    undecided.append(line)


def _set_subjects(undecided: deque[TrackedTurn], subjects: list[str]) -> None:
    for subject in subjects:
        undecided.popleft().subject = subject or None


def _goes_on(before: TrackedTurn, line: TrackedTurn) -> bool:
    # The topics are compared too, since the turn with the B tag may not have come yet.
    return line.topic == before.topic and line.tag != f"B-{line.topic}"


def _number_segments(tagged: list[TrackedTurn]) -> None:
    """Count the segments as the revised tags have them. Where early turns are gone, go on from the worker's count."""
    number, before = -1, None
    if tagged and tagged[0].turn:
        number += tagged[0].segment or 0
    for line in tagged:
        if line.topic and not (before and _goes_on(before, line)):
            number += 1
        line.segment, before = number if line.topic else None, line
