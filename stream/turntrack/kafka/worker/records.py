"""A session as the changelog stores it: a format version and a stamp, then the packed session."""

import struct
from typing import NamedTuple

from turntrack.core import packing
from turntrack.core.errors import TurntrackError
from turntrack.core.packing import FORMAT
from turntrack.core.session import Session

_LAST_FORMAT = 8  # text starts with a higher byte, and is not taken for a later release's record
_HEAD = struct.Struct("<BqqId")
_draft = bytearray(_HEAD.size)  # used again, since a new buffer grows in steps, through a heap full of records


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
    _HEAD.pack_into(_draft, 0, FORMAT, *stamp)
    packing.pack_into(session, _draft, _HEAD.size)
    return bytes(_draft)


def head(record: bytes) -> bytes:
    return record[: _HEAD.size]


class Unreadable(TurntrackError):
    """Not a session record."""


class LaterFormat(Unreadable):
    """A session record that only a later release can read."""


def stamp_of(record: bytes) -> Stamp:
    if len(record) >= _HEAD.size and record[0] == FORMAT:
        return Stamp._make(_HEAD.unpack_from(record)[1:])
    if len(record) >= _HEAD.size and FORMAT < record[0] <= _LAST_FORMAT:
        raise LaterFormat(f"the record is of format {record[0]}, and this release reads {FORMAT}: upgrade turntrack")
    raise Unreadable(f"the record is not of format {FORMAT}")


def session_of(record: bytes) -> Session:
    try:
        return packing.unpack(memoryview(record)[_HEAD.size :])
    except ValueError:
        raise Unreadable("the session record is damaged") from None
