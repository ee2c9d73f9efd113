"""The rows of tables as events, each call in its own order."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import epoch_seconds, parse_object
from turntrack.files.formulas import unguarded
from turntrack.files.sheets import Sheet
from turntrack.files.times import read_times


class Entry(NamedTuple):
    file: str
    line: int
    fields: dict[str, Any]


def read_entries(sheet: Sheet, day_first: bool | None) -> list[Entry]:
    places = {field: sheet.header.index(column) for field, column in sheet.columns.items()}
    entries = []
    for line, cells in sheet.rows:
        row = {field: unguarded(cells[place]) for field, place in places.items() if place < len(cells)}
        entries.append(Entry(sheet.name, line, _as_event(row)))
    stamps = {entry.line: entry.fields.pop("timestamp") for entry in entries if "timestamp" in entry.fields}
    times = read_times(sheet.name, stamps, day_first)
    for entry in entries:
        entry.fields.update(times.get(entry.line, {}))
    return entries


def _as_event(row: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {field: cell for field, cell in row.items() if cell or field == "text"}
    if (kind := fields.pop("type", "").lower()) in ("start", "end"):  # other values are the export's own types
        fields["type"] = kind
    meta = {}
    with suppress(InvalidEvent):
        meta = parse_object(fields.pop("meta", "").encode())
    meta |= {field.removeprefix("meta."): fields.pop(field) for field in list(fields) if field.startswith("meta.")}
    return fields | {"meta": meta} if meta else fields


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Calls in the order of their first rows, each sorted by its turn column, or else by its time column."""
    calls: dict[str | None, list[Entry]] = {}
    for entry in entries:
        calls.setdefault(entry.fields.get("session_id"), []).append(entry)
    return [entry for call in calls.values() for entry in _sorted(call)]


def _sorted(call: list[Entry]) -> list[Entry]:
    starts, spoken, ends = ([e for e in call if e.fields.get("type") == kind] for kind in ("start", None, "end"))
    fields = [field for field in ("turn", "timestamp", "audio_time") if any(field in e.fields for e in spoken)]
    complete = [field for field in fields if all(field in entry.fields for entry in spoken)]
    if complete:
        spoken.sort(key=lambda entry: [_number(entry, field) for field in complete])
    elif fields:
        known = [_number(entry, fields[0]) for entry in spoken if fields[0] in entry.fields]
        if known != sorted(known):
            file, line, _ = next(entry for entry in spoken if fields[0] not in entry.fields)
            raise TurntrackError(f"{file}, line {line}: the call's rows need sorting, but this has no {fields[0]}")
    return starts + spoken + ends


def _number(entry: Entry, field: str) -> float:
    cell = entry.fields[field]
    try:
        return epoch_seconds(cell) if field == "timestamp" else float(re.sub(r"[,\s]", "", str(cell)))
    except (ValueError, InvalidEvent):
        raise TurntrackError(f"{entry.file}, line {entry.line}: cannot sort by the {field} {cell!r:.40}") from None
