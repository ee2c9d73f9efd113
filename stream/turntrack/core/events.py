"""The event that producers send, and its limits."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

import msgspec

from turntrack.core.errors import InvalidEvent

MAX_EVENT_BYTES = 512 * 1024
MAX_NESTING = 32
MAX_TEXT_CHARS = 32_768
MAX_META_BYTES = 8 * 1024
MAX_ID_CHARS = 512
MAX_SPEAKER_CHARS = 128

Timestamp = str | int | float
Meta = dict[str, Any]
_Id = (
    Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_CHARS)]
    | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
)
_Kind = Literal["utterance", "start", "end"]
_KINDS = get_args(_Kind)


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    """An utterance, or the start or end of a call. An utterance needs `speaker` and `text`."""

    session_id: _Id
    type: Annotated[str, msgspec.Meta(extra_json_schema={"enum": list(_KINDS)})] = "utterance"
    speaker: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_SPEAKER_CHARS)] | int | None = None
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT_CHARS)] | None = None
    utterance_id: Annotated[_Id | None, msgspec.Meta(description="A repeat of it within a call is dropped")] = None
    final: Annotated[bool | None, msgspec.Meta(description="False marks a partial result, which is skipped")] = True
    timestamp: Annotated[Timestamp | None, msgspec.Meta(description="ISO 8601, or epoch seconds or milliseconds")] = (
        None
    )
    audio_time: Annotated[
        Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None,
        msgspec.Meta(description="Seconds into the call at which the utterance ended"),
    ] = None
    meta: Annotated[Meta | None, msgspec.Meta(description="Agent, queue and so on; passed through")] = None

    @property
    def identity(self) -> str | None:
        """What a repeat of this utterance shares with it. Each channel of a call may count its ids from 0."""
        return None if self.utterance_id is None else f"{self.speaker}\n{self.utterance_id}"

    @property
    def seconds(self) -> float | None:
        """The event's own time, where it has one."""
        return self.audio_time if self.timestamp is None else epoch_seconds(self.timestamp)


def epoch_seconds(timestamp: Timestamp) -> float:
    try:
        if isinstance(timestamp, str) and not timestamp.replace(".", "", 1).isdigit():
            moment = datetime.fromisoformat(timestamp)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        else:
            seconds = float(timestamp)
            if seconds >= 1e11:  # the year 5138 in seconds, and 1973 in milliseconds
                seconds /= 1000
    except (ValueError, OverflowError):
        seconds = -1
    if not 0 <= seconds < 1e11 or (isinstance(timestamp, str) and len(timestamp) > 64):
        raise InvalidEvent("`timestamp` is neither ISO 8601 nor epoch seconds or milliseconds")
    return seconds


def parse_object(raw: bytes | None) -> dict[str, Any]:
    """One JSON object, within the limits on size and nesting."""
    if not raw:
        raise InvalidEvent("the event is empty")
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidEvent(f"the event is larger than {MAX_EVENT_BYTES:,} bytes")
    try:
        document = msgspec.json.decode(raw)
        too_deep = raw.count(b"{") + raw.count(b"[") > MAX_NESTING and _is_too_deep(document)
    except RecursionError:
        too_deep = True
    except UnicodeError:
        raise InvalidEvent("the event is not UTF-8") from None
    except msgspec.DecodeError as error:
        raise InvalidEvent(f"the event is not JSON: {str(error).removeprefix('JSON is malformed: ')}") from None
    if too_deep:
        raise InvalidEvent(f"the event is nested more than {MAX_NESTING} deep")
    if not isinstance(document, dict):
        raise InvalidEvent("the event is not a JSON object")
    return document


def _is_too_deep(document: object) -> bool:
    level = [document]
    for _ in range(MAX_NESTING):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    return any(isinstance(node, dict | list) for node in level)


def validate(fields: dict[str, Any]) -> Event:
    try:
        event = msgspec.convert(fields, Event, strict=False)  # lax: vendors send "false" and "12.5"
    except msgspec.ValidationError as error:
        raise InvalidEvent(str(error).replace("`$.", "`")) from None
    if event.type == "utterance":
        if event.speaker is None or event.text is None:
            raise InvalidEvent(f"an utterance needs `{'text' if event.text is None else 'speaker'}`")
    elif event.type not in _KINDS:
        raise InvalidEvent(f"`type` is none of {', '.join(_KINDS)}")
    if event.timestamp is not None:
        epoch_seconds(event.timestamp)
    if event.meta and len(msgspec.json.encode(event.meta)) > MAX_META_BYTES:
        raise InvalidEvent(f"`meta` is larger than {MAX_META_BYTES:,} bytes")
    return event
