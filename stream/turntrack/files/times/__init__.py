"""One time as a file writes it: a number, a clock time, or a date. `timeline` reads a whole column of them."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import dateutil.parser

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

# What finds a time in a line of text. Neither has a group, and both need IGNORECASE.
CLOCK = rf"(?:(?:{_HALF_BEFORE})\s?)?\d{{1,3}}:\d\d(?::\d\d)?(?:[.,]\d{{1,9}})?(?:\s?(?:{_HALF_AFTER}|Uhr\b))?"
_DATE = rf"\d{{1,4}}[/.年-]\d\d?[/.月-]\d{{1,4}}日?|{_MONTH} \d\d?,? \d{{4}}|\d\d? {_MONTH},? \d{{4}}"
_DOTTED_CLOCK = r"\d\d?\.\d\d(?:\.\d\d)?"
_AT = "at|à|às|um|a las?"
MOMENT = (
    rf"(?:{_WEEKDAY})?(?:{_DATE})(?:T|,?\s(?:(?:{_AT}) )?)(?:{CLOCK}|{_DOTTED_CLOCK})(?:Z|[+-]\d\d:?\d\d| UTC| GMT)?"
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
_has_year = re.compile(r"\d{4}|\d[/.-]\d\d?[/.-]\d|\d-[a-z]{3}-\d", re.IGNORECASE).search
_MAX_CHARS = 100


def standard(cell: str) -> str:
    """The cell without what only a locale adds: `下午9:29` and `9:29 p. m.` are `9:29 PM`."""
    if len(cell) > _MAX_CHARS:
        return "?"
    cell = _FILLERS.sub("", " ".join(cell.translate(_DATE_MARKS).split()))
    cell = _WITH_HALF.sub(lambda half: f"{half[2] or ''} {'AM' if _is_morning(half[1] or half[3]) else 'PM'}", cell)
    return _DOTS_AFTER_DATE.sub(lambda clock: clock[0].replace(".", ":"), cell)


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
    sign, *parts, half = match.groups()
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in parts)
    if (half or has_hours) and not parts[0]:
        hours, minutes, seconds = minutes, seconds, 0
    if half:
        hours = hours % 12 + 12 * (half == "P")
    return (-1 if sign else 1) * (hours * HOUR + minutes * MINUTE + seconds)


def is_timestamp(cell: Any) -> bool:
    """Whether an event could have it as it is."""
    with suppress(InvalidEvent, TypeError):
        return epoch_seconds(cell) >= 0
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


class AmbiguousDate(InvalidEvent):
    """No other row could be read with confidence either."""


@lru_cache(1024)
def read_date(cell: str, day_first: bool | None) -> datetime:
    """Raises ValueError or OverflowError for what is no date."""
    if not _has_year(cell):
        raise ValueError("no year, which dateutil would take from today")
    date = _DAY_AND_MONTH.search(cell)
    if date and day_first is None and int(date[1]) != int(date[3]):
        raise AmbiguousDate(f"{date[0]} could be two dates: use --day-first or --month-first")
    with warnings.catch_warnings(action="ignore"):  # about the names of time zones
        return dateutil.parser.parse(cell, dayfirst=bool(date and day_first))


def serial_date(days: float) -> datetime:
    return _SERIAL_ORIGIN + timedelta(seconds=round(days * DAY))
