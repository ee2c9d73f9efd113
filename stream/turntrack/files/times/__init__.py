"""One time as a file writes it: a number, a clock time, or a date. `timeline` reads a whole column of them."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from turntrack.core.errors import InvalidEvent
from turntrack.core.timestamps import epoch_seconds

MINUTE, HOUR, DAY = 60, 3600, 86400
MAX_OFFSET = 10**9  # a larger number is a date: this one is in 2001
SERIAL_DATES = range(30_000, 80_000)  # a spreadsheet counts days: these are from 1982 to 2119
_SERIAL_ORIGIN = datetime(1899, 12, 30)

# The halves of the day, as the usual locales name them after the time or before it.
_HALF_AFTER = r"[ap]\.?\s?m\b\.?|vorm\.|nachm\.|da (?:manhã|madrugada|tarde|noite)|[صم]\b"
_HALF_BEFORE = "上午|凌晨|午前|오전|下午|中午|晚上|午後|오후"
_is_morning = re.compile("a|v|da m|ص|上|凌|午前|오전", re.IGNORECASE).match
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? "
# Hours east of Greenwich. Such names as IST, and CST by itself, stand for several zones.
_ZONES = {"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2}
_ZONES |= {"EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12}
_US_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8}
_ZONES |= _US_ZONES | {"NZDT": 13, "HST": -10, "BRT": -3}
# As in 9:00 EST, 9:00 GMT+2, and JavaScript's 09:00:00 GMT+0200 (Eastern European Standard Time).
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?(?: [AP]M)?) ?(?![AP]M)([A-Z]{2,5})(?:([+-]\d\d?)(?::?(\d\d))?)?\b(?: \(.*\))?")

# What finds a time in a line of text. Neither has a group, and both need IGNORECASE.
CLOCK = rf"(?:(?:{_HALF_BEFORE})\s?)?\d{{1,3}}:\d\d(?::\d\d)?(?:[.,]\d{{1,9}})?(?:\s?(?:{_HALF_AFTER}|Uhr\b))?"
_DATE = rf"\d{{1,4}}[/.年-]\d\d?[/.月-]\d{{1,4}}日?|{_MONTH} \d\d?,? \d{{4}}|\d\d? {_MONTH},? \d{{4}}"
_DOTTED_CLOCK = r"\d\d?\.\d\d(?:\.\d\d)?"
_AT = "at|à|às|um|a las?"
MOMENT = (
    rf"(?:{_WEEKDAY})?(?:{_DATE})(?:T|,?\s(?:(?:{_AT}) )?)(?:{CLOCK}|{_DOTTED_CLOCK})"
    rf"(?:Z|[+-]\d\d:?\d\d| (?:UTC|GMT)[+-]\d\d?(?::?\d\d)?| (?-i:{'|'.join(_ZONES)}|CST|IST)\b)?"
    rf"|{CLOCK},? (?:{_DATE})"
)

_WITH_HALF = re.compile(rf"({_HALF_BEFORE})\s?([\d:]+)|(?<=\d)\s?({_HALF_AFTER})", re.IGNORECASE)
_DOTS_AFTER_DATE = re.compile(rf"(?<=[\d,] ){_DOTTED_CLOCK}(?=$| [AP]M)")
_FILLERS = re.compile(rf" (?:{_AT}|Uhr)\b", re.IGNORECASE)
_DATE_MARKS = str.maketrans({"年": "-", "月": "-", "日": ""})
_CLOCK_PARTS = re.compile(r"(-?)(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)(?: ([AP])M)?")
_ELAPSED = re.compile(r"(?:(\d{1,3})h )?(?:(\d{1,3})m )?(\d{1,5}(?:\.\d+)?)s")
_DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
_NUMBER = re.compile(r"-?\d{1,20}(?:[.,]\d+)?(?:[Ee][+-]?\d\d?)?")
has_zone = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?)$").search
_has_year = re.compile(r"\d{4}|\d[/.-]\d\d?[/.-]\d|\d-[a-z]{3}-\d", re.IGNORECASE).search
TIME_OF_DAY = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: [AP]M)?"
# The commonest form by far, which needs no tidying, and whose day need be read only once.
date_and_clock = re.compile(rf"(\d{{1,4}}[/.-]\d\d?[/.-]\d{{1,4}})[T ]({TIME_OF_DAY})(Z|[+-]\d\d:\d\d)?").fullmatch
_MAX_CHARS = 100


def standard(cell: str) -> str:
    """The cell without what only a locale adds: `下午9:29` and `9:29 p. m.` are `9:29 PM`."""
    if len(cell) > _MAX_CHARS:
        return "?"
    cell = _FILLERS.sub("", " ".join(cell.translate(_DATE_MARKS).split()))
    cell = _WITH_HALF.sub(lambda half: f"{half[2] or ''} {'AM' if _is_morning(half[1] or half[3]) else 'PM'}", cell)
    return _DOTS_AFTER_DATE.sub(lambda clock: clock[0].replace(".", ":"), cell)


def with_offsets(cells: list[Any]) -> list[Any]:
    """The cells with an offset in the place of each zone's name. Under one unknown name, all are local times."""
    zones = [_ZONE.search(cell) if isinstance(cell, str) else None for cell in cells]
    names = {zone[2] for zone in zones if zone}
    hours = _ZONES | ({"CST": -6} if names & _US_ZONES.keys() else {})
    if (unknown := names - hours.keys()) and (len(names) > 1 or any(map(has_zone, map(str, cells)))):
        raise AmbiguousDate(f"the times are in several zones, and {min(unknown)} names no sure one: write its offset")

    def offset(zone: re.Match[str]) -> str:
        signed = zone[3] or f"{hours.get(zone[2], 0):+}"
        return zone[1] if unknown else f"{zone[1]} {signed[0]}{signed[1:]:0>2}:{zone[4] or '00'}"

    return [_ZONE.sub(offset, cell) if zone else cell for cell, zone in zip(cells, zones, strict=True)]


def number_in(cell: Any) -> float | None:
    if isinstance(cell, str) and _NUMBER.fullmatch(cell):
        return int(cell) if cell.isdigit() else float(cell.replace(",", "."))
    return cell if type(cell) in (int, float) else None


@lru_cache(1024)
def clock_seconds(cell: str, has_hours: bool = False) -> float | None:
    """The seconds of 1:02:03, 2:03 PM or 2m 3s. 02:03 is minutes and seconds, unless it `has_hours`."""
    if match := _ELAPSED.fullmatch(cell):
        return int(match[1] or 0) * HOUR + int(match[2] or 0) * MINUTE + float(match[3])
    if not (match := _CLOCK_PARTS.fullmatch(cell)):
        return None
    sign, half = match[1], match[5]
    hours, minutes, seconds = float(match[2] or 0), float(match[3]), float(match[4].replace(",", "."))
    if (half or has_hours) and not match[2]:
        hours, minutes, seconds = minutes, seconds, 0
    if half:
        hours = hours % 12 + 12 * (half == "P")
    return (-1 if sign else 1) * (hours * HOUR + minutes * MINUTE + seconds)


def is_timestamp(cell: Any) -> bool:
    """Whether an event could have it as it is."""
    try:
        return epoch_seconds(cell) >= 0
    except (InvalidEvent, TypeError):
        return False


def is_date(cell: Any) -> bool:
    """Whether it is a timestamp, and no offset from the start of a call."""
    number = number_in(cell)
    return is_timestamp(cell) and (number is None or number >= MAX_OFFSET)


def could_be_date(cell: Any) -> bool:
    return isinstance(cell, str | int | float) and bool(_has_year(str(cell)))


def find_day_first(cells: Iterable[str]) -> bool | None:
    """Whether dates such as 01/02/2026 start with the day, if one of them shows it."""
    dates = list(filter(None, map(_DAY_AND_MONTH.search, cells)))
    if any(int(date[1]) > 12 or date[2] == "." for date in dates):
        return True
    return False if any(int(date[3]) > 12 for date in dates) else None


class AmbiguousDate(Exception):
    """No other row could be read with confidence either."""


@lru_cache(1024)
def read_date(cell: str, day_first: bool | None) -> datetime:
    """Raises ValueError or OverflowError for what is no date."""
    if (parts := date_and_clock(cell)) and not parts[3]:
        return read_date(parts[1], day_first) + timedelta(seconds=clock_seconds(parts[2], has_hours=True) or 0)
    if not _has_year(cell):
        raise ValueError("no year, which dateutil would take from today")
    date = _DAY_AND_MONTH.search(cell)
    if date and day_first is None and int(date[1]) != int(date[3]):
        raise AmbiguousDate(f"{date[0]} could be two dates: use --day-first or --month-first")
    import dateutil.parser

    # dateutil would take a zone's name by the machine's own zone, or warn of it.
    return dateutil.parser.parse(cell, dayfirst=bool(date and day_first), tzinfos=lambda _, offset: offset)


def serial_date(days: float) -> datetime:
    return _SERIAL_ORIGIN + timedelta(seconds=round(days * DAY))
