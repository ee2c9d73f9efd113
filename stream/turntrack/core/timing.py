"""A call's time, by its events' own timestamps and audio times."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Protocol

from turntrack.core.events import Event
from turntrack.core.session import Session, Totals
from turntrack.core.timestamps import Timestamp, epoch_seconds
from turntrack.core.updates import Summary

RESTART_SECONDS = 15.0  # a recogniser's results are seldom later than this


class Timed(Protocol):
    timestamp: Timestamp | None
    audio_time: float | None


def note_time(session: Session, event: Event) -> bool:
    """Move the call's own time on. Gives whether the event is an utterance that was spoken before an earlier one."""
    if event.timestamp is None and event.audio_time is None:
        return False
    stamp = None if event.timestamp is None else epoch_seconds(event.timestamp)
    audio = None if event.audio_time is None else _across_restarts(session, event.audio_time)
    if totals := session.totals:
        if stamp is not None:
            first, last = totals.stamps or (stamp, stamp)
            totals.start = event.timestamp if stamp <= first else totals.start
            totals.stamps = min(first, stamp), max(last, stamp)
        if audio is not None and session.audio_behind is None:
            first, last = totals.audio or (audio, audio)
            totals.audio = min(first, audio), max(last, audio)

    spoken = stamp if audio is None else audio
    if spoken is None or event.type != "utterance":
        return False
    if session.spoken is not None and spoken < session.spoken:
        return True
    session.spoken = spoken
    return False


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
    return _elapsed(session.totals) if session.totals and event.seconds is not None else None


def call_seconds(session: Session) -> float | None:
    elapsed = _elapsed(session.totals) if session.totals else None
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


def sum_up(session: Session, summary: Summary) -> None:
    summary.start = session.totals.start if session.totals else None
    summary.seconds = call_seconds(session)
