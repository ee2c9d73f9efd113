"""The rows of tables as events, each call in its own order."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter, lt
from typing import Any

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import parse_object
from turntrack.core.timestamps import epoch_seconds
from turntrack.files.columns import add_meta, is_export, is_private, meta_columns, plain, privacy_columns, tidy
from turntrack.files.entries import PROBLEM, Context, Entry, TimeUnit, by_call, check_few, problem, problems_among
from turntrack.files.ids import check_ids
from turntrack.files.tabular.sheets import Sheet
from turntrack.files.times import clock_seconds, number_in
from turntrack.files.times.timeline import Timeline

_ID = r"(?:id|no|nr|number|num|ref|key|uuid|sid|#)\W*"
_names_a_call = re.compile(rf"(?:ticket|case|thread|call|file|recording)[\W_]*(?:name|{_ID})?", re.IGNORECASE).fullmatch
_names_an_id = re.compile(rf"(?:(?<![a-z])|(?<=[a-z])(?=[A-Z]))(?i:{_ID})$").search
_names_a_person = re.compile("user|author|speaker|sender|participant|agent|channel", re.IGNORECASE).search


def read_entries(sheet: Sheet, context: Context) -> list[Entry]:
    """An entry for each row, with its times as they were written."""
    places = {field: sheet.header.index(column) for field, column in sheet.columns.items()}
    if "id" in (names := list(map(plain, sheet.header))):  # it may be all that tells two rows apart
        places["id"] = names.index("id")
    for_meta = meta_columns(sheet.header, sheet.columns.values(), context.meta_columns)
    meta_places = {column: sheet.header.index(column) for column in for_meta.values()}
    privacy_places = {column: sheet.header.index(column) for column in privacy_columns(tuple(sheet.header))}
    exported = is_export(sheet.columns)
    is_plain = not any(field.startswith(("type", "audio_time", "meta")) for field in places)  # as most tables are

    def pick(cells: list[str], places: Mapping[str, int]) -> dict[str, Any]:
        return {name: cells[at] for name, at in places.items() if at < len(cells) and (cells[at] or name == "text")}

    entries = []
    for line, cells in sheet.rows:
        if privacy_places and is_private(pick(cells, privacy_places)):
            context.note_private(sheet.name)
            continue
        fields = pick(cells, places)
        if exported or not is_plain:
            fields = tidy(fields if is_plain else _as_event(fields), exported)
        if for_meta:
            fields = add_meta(fields, pick(cells, meta_places), for_meta)
        entries.append(Entry(sheet.name, line, fields))
    if not sheet.rows:
        context.note(sheet.name, "the table has a header and no rows")
    check_turns(entries, sheet.columns["text"], context)
    return entries


def with_times(entries: list[Entry], sheet: Sheet, context: Context) -> list[Entry]:
    """The entries of a sheet with their times read, and then its bad rows, unless those are many."""
    column = sheet.columns.get("timestamp") or sheet.columns.get("date", "")
    # Our own `timestamp` is in seconds, so a label file reads back as it was written.
    usual_unit = TimeUnit.s if column == "timestamp" and not is_export(sheet.columns) else None
    entries = [*Timeline(column, context, usual_unit=usual_unit).read(entries, fewest_steps=1), *sheet.problems]
    check_few(problems_among(entries), len(entries))
    return entries


def check_turns(entries: Sequence[Entry], column: str, context: Context, may_be_empty: bool = False) -> None:
    """Refuse turns that would be misread. Where they have no words, those are likely in another `column`."""
    check_ids(entries)
    check_speakers(entries, context)
    spoken = [entry for entry in entries if "text" in entry.fields and "type" not in entry.fields]
    empty = [entry for entry in spoken if not str(entry.fields["text"] or "").strip()]
    advice = "if another column holds what was said, name it with --field text=COLUMN"
    if spoken and len(empty) == len(spoken) and not may_be_empty:
        raise TurntrackError(f"{empty[0].file}, line {empty[0].line}: every `{column}` is empty: {advice}")
    if 2 * len(empty) > len(spoken):
        context.note(empty[0].file, f"`{column}` is empty in most turns: {advice}")


def check_speakers(entries: Sequence[Entry], context: Context) -> None:
    """A `user` is the customer in most tools, but the agent in those that call the customer a `contact`."""
    names = {str(entry.fields.get("speaker")).lower() for entry in entries}
    if {"contact", "user"} <= names and "agent" not in map(context.roles.of, names):
        advice = "give the roles, as by --speaker user=agent --speaker contact=customer"
        raise TurntrackError(f"{entries[0].file}: beside a `contact`, the speaker `user` may be the agent: {advice}")


def _as_event(fields: dict[str, Any]) -> dict[str, Any]:
    if fields.get("type", "").lower() == "utterance":
        del fields["type"]
    if cell := fields.get("audio_time"):
        fields["audio_time"] = cell.replace(",", ".") if (seconds := clock_seconds(cell)) is None else seconds
    meta = {}
    with suppress(InvalidEvent):
        meta = parse_object(fields.pop("meta", "").encode())
    meta |= {field.removeprefix("meta."): fields.pop(field) for field in list(fields) if field.startswith("meta.")}
    return fields | {"meta": meta} if meta else fields


def check_one_call(file: str, rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str], context: Context) -> None:
    """Rows without a session id are one call, unless a column of another name seems to tell calls apart."""

    def cells(column: str) -> list[str]:
        return [str(row.get(column, "")) for row in rows]

    lacking = "no column holds the session_id"
    turns = [turn for turn, _ in groupby(filter(None, cells(columns["turn"])))] if "turn" in columns else []
    if turns and turns[0] in turns[1:]:
        raise InvalidEvent(f"{lacking}, and the turn numbers start again: name it with --field session_id=COLUMN")
    speakers = cells(columns.get("speaker", ""))
    for column in rows[0] if rows else ():
        values = cells(column)
        distinct = len(set(values) - {""})
        if distinct < 2 or column in columns.values() or _names_a_person(column):
            continue
        follows_speaker = len(set(zip(speakers, values, strict=True))) == len(set(speakers))
        groups_rows = len(set(values)) < len(values) and not follows_speaker
        if _names_a_call(column) or (groups_rows and _names_an_id(column)):
            raise InvalidEvent(f"{lacking}, though {column!r} may: name it with --field session_id=COLUMN")
        if groups_rows and len(list(groupby(values))) == distinct:
            advice = f"if {column!r} tells calls apart, use --field session_id=COLUMN"
            context.note(file, f"{lacking}, so the rows are read as one call: {advice}")


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Calls in the order of their first rows, each sorted by its turn column, or else by its time column."""
    ordered = [entry for call in by_call(entries) for entry in _sorted(call)]
    check_few(problems_among(ordered), len(ordered))
    return ordered


def _sorted(call: list[Entry]) -> list[Entry]:
    """A row that cannot be given its place becomes a problem."""
    if PROBLEM in call[0].fields:
        return call
    starts, spoken, ends = ([e for e in call if e.fields.get("type") == kind] for kind in ("start", None, "end"))
    fields = [field for field in ("turn", "timestamp", "audio_time") if any(field in e.fields for e in spoken)]
    known = [n for field in fields[:1] for e in spoken if (n := _number(e.fields.get(field), field)) is not None]
    if len(known) == len(spoken) and all(map(lt, known, known[1:])):
        return starts + spoken + ends
    keys = [{field: _number(entry.fields.get(field), field) for field in fields} for entry in spoken]
    chosen = [field for field in fields if all(key[field] is not None for key in keys)]
    if not chosen:
        if known == sorted(known):
            return starts + spoken + ends
        chosen = fields[:1]
    placed, unplaced = [], []
    for key, entry in zip(keys, spoken, strict=True):
        if key[chosen[0]] is None:
            unplaced.append(
                problem(entry.file, entry.line, f"the call's rows need sorting, but this has no {chosen[0]}")
            )
        else:
            placed.append(([key[field] or 0 for field in chosen], entry))
    return starts + [entry for _, entry in sorted(placed, key=itemgetter(0))] + ends + unplaced


def _number(cell: Any, field: str) -> float | None:
    if cell is None:
        return None
    return epoch_seconds(cell) if field == "timestamp" else number_in("".join(str(cell).replace(",", "").split()))
