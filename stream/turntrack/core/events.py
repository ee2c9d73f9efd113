"""The event that producers send, and its limits."""

import re
from typing import Annotated, Any, Literal, get_args

import msgspec

from turntrack.core.errors import InvalidEvent
from turntrack.core.timestamps import Timestamp, epoch_seconds, whole

MAX_EVENT_BYTES = 512 * 1024
MAX_NESTING = 32
MAX_TEXT_CHARS = 32_768
MAX_META_BYTES = 8 * 1024
MAX_ID_CHARS = 512
MAX_SPEAKER_CHARS = 128

Meta = dict[str, Any]
_Id = (
    Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_CHARS)]
    | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
)
_Kind = Literal["utterance", "start", "end"]
KINDS = get_args(_Kind)
# The strings that stand for an `audio_time`. A pattern can bound a number only by its digits.
AUDIO_TIME_PATTERN = whole(
    r"(?:0|[1-9][0-9]{0,8})(?:\.[0-9]+)?|1000000000(?:\.0+)?"
    r"|[0-9](?:\.[0-9]+)?[Ee](?:-[0-9]{1,2}|\+?0?[0-8])|[Nn][Uu][Ll][Ll]"
)
_is_audio_time = re.compile(AUDIO_TIME_PATTERN).match


class NotUtf8(InvalidEvent):
    """An event in another encoding, which only the reader of a file can be told."""


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    """An utterance, or the start or end of a call. An utterance needs `speaker` and `text`."""

    session_id: _Id
    type: Annotated[str, msgspec.Meta(extra_json_schema={"enum": list(KINDS)})] = "utterance"
    speaker: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_SPEAKER_CHARS)] | int | None = None
    text: Annotated[str, msgspec.Meta(max_length=MAX_TEXT_CHARS)] | None = None
    utterance_id: Annotated[_Id | None, msgspec.Meta(description="A speaker's repeat of it is dropped")] = None
    final: Annotated[bool | None, msgspec.Meta(description="False marks a partial result, which is skipped")] = True
    timestamp: Annotated[Timestamp | None, msgspec.Meta(description="ISO 8601, or epoch seconds or milliseconds")] = (
        None
    )
    audio_time: Annotated[
        Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None,
        msgspec.Meta(description="Seconds into the call at which the utterance was spoken"),
    ] = None
    meta: Annotated[Meta | None, msgspec.Meta(description="Agent, queue and so on; passed through")] = None

    @property
    def has_words(self) -> bool:
        return self.text is not None and self.text != "" and not self.text.isspace()

    @property
    def seconds(self) -> float | None:
        """The event's own time, where it has one. Many senders write a timestamp of 0 for none."""
        seconds = None if self.timestamp is None else epoch_seconds(self.timestamp)
        return seconds if seconds or self.audio_time is None else self.audio_time


class Hangup(Event, gc=False):
    """A vendor's end event. Its recogniser may still have the call's last words to send."""


class LabelledStart(Event, gc=False):
    """A vendor's start event that gives the role of each of the call's tracks."""

    roles: dict[str, str] = {}


_decode = msgspec.json.Decoder(Event).decode


def parse_object(raw: bytes | None, most_bytes: int = MAX_EVENT_BYTES) -> dict[str, Any]:
    """One JSON object, within the limits on size and nesting."""
    if not raw:
        raise InvalidEvent("the event is empty")
    if len(raw) > most_bytes:
        raise InvalidEvent(f"the event is larger than {most_bytes:,} bytes")
    try:
        document = msgspec.json.decode(raw)
        too_deep = raw.count(b"{") + raw.count(b"[") > MAX_NESTING and _is_too_deep(document)
    except RecursionError:
        too_deep = True
    except UnicodeError:
        raise NotUtf8("the event is not UTF-8") from None
    except msgspec.DecodeError as error:
        if "UTF-8" in str(error):
            raise NotUtf8("the event is not UTF-8") from None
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


def parse_plain(raw: bytes) -> Event | None:
    """The event, if the record is plainly one of ours. This is quicker than `parse_object` and then `validate`."""
    if len(raw) > MAX_EVENT_BYTES or raw.count(b"{") + raw.count(b"[") > MAX_NESTING:
        return None
    try:
        return _checked(_decode(raw))
    except (msgspec.DecodeError, UnicodeError):
        return None


def validate(fields: dict[str, Any]) -> Event:
    """The event, if the fields make one. `event_schema` states the same rules."""
    try:
        event = msgspec.convert(fields, Event)
    except msgspec.ValidationError:
        event = _convert_laxly(fields)
    return _checked(event)


def _checked(event: Event) -> Event:
    if event.type == "utterance":
        if event.speaker is None or event.text is None:
            raise InvalidEvent(f"an utterance needs `{'text' if event.text is None else 'speaker'}`")
    elif event.type not in KINDS:
        raise InvalidEvent(f"`type` is none of {', '.join(KINDS)}")
    if event.timestamp is not None:
        epoch_seconds(event.timestamp)
    if event.meta and len(msgspec.json.encode(event.meta)) > MAX_META_BYTES:
        raise InvalidEvent(f"`meta` is larger than {MAX_META_BYTES:,} bytes")
    return event


def _convert_laxly(fields: dict[str, Any]) -> Event:
    """Vendors send "false" and "12.5", and JSON does not tell 1.0 from 1."""
    if isinstance(seconds := fields.get("audio_time"), str) and not _is_audio_time(seconds):
        raise InvalidEvent("`audio_time` is not a number of seconds from 0 to 1,000,000,000")
    integers = {name: int(value) for name, value in fields.items() if isinstance(value, float) and value.is_integer()}
    try:
        return msgspec.convert(fields | integers, Event, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidEvent(str(error).replace("`$.", "`")) from None
