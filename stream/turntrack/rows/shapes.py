"""The rows of one ended call: one for the call, one for each segment, or one for each turn. Tags are settled."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from itertools import pairwise
from typing import Any, Protocol

from turntrack.core.events import Event, Meta, Timestamp, epoch_seconds
from turntrack.core.reading import UNFAMILIAR_FROM, is_framing, segments_of, settled_tags
from turntrack.core.session import Session, Totals
from turntrack.core.updates import StateUpdate, Summary, TopicUpdate
from turntrack.intake.timing import note_time

Row = dict[str, Any]
TurnUpdate = TopicUpdate | StateUpdate


class RowKind(StrEnum):
    calls = "calls"
    segments = "segments"
    turns = "turns"


# After these, a row has one `meta.KEY` for each key of its call's `meta`.
COLUMNS: Mapping[RowKind, Mapping[str, type]] = {
    RowKind.calls: {"session_id": str, "start": str, "seconds": float, "turns": int, "main_topic": str}
    | {"topics": str, "unfamiliar": float, "customer_share": float, "alerts": str, "reason": str},
    RowKind.segments: {"session_id": str, "segment": int, "topic": str, "first_turn": int, "turns": int}
    | {"start": str, "seconds": float, "speaker": str, "unfamiliar": float},
    RowKind.turns: {"session_id": str, "turn": int, "timestamp": str, "speaker": str, "text": str, "tag": str}
    | {"topic": str, "unfamiliar": float, "state": int, "name": str},
}


class Timed(Protocol):
    timestamp: Timestamp | None
    audio_time: float | None


def call_row(summary: Summary) -> Row:
    # A worker of the first release gave only what was thought at the time.
    segments = summary.segments if summary.settled_segments is None else summary.settled_segments
    topics = dict.fromkeys((segment.topic for segment in segments if not is_framing(segment.topic)), 0)
    for segment in segments:
        if segment.topic in topics:
            topics[segment.topic] += segment.end - segment.start + 1
    return {
        "session_id": summary.session_id,
        "start": _readable(summary.start),
        "seconds": summary.seconds,
        "turns": summary.turns,
        "main_topic": summary.main_topic or max(topics, key=topics.__getitem__, default=None),
        "topics": ";".join(topics),
        "unfamiliar": summary.unfamiliar,
        "customer_share": summary.customer_share,
        "alerts": ";".join(summary.alerts),
        "reason": summary.reason,
    } | _meta_columns(summary.meta)


def segment_rows(updates: Sequence[TurnUpdate], summary: Summary) -> Iterator[Row]:
    """From the turns, and not from the summary, whose list of segments has a cap."""
    turns = [update for update in updates if isinstance(update, TopicUpdate)]
    seconds, meta = turn_seconds(turns), _meta_columns(summary.meta)
    for segment in segments_of(settled_tags([*turns, summary]), [turn.speaker for turn in turns]):
        span = slice(segment.start, segment.end + 1)
        unfamiliar = [turn.unfamiliar >= UNFAMILIAR_FROM for turn in turns[span] if turn.unfamiliar is not None]
        yield {
            "session_id": summary.session_id,
            "segment": segment.segment,
            "topic": segment.topic,
            "first_turn": segment.start,
            "turns": len(turns[span]),
            "start": _readable(turns[segment.start].timestamp),
            "seconds": round(sum(seconds[span]), 3) if seconds else None,
            "speaker": segment.speaker,
            "unfamiliar": round(sum(unfamiliar) / len(unfamiliar), 4) if unfamiliar else None,
        } | meta


def turn_rows(updates: Sequence[TurnUpdate], summary: Summary) -> Iterator[Row]:
    tags, meta = settled_tags([*updates, summary]), _meta_columns(summary.meta)
    rows: dict[int, Row] = {}
    for update in updates:
        if (row := rows.get(update.turn)) is None:  # a turn's first update carries its text
            row = rows[update.turn] = {"session_id": summary.session_id, "turn": update.turn}
            row |= {"timestamp": _readable(update.timestamp), "speaker": update.speaker, "text": update.text}
        if isinstance(update, TopicUpdate):
            tag = tags[update.turn]
            row |= {"tag": tag, "topic": tag[2:] or None, "unfamiliar": update.unfamiliar}
        else:
            row |= {"state": update.state, "name": update.name}
    return (row | meta for row in rows.values())


def turn_seconds(turns: Iterable[Timed]) -> list[float] | None:
    """The time from each turn of a call to the next, by the clock that its summary goes by. The last turn has 0."""
    totals = Totals()
    session, elapsed = Session("", "", totals=totals), []
    for turn in turns:
        note_time(session, Event("", timestamp=turn.timestamp, audio_time=turn.audio_time))
        (first, last), (first_audio, last_audio) = totals.stamps or (0.0, 0.0), totals.audio or (0.0, 0.0)
        elapsed.append(max(last - first, last_audio - first_audio))
    if not (totals.stamps or totals.audio):
        return None
    return [after - before for before, after in pairwise(elapsed)] + [0.0]


def _readable(timestamp: Timestamp | None) -> str | None:
    """ISO 8601 stays as it was written. Epoch time becomes that, since a spreadsheet would take it for a number."""
    if timestamp is None or (isinstance(timestamp, str) and not timestamp.replace(".", "", 1).isdigit()):
        return timestamp
    return datetime.fromtimestamp(epoch_seconds(timestamp), UTC).isoformat().replace("+00:00", "Z")


def _meta_columns(meta: Meta | None) -> Row:
    return {f"meta.{key}": value for key, value in (meta or {}).items()}
