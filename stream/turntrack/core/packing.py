"""A session as bytes, for the changelog and the store."""

import msgspec

from turntrack.core.session import Session

FORMAT = 1
pack = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Session).decode


def unpack(packed: bytes | memoryview) -> Session:
    """Raises `ValueError` if the bytes are no session."""
    try:
        return _decode(packed)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("the session record is damaged") from error
