"""A call's time, by its events' own timestamps and audio times."""

from turntrack.core.events import Event, epoch_seconds
from turntrack.core.session import Session
from turntrack.core.updates import Summary

RESTART_SECONDS = 15.0  # a recogniser's results are seldom later than this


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


def sum_up(session: Session, summary: Summary) -> None:
    if totals := session.totals:
        lengths = [last - first for first, last in filter(None, (totals.stamps, totals.audio))]
        summary.start = totals.start
        longest = max(lengths, default=0.0)
        if longest or (lengths and session.turns == 1):  # one time for many turns says nothing of their length
            summary.seconds = round(longest, 3)
