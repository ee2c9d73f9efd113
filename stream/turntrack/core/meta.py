"""A call's `meta`: what its events have given so far, within the limit on one event's."""

import msgspec

from turntrack.core.events import MAX_META_BYTES, Meta

GUESSED_ROLES = "roles_guessed"  # true where a call's speakers were told apart on one audio channel
ALWAYS_KEPT = ("agent", "queue", GUESSED_ROLES)  # the wall and the report go by them


def merge_meta(known: Meta | None, new: Meta) -> tuple[Meta, bool]:
    """Also gives whether keys had to go. The largest go first, and of equal ones the oldest."""
    merged = (known or {}) | new
    excess = len(msgspec.json.encode(merged)) - MAX_META_BYTES
    if excess <= 0:
        return merged, False
    sizes = {key: len(msgspec.json.encode({key: value})) - 1 for key, value in merged.items()}  # with one comma
    for key in sorted(merged, key=lambda key: (key in ALWAYS_KEPT, -sizes[key])):
        del merged[key]
        excess -= sizes[key]
        if excess <= 0:
            break
    return merged, True
