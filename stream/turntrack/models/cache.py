"""Calls repeat many lines, from "yes" to the agents' scripts, so an encoder runs once for each distinct text."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from turntrack.models.waves import Array, as_bytes, from_bytes

_Input = TypeVar("_Input")


class EncoderCache(Generic[_Input]):
    """Remembers an encoder's rows from batch to batch. A row must be the same, to the last bit, in any batch."""

    def __init__(self, encode: Callable[[list[_Input]], Array], size: int = 4096) -> None:
        """`encode` gives float32 [input, feature]. The cache holds the last `size` rows, and at most twice as many."""
        self._encode, self._size = encode, size
        self._newer: dict[Hashable, bytes] = {}
        self._older: dict[Hashable, bytes] = {}

    def __call__(self, texts: Sequence[Hashable], inputs: Sequence[_Input]) -> Array:
        """[text, feature], for one text or more. `inputs` has what the encoder reads of each, such as its tokens."""
        if len(self._newer) >= self._size:
            self._newer, self._older = {}, self._newer
        rows, older, missing = self._newer, self._older, {}  # another thread may swap the two
        for text, given in zip(texts, inputs, strict=True):
            if text in rows:
                continue
            if text in older:
                rows[text] = older[text]
            else:
                missing[text] = given
        if missing:
            encoded = self._encode(list(missing.values()))
            rows.update(zip(missing, as_bytes(encoded), strict=True))
            if len(missing) == len(texts):
                return encoded
        return from_bytes([rows[text] for text in texts])
