"""The decisions of a review of tags, and how they are laid over the calls of a label file.

A decision records, for each turn, the tag that the page showed and the tag that the person chose. Where the file has
the topic that was shown, or only a machine's tag, the choice holds. Where a person has given the turn a third topic
in a spreadsheet, that one holds. The log has ids, tags and checksums, and no text.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack_training.decision_log import DecisionLog
from turntrack_training.labels.file.calls import (
    NO_TOPIC,
    Call,
    Change,
    Turn,
    apply,
    topic_of,
    with_topic,
    without_zeros,
)
from turntrack_training.labels.file.journal import JournalEntry, read_entry
from turntrack_training.labels.file.records import PERSON
from turntrack_training.labels.file.tags import mending, renaming

_LEAST_UNEDITED = 0.5  # of a call's text. Another export may use the same id for another call.


class Choice(msgspec.Struct, array_like=True):
    checksum: str  # of the turn's text
    proposed: str | None
    confidence: float | None  # another run of the machine changes it, and a Find and Replace does not
    shown: str
    chosen: str


class Tagging(msgspec.Struct, tag="tagging"):
    """A call was corrected, or with `checked` it was accepted."""

    id: str
    use: int
    turns: list[Choice]
    checked: str | None
    numbers: dict[str, int]  # the topics' keys on the page

    @classmethod
    def of(cls, call: Call, tags: Sequence[str], checked: str | None, numbers: dict[str, int]) -> "Tagging":
        pairs = zip(call.turns, tags, strict=True)
        turns = [
            Choice(_checksum(turn), turn.proposed, turn.confidence, turn.tag or NO_TOPIC, tag) for turn, tag in pairs
        ]
        return cls(call.id, call.use, turns, checked, numbers)


class Renaming(msgspec.Struct, tag="renaming"):
    """A topic was renamed in every call, or merged into another."""

    old: str
    new: str
    numbers: dict[str, int]


Decision = Tagging | Renaming | JournalEntry


def open_log(label_file: Path) -> DecisionLog[Decision]:
    return DecisionLog(label_file, Tagging | Renaming, read_entry)


class DecidedCalls:
    """A file's calls, changed in memory by each decision that the file does not hold yet."""

    def __init__(self, calls: list[Call], log: DecisionLog[Decision]) -> None:
        self.calls, self.log = calls, log
        self.missing: set[str] = set()  # the ids of checked calls that the file lacks, or words differently
        self._by_id: dict[str, list[Call]] = defaultdict(list)
        self._written_to: dict[Call, int] = {}  # the position in the log up to which a call's rows are written
        for call in calls:
            self._by_id[without_zeros(call.id)].append(call)
            self._written_to[call] = max(map(log.position, {turn.written.review_mark for turn in call.turns}))
        self._oldest, self._newest = min(self._written_to.values()), max(self._written_to.values())
        self._pass_over_held_entries()
        self._reverses = {position: self._lay_over(position) for position in log.after(self._oldest)}

    @property
    def is_ahead_of_file(self) -> bool:
        return bool(self._reverses)

    @property
    def numbers(self) -> dict[str, int]:
        return next((decision.numbers for decision in reversed(self.log.decisions.values())), {})

    def order_checked(self) -> list[str]:
        """The ids of the calls that were accepted, each at its first time."""
        ids = []
        for decision in self.log.decisions.values():
            if isinstance(decision, JournalEntry):
                ids += [call.id for call in decision.calls if call.is_accepted]
            elif isinstance(decision, Tagging) and decision.checked:
                ids.append(decision.id)
        return list(dict.fromkeys(ids))

    def decide(self, decision: Decision) -> str:
        """Returns the decision's mark in the log."""
        mark = self.log.add(decision)
        self._reverses[self.log.position(mark)] = self._lay_over(self.log.position(mark))
        return mark

    def undo(self, mark: str) -> None:
        position = self.log.position(mark)
        if position <= self._newest or position != max(self._reverses, default=None):
            raise TurntrackError("another command has built on that decision, so it cannot be undone: correct the call")
        self.log.undo(mark)
        apply(self._reverses.pop(position))

    def _pass_over_held_entries(self) -> None:
        """The first format left no marks in the file, so each call's own cells tell how far it was written."""
        for position, decision in self.log.after(self._oldest).items():
            for noted in decision.calls if isinstance(decision, JournalEntry) else ():
                found = self._find(noted.id, 0, list(noted.checksums.values()))
                if found and noted.is_held(found[1]):
                    self._written_to[found[0]] = max(position, self._written_to[found[0]])

    def _lay_over(self, position: int) -> list[Change]:
        """Returns the changes that would take the decision back."""
        changes = list(self._changes(self.log.decisions[position], position))
        reverse = apply(changes)
        changed = dict.fromkeys(change.call for change in changes)
        return apply([change for call in changed for change in mending(call)]) + reverse

    def _changes(self, decision: Decision, position: int) -> Iterator[Change]:
        if isinstance(decision, Renaming):
            for call in self.calls:
                if self._written_to[call] < position:
                    yield from renaming(call, decision.old, decision.new)
        elif isinstance(decision, Tagging):
            found = self._find(decision.id, decision.use, [choice.checksum for choice in decision.turns])
            if found and self._written_to[found[0]] < position:
                yield from _tagged(decision, *found)
            elif not found and decision.checked and position > self._newest:
                self.missing.add(decision.id)
        else:
            for noted in decision.calls:
                found = self._find(noted.id, 0, list(noted.checksums.values()))
                if found and self._written_to[found[0]] < position:
                    yield from noted.lacking(*found)

    def _find(self, session_id: str, use: int, checksums: list[str]) -> tuple[Call, dict[int, Turn]] | None:
        """The call, and its turn for each place among the checksums. Rows may have been added, deleted or reworded."""
        candidates = self._by_id.get(without_zeros(session_id), [])
        for call in sorted(candidates, key=lambda call: (call.id != session_id, call.use != use)):
            turns, unedited = dict[int, Turn](), 0
            present = list(map(_checksum, call.turns))
            for kind, first, end, now_first, now_end in SequenceMatcher(None, checksums, present, False).get_opcodes():
                if end - first == now_end - now_first:
                    turns.update(enumerate(call.turns[now_first:now_end], first))
                if kind == "equal":
                    unedited += sum(len(turn.text) for turn in call.turns[now_first:now_end])
            if unedited >= _LEAST_UNEDITED * sum(len(turn.text) for turn in call.turns):
                return call, turns
        return None


def _tagged(decision: Tagging, call: Call, turns: dict[int, Turn]) -> Iterator[Change]:
    pairs = [(decision.turns[place], turn) for place, turn in turns.items()]
    names = _replaced_names([(choice, turn) for choice, turn in pairs if choice.confidence == turn.confidence])
    for choice, turn in pairs:
        shown, chosen = (
            with_topic(tag, names.get(topic_of(tag), topic_of(tag))) for tag in (choice.shown, choice.chosen)
        )
        if chosen == shown and not decision.checked:
            continue
        is_machines = not turn.by_person and turn.tag == turn.machine_tag
        cells = {"tag": turn.tag or NO_TOPIC, "labelled_by": PERSON, "machine_tag": turn.proposed}
        if is_machines and turn.confidence != choice.confidence:  # another run's tag does not overrule a person
            cells |= {"tag": chosen, "machine_tag": choice.proposed}
        elif chosen != shown and (is_machines or topic_of(turn.tag) == topic_of(shown)):
            cells["tag"] = chosen
        yield Change(call, turn, cells | ({"checked": decision.checked} if decision.checked else {}))


def _replaced_names(pairs: Sequence[tuple[Choice, Turn]]) -> dict[str, str]:
    """What the machine's topics in a call are called now, as after a Find and Replace."""
    became = defaultdict(set)
    for choice, turn in pairs:
        if topic_of(choice.proposed) != NO_TOPIC and turn.proposed:
            became[topic_of(choice.proposed)].add(topic_of(turn.proposed))
    return {old: new.pop() for old, new in became.items() if len(new) == 1}


def _checksum(turn: Turn) -> str:
    return f"{zlib.crc32(turn.text.encode()):08x}"
