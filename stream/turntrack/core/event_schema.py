"""The JSON Schema of the event: its declared types, and all else that `events.validate` asks for or allows."""

from typing import Any

import msgspec

from turntrack.core.events import AUDIO_TIME_PATTERN, MAX_EVENT_BYTES, MAX_META_BYTES, MAX_NESTING, Event
from turntrack.core.timestamps import MAX_EPOCH, MAX_TIMESTAMP_CHARS, TIMESTAMP_PATTERN, whole

_NULL = "[Nn][Uu][Ll][Ll]"
_BOOLEAN = "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|0|1"


def event_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Event)
    event = schema["$defs"]["Event"]
    event["description"] += (
        f" Three limits are beyond JSON Schema: an event may take {MAX_EVENT_BYTES:,} bytes and be nested"
        f" {MAX_NESTING} deep, and `meta` may take {MAX_META_BYTES:,} bytes."
    )
    fields = event["properties"]
    fields["timestamp"]["anyOf"] = [
        {"type": "string", "maxLength": MAX_TIMESTAMP_CHARS, "pattern": TIMESTAMP_PATTERN},
        {"type": "number", "minimum": 0, "exclusiveMaximum": MAX_EPOCH},
        {"type": "null"},
    ]
    fields["meta"]["additionalProperties"] = {"maxLength": MAX_META_BYTES}
    # Some producers send every value as a string.
    fields["final"]["anyOf"] += [{"enum": [0, 1]}, {"type": "string", "pattern": whole(f"{_BOOLEAN}|{_NULL}")}]
    fields["audio_time"]["anyOf"].append({"type": "string", "pattern": AUDIO_TIME_PATTERN})
    fields["meta"]["anyOf"].append({"type": "string", "pattern": whole(_NULL)})

    spoken = ("speaker", "text")
    utterance = {"properties": {field: {"not": {"type": "null"}} for field in spoken}, "required": list(spoken)}
    start_or_end = {"properties": {"type": {"enum": ["start", "end"]}}, "required": ["type"]}
    return schema | {"anyOf": [utterance, start_or_end]}
