"""A call's time: by the clock of whatever runs the step, and by its events' own timestamps and audio times.

A file has no clock but those two, and a call may mix them. So a time is either a date or a count from the call's start,
and the gap between one of each says nothing. A timestamp of 0, as many senders write for none, is no date.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import Protocol

from turntrack.core.events import Event
from turntrack.core.session import Session, Totals
from turntrack.core.timestamps import Timestamp, epoch_seconds

RESTART_SECONDS = 15.0  # a recogniser's results are seldom later than this
_DATES_FROM = 1e8  # the year 1973, or three years into a call


class Timed(Protocol):
    timestamp: Timestamp | None
    audio_time: float | None


def silence_before(session: Session, event: Event, time: float | None) -> float:
    """The seconds since the call's last event. `time` is the new event's, by the clock."""
    if time is None or session.time is None:
        return 0.0
    if time == event.audio_time:
        time += session.audio_offset
    last = session.time - session.clock_offset
    if (time < _DATES_FROM) == (last < _DATES_FROM) or session.ended:
        return time - last
    dated = session.totals.stamps[1] if session.totals.stamps else 0.0
    # After a date and then audio, the silence is at least what the audio cannot account for.
    return max(0.0, time - dated - session.audio_latest) if dated >= _DATES_FROM else 0.0


def move_clock(session: Session, event: Event, time: float) -> None:
    """`session.time` never goes back, and does not jump between a date and a count."""
    if time == event.audio_time:
        time += session.audio_offset
    if session.time is None:
        session.time = time
    elif (time < _DATES_FROM) != (session.time - session.clock_offset < _DATES_FROM):
        session.clock_offset = session.time - time
    elif time + session.clock_offset > session.time:
        session.time = time + session.clock_offset


def note_time(session: Session, event: Event) -> bool:
    """Note the event's own times. Gives whether it is an utterance that was spoken before an earlier one."""
    spoken, totals = None, session.totals
    if event.timestamp is not None:
        spoken = _note_stamp(totals, event.timestamp)
    if event.audio_time is not None:
        spoken = _across_restarts(session, event.audio_time)
        if session.audio_behind is None:
            first, last = totals.audio or (spoken, spoken)
            totals.audio = min(first, spoken), max(last, spoken)
    if spoken is None or event.type != "utterance":
        return False
    latest = session.spoken
    if latest is not None and spoken < latest and (spoken < _DATES_FROM) == (latest < _DATES_FROM):
        return True
    session.spoken = spoken
    return False


def _note_stamp(totals: Totals, timestamp: Timestamp) -> float | None:
    """Gives its seconds. Once a call has a date, only dates count."""
    stamp = epoch_seconds(timestamp)
    if totals.stamps is None or totals.stamps[1] < _DATES_FROM <= stamp:
        totals.stamps = stamp, stamp
    first, last = totals.stamps
    if stamp < _DATES_FROM <= first:
        return None
    if stamp <= first:
        totals.start, totals.stamps = timestamp, (stamp, last)
    elif stamp > last:
        totals.stamps = first, stamp
    return stamp


def _across_restarts(session: Session, audio_time: float) -> float:
    """Audio time starts again when a stream reconnects. One step back may be a late result, so it takes two."""
    time = audio_time + session.audio_offset
    latest, behind = session.audio_latest, session.audio_behind
    session.audio_behind = None
    if latest - time > RESTART_SECONDS:
        if behind is None or time <= behind:
            session.audio_behind = time
            return time
        session.audio_offset += latest - behind
        time += latest - behind
    session.audio_latest = max(latest, time)
    return time


def _elapsed(totals: Totals) -> float | None:
    """The time from a call's first event to its last, by the clock that shows more of it."""
    return max((last - first for first, last in filter(None, (totals.stamps, totals.audio))), default=None)


def elapsed_at(session: Session, event: Event) -> float | None:
    """The time from a call's first event to the one just noted, if that has a time of its own."""
    return None if event.timestamp is None and event.audio_time is None else _elapsed(session.totals)


def call_start(session: Session) -> Timestamp | None:
    """Its earliest timestamp, unless all of them were 0."""
    return session.totals.start if session.totals.stamps and session.totals.stamps[1] else None


def call_seconds(session: Session) -> float | None:
    elapsed = _elapsed(session.totals)
    if elapsed is None or (not elapsed and session.turns != 1):  # one time for many turns says nothing of their length
        return None
    return round(elapsed, 3)


def turn_seconds(turns: Iterable[Timed]) -> list[float] | None:
    """The time from each turn of a call to the next. The last turn has 0."""
    totals = Totals()
    session, elapsed = Session("", "", totals=totals), []
    for turn in turns:
        note_time(session, Event("", timestamp=turn.timestamp, audio_time=turn.audio_time))
        elapsed.append(_elapsed(totals) or 0.0)
    if _elapsed(totals) is None:
        return None
    return [after - before for before, after in pairwise(elapsed)] + [0.0]
