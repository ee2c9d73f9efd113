"""The normaliser that both models share. A change to it needs a new bundle format version."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise, repeat

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Listed because \w leaves out the combining marks that Indic scripts need inside words.
_SYMBOLS = (
    "!-/:-@\\[-`{-~\u00a1-\u00bf\u060c\u061b\u061f\u06d4\u0964\u0965\u2010-\u2bff\u3001-\u303f\U0001f000-\U0001faff"
)
_TOKEN = re.compile(rf"[^\s{_SYMBOLS}{UNSPACED}]+|\[[a-z]+\]|\S")  # the middle form is a mask, such as [card]
_ASCII_TOKEN = re.compile(r"[0-9a-z\x00-\x08\x0e-\x1b\x7f]+|\[[a-z]+\]|\S")  # the same tokens, in half the time
_COMMON_MARKS = ".,?!':-"
_has_rarer_character = re.compile(f"[^0-9a-z {_COMMON_MARKS}]").search
_is_symbol = re.compile(f"[{_SYMBOLS}]").fullmatch
is_unspaced = re.compile(f"[{UNSPACED}]").match
_PLAIN = {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'} | dict.fromkeys((0xAD, 0x200B, 0xFE0F, 0xFEFF))
# Every character that decomposes into combining marks alone is in this class.
_LONG_RUN_OF_MARKS = re.compile(r"[\W\uff9e\uff9f]{32,}")

PADDING, UNKNOWN = 0, 1
MAX_TOKENS = 128


def nfkc(text: str) -> str:
    """Unicode's NFKC form, in linear time. Python orders combining marks by insertion, so long runs come sorted."""
    return unicodedata.normalize("NFKC", _LONG_RUN_OF_MARKS.sub(_in_canonical_order, text))


def _in_canonical_order(run: re.Match[str]) -> str:
    decomposed = "".join(unicodedata.normalize("NFKD", character) for character in run[0])
    stretches = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(stretch, key=unicodedata.combining)) for _, stretch in stretches)


def tokenize(text: str) -> list[str]:
    """Lower-case words, single marks of punctuation, and single characters of unspaced scripts."""
    if not text.isascii():
        return _TOKEN.findall(nfkc(text).translate(_PLAIN).casefold())
    text = text.lower()
    if _has_rarer_character(text):
        return _ASCII_TOKEN.findall(text)
    for mark in _COMMON_MARKS:  # most turns, and quicker than any pattern
        if mark in text:
            text = text.replace(mark, f" {mark} ")
    return text.split()


def without_symbols(tokens: Iterable[str]) -> list[str]:
    return [token for token in tokens if token.isalnum() or not _is_symbol(token)]


def to_words(text: str, tokens: list[str]) -> list[str]:
    """The tokens as a bag of words: in unspaced scripts, pairs of characters stand in for words."""
    if text.isascii():
        return tokens
    words: list[str] = []
    for unspaced, group in groupby(tokens, lambda token: bool(is_unspaced(token))):
        run = list(group)
        words += map("".join, pairwise(run)) if unspaced and len(run) > 1 else run
    return words


class Vocabulary:
    """Token ids. `PADDING` and `UNKNOWN` come before the listed words."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = {word: index for index, word in enumerate(words, UNKNOWN + 1)}

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def encode(self, tokens: Sequence[str]) -> list[int]:
        return list(map(self.ids.get, tokens[:MAX_TOKENS], repeat(UNKNOWN)))
