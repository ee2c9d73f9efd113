"""Secrets in `meta`, under a key that names them. Other values pass as they came, since an id may look like a card."""

import re
from typing import Any

from turntrack.core.events import Meta
from turntrack.core.memo import memoised

_KNOWN_KEYS = 4096
_ID = "id"
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z\u00df-\u024f]+|卡")
_is_card_word = re.compile(
    r"(?:credit|debit|bank|payment|master)?cards?(?:number|num|no|nr)?|pan|cc(?:n|no|num|number)?|visa|amex"
    r"|tarjeta|carte|cart[aã]o|(?:kredit)?karte(?:nnummer)?|卡"
).fullmatch
_LAST_WORDS = dict.fromkeys(("pin", "cvv", "cvc"), "[NUMBER]") | dict.fromkeys(("password", "passcode"), "[PASSWORD]")
_LAST_WORDS |= dict.fromkeys(("id", "ids", "uuid", "sid"), _ID)
_CARD_NUMBER = re.compile(r"(?<!\d)\d(?:[\s.-]{0,3}\d){12,}")
_FLAGS = ("", "yes", "no", "true", "false", "0", "1")  # as under "has_pin"


def masked_meta(meta: Meta, outer: str = "") -> Meta:
    """The same object if it holds no secret. `outer` is the mask of a key that it stands under."""
    masked = meta
    for key, value in meta.items():
        mask = _mask_for(key) or outer
        if (mask or type(value) in (dict, list)) and (shown := _masked(value, mask)) != value:
            masked = masked | {key: shown}
    return masked


def _masked(value: Any, mask: str) -> Any:
    if isinstance(value, dict):
        return masked_meta(value, mask if mask == "[CARD]" else "")
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    if mask in ("", _ID) or value is None or str(value).lower() in _FLAGS:
        return value
    if mask != "[CARD]":
        return mask
    written = f"{value:.0f}" if isinstance(value, float) else str(value)  # a spreadsheet makes a float of it
    return _CARD_NUMBER.sub(mask, written) if _CARD_NUMBER.search(written) else value


def _look_up(key: str) -> str:
    words = [word.lower() for word in _KEY_WORD.findall(key)] or [""]
    return _LAST_WORDS.get(words[-1]) or ("[CARD]" if any(map(_is_card_word, words)) else "")


_mask_for = memoised(_look_up, _KNOWN_KEYS)
