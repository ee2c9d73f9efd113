"""The plain form of a text, in which phrases are found: "Can't use the Café's Wi-Fi!" is " cant use the cafe-s wi-fi".

A space comes before each word. A hyphen is a joint that may be read as a space or as nothing. A mask keeps its
brackets. A store's index holds plain forms, so a change here needs a migration of the store.
"""

import re
import unicodedata

from turntrack.intake.text import UNSPACED, tokenize, without_symbols

_JOINT = "\x01"  # stands in for a hyphen, since the tokeniser takes it for a letter
_PLAIN_LETTERS = dict.fromkeys("'’‘ʼʻ`´′＇", "'") | dict.fromkeys("\u2010\u2011", "-")
_PLAIN_LETTERS |= {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe"}
_UNHEARD = "\u00ad\u200b\u093c"  # a soft hyphen, a space of no width, and Hindi's nukta, which many leave out

# Some recognisers write "can t" or "do n't". Nothing else makes one plain word out of two written ones.
SPLIT_NEGATION = r"\b(ai|ca|wo|do|does|did|is|was|are|were|has|have|had|could|would|should) ?n(?: ?' ?| )t\b"
_SPLIT_NEGATION = re.compile(SPLIT_NEGATION)
_may_be_negated = re.compile(r"n(?: ?' ?| )t\b").search
_BEFORE_IS = "|".join(rf"(?<=\b{word}')" for word in "it he she that what who where how there here let".split())  # noqa: SIM905
# A contraction is one word. Any other apostrophe is a joint, as in "l'abonnement" and "the manager's".
_CONTRACTION = re.compile(rf"'(?<=\w')(?=(?:[tmd]|ll|re|ve|(?:{_BEFORE_IS})s)\b)")
_BETWEEN_LETTERS = re.compile(rf"['-](?<=[^\W_{UNSPACED}].|[\u0900-\u0963].)(?=[^\W_{UNSPACED}])")


class _Folding(dict[int, str]):
    """A table for `str.translate`, filled as characters come."""

    def __missing__(self, code: int) -> str:
        letters = _PLAIN_LETTERS.get(chr(code)) or unicodedata.normalize("NFKD", chr(code)).casefold()
        # Only Latin, Greek and Cyrillic accents go. In Thai or Hindi such marks are vowels.
        kept = (letter for letter in letters if not "\u0300" <= letter <= "\u036f" and letter not in _UNHEARD)
        self[code] = "".join(_PLAIN_LETTERS.get(letter, letter) for letter in kept)
        return self[code]


_FOLDING = _Folding()


def fold(text: str) -> str:
    """In lower case, without accents, and with one kind of apostrophe and of hyphen."""
    return text.lower().replace("`", "'") if text.isascii() else text.translate(_FOLDING)


def plain(text: str) -> str:
    text = fold(text).replace(_JOINT, "")
    if _may_be_negated(text):
        text = _SPLIT_NEGATION.sub(r"\1nt", text)
    text = _BETWEEN_LETTERS.sub(_JOINT, _CONTRACTION.sub("", text))
    return " ".join(["", *without_symbols(tokenize(text))]).replace(_JOINT, "-")


def spellings(words: str) -> tuple[str, ...]:
    """A plain form with its joints read as spaces and then, if it has any, as nothing: " wi fi" and " wifi"."""
    return (words.replace("-", " "), words.replace("-", "")) if "-" in words else (words,)


def run_together(text: str) -> str:
    """A far quicker form than `plain`. It holds each of `Phrase.stems` if the text holds the phrase."""
    return fold(text).replace("'", "").replace("-", "")
