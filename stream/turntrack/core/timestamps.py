"""The forms of an event's `timestamp`. The code and the published schema go by the same pattern."""

import re
from datetime import date, datetime
from functools import lru_cache

from turntrack.core.errors import InvalidEvent

Timestamp = str | int | float
MAX_TIMESTAMP_CHARS = 64
MILLISECONDS_FROM = 10**11  # the year 5138 in seconds, and 1973 in milliseconds
MAX_EPOCH = 1000 * MILLISECONDS_FROM

_YEAR = "(?:19[7-9][0-9]|[2-4][0-9]{3})"
_LEAP_YEAR = "(?:19(?:7[26]|8[048]|9[26])|[2-4][0-9](?:0[48]|[2468][048]|[13579][26])|(?:2[048]|3[26]|4[048])00)"
_YEAR_OF_53_WEEKS = "|".join(str(year) for year in range(1970, 2100) if date(year, 12, 28).isocalendar().week == 53)
_HOUR, _SIXTY = "(?:[01][0-9]|2[0-3])", "[0-5][0-9]"


def _date(dash: str) -> str:
    days = (
        f"(?:0[1-9]|1[0-2]){dash}(?:0[1-9]|1[0-9]|2[0-8])",
        f"(?:0[13-9]|1[0-2]){dash}(?:29|30)",
        f"(?:0[13578]|1[02]){dash}31",
        f"W(?:0[1-9]|[1-4][0-9]|5[0-2]){dash}[1-7]",
    )
    rare_days = f"{_LEAP_YEAR}{dash}02{dash}29|(?:{_YEAR_OF_53_WEEKS}){dash}W53{dash}[1-7]"
    return f"{_YEAR}{dash}(?:{'|'.join(days)})|{rare_days}"


def _clock(colon: str) -> str:
    return f"{_HOUR}(?:{colon}{_SIXTY}(?:{colon}{_SIXTY}(?:[.,][0-9]+)?)?)?"


def whole(pattern: str) -> str:
    """A pattern that must match all of a text, in Python and in JSON Schema alike."""
    return rf"^(?:{pattern})$(?!\n)"


_ZONE = f" ?(?:Z|[+-]{_HOUR}(?::?{_SIXTY})?)"
_ISO_8601 = f"(?:{_date('-')}|{_date('')})(?:[Tt _](?:{_clock(':')}|{_clock('')})(?:{_ZONE})?)?"
_EPOCH = r"0*[0-9]{1,14}(?:\.[0-9]*)?|\.[0-9]+"
TIMESTAMP_PATTERN = whole(f"({_EPOCH})|{_ISO_8601}")
_match = re.compile(TIMESTAMP_PATTERN).match
_SPACE_BEFORE_ZONE = re.compile(" (?=[Z+-])")
_ORIGIN = datetime(1970, 1, 1)


def epoch_seconds(timestamp: Timestamp) -> float:
    if not isinstance(timestamp, str):
        if 0 <= timestamp < MAX_EPOCH:
            return _in_seconds(float(timestamp))
    elif len(timestamp) <= MAX_TIMESTAMP_CHARS and (seconds := _read(timestamp)) is not None:
        return seconds
    raise InvalidEvent("`timestamp` is neither ISO 8601 nor epoch seconds or milliseconds")


@lru_cache(8192)  # an event's is asked for several times on its way through a batch
def _read(timestamp: str) -> float | None:
    if not (match := _match(timestamp)):
        return None
    if match[1]:
        return _in_seconds(float(timestamp))
    moment = datetime.fromisoformat(_SPACE_BEFORE_ZONE.sub("", timestamp) if " " in timestamp else timestamp)
    return max(0.0, moment.timestamp() if moment.tzinfo else (moment - _ORIGIN).total_seconds())


def _in_seconds(epoch: float) -> float:
    return epoch / 1000 if epoch >= MILLISECONDS_FROM else epoch
