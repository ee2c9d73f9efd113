"""The records of each vendor's live feed, as the fields of our events."""

import logging
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any

from turntrack.core.events import parse_object
from turntrack.intake.markup import exported_text
from turntrack.intake.speakers import Roles

log = logging.getLogger(__name__)
Fields = dict[str, Any]

_LCA_NOT_SPEECH = ("AGENT_ASSISTANT", "CATEGORY_MATCH", "AGENT_VOICETONE", "CALLER_VOICETONE")
_LCA_CHANNELS = {"ch_0": "CALLER", "ch_1": "AGENT"}
_TWILIO_LABELS = {"inbound_track": "InboundTrackLabel", "outbound_track": "OutboundTrackLabel"}
_TWILIO_ENDINGS = ("completed", "busy", "failed", "no-answer", "canceled")


def contact_lens(record: Fields) -> Iterator[Fields]:
    call = {"session_id": record["ContactId"]}
    kind = record.get("StreamingEventType") or record["EventType"]
    if kind == "STARTED":
        yield call | {"type": "start"}
    is_redacted_too = (record.get("StreamingSettings") or {}).get("Output") == "RedactedAndRaw"
    is_raw_copy = is_redacted_too and record.get("OutputType") != "Redacted"
    for segment in () if is_raw_copy else record.get("Segments") or ():
        # `Utterance` segments are fragments of a `Transcript` to come: both would count each word twice.
        if (transcript := segment.get("Transcript")) and (turn := contact_lens_turn(transcript)):
            yield call | turn | {"audio_time": _from_millis(transcript.get("EndOffsetMillis"))}
    if kind in ("COMPLETED", "FAILED"):
        yield call | {"type": "end"}


def contact_lens_turn(item: Fields) -> Fields | None:
    """One item of a transcript, from a feed or a file. None for a notice, an attachment or an interactive menu."""
    is_text = (item.get("ContentType") or "text/").startswith("text/")
    if not is_text or not _has_words(text := item["Content"]) or item["ParticipantRole"] == "SYSTEM":
        return None
    if text.lstrip().startswith("{") and '"templateType"' in text:  # a bot's menu may be marked as plain text
        return None
    return {
        "speaker": item["ParticipantRole"],
        "text": exported_text(text).strip(),
        "utterance_id": item.get("Id"),
        "timestamp": (item.get("Time") or item).get("AbsoluteTime"),
    }


def live_call_analytics(record: Fields) -> Iterator[Fields]:
    record = _capitalised(record)
    if "CallId" not in record and record.get("Metadata"):  # as from Chime
        record = _capitalised(_as_object(record["Metadata"])) | record
    if "ContactId" in record and "CallId" not in record:
        yield from contact_lens(record)
        return
    call = {"session_id": record["CallId"], "timestamp": record.get("CreatedAt")}
    kind = record.get("EventType")
    if kind in ("START", "UPDATE_AGENT"):
        # The same record holds the customer's phone number, which must stay behind.
        yield call | {"type": "start", "meta": {"agent": record["AgentId"]} if record.get("AgentId") else None}
    elif kind == "END":
        yield call | {"type": "end"}
    elif kind in ("ADD_TRANSCRIPT_SEGMENT", None):
        for segment in _lca_segments(record):
            speaker = _lca_speaker(segment)
            if speaker not in _LCA_NOT_SPEECH and _has_words(segment["Transcript"]):
                yield call | {
                    "speaker": speaker,
                    "text": segment["Transcript"],
                    "utterance_id": _first(segment, "SegmentId", "UtteranceId", "ResultId"),
                    "final": not _is_true(segment.get("IsPartial")),
                    "audio_time": segment.get("EndTime", _from_millis(segment.get("EndOffsetMillis"))),
                }


def _lca_segments(record: Fields) -> Iterator[Fields]:
    nested = record.get("UtteranceEvent") or record.get("TranscriptEvent")
    if not nested and ("CategoryEvent" in record or "Detail-type" in record):  # the latter is Chime's news of a call
        return
    segment = _capitalised(nested or record)
    if not isinstance(segment.get("Transcript"), dict):
        yield segment
        return
    for result in map(_capitalised, _capitalised(segment["Transcript"])["Results"]):  # Transcribe's own event
        for best in result["Alternatives"][:1]:
            yield result | _capitalised(best)


def _lca_speaker(segment: Fields) -> Any:
    named = _first(segment, "ParticipantRole", "Channel", "ChannelId")
    if named is None:
        return "CALLER" if _is_true(segment.get("IsCaller", True)) else "AGENT"  # the default is LCA's own
    return _LCA_CHANNELS.get(named, named)


def twilio(record: Fields) -> Iterator[Fields]:
    call = {"session_id": record["CallSid"], "timestamp": _twilio_time(record.get("Timestamp"))}
    if "CallStatus" in record and "TranscriptionEvent" not in record:
        if record["CallStatus"] in _TWILIO_ENDINGS:
            yield call | {"type": "end"}
        return
    # `transcription-stopped` ends nothing: it is also sent when transcription pauses for a payment.
    kind = record["TranscriptionEvent"]
    if kind == "transcription-started":
        labels = {track: str(record.get(key, "")) for track, key in _TWILIO_LABELS.items()}
        roles = {track: role for track, label in labels.items() if (role := Roles().of(label))}
        yield call | {"type": "start", "roles": roles}
    elif kind == "transcription-error":
        cause = record.get("TranscriptionErrorCode"), record.get("TranscriptionError")
        log.warning(
            "Twilio cannot transcribe the call %.64r, so turns may be missing: error %.16r, %.200r",
            call["session_id"],
            *cause,
        )
    elif kind == "transcription-content" and _has_words(text := _as_object(record["TranscriptionData"])["transcript"]):
        yield call | {
            "speaker": record["Track"],
            "text": text,
            # SequenceId starts again with each transcription of a call.
            "utterance_id": f"{record.get('TranscriptionSid', '')}:{record['SequenceId']}",
            "final": record.get("Final"),
        }


def _twilio_time(timestamp: Any) -> Any:
    """A status callback writes its time as e-mail does: Tue, 25 Jun 2024 18:45:21 +0000."""
    if isinstance(timestamp, str) and timestamp[:1].isalpha():
        return parsedate_to_datetime(timestamp).isoformat()
    return timestamp


def vapi(record: Fields) -> Iterator[Fields]:
    message = record["message"]
    kind = message["type"].partition("[")[0]  # final results alone come as transcript[transcriptType="final"]
    status = message.get("status") if kind == "status-update" else None
    if kind not in ("transcript", "end-of-call-report") and status not in ("in-progress", "ended"):
        return
    timestamp, agent = message.get("timestamp"), (message.get("assistant") or {}).get("name")
    # The same record holds the customer's phone number, which must stay behind.
    call = {"session_id": message["call"]["id"], "timestamp": timestamp, "meta": {"agent": agent} if agent else None}
    if kind != "transcript":  # the report repeats every turn, and they have been tracked
        yield call | {"type": "start" if status == "in-progress" else "end"}
    elif _has_words(text := message["transcript"]):
        yield call | {
            "speaker": message["role"],
            "text": text,
            # A message has no id, but one that is sent again has the same time.
            "utterance_id": None if timestamp is None else f"{timestamp}:{len(text)}",
            "final": message.get("transcriptType") != "partial",
        }


def _capitalised(fields: Fields) -> Fields:
    return {key[:1].upper() + key[1:]: value for key, value in fields.items()}


def _as_object(value: Any) -> Any:
    """An object, which may have been sent as JSON inside a string."""
    return parse_object(value.encode()) if isinstance(value, str) else value


def _first(fields: Fields, *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) not in (None, "")), None)


def _is_true(flag: Any) -> bool:
    return str(flag).lower() in ("true", "1")


def _has_words(text: str | None) -> bool:
    return bool(text and text.strip())


def _from_millis(millis: Any) -> float | None:
    return None if millis is None else float(millis) / 1000
