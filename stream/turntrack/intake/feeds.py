"""From a record, in our shape or a vendor's, to the events that it holds."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec.structs import asdict

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import (
    KINDS,
    MAX_EVENT_BYTES,
    Event,
    Hangup,
    LabelledStart,
    parse_object,
    parse_plain,
    validate,
)
from turntrack.intake import vendors
from turntrack.intake.framing import unframed
from turntrack.intake.markup import event_text
from turntrack.intake.privacy.meta import masked_meta
from turntrack.intake.vendors import Fields


def _ours(record: Fields) -> Iterable[Fields]:
    return (record,)


SHAPES: dict[str, Callable[[Fields], Iterable[Fields]]] = {
    "turntrack": _ours,
    "contact-lens": vendors.contact_lens,
    "lca": vendors.live_call_analytics,
    "twilio": vendors.twilio,
    "vapi": vendors.vapi,
}
_MAX_RECORD_BYTES = {"vapi": 4 << 20}  # each of its messages may hold the whole call so far


def value_at(record: Fields, path: str) -> Any:
    """The value under a key, or at the end of a dotted path such as `results.0.text`. None if there is none."""
    value: Any = record
    for step in [path] if path in record else path.split("."):
        if isinstance(value, list):
            value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def has_own_type(record: Fields) -> bool:
    """Whether the record's `type` is its exporter's, and none of ours."""
    return record.get("type", "utterance") not in KINDS


def remap(record: Fields, paths: Mapping[str, str]) -> Fields:
    """Fill our fields from dotted paths in the record. `meta.agent` fills one key of `meta`."""
    fields = dict(record)
    for field, path in paths.items():
        value = value_at(record, path)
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
        self._is_ours = shape == "turntrack" and not fields

    def decode(self, raw: bytes | None) -> list[Event]:
        if self._is_ours and raw and (event := parse_plain(raw)):
            return _finals([event])
        return self.convert(parse_object(raw and unframed(raw), _MAX_RECORD_BYTES.get(self.shape, MAX_EVENT_BYTES)))

    def convert(self, record: Fields) -> list[Event]:
        if self._fields:
            record = remap(record, self._fields)
            if "type" not in self._fields and has_own_type(record):
                del record["type"]
        try:
            return _finals(map(validate if self.shape == "turntrack" else _vendors_event, SHAPES[self.shape](record)))
        except KeyError as error:
            raise InvalidEvent(f"the {self.shape} record lacks `{error.args[0]}`") from None
        except (AttributeError, TypeError, ValueError, OverflowError):
            raise InvalidEvent(f"a field of the {self.shape} record has the wrong type") from None


def _vendors_event(fields: Fields) -> Event:
    event = validate(fields)
    if event.type == "end":
        return Hangup(**asdict(event))
    return LabelledStart(**asdict(event), roles=fields["roles"]) if fields.get("roles") else event


def _finals(events: Iterable[Event]) -> list[Event]:
    """Without the partial results, without markup in the text, and without secrets in `meta`."""
    finals = []
    for event in events:
        if event.final is not False:
            event.text = event.text and event_text(event.text)
            event.meta = event.meta and masked_meta(event.meta)
            finals.append(event)
    return finals
