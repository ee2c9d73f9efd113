"""The rows of one ended call: one for the call, one for each segment, or one for each turn. Tags are settled."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from statistics import fmean, mode
from typing import Any

from turntrack.core.events import Meta
from turntrack.core.reading import is_unfamiliar
from turntrack.core.timestamps import Timestamp, epoch_seconds
from turntrack.core.timing import turn_seconds
from turntrack.core.transcript import Transcript, summary_topics
from turntrack.core.updates import Note, StateUpdate, Summary, TopicUpdate

Row = dict[str, Any]
TurnUpdate = TopicUpdate | StateUpdate


class RowKind(StrEnum):
    calls = "calls"
    segments = "segments"
    turns = "turns"


# After these, a row has one `meta.KEY` for each key of its call's `meta`.
COLUMNS: Mapping[RowKind, Mapping[str, type]] = {
    RowKind.calls: {"session_id": str, "start": datetime, "seconds": float, "turns": int, "main_topic": str}
    | {"topics": str, "unfamiliar": float, "customer_share": float, "alerts": str, "reason": str, "signals": str}
    | {"why": str, "promises": str, "ending": str, "confidence": float, "upset_share": float},
    RowKind.segments: {"session_id": str, "segment": int, "topic": str, "first_turn": int, "turns": int}
    | {"start": datetime, "seconds": float, "speaker": str, "unfamiliar": float, "subject": str},
    RowKind.turns: {"session_id": str, "turn": int, "timestamp": datetime, "speaker": str, "text": str, "tag": str}
    | {"topic": str, "unfamiliar": float, "state": int, "name": str}
    | {"subject": str, "audio_time": float, "labelled_by": str, "signals": str, "fit": float},
}


def call_row(summary: Summary) -> Row:
    main_topic, topics = summary_topics(summary)
    note = summary.note or Note()
    return {
        "session_id": summary.session_id,
        "start": _readable(summary.start),
        "seconds": summary.seconds,
        "turns": summary.turns,
        "main_topic": main_topic,
        "topics": ";".join(topics),
        "unfamiliar": summary.unfamiliar,
        "customer_share": summary.customer_share,
        "alerts": ";".join(summary.alerts),
        "reason": summary.reason,
        "signals": ";".join(summary.signals or ()),
        "why": note.reason and note.reason.text,
        "promises": " | ".join(promise.text for promise in note.promises or () if promise.text),
        "ending": note.ending,
        "confidence": summary.confidence,
        "upset_share": summary.upset_share,
    } | _meta_columns(summary.meta)


def segment_rows(updates: Sequence[TurnUpdate], summary: Summary) -> Iterator[Row]:
    """From the turns, and not from the summary, whose list of segments has a cap."""
    transcript, meta = Transcript.of([*updates, summary]), _meta_columns(summary.meta)
    lines = transcript.in_order()
    seconds = dict(zip((line.turn for line in lines), turn_seconds(lines) or (), strict=False))
    for segment in transcript.segments():
        first = segment[0]
        unfamiliar = [is_unfamiliar(line.unfamiliar) for line in segment if line.unfamiliar is not None]
        yield {
            "session_id": summary.session_id,
            "segment": first.segment,
            "topic": first.topic,
            "first_turn": first.turn,
            "turns": len(segment),
            "start": _readable(first.timestamp),
            "seconds": round(sum(seconds[line.turn] for line in segment), 3) if seconds else None,
            "speaker": first.speaker,
            "unfamiliar": round(fmean(unfamiliar), 4) if unfamiliar else None,
            "subject": mode(line.subject for line in segment),
        } | meta


def turn_rows(updates: Sequence[TurnUpdate], summary: Summary) -> Iterator[Row]:
    meta = _meta_columns(summary.meta)
    for line in Transcript.of([*updates, summary]).in_order():
        row: Row = {"session_id": summary.session_id, "turn": line.turn, "timestamp": _readable(line.timestamp)}
        row |= {"speaker": line.speaker, "text": line.text}
        if line.tag is not None:
            row |= {"tag": line.tag, "topic": line.topic, "unfamiliar": line.unfamiliar}
        if line.state is not None:
            row |= {"state": line.state, "name": line.sure_name, "fit": line.fit}
        row |= {"subject": line.subject, "audio_time": line.audio_time, "labelled_by": line.labelled_by}
        yield row | {"signals": ";".join(line.signals or ())} | meta


def _readable(timestamp: Timestamp | None) -> str | None:
    """ISO 8601 stays as it was written. Epoch time becomes that, since a spreadsheet would take it for a number."""
    if timestamp is None or (isinstance(timestamp, str) and not timestamp.replace(".", "", 1).isdigit()):
        return timestamp
    return datetime.fromtimestamp(epoch_seconds(timestamp), UTC).isoformat().replace("+00:00", "Z")


def _meta_columns(meta: Meta | None) -> Row:
    return {f"meta.{key}": value for key, value in (meta or {}).items()}
