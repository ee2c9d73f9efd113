"""A session as the changelog stores it: a format version and a stamp, then the session in MessagePack."""

import struct
from typing import NamedTuple

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.core.session import Session

FORMAT = 1
_HEAD = struct.Struct("<BqqId")
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Session).decode


class Stamp(NamedTuple):
    """How far into the input a session has got. Of two records, the one with the greater stamp is the newer."""

    time: int  # the latest timestamp of its input records, in milliseconds
    offset: int  # of the last one
    revision: int  # counts the changes since, which a sweep makes
    touched: float  # the worker's clock when it applied the last one

    def covers(self, offset: int, time: int) -> bool:
        """Whether this input record has been applied. A recreated topic reuses offsets, but at later times."""
        return offset <= self.offset and time <= self.time


def pack(stamp: Stamp, session: Session) -> bytes:
    return _HEAD.pack(FORMAT, *stamp) + _encode(session)


def head(record: bytes) -> bytes:
    return record[: _HEAD.size]


def stamp_of(record: bytes) -> Stamp:
    if len(record) < _HEAD.size or record[0] != FORMAT:
        raise TurntrackError(
            f"the changelog holds a record that is not of format {FORMAT}: upgrade turntrack, or use a new --prefix"
        )
    return Stamp._make(_HEAD.unpack_from(record)[1:])


def session_of(record: bytes) -> Session:
    try:
        return _decode(record[_HEAD.size :])
    except msgspec.DecodeError:
        raise TurntrackError("the changelog holds a damaged session record: use a new --prefix") from None


def is_open(record: bytes) -> bool:
    """Reads only as far as `Session.ended`."""
    return _decode_start(record[_HEAD.size :]).ended is None


class _Start(msgspec.Struct, array_like=True):
    id: str
    call: str
    ended: str | None = None


_decode_start = msgspec.msgpack.Decoder(_Start).decode
