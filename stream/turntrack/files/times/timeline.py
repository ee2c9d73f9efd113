"""A column of times. What its cells mean is judged from all of them, and each call's times are made to run on."""

import re
import statistics
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.timestamps import epoch_seconds
from turntrack.files import times
from turntrack.files.columns import plain
from turntrack.files.entries import Context, Entry, TimeUnit, by_call, problem
from turntrack.files.times import DAY, MAX_OFFSET, MINUTE, SERIAL_DATES, clock_seconds, number_in
from turntrack.files.times.order import (
    LONGEST_STEP,
    TurnTime,
    clock_change,
    is_newest_first,
    pass_clock_change,
    pass_midnight,
    pass_noon,
)
from turntrack.intake.calls import IDLE_SECONDS

NEWEST_FIRST = "the newest turns come first, so each call is read from its last row up"
_UNIT_IN_NAME = {TimeUnit.ms: ("ms", "msec", "millis", "milliseconds"), TimeUnit.s: ("sec", "secs", "seconds", "s")}
# Turns follow each other within seconds, or in a slow chat within minutes. So the median step between them tells:
_SURELY_SECONDS_BELOW, _MILLISECONDS_FROM = 200, 1000
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,.'\s]\d{3})+")
_could_be_time_of_day = re.compile(times.TIME_OF_DAY).fullmatch
_BARE_CLOCK = re.compile(r"(?:[01]\d|2[0-3])(?:[.h]?[0-5]\d){1,2}")  # 091400, 09.14 or 09h14
_is_two_numbers = re.compile(r"\d\d?:\d\d").fullmatch
_is_clock_with_zone = re.compile(r"\d\d?:[\d:.]+(?: [AP]M)? ?(?:Z|[+-][\d:]+)").fullmatch
_shows_clock = re.compile(r"(?<![\d:+-])(?!0?0:00(?!:?\d*[1-9]))\d\d?:\d\d|^\d{5}[.,]\d*[1-9]").search
# A recording's clock starts near zero. These are the first times from which it is the time of day instead.
_FIRST_BESIDE_DATE, _FIRST_ALONE = 15.0, 5.0 * MINUTE
_NEARLY_ALL = 0.9
_FEWEST_STEPS = 2  # one step back may be a late result


class _Form(NamedTuple):
    """How to read a column's numbers and clock times."""

    unit: TimeUnit = TimeUnit.s
    has_thousands: bool = False  # 4,500
    counts_days: bool = False  # as a spreadsheet does
    is_time_of_day: bool = False


class Timeline:
    """Reads the `timestamp` and `date` of one file's turns. The first batch that has times settles their form.

    `unit` is that of offsets, where the file's maker fixes it. `usual_unit` holds where nothing else states one.
    """

    def __init__(
        self, column: str, context: Context, unit: TimeUnit | None = None, usual_unit: TimeUnit | None = None
    ) -> None:
        named = (unit for unit, endings in _UNIT_IN_NAME.items() if plain(column).endswith(endings))
        self._stated_unit, self._usual_unit = unit or next(named, context.time_unit), usual_unit
        self._column, self._context = column, context
        self._day_first = context.day_first
        self._form: _Form | None = None

    def read(self, entries: list[Entry], fewest_steps: float = _FEWEST_STEPS) -> list[Entry]:
        """The entries with times as events have them, and with a problem in the place of one whose time is none.

        If at least `fewest_steps` go back in time, and hardly any forward, each call is turned round.
        """
        dates = _take_dates(entries)
        timed = [place for place, entry in enumerate(entries) if _has_time(entry)]
        if not timed:
            return entries
        read, calls, entry = list(entries), dict[str, list[TurnTime]](), entries[0]
        try:
            cells = [entries[place].fields["timestamp"] for place in timed]
            days = {(parts := times.date_and_clock(str(cell))) and parts[1] for cell in cells}
            are_moments = all(days)
            if not are_moments:
                cells = _tidied(cells, bool(dates))
                self._form = self._form or self._judge([entries[place] for place in timed], cells, bool(dates))
            if self._day_first is None:
                self._day_first = times.find_day_first(map(str, days if are_moments else [*cells, *dates]))
            for place, cell in zip(timed, cells, strict=True):
                entry, form = entries[place], None if are_moments else self._form
                try:
                    time = self._read_time(entry.fields, cell, dates[place] if dates else None, form)
                    calls.setdefault(str(entry.fields.get("session_id")), []).append(time)
                except (ValueError, OverflowError, TypeError, InvalidEvent):
                    read[place] = problem(entry.file, entry.line, f"`{self._column}` is not a time")
        except times.AmbiguousDate as error:
            raise TurntrackError(f"{entry.file}, line {entry.line}: {error}") from None
        return self._run_on(read, list(calls.values()), fewest_steps)

    def _judge(self, entries: list[Entry], cells: list[Any], has_dates: bool) -> _Form:
        file, cell_of = entries[0].file, dict(zip(map(id, entries), cells, strict=True))
        calls = [[cell_of[id(entry)] for entry in call] for call in by_call(entries)]
        unit = self._stated_unit or self._usual_unit
        has_thousands = _has_thousands(cells, unit)
        numbers = [[n for cell in call if (n := _number(cell, has_thousands)) is not None] for call in calls]
        if any(numbers):
            if not self._stated_unit and _counts_days(numbers, has_dates):
                return _Form(counts_days=True)
            unit = unit or self._guess_unit(file, numbers)
        is_time_of_day = not self._stated_unit and _are_times_of_day(calls, has_dates)
        if not self._stated_unit and any(_is_two_numbers(str(call[0])) for call in calls):
            if is_time_of_day and not has_dates:
                advice = "--time-unit s makes them minutes and seconds"
                self._context.note(file, f"times such as 09:14 are read as hours and minutes: {advice}")
            elif has_dates and not is_time_of_day:
                advice = "if they are times of day, write them as 00:04:00"
                self._context.note(file, f"times such as 00:04 are read as minutes and seconds: {advice}")
        return _Form(unit or TimeUnit.s, has_thousands, is_time_of_day=is_time_of_day)

    def _guess_unit(self, file: str, calls: list[list[float]]) -> TimeUnit:
        """The unit that the pace of the turns suggests. A doubtful one is noted."""
        steps = _steps({number for number in call if number < MAX_OFFSET} for call in calls)
        pace = statistics.median(steps or [0])
        if pace < _SURELY_SECONDS_BELOW:
            return TimeUnit.s
        # Milliseconds do the least harm where seconds would cut a call at a silence.
        unit = TimeUnit.ms if pace >= _MILLISECONDS_FROM or max(steps) > IDLE_SECONDS else TimeUnit.s
        read_as = "milliseconds" if unit == TimeUnit.ms else "seconds"
        advice = "set it with --time-unit s or ms"
        self._context.note(file, f"the unit of `{self._column}` is not stated, and is read as {read_as}: {advice}")
        return unit

    def _read_time(self, fields: dict[str, Any], cell: Any, date: Any, form: _Form | None) -> TurnTime:
        if form is None:
            return self._read_moment(fields, cell)
        number = _number(cell, form.has_thousands)
        if number is None:
            clock = clock_seconds(cell, form.is_time_of_day)
            if clock is None and date is not None and _is_clock_with_zone(cell):
                return self._read_moment(fields, f"{self._read_day(date):%Y-%m-%d} {cell}")
            if clock is None:
                return self._read_moment(fields, cell)
        elif not form.counts_days:
            return self._read_number(fields, number, form.unit)
        elif number >= 1:
            fields["timestamp"] = times.serial_date(number).isoformat()
            return _turn_time(fields, is_local=True)
        else:
            clock = float(round(number * DAY))
        is_time_of_day = form.is_time_of_day or form.counts_days
        if date is not None and is_time_of_day:
            fields["timestamp"] = (self._read_day(date) + timedelta(seconds=clock)).isoformat()
            return _turn_time(fields, is_local=True, lacks_day=True)
        del fields["timestamp"]
        fields["audio_time"] = max(0.0, clock)
        return TurnTime(fields, max(0.0, clock), is_local=is_time_of_day, lacks_day=True)

    def _read_number(self, fields: dict[str, Any], number: float, unit: TimeUnit) -> TurnTime:
        """An offset is the turn's `audio_time` too, unless it came as our own `timestamp`."""
        if number < MAX_OFFSET:
            number = max(0, number / 1000 if unit == TimeUnit.ms else number)
            if self._column != "timestamp":
                fields.setdefault("audio_time", number)
        fields["timestamp"] = number
        return _turn_time(fields, is_local=False)

    def _read_moment(self, fields: dict[str, Any], cell: str) -> TurnTime:
        fields["timestamp"] = cell if times.is_timestamp(cell) else times.read_date(cell, self._day_first).isoformat()
        return _turn_time(fields, is_local=not times.has_zone(fields["timestamp"]))

    def _read_day(self, cell: Any) -> datetime:
        days = number_in(cell)
        is_serial = days is not None and int(days) in SERIAL_DATES
        day = times.serial_date(days or 0) if is_serial else times.read_date(str(cell), self._day_first)
        return datetime(day.year, day.month, day.day)

    def _run_on(self, entries: list[Entry], calls: list[list[TurnTime]], fewest_steps: float) -> list[Entry]:
        for call in calls:
            pass_noon(call)
            pass_midnight(call)
        file = entries[0].file
        if is_newest_first(calls, fewest_steps):
            self._context.note(file, NEWEST_FIRST)
            entries = [entry for call in by_call(entries) for entry in reversed(call)]
            calls = [call[::-1] for call in calls]
        if sum(map(pass_clock_change, calls)):
            self._context.note(file, "the clocks changed during a call, whose later times are moved by an hour")
        return entries


def can_stream(entries: list[Entry]) -> bool:
    """Whether a file that starts so can be read piece by piece: it has times that an event takes, the oldest first."""
    timed = list(filter(_has_time, entries))
    if not timed:
        return not any(_shows_clock(str(entry.fields.get("date"))) for entry in entries)
    if not all(times.is_timestamp(entry.fields["timestamp"]) for entry in timed):
        return False
    calls = [
        [_turn_time(entry.fields, is_local=_is_local(entry.fields["timestamp"])) for entry in call]
        for call in by_call(timed)
    ]
    if is_newest_first(calls, _FEWEST_STEPS) or any(clock_change(*pair) for call in calls for pair in pairwise(call)):
        return False
    return not _counts_days([[time.seconds for time in call] for call in calls], "date" in timed[0].fields)


def _is_local(cell: Any) -> bool:
    return number_in(cell) is None and not times.has_zone(cell)


def _has_time(entry: Entry) -> bool:
    return entry.fields.get("timestamp") not in (None, "")


def _standard(cell: Any) -> Any:
    return times.standard(cell) if isinstance(cell, str) and not times.is_timestamp(cell) else cell


def _tidied(cells: list[Any], has_dates: bool) -> list[Any]:
    cells = times.with_offsets(list(map(_standard, cells)))
    if has_dates and _nearly_all(_BARE_CLOCK.fullmatch(str(cell)) for cell in cells):
        return [":".join(re.findall(r"\d\d", str(cell))) for cell in cells]
    return cells


def _take_dates(entries: list[Entry]) -> list[Any]:
    """Each entry's `date`, or the last above it. Alone, a date with a clock is the time."""
    cells = [entry.fields.pop("date", None) or None for entry in entries]
    filled = [cell for cell in cells if cell is not None]
    if 2 * sum(map(times.could_be_date, filled)) <= len(filled):
        return []
    if not any(map(_has_time, entries)):
        if any(_shows_clock(str(cell)) for cell in filled):
            for entry, cell in zip(entries, cells, strict=True):
                entry.fields["timestamp"] = cell
        return []
    return list(map(_standard, accumulate(cells, lambda last, cell: cell or last, initial=filled[0])))[1:]


def _number(cell: Any, has_thousands: bool) -> float | None:
    return number_in(re.sub(r"\D", "", cell) if has_thousands else cell)


def _turn_time(fields: dict[str, Any], is_local: bool, lacks_day: bool = False) -> TurnTime:
    return TurnTime(fields, epoch_seconds(fields["timestamp"]), is_local, is_local, lacks_day)


def _nearly_all(flags: Iterable[object]) -> bool:
    """One bad cell must not change how the others are read."""
    return statistics.fmean(map(bool, flags)) >= _NEARLY_ALL


def _steps(calls: Iterable[Iterable[float]]) -> list[float]:
    return [later - earlier for call in calls for earlier, later in pairwise(sorted(call))]


def _has_thousands(cells: list[Any], unit: TimeUnit | None) -> bool:
    """4,500 may be thousands. It is in milliseconds, and beside a plain 500: decimals would be padded alike."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    bare = [cell for cell in texts if cell.isdigit() and len(cell) <= 3]
    grouped = list(filter(_THOUSANDS.fullmatch, texts))
    if not grouped or len(bare) + len(grouped) < len(cells):
        return False
    cannot_be_decimal = any(number_in(cell) is None for cell in grouped)
    return cannot_be_decimal or unit == TimeUnit.ms or (unit is None and any(len(cell) == 3 for cell in bare))


def _counts_days(calls: list[list[float]], has_dates: bool) -> bool:
    """Whether numbers are a spreadsheet's dates, or its times of day. As seconds, they would hardly move."""
    numbers = [number for call in calls for number in call]
    pace = statistics.median(_steps(calls) or [0])
    if _nearly_all(0 < number < 1 for number in numbers):
        return has_dates or 0 < pace < IDLE_SECONDS / DAY
    return pace < 1 and _nearly_all(SERIAL_DATES.start <= number < SERIAL_DATES.stop for number in numbers)


def _are_times_of_day(calls: list[list[Any]], has_dates: bool) -> bool:
    """Whether clock times are those of the wall, and do not count from the start of the call."""
    clocks = [[cell for cell in call if isinstance(cell, str) and clock_seconds(cell) is not None] for call in calls]
    cells = [cell for call in clocks for cell in call]
    if len(cells) < (1 if has_dates else 2) or not _nearly_all(map(_could_be_time_of_day, cells)):
        return False
    if any(cell.endswith("M") for cell in cells):
        return True
    start = statistics.median(map(_elapsed_at_start, filter(None, clocks)))
    return start >= (_FIRST_BESIDE_DATE if has_dates else _FIRST_ALONE)


def _elapsed_at_start(clocks: list[str]) -> float:
    """What a call would start at, if its clock counted elapsed time: the first cell, or the last if they run back."""
    of_day = [clock_seconds(cell, has_hours=True) or 0 for cell in clocks]
    if max(_steps([of_day]), default=0) > LONGEST_STEP:  # over midnight
        return DAY
    seconds = [clock_seconds(cell) or 0 for cell in clocks]
    runs_back = len(set(seconds)) > 2 and seconds == sorted(seconds, reverse=True)
    return seconds[-1] if runs_back else seconds[0]
