"""Puts English in the place of a language's cues, small words and numbers, and finds the way back to the text."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.intake.privacy.cues import Lists
from turntrack.intake.privacy.digits import NUMBER_WORDS
from turntrack.intake.privacy.spans import Span, fold
from turntrack.intake.text import tokenize

_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"  # with accents, and the vowels of Indic scripts
# A whole word, and no part of an address, a code, a mask or markup. An elided one keeps its apostrophe.
_WORD = re.compile(rf"(?<![\w@<&/\\\[])(?<!\w\.){_LETTER}++(?:'|(?![\w@]|\.\w))")
_is_joint = re.compile(r"[\s-]{0,3}").fullmatch
_ACCENT = re.compile("[\u0300-\u036f]")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_SOFT_HYPHEN = "\u00ad"


class _Swap(NamedTuple):
    start: int
    end: int
    source_start: int
    source_end: int


class Gloss(msgspec.Struct, gc=False):
    """A text with English in the place of the words that a glossary has."""

    text: str
    swaps: tuple[_Swap, ...] = ()

    def in_source(self, span: Span) -> Span:
        """The same stretch of the text that was said. It takes in the whole of any phrase that it touches."""
        start, end = span.start, span.end
        if place := bisect_right(self.swaps, start, key=lambda swap: swap.start):
            swap = self.swaps[place - 1]
            start = swap.source_start if start < swap.end else swap.source_end + start - swap.end
        if place := bisect_left(self.swaps, end, key=lambda swap: swap.start):
            swap = self.swaps[place - 1]
            end = swap.source_end + max(0, end - swap.end)
        return Span(start, end, span.mask)


def _key(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFC", word).casefold()


def _without_accents(phrase: str) -> Iterator[str]:
    yield _ACCENT.sub("", unicodedata.normalize("NFD", phrase))
    yield phrase.translate(_UMLAUTS)


def _numbers_and_months(code: str) -> dict[str, str]:
    """Their English, by ICU."""
    from icu4py.messageformat import MessageFormat

    english = {}
    for pattern, values in (
        ("{value, spellout}", [*range(100), *range(100, 1001, 100)]),
        ("{value, date, MMMM}", [date(2000, month, 15) for month in range(1, 13)]),
    ):
        theirs, ours = MessageFormat(pattern, code), MessageFormat(pattern, "en")
        if theirs.format({"value": values[1]}) == ours.format({"value": values[1]}):
            break  # for a language that it lacks, ICU answers in English
        for value in values:
            phrase = theirs.format({"value": value}).replace(_SOFT_HYPHEN, "")
            english[phrase] = ours.format({"value": value}).lower().removeprefix("one ")  # "dos mil" has no "one"
    return english


class Language:
    def __init__(self, code: str, glossary: Lists, kept: Iterable[str] = ()) -> None:
        """`kept` are phrases to leave as they are, since the user's own cues name them."""
        listed = {phrase: english for english, phrases in glossary.items() for phrase in phrases}
        known = _numbers_and_months(code)
        if not known and not listed:
            raise TurntrackError(
                f'no number words are known for the language `{code}`: give its ISO code, or lines such as one = ["un"]'
            )
        exact = {fold(phrase): english for phrase, english in (known | listed).items()}
        plain = {form: english for phrase, english in exact.items() for form in _without_accents(phrase)}
        phrases = plain | exact
        self._english = {
            tuple(map(_key, _WORD.findall(phrase))): english
            for phrase, english in (phrases | {phrase: phrase for phrase in kept}).items()
        }
        self._beginnings = {words[:size] for words in self._english for size in range(1, len(words) + 1)}
        self._numbers = {
            words[0]: english
            for words, english in self._english.items()
            if len(words) == 1 and NUMBER_WORDS.issuperset(re.split("[ -]", english))
        }
        self._find_numbers = re.compile("|".join(sorted(self._numbers, key=len, reverse=True)) or "(?!)").findall
        # Number words count double, so that they are read as such in a sentence of another language.
        self.weights = {
            token: 2 if token in self._numbers else 1
            for phrase in phrases
            for token in tokenize(phrase)
            if token[0].isalpha()
        }

    def gloss(self, text: str) -> Gloss:
        pieces: list[str] = []
        swaps, length, done = [], 0, 0
        for start, end, english in self._phrases(fold(text)):
            length += start - done
            swaps.append(_Swap(length, length + len(english), start, end))
            pieces += text[done:start], english
            length, done = length + len(english), end
        return Gloss("".join(pieces) + text[done:], tuple(swaps))

    def _phrases(self, folded: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and English of each phrase, of which the longest wins."""
        words = list(_WORD.finditer(folded))
        keys = [_key(word[0]) for word in words]
        first = 0
        while first < len(words):
            last, english = first, self._english.get((keys[first],)) or self._compound(keys[first])
            for other in range(first + 1, len(words)):
                phrase = tuple(keys[first : other + 1])
                is_joined = _is_joint(folded, words[other - 1].end(), words[other].start())
                if phrase not in self._beginnings or not is_joined:
                    break
                if phrase in self._english:
                    last, english = other, self._english[phrase]
            if english:
                is_elided = keys[last].endswith("'")  # "l'adresse" has no space
                yield words[first].start(), words[last].end(), f"{english} " if is_elided else english
            first = last + 1

    def _compound(self, word: str) -> str:
        """The English of a number that is written as one word, such as "viertausendzwölf"."""
        parts = self._find_numbers(word) if len(word) > 7 else []
        return " ".join(map(self._numbers.__getitem__, parts)) if "".join(parts) == word else ""
