"""Tables that are not a row for each turn with its call's id: a transcript in each cell, or one call and no id."""

from collections.abc import Iterator
from itertools import islice, pairwise

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.files.entries import PROBLEM, Context, Entry, problem
from turntrack.files.tabular.sheets import Sheet, no_column
from turntrack.files.tabular.tables import check_one_call, read_entries, with_times
from turntrack.files.times import number_in
from turntrack.files.times.timeline import NEWEST_FIRST
from turntrack.files.transcripts.dialogues import is_transcript, read_cell, roles_in, with_chats_unfolded

_CELLS_TRIED = 20


def holds_transcripts(sheet: Sheet, context: Context) -> bool:
    """Whether a table has a call in each row. It must, if it has no column for the speaker."""
    place = sheet.header.index(sheet.columns["text"])
    cells = list(islice((row[place] for _, row in sheet.rows if place < len(row) and row[place]), _CELLS_TRIED))
    if not cells:  # the reader of rows says that there is nothing to read
        return False
    if "speaker" in sheet.columns:  # which may only say who took the call
        both_sides = ["\n" in cell and len(roles_in(cell, context)) > 1 for cell in cells]
        return 2 * sum(both_sides) > len(cells)
    if 2 * sum(is_transcript(cell, context) for cell in cells) < len(cells):
        reason = no_column("speaker", sheet.header, context.fields)
        raise TurntrackError(f"{sheet.name}, line {sheet.header_line}: {reason}")
    return True


def read_transcripts(sheet: Sheet, name: str, context: Context) -> Iterator[Entry]:
    """A row without an id is named after its file and its line."""
    columns = {field: column for field, column in sheet.columns.items() if field != "speaker"}
    rows = read_entries(sheet._replace(columns=columns), context)
    for row in rows:
        row.fields.setdefault("session_id", name if len(sheet.rows) == 1 else f"{name}#{row.line}")
    for row in with_times(rows, sheet, context):
        try:
            yield from [row] if PROBLEM in row.fields else read_cell(row, context)
        except InvalidEvent as error:
            yield problem(row.file, row.line, error)


def read_rows(sheet: Sheet, name: str, context: Context) -> list[Entry]:
    """A row for each turn. A table without ids is one call, of the given name."""
    entries = read_entries(sheet, context)
    if "session_id" not in sheet.columns:
        rows = [dict(zip(sheet.header, cells, strict=False)) for _, cells in sheet.rows]
        try:
            check_one_call(sheet.name, rows, sheet.columns, context)
        except InvalidEvent as error:
            raise TurntrackError(f"{sheet.name}, line {sheet.header_line}: {error}") from None
        session_id = context.new_call(name)
        for entry in entries:
            entry.fields["session_id"] = session_id
    if sheet.columns.keys().isdisjoint(("timestamp", "date", "turn")) and _ids_count_down(entries):
        context.note(sheet.name, NEWEST_FIRST)
        entries.reverse()
    return list(with_chats_unfolded(with_times(entries, sheet, context), context))


def _ids_count_down(entries: list[Entry]) -> bool:
    ids = [number_in(entry.fields.get("message_id")) or 0 for entry in entries]
    return len(ids) > 2 and all(above > below for above, below in pairwise(ids))
