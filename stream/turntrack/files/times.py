"""Times as files write them: dates, clock times, and offsets in seconds or milliseconds."""

import re
import statistics
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import dateutil.parser

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import epoch_seconds
from turntrack.files.columns import plain
from turntrack.files.entries import Context, TimeUnit
from turntrack.step import IDLE_SECONDS

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)(?:\s*([ap])\.?m\.?)?", re.IGNORECASE)
_ELAPSED = re.compile(r"(?:(\d{1,3})h )?(?:(\d{1,3})m )?(\d{1,5})s")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
_NUMBER = re.compile(r"\d{1,20}(?:[.,]\d+)?(?:[Ee][+-]?\d\d?)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,.'\s]\d{3})+")
_UNIT_IN_NAME = {TimeUnit.ms: ("ms", "msec", "millis", "milliseconds"), TimeUnit.s: ("sec", "secs", "seconds", "s")}

_MAX_OFFSET = 10**9  # a larger number is a date: this one is in 2001
# Turns follow each other within seconds, or in a slow chat within minutes. So the median step between them tells:
_SURELY_SECONDS_BELOW, _MILLISECONDS_FROM = 200, 1000


def clock_seconds(cell: str) -> float | None:
    """The seconds of 1:02:03, 02:03, 2:03 PM or 2m 3s."""
    if match := _ELAPSED.fullmatch(cell):
        return float(int(match[1] or 0) * 3600 + int(match[2] or 0) * 60 + int(match[3]))
    if not (match := _CLOCK.fullmatch(cell)):
        return None
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[:3])
    if match[4]:
        hours, minutes, seconds = (hours, minutes, seconds) if match[1] else (minutes, seconds, 0)
        hours = hours % 12 + 12 * (match[4].lower() == "p")
    return hours * 3600 + minutes * 60 + seconds


def read_times(name: str, cells: Mapping[int, str], day_first: bool | None) -> dict[int, dict[str, Any]]:
    """The `timestamp` or `audio_time` field for each line's cell."""
    dates = {line: match for line, cell in cells.items() if (match := _DAY_AND_MONTH.match(cell))}
    if day_first is None and dates:
        if any(int(match[1]) > 12 or match[2] == "." for match in dates.values()):
            day_first = True
        elif any(int(match[3]) > 12 for match in dates.values()):
            day_first = False
        elif line := next((line for line, match in dates.items() if int(match[1]) != int(match[3])), None):
            raise TurntrackError(
                f"{name}, line {line}: {dates[line][0]} could be two dates: use --day-first or --month-first"
            )
    times = {}
    for line, cell in cells.items():
        try:
            times[line] = _read_time(cell, bool(day_first) and line in dates)
        except (ValueError, OverflowError):
            raise TurntrackError(f"{name}, line {line}: {cell[:40]!r} is not a time") from None
    return times


def without_separators(cells: Mapping[int, str], unit: TimeUnit | None) -> Mapping[int, str]:
    """4,500 may be thousands. It is in milliseconds, and beside a plain 500: decimals would be padded alike."""
    bare = [cell for cell in cells.values() if cell.isdigit() and len(cell) <= 3]
    grouped = [cell for cell in cells.values() if _THOUSANDS.fullmatch(cell)]
    if len(bare) + len(grouped) < len(cells):
        return cells
    cannot_be_decimal = not all(map(_NUMBER.fullmatch, grouped))
    if cannot_be_decimal or unit == TimeUnit.ms or (unit is None and any(len(cell) == 3 for cell in bare)):
        return {line: re.sub(r"\D", "", cell) for line, cell in cells.items()}
    return cells


def _read_time(cell: str, day_first: bool) -> dict[str, Any]:
    if (seconds := clock_seconds(cell)) is not None:
        return {"audio_time": seconds}
    if _NUMBER.fullmatch(cell):
        return {"timestamp": int(cell) if cell.isdigit() else float(cell.replace(",", "."))}
    with suppress(InvalidEvent):
        epoch_seconds(cell)
        return {"timestamp": cell}
    if not re.search(r"\d{4}|\d[/.-]\d\d?[/.-]\d|\d-[a-z]{3}-\d", cell, re.IGNORECASE):
        raise ValueError("no year, which dateutil would take from today")
    with warnings.catch_warnings(action="ignore"):  # about the names of time zones
        return {"timestamp": dateutil.parser.parse(cell, dayfirst=day_first).isoformat()}


def offset_of(fields: Mapping[str, Any]) -> float | None:
    """The `timestamp`, if it is a number too small to be a date, and so counts from the start of the call."""
    time = fields.get("timestamp")
    if isinstance(time, str) and _NUMBER.fullmatch(time):
        time = float(time.replace(",", "."))
    return time if isinstance(time, int | float) and not isinstance(time, bool) and 0 <= time < _MAX_OFFSET else None


def stated_unit(column: str, context: Context) -> TimeUnit | None:
    """The unit of a column of offsets, if its name or the user says it."""
    named = (unit for unit, endings in _UNIT_IN_NAME.items() if plain(column).endswith(endings))
    return next(named, context.time_unit)


def find_unit(file: str, turns: Iterable[Mapping[str, Any]], column: str, context: Context) -> TimeUnit:
    """The stated unit, or else the one that the pace of the turns suggests. A doubtful one is noted."""
    if stated := stated_unit(column, context):
        return stated
    calls: dict[str, set[float]] = {}
    for fields in turns:
        if (offset := offset_of(fields)) is not None:
            calls.setdefault(str(fields.get("session_id")), set()).add(offset)
    steps = [later - earlier for offsets in calls.values() for earlier, later in pairwise(sorted(offsets))]
    pace = statistics.median(steps or [0])
    if pace < _SURELY_SECONDS_BELOW:
        return TimeUnit.s
    # Milliseconds do the least harm where seconds would cut a call at a silence.
    unit = TimeUnit.ms if pace >= _MILLISECONDS_FROM or max(steps) > IDLE_SECONDS else TimeUnit.s
    read_as = "milliseconds" if unit == TimeUnit.ms else "seconds"
    context.note(
        file, f"the unit of `{column}` is not stated, and is read as {read_as}: set it with --time-unit s or ms"
    )
    return unit


def set_seconds(fields: dict[str, Any], unit: TimeUnit, column: str) -> None:
    """Bring an offset to seconds. Unless it came as our own `timestamp`, it is the turn's `audio_time` too."""
    if (offset := offset_of(fields)) is not None:
        fields["timestamp"] = offset / 1000 if unit == TimeUnit.ms else offset
        if column != "timestamp":
            fields.setdefault("audio_time", fields["timestamp"])
