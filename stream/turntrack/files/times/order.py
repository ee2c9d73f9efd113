"""A call's times in the order of its rows, made to run on over noon, midnight and a change of the clocks."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from turntrack.files.times import DAY, HOUR

LONGEST_STEP = 20 * HOUR  # within one day. A longer one is a short one over midnight
_SUNDAY, _SPRING_MONTHS = 6, (3, 9, 10)


@dataclass(slots=True)
class TurnTime:
    """A turn's time, and how far its clock may be trusted."""

    fields: dict[str, Any]
    seconds: float
    is_dated: bool = False  # by a date that was written without a zone
    is_local: bool = False  # a clock on the wall, which is set back in autumn
    lacks_day: bool = False  # or has that of the call's start, so midnight may have passed unseen

    @property
    def day(self) -> datetime | None:
        return datetime.fromtimestamp(self.seconds, UTC) if self.is_dated else None

    def move(self, seconds: float) -> None:
        self.seconds += seconds
        if seconds and (day := self.day):
            self.fields["timestamp"] = day.replace(tzinfo=None).isoformat()
        elif seconds:
            self.fields["audio_time"] = self.seconds


def pass_noon(call: list[TurnTime]) -> None:
    """A clock without AM and PM goes from 12:59 to 1:00."""
    hours = [time.seconds % DAY // HOUR for time in call if time.lacks_day and time.is_local]
    if len(hours) == len(call) and {12, 1} <= set(hours) <= {11, 12, 1, 2}:
        for time, hour in zip(call, hours, strict=True):
            time.move(DAY / 2 if hour < 11 else 0)


def pass_midnight(call: list[TurnTime]) -> None:
    """Where a call's times do not say their days, each is on the day that brings it near the one above it."""
    if not all(time.lacks_day for time in call) or len({time.day and time.day.date() for time in call}) > 1:
        return
    # A written date is trusted further than no date. Rows may run either way, but a long step forward is usual.
    furthest_back = LONGEST_STEP if call[0].day else DAY / 2
    days = [0]
    for earlier, later in pairwise(call):
        step = later.seconds - earlier.seconds
        days.append(days[-1] + (step < -furthest_back) - (LONGEST_STEP < step < DAY))
    first = min(days)
    for time, day in zip(call, days, strict=True):
        time.move((day - first) * DAY)


def is_newest_first(calls: list[list[TurnTime]], fewest_steps: float) -> bool:
    moves = [(above, below) for call in calls for above, below in pairwise(call) if above.seconds != below.seconds]
    if all(above.seconds < below.seconds for above, below in moves):
        return False
    plain_moves = [move for move in moves if not clock_change(*move) and not clock_change(*move[::-1])]
    back = sum(below.seconds < above.seconds for above, below in plain_moves)
    forward = len(plain_moves) - back
    return len(moves) >= fewest_steps and back > 3 * forward


def clock_change(earlier: TurnTime, later: TurnTime) -> int:
    """The seconds to add to the later time, if the clocks changed between the two, as they do on a Sunday night."""
    step = later.seconds - earlier.seconds
    if 0 <= step <= HOUR or not (earlier.is_local and later.is_local):
        return 0
    hour, next_hour = earlier.seconds % DAY // HOUR, later.seconds % DAY // HOUR
    if hour > 3 or (earlier.day and earlier.day.weekday() != _SUNDAY):
        return 0
    if 0 < hour == next_hour and -HOUR < step < -HOUR / 2:
        return HOUR
    is_spring = earlier.day is not None and earlier.day.month in _SPRING_MONTHS
    return -HOUR if is_spring and next_hour == hour + 2 and HOUR < step < 1.5 * HOUR else 0


def pass_clock_change(call: list[TurnTime]) -> bool:
    """Keep a call on the clock with which it began."""
    for place, pair in enumerate(pairwise(call), 1):
        if seconds := clock_change(*pair):
            for time in call[place:]:
                time.move(seconds)
            return True
    return False
