"""A session as bytes, for the changelog and the store. An earlier release's record is upgraded here, as it is read."""

from typing import Any

import msgspec

from turntrack.core.outline import Outline
from turntrack.core.session import Session, Settling
from turntrack.core.updates import Segment

FORMAT = 1
_encoder = msgspec.msgpack.Encoder()
pack, pack_into = _encoder.encode, _encoder.encode_into
_decode = msgspec.msgpack.Decoder(Session).decode
_ADDED = _SETTLING, _TOTALS = [Session.__struct_fields__.index(name) for name in ("settling", "totals")]


def unpack(packed: bytes | memoryview) -> Session:
    """Raises `ValueError` if the bytes are no session."""
    try:
        session = _decode(packed)
        if "outline" in session.parts or not session.turns:
            return session
    except (msgspec.DecodeError, RecursionError):
        pass  # it may only have the nulls of an earlier release
    try:
        return _upgraded(msgspec.msgpack.decode(packed, type=list[Any]))
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("the session record is damaged") from error


def _upgraded(fields: list[Any]) -> Session:
    """The first release kept no settling and no totals, and the second no outline."""
    lacking = [place for place in _ADDED if place >= len(fields) or fields[place] is None]
    filled: list[Any] = [[] if place in lacking else value for place, value in enumerate(fields)]
    session = msgspec.convert(filled, Session)
    if _SETTLING in lacking:  # its live tags stand as they are
        session.settling = Settling(list(session.segments), session.topic or "")
    if _TOTALS in lacking:
        session.totals.is_partial = True
    if session.turns and "outline" not in session.parts:
        settling = session.settling
        final_unfamiliar = max(0, session.totals.unfamiliar_turns - settling.unfamiliar.bit_count())
        session.parts["outline"] = outline = Outline(dict(settling.lost_turns), final_unfamiliar)
        outline.count_segments(Segment(*segment) for segment in settling.segments)
    return session
