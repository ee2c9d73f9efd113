"""A table's time column, however the spreadsheet wrote it."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import dateutil.parser

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import epoch_seconds

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)(?:\s*([ap])\.?m\.?)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")


def clock_seconds(cell: str) -> float | None:
    """The seconds of 1:02:03, 02:03 or 2:03 PM."""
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


def _read_time(cell: str, day_first: bool) -> dict[str, Any]:
    if (seconds := clock_seconds(cell)) is not None:
        return {"audio_time": seconds}
    if re.fullmatch(r"\d+(?:[.,]\d+)?", cell):
        return {"timestamp": int(cell) if cell.isdigit() else float(cell.replace(",", "."))}
    with suppress(InvalidEvent):
        epoch_seconds(cell)
        return {"timestamp": cell}
    if not re.search(r"\d{4}|\d[/.-]\d\d?[/.-]\d|\d-[a-z]{3}-\d", cell, re.IGNORECASE):
        raise ValueError("no year, which dateutil would take from today")
    with warnings.catch_warnings(action="ignore"):  # about the names of time zones
        return {"timestamp": dateutil.parser.parse(cell, dayfirst=day_first).isoformat()}
