"""A schema registry's framing: a zero byte and a four-byte schema id, before the payload."""

from turntrack.core.errors import InvalidEvent

_FRAME_BYTES = 5


def unframed(record: bytes) -> bytes:
    """The JSON in a record. No JSON in UTF-8 starts with a zero byte, so no registry need be asked."""
    if record[0] or len(record) <= _FRAME_BYTES or record.startswith(b"\0{\0"):  # the last is UTF-16
        return record
    schema, payload = int.from_bytes(record[1:_FRAME_BYTES]), record[_FRAME_BYTES:]
    if not payload.lstrip().startswith(b"{"):
        raise InvalidEvent(
            f"the record is Avro or Protobuf, in a schema registry's framing with schema id {schema}: only JSON is read"
        )
    return payload
