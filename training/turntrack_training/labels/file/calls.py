"""The calls of a label file, with the place of each turn in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from turntrack.core.events import Event
from turntrack_training.labels.file.records import DOUBT, PERSON, SAMPLE, Labels

NO_TOPIC = "O"
LABELS = ("tag", "labelled_by", "checked", "machine_tag")  # the fields that a review changes
Cells = Mapping[str, Any]  # by field
CallKey = tuple[str, int]


class Turn(msgspec.Struct, gc=False):
    """Its labels are those that hold, with the review's decisions. `written` has them as the file does."""

    line: int
    speaker: str
    text: str
    written: Labels
    tag: str | None
    labelled_by: str | None
    checked: str | None
    machine_tag: str | None  # `tag` before a person took the turn over
    confidence: float | None
    event: Event | None = None  # with its times and `meta`, unless the file was only skimmed

    @property
    def by_person(self) -> bool:
        return self.tag is not None and self.labelled_by in (None, PERSON)

    @property
    def proposed(self) -> str | None:
        """The machine's tag, whether or not it still stands."""
        return self.machine_tag if self.by_person else self.tag


@dataclass(eq=False)
class Call:
    """The fields after `use` sum up the turns, so that choosing a call does not read every turn of the file."""

    id: str
    turns: list[Turn] = field(default_factory=list)
    use: int = 0  # how many earlier calls of the file have the same id
    topics: frozenset[str] = frozenset()
    checked: str | None = None
    begun: bool = False  # corrected, and not yet accepted
    doubt: float = 0  # how many of its turns the machine expects to have wrong

    def sum_up(self) -> None:
        self.topics = frozenset(tag[2:] for tag in {turn.tag for turn in self.turns} if tag and tag != NO_TOPIC)
        marks = {turn.checked for turn in self.turns}
        self.checked = SAMPLE if SAMPLE in marks else DOUBT if DOUBT in marks else None
        self.begun = not self.checked and any(turn.by_person and turn.machine_tag for turn in self.turns)
        self.doubt = sum(1 - t.confidence for t in self.turns if t.confidence is not None and not t.by_person)

    @property
    def key(self) -> CallKey:
        """What tells it from the file's other calls, also once the file has been read again."""
        return self.id, self.use

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(turn.text for turn in self.turns)

    @property
    def needs_no_review(self) -> bool:
        """Whether the user labelled all of it before any machine did."""
        return not self.checked and all(turn.by_person and not turn.machine_tag for turn in self.turns)

    def score(self) -> tuple[int, int]:
        """On how many turns the machine's topic is the one that stands, and how many it tagged."""
        tagged = [(turn.proposed, turn.tag) for turn in self.turns if turn.proposed]
        hits = sum(topic_of(proposed).casefold() == topic_of(tag).casefold() for proposed, tag in tagged)
        return hits, len(tagged)


class Change(NamedTuple):
    call: Call
    turn: Turn
    cells: Cells


def apply(changes: Iterable[Change]) -> list[Change]:
    """Change the turns in memory. Returns the changes that would take these back."""
    reverse = []
    for call, turn, cells in changes:
        reverse.append(Change(call, turn, {field: getattr(turn, field) for field in cells}))
        for name, value in cells.items():
            setattr(turn, name, value)
    for call in {change.call for change in reverse}:
        call.sum_up()
    return reverse[::-1]


def topic_of(tag: str | None) -> str:
    return (tag or "")[2:] or NO_TOPIC


def with_topic(tag: str, topic: str) -> str:
    return NO_TOPIC if topic == NO_TOPIC else f"{'I' if tag.startswith('I-') else 'B'}-{topic}"


def without_zeros(session_id: str) -> str:
    """What is left of an id that a spreadsheet has taken for a number."""
    return session_id.lstrip("+0")
