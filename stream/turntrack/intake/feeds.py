"""The shapes in which speech vendors send transcripts, turned into our events."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import Event, parse_object, validate

Fields = dict[str, Any]


def _ours(record: Fields) -> Iterable[Fields]:
    return (record,)


def _contact_lens(record: Fields) -> Iterator[Fields]:
    call = {"session_id": record["ContactId"]}
    kind = record.get("StreamingEventType") or record["EventType"]
    if kind == "STARTED":
        yield call | {"type": "start"}
    for segment in record.get("Segments") or ():
        # `Utterance` segments are fragments of a `Transcript` to come: both would count each word twice.
        if (transcript := segment.get("Transcript")) and transcript["Content"]:
            yield call | {
                "speaker": transcript["ParticipantRole"],
                "text": transcript["Content"],
                "utterance_id": transcript.get("Id"),
                "timestamp": (transcript.get("Time") or {}).get("AbsoluteTime"),
                "audio_time": _from_millis(transcript.get("EndOffsetMillis")),
            }
    if kind in ("COMPLETED", "FAILED"):
        yield call | {"type": "end"}


_LCA_NOT_SPEECH = ("AGENT_ASSISTANT", "CATEGORY_MATCH", "AGENT_VOICETONE", "CALLER_VOICETONE")


def _live_call_analytics(record: Fields) -> Iterator[Fields]:
    if "ContactId" in record and "CallId" not in record:
        yield from _contact_lens(record)
        return
    call = {"session_id": record["CallId"], "timestamp": record.get("CreatedAt")}
    kind = record.get("EventType")
    if kind in ("START", "UPDATE_AGENT"):
        # The same record holds the customer's phone number, which must stay behind.
        yield call | {"type": "start", "meta": {"agent": record["AgentId"]} if record.get("AgentId") else None}
    elif kind == "END":
        yield call | {"type": "end"}
    elif kind in ("ADD_TRANSCRIPT_SEGMENT", None) and "CategoryEvent" not in record:
        segment = record.get("UtteranceEvent") or record.get("TranscriptEvent") or record
        speaker = segment.get("ParticipantRole") or segment["Channel"]
        if speaker not in _LCA_NOT_SPEECH and segment["Transcript"]:
            yield call | {
                "speaker": speaker,
                "text": segment["Transcript"],
                "utterance_id": segment.get("SegmentId") or segment.get("UtteranceId") or segment.get("ResultId"),
                "final": str(segment.get("IsPartial")).lower() != "true",
                "audio_time": segment.get("EndTime", _from_millis(segment.get("EndOffsetMillis"))),
            }


def _twilio(record: Fields) -> Iterator[Fields]:
    call = {"session_id": record["CallSid"], "timestamp": record.get("Timestamp")}
    kind = record["TranscriptionEvent"]
    if kind == "transcription-started":
        yield call | {"type": "start"}
    elif kind == "transcription-stopped":
        yield call | {"type": "end"}
    elif kind == "transcription-content":
        data = record["TranscriptionData"]
        if text := (parse_object(data.encode()) if isinstance(data, str) else data)["transcript"]:
            yield call | {
                "speaker": record["Track"],
                "text": text,
                # SequenceId starts again with each transcription of a call.
                "utterance_id": f"{record.get('TranscriptionSid', '')}:{record['SequenceId']}",
                "final": record.get("Final"),
            }


def _from_millis(millis: Any) -> float | None:
    return None if millis is None else float(millis) / 1000


SHAPES: dict[str, Callable[[Fields], Iterable[Fields]]] = {
    "turntrack": _ours,
    "contact-lens": _contact_lens,
    "lca": _live_call_analytics,
    "twilio": _twilio,
}


def remap(record: Fields, paths: Mapping[str, str]) -> Fields:
    """Fill our fields from dotted paths in the record. `meta.agent` fills one key of `meta`."""
    fields = dict(record)
    for field, path in paths.items():
        value: Any = record
        for step in [path] if path in record else path.split("."):
            if isinstance(value, list):
                value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        if value is None:
            continue
        if field.startswith("meta."):
            meta = fields.get("meta")
            fields["meta"] = (meta if isinstance(meta, dict) else {}) | {field.removeprefix("meta."): value}
        else:
            fields[field] = value
    return fields


def check_fields(paths: Mapping[str, str], others: Iterable[str] = ()) -> None:
    known = [*Event.__struct_fields__, *others]
    for field in paths:
        if field not in known and not field.startswith("meta."):
            raise TurntrackError(f"cannot map the field {field!r}: choose from {', '.join(known)} or meta.NAME")


class Feed:
    """Reads records of one shape. A record may hold several events or none."""

    def __init__(self, shape: str = "turntrack", fields: Mapping[str, str] | None = None) -> None:
        if shape not in SHAPES:
            raise TurntrackError(f"there is no feed {shape!r}: choose from {', '.join(SHAPES)}")
        if fields and shape != "turntrack":
            raise TurntrackError(f"the {shape} feed has fixed fields: give either a feed or a mapping of fields")
        check_fields(fields or {})
        self.shape = shape
        self._fields = fields

    def decode(self, raw: bytes | None) -> list[Event]:
        return self.convert(parse_object(raw))

    def convert(self, record: Fields) -> list[Event]:
        if self._fields:
            record = remap(record, self._fields)
        try:
            return [event for event in map(validate, SHAPES[self.shape](record)) if event.final is not False]
        except KeyError as error:
            raise InvalidEvent(f"the {self.shape} record lacks `{error.args[0]}`") from None
        except (AttributeError, TypeError, ValueError, OverflowError):
            raise InvalidEvent(f"a field of the {self.shape} record has the wrong type") from None
