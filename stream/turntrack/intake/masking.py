"""Hides card numbers, phone numbers, e-mail addresses and long digit strings, typed or spoken."""

import re
from collections.abc import Iterable

from turntrack.core.errors import TurntrackError
from turntrack.intake.text import UNSPACED

_DIGIT_WORDS = "zero|oh|nought|one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_HAN_DIGITS = "〇零幺一二三四五六七八九"
# How many digits each spoken piece stands for.
_SPOKEN = (
    dict.fromkeys([*_DIGIT_WORDS.split("|"), *_HAN_DIGITS, "double", "o"], 1)
    | dict.fromkeys([*_TEENS.split("|"), *_TENS.split("|"), "triple"], 2)
    | {"hundred": 2}
)
_WORD = f"{_DIGIT_WORDS}|{_TEENS}|{_TENS}|double|triple"
_PIECE = rf"\d++|[{_HAN_DIGITS}]|(?<![a-z])(?:{_WORD})(?![a-z])"
_GAP = (
    r"(?:[\s\-.,()/_\u00ad\u200b-\u2015\u2212－，、．（）]|(?<![a-z])(?:uh|um|er|dash|hyphen|o|hundred)(?![a-z])){0,6}+"
)
_START = rf"(?=[+(\d{''.join(word[0] for word in _SPOKEN)}])"  # fails most places at once
_NUMBER = re.compile(rf"{_START}(?:\+\s?)?(?:\((?=\d+\)))?(?:{_PIECE})(?:{_GAP}(?:{_PIECE}))*+", re.IGNORECASE)
_pieces = re.compile(rf"(?:{_TENS})[\s-](?:{_DIGIT_WORDS})\b|{_PIECE}|\b(?:o|hundred)\b", re.IGNORECASE).findall
_is_date_or_amount = re.compile(
    r"(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d|[0-3]?\d, (?:19|20)\d\d)"
    r"(?:,? [0-2]?\d)?"  # the hour of a time that follows
    r"|\d{1,3}(?:,\d{3}){1,2}(?:\.\d\d)?"
).fullmatch

_LETTER = rf"[^\W{UNSPACED}]"
_EMAIL = re.compile(rf"(?:{_LETTER}|[.%+'-]){{1,64}}+[@＠](?:{_LETTER}|-)++(?:\.(?:{_LETTER}|-)++)+")
_SPOKEN_EMAIL = re.compile(
    r"\b\w[\w.-]{0,63}+(?: (?:dot|underscore|dash) \w++){0,4} at (?:[\w-]++(?: dot |\.)){1,4}"
    r"(?:com|org|net|edu|gov|info|io|co|uk|de|fr|cn|ca|au)\b",
    re.IGNORECASE,
)
_has_figure = re.compile(rf"[\d{_HAN_DIGITS}]").search
_has_domain = re.compile(r"\.[A-Za-z]").search


def _hide_number(match: re.Match[str]) -> str:
    found = match[0]
    sizes = [len(piece) if piece.isdigit() else _SPOKEN.get(piece.lower(), 2) for piece in _pieces(found)]
    digits = sum(sizes)
    spelled_out = sizes.count(1) >= 4
    if not (digits >= 7 or max(sizes) >= 6 or spelled_out) or _is_date_or_amount(found):
        return found
    if 7 <= digits <= 12 or (found.startswith("+") and 7 <= digits <= 15):
        return "[PHONE]"
    return "[CARD]" if 13 <= digits <= 19 else "[NUMBER]"


class Masker:
    def __init__(self, patterns: Iterable[str] = ()) -> None:
        try:
            self._patterns = [re.compile(pattern) for pattern in patterns]
        except re.error as error:
            raise TurntrackError(f"the mask {error.pattern!r} is not a regular expression: {error}") from None

    def __call__(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub(lambda match: match[0] and "[MASKED]", text)
        if "@" in text or "＠" in text:
            text = _EMAIL.sub("[EMAIL]", text)
        if " at " in text.lower():
            text = _SPOKEN_EMAIL.sub("[EMAIL]", text)
        return _NUMBER.sub(_hide_number, text)

    def may_change(self, text: str, tokens: list[str]) -> bool:
        """A quick test that spares most utterances the full search."""
        if self._patterns or "@" in tokens or "dot" in tokens or ("at" in tokens and _has_domain(text)):
            return True
        return bool(_has_figure(text)) or sum(map(_SPOKEN.__contains__, tokens)) >= 3
