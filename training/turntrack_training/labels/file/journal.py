"""The first format of a review's log, whose lines have no marks.

Those reviews wrote each decision into the label file at once, and noted each cell's value before and after. So a
decision is still to be applied only to rows that are just as it found them, as in an older copy of the file.
"""

from collections.abc import Mapping
from itertools import groupby

import msgspec

from turntrack_training.labels.file.calls import Call, Change, Turn, topic_of
from turntrack_training.labels.file.records import DOUBT, PERSON, SAMPLE


class _Cell(msgspec.Struct, array_like=True):
    turn: str  # its number in the call
    field: str
    before: str | None
    after: str | None

    def is_as_before(self, turn: Turn) -> bool:
        value = getattr(turn, self.field)
        # Reading turns an I into a B after a turn that a spreadsheet has corrected.
        return topic_of(value) == topic_of(self.before) if self.field.endswith("tag") else bool(value == self.before)


class _NotedCall(msgspec.Struct):
    id: str
    checksums: dict[str, str]  # of each turn's text, by its number
    cells: list[_Cell]

    @property
    def is_accepted(self) -> bool:
        return any(cell.field == "checked" and cell.after for cell in self.cells)

    def is_held(self, turns: Mapping[int, Turn]) -> bool:
        """Whether the turns have been taken over or checked as it says, so that the file has had this decision."""
        traces = [
            getattr(turn, cell.field) == cell.after
            for turn, cells in self._by_turn(turns)
            for cell in cells
            if cell.after != cell.before and cell.after in (PERSON, SAMPLE, DOUBT)
        ]
        return bool(traces) and all(traces)

    def lacking(self, call: Call, turns: Mapping[int, Turn]) -> list[Change]:
        changes = []
        for turn, cells in self._by_turn(turns):
            if all(cell.is_as_before(turn) for cell in cells):
                changes.append(Change(call, turn, {cell.field: cell.after for cell in cells}))
            elif not turn.by_person:  # the decision was about other tags than the machine's present ones
                return []
        return changes

    def _by_turn(self, turns: Mapping[int, Turn]) -> list[tuple[Turn, list[_Cell]]]:
        """`turns` has the file's turn for each place among the checksums."""
        noted = {number: list(cells) for number, cells in groupby(self.cells, lambda cell: cell.turn)}
        places = enumerate(self.checksums)
        return [(turns[place], noted[number]) for place, number in places if place in turns and number in noted]


class JournalEntry(msgspec.Struct):
    calls: list[_NotedCall]
    numbers: dict[str, int]  # the topics' keys on the page


def read_entry(line: bytes) -> JournalEntry:
    return msgspec.json.decode(line, type=JournalEntry)
