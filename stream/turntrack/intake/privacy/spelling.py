"""Words that are spelled out, and words that mix letters with digits."""

import re

from turntrack.intake.privacy.digits import PIECE
from turntrack.intake.privacy.spans import LETTER

RADIO_ALPHABET = (
    "alpha|alfa|bravo|charlie|delta|echo|foxtrot|golf|hotel|india|juliett?|kilo|lima|mike|november|oscar|papa|quebec"
    "|romeo|sierra|tango|uniform|victor|whiske?y|x-?ray|yankee|zulu"
)
_START, _END = rf"(?<!{LETTER}|['\[<&])", rf"(?!{LETTER}|')"
_EXPLAINED = rf"[a-z] (?:for|as in) [a-z]{{2,12}}{_END}"
_WELL_EXPLAINED = rf"(?=(?P<letter>[a-z]) (?:for|as in) (?P=letter)){_EXPLAINED}"
_LETTER = rf"(?:(?:capital|small|lower ?case|upper ?case|double) )?(?:{_EXPLAINED}|(?:{RADIO_ALPHABET}|[a-z]){_END})"
_SIGN = rf"(?:dot|underscore|dash|hyphen|hash|exclamation (?:mark|point)){_END}"
_GAP = r"(?:[\s,.\-]|(?:uh|um|erm?|and|then)\b){0,8}+"

# Three letters or more, or one that is explained: "r o w", "b for bravo".
SPELLED_WORD = re.compile(rf"{_START}(?:{_LETTER}(?:{_GAP}{_LETTER}){{2,}}+|{_WELL_EXPLAINED}(?:{_GAP}{_LETTER})*+)")
_SYMBOL = rf"(?:{_LETTER}|{_SIGN}|{PIECE})"
# Letters, digits and signs, one after another: "k 7 dash q".
SPELLED_CODE = re.compile(rf"{_START}{_SYMBOL}(?:{_GAP}{_START}{_SYMBOL})*+")
_NOT_A_CODE = r"\d++(?:st|nd|rd|th|[ap]m|s|k|x|g|[gmt]b|km|kg|mins?|hrs?)\b"
MIXED_WORD = re.compile(
    rf"(?<![!#-&*+\-./-9;-~\u00df-\u052f])(?!{_NOT_A_CODE})(?=[!-~]{{0,40}}?(?:{LETTER}[!#$%&*_@-]?\d|\d[!#$%&*_@]?{LETTER}))"
    r"[!-Z^-~]{3,64}(?<![.,?;:)\"'])"
)


def is_spelling(stretch: str) -> bool:
    """Whether a match of `SPELLED_CODE` is more than a word such as "I", "a" or "hotel", or a number."""
    words = re.findall(r"[a-z]+|\d+", stretch)
    letters = [word for word in words if not re.fullmatch(rf"{PIECE}|uh|um|erm?|and|then", word)]
    if len(words) == 1:
        return len(stretch) == 1 and stretch.isalpha() and stretch not in "aiuko"
    return not {"i", "a"}.issuperset(letters) and letters not in (["a", "m"], ["p", "m"], ["i", "d"], ["a", "hotel"])
