"""Stretches of an utterance, and the masks that take their place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# In folded text. The capitals of a real mask are lost there, which lets a vendor's own "[card]" count too.
MASK = r"\[(?:card|phone|number|iban|email|password|masked|name|address|date|token)\]"
MARKUP = r"</?[a-z][^<>]{0,200}>|&#?\w{1,8};|\\[nrt]"
find_mask = re.compile(MASK).search
# Latin, Greek and Cyrillic. A word of them may touch Mandarin on either side, so \w will not do.
LETTERS = "a-z\u00df-\u052f"
LETTER = f"[{LETTERS}]"
INVISIBLE = "\u00ad\u200b-\u200f\u2060\ufeff"

_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_PLAIN = _FULL_WIDTH | str.maketrans("İ’‘。、\u00a0\u2009\u202f\u3000", "i''.,    ")


class Span(NamedTuple):
    start: int
    end: int
    mask: str


def fold(text: str) -> str:
    """Lower case and plain forms, with every character left in its place."""
    return text.lower() if text.isascii() else text.translate(_PLAIN).lower()


def hide(text: str, spans: Iterable[Span]) -> str:
    """Spans that overlap become one, with the mask of the first. So do the words of one name."""
    pieces: list[str] = []
    done = 0
    for start, end, mask in sorted(spans, key=lambda span: (span.start, -span.end)):
        is_same_name = mask == "[NAME]" and pieces[-1:] == [mask] and text[done:start] in (" ", "-")
        if start >= done and not is_same_name:
            pieces += text[done:start], mask
        done = max(done, end)
    return "".join(pieces) + text[done:]
