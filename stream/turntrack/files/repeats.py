"""Rows out of their place: those that come twice, as in two exports that overlap, and turns below their call's end."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from turntrack.core.timestamps import epoch_seconds
from turntrack.files.entries import Block, Entry
from turntrack.files.ids import is_scientific
from turntrack.files.times import is_timestamp, number_in
from turntrack.intake.calls import REMEMBERED_RECORDS

_Cell = str | int | float | None


class _Row(msgspec.Struct, gc=False):
    session_id: _Cell = None
    type: _Cell = None
    speaker: _Cell = None
    text: _Cell = None
    final: Any = None
    labelled_by: _Cell = None  # a label file's rows stay as they were written
    # Where in its call the row stands.
    message_id: _Cell = None
    id: _Cell = None
    utterance_id: _Cell = None
    turn: _Cell = None
    timestamp: _Cell = None
    audio_time: _Cell = None


_decode = msgspec.json.Decoder(_Row).decode
_NOWHERE = (None,) * 5


def _row_in(raw: bytes) -> _Row:
    try:
        return _decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _Row()  # whoever reads the record says what is wrong


def with_ends_last(blocks: Iterable[Block]) -> Iterator[Block]:
    """Move each end event below the turns that were spoken before it, for as long as the tracker remembers a call."""
    held: deque[Block] = deque()
    ends: dict[str, tuple[_Row, bytes, Block]] = {}  # those of the held blocks that have a time, by call
    for block in blocks:
        lines, records = list[int](), list[bytes]()
        held.append(copy := block._replace(lines=lines, records=records))
        for line, raw in zip(block.lines, block.records, strict=True):
            lines.append(line)
            records.append(raw)
            row = _row_in(raw) if ends or b'"end"' in raw else None
            if row and row.type == "end" and (row.timestamp, row.audio_time) != (None, None):
                ends[str(row.session_id)] = row, raw, copy
            elif row and (found := ends.get(str(row.session_id))) and _is_before(row, found[0]):
                end, record, home = found
                del home.lines[at := home.records.index(record)], home.records[at]
                lines.append(line)
                records.append(record)
                ends[str(row.session_id)] = end, record, copy
        while held and (not ends or sum(len(later.records) for later in held) > REMEMBERED_RECORDS):
            ends = {call: found for call, found in ends.items() if found[2] is not held[0]}
            yield held.popleft()
    yield from held


def _is_before(turn: _Row, end: _Row) -> bool:
    """A label file's turn after an end begins the next call of that id."""
    if turn.text is None or turn.labelled_by:
        return False
    if is_timestamp(turn.timestamp) and is_timestamp(end.timestamp):
        return epoch_seconds(turn.timestamp or 0) <= epoch_seconds(end.timestamp or 0)
    spoken, ended = number_in(turn.audio_time), number_in(end.audio_time)
    return spoken is not None and ended is not None and spoken <= ended


@dataclass(slots=True)
class _Call:
    seen: set[int] = field(default_factory=set)  # the hashes of its rows
    latest: int = 0  # the hash of the file and the place of its latest row
    is_crowded: bool = False  # whether different rows stand there
    file: str = ""
    rows: int = 0  # in that file


class Repeats:
    """A repeat has the speaker, the text and the place of an earlier row: its message id, or its number and time.

    People say "yes" twice, so a row that has no place is no repeat. Nor is one among others at the same place, as where
    times are in whole minutes, until the rows have left that place and come back.
    """

    def __init__(self, note: Callable[[str, str], None], across_files: bool = False) -> None:
        """Read `across_files`, a row that has no other place has its number among its call's rows in its file."""
        self._note, self._counts_rows = note, across_files
        self._calls: dict[str, _Call] = {}

    def new_entries(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            try:
                row = msgspec.convert(entry.fields, _Row)
            except msgspec.ValidationError:
                row = _Row()
            if not self._is_repeat(row, entry.file, entry.line):
                yield entry

    def new_records(self, block: Block) -> Block:
        rows = enumerate(map(_row_in, block.records))
        kept = [at for at, row in rows if not self._is_repeat(row, block.file, block.lines[at])]
        return block._replace(lines=[block.lines[at] for at in kept], records=[block.records[at] for at in kept])

    def _is_repeat(self, row: _Row, file: str, line: int) -> bool:
        place: object = row.id, row.utterance_id, row.turn, row.timestamp, row.audio_time
        if row.message_id is not None and not is_scientific(str(row.message_id)):
            place = str(row.message_id)  # two exports may write its time in two ways
        if row.type == "end":
            self._calls.pop(str(row.session_id), None)
        if (
            (place == _NOWHERE and not self._counts_rows)
            or row.text is None
            or row.final in (False, "false")
            or row.labelled_by
        ):
            return False
        call = self._calls.get(name := str(row.session_id)) or self._calls.setdefault(name, _Call())
        if place == _NOWHERE:
            call.file, call.rows = file, call.rows + 1 if file == call.file else 1
            place = "row", call.rows
        content, here = hash((place, row.speaker, row.text)), hash((file, place))
        has_moved, call.latest = here != call.latest, here
        if content in call.seen and (has_moved or not call.is_crowded):
            call.is_crowded = False
            self._note(f"{file}, line {line}", "a row that repeats an earlier one is read once")
            return True
        call.is_crowded = not has_moved
        call.seen.add(content)
        return False
