"""A linear model that finds names by their traits and their neighbours, so that it needs no capitals.

It reads whether a word is in a dictionary or a list of names, its spelling, and two neighbours on each side. Only words
that are frequent in several industries count as themselves, so that it learns no one industry's phrases.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import repeat
from typing import NamedTuple

from turntrack.core.memo import memoised
from turntrack.intake.privacy import lexicon as marks
from turntrack.intake.privacy.lexicon import Lexicon, read_data, shipped_lexicon, without_accents
from turntrack.intake.privacy.spans import LETTERS, MASK, Span, fold

_TOKEN = re.compile(rf"[{LETTERS}]+(?:'(?!s\b)[a-z]+)?|'s|\d+|{MASK}|[.,?!]")
_ADDED_CAPITALS = re.compile(r"^.|\bI\b|\[[A-Z]+\]")
_MASK_KINDS = {"[name]": "<name>"} | dict.fromkeys(("[number]", "[card]", "[phone]", "[date]", "[address]"), "0")
_EDGE = "|"


class Setting(NamedTuple):
    """All that the model sees of a word."""

    kind: str
    labels: tuple[str, ...]  # of the two words before, the word itself and the two after
    case: str
    is_asked: bool
    length: int  # of the turn in words, up to five

    def features(self) -> list[str]:
        far_left, left, own, right, far_right = self.labels
        own = own if own[0] == "<" else "<frame>"
        return [
            "",
            f"kind {self.kind}",
            *(f"trait {trait}" for trait in ("" if self.kind[0] == "?" else self.kind)),
            f"case {self.case}",
            f"case {self.case} {own}",
            f"asked {self.is_asked}",
            f"length {self.length} {own}",
            f"left {left}",
            f"right {right}",
            f"two left {far_left} {left}",
            f"two right {right} {far_right}",
            f"around {left} {right}",
            f"with left {left} {own}",
            f"with right {own} {right}",
        ]


class Describer:
    """Finds the words that may be names, and their settings. Training and serving share it."""

    def __init__(self, lexicon: Lexicon, frame_words: frozenset[str]) -> None:
        """Only `frame_words`, which every industry uses, count as themselves. Other words count as their kind."""
        self.lexicon, self.frame_words = lexicon, frame_words
        self.kind = lru_cache(8192)(self._kind)
        self.may_be_name = memoised(self._may_be_name, 1 << 15)
        self._labels = memoised(self._label, 1 << 15)

    def _may_be_name(self, word: str) -> bool:
        if not word[0].isalpha() or len(word) < 2 or not without_accents(word):
            return False
        traits = self.lexicon.traits.get(without_accents(word).replace("'", ""), "")
        is_popular = marks.GIVEN in traits and marks.POPULAR in traits
        if word in self.frame_words or marks.CHAT in traits:
            return is_popular and marks.FAMILY not in traits  # "price" and "long" are names only beside another
        if marks.PLACE in traits:
            return is_popular or (marks.PROPER not in traits and (marks.GIVEN in traits or marks.FAMILY in traits))
        return not traits or marks.GIVEN in traits or marks.FAMILY in traits

    def _kind(self, word: str) -> str:
        """A known word's traits, or how an unknown one is spelled."""
        plain = without_accents(word).replace("'", "")
        if traits := self.lexicon.traits.get(plain):
            return traits
        odds = max(-3, min(3, round(self.name_odds(plain) / 1.5)))
        is_mistyped = self.lexicon.is_run_together(plain) or self.lexicon.is_slip(plain)
        return f"?{odds}{'m' if is_mistyped else ''}{'s' if len(plain) <= 3 else ''}"

    def name_odds(self, word: str) -> float:
        return self.lexicon.name_odds(word)

    def _label(self, word: str) -> str:
        """What a word counts as when it is a neighbour."""
        if word in self.frame_words or not word[0].isalpha():
            return "0" if word.isdigit() else _MASK_KINDS.get(word, word)
        kind = self.kind(word)
        if kind[0] == "?":
            return "<unknown>" if "-" in kind or "m" in kind else "<name>"
        is_word = kind[0] in (marks.COMMON, marks.ORDINARY) or marks.CHAT in kind or marks.PLACE in kind
        is_listed = marks.GIVEN in kind or marks.FAMILY in kind
        return ("<either>" if is_word else "<name>") if is_listed else "<word>"

    def candidates(self, text: str, is_asked: bool) -> Iterator[tuple[Span, Setting]]:
        """Each word that may be a name. `is_asked` tells whether the turn before asked for one."""
        folded = fold(text)
        words = _TOKEN.findall(folded)
        if not any(map(self.may_be_name, words)):
            return
        padded = [_EDGE, _EDGE, *words, _EDGE, _EDGE]
        is_cased, end = _has_capitals(text), 0
        for place, word in enumerate(words):
            start = folded.index(word, end)
            end = start + len(word)
            if self.may_be_name(word):
                labels = tuple(map(self._labels, padded[place : place + 5]))
                case = _case_of(text, start) if is_cased else "none"
                yield Span(start, end, "[NAME]"), Setting(self.kind(word), labels, case, is_asked, min(len(words), 5))


def _has_capitals(text: str) -> bool:
    """Whether the writer uses capitals, other than those that a keyboard adds and those of masks."""
    own = _ADDED_CAPITALS.sub("", text)
    return own != own.lower() and not text.isupper()


def _case_of(text: str, start: int) -> str:
    """What the capitals say of the word at `start`. They say nothing at the start of a sentence."""
    if not text[start].isupper():
        return "lower"
    if text[start + 1 : start + 2].isupper():
        return "upper"
    return "first" if text[max(0, start - 3) : start].rstrip()[-1:] in ("", ".", "?", "!") else "capital"


class NameTagger:
    def __init__(self, describer: Describer, weights: Mapping[str, float]) -> None:
        self.describer, self._weights = describer, weights
        self._is_name = lru_cache(8192)(self._judge)

    def _judge(self, setting: Setting) -> bool:
        return sum(map(self._weights.get, setting.features(), repeat(0.0))) > 0

    def find(self, text: str, is_asked: bool) -> list[Span]:
        return [span for span, setting in self.describer.candidates(text, is_asked) if self._is_name(setting)]


@cache
def shipped_tagger() -> NameTagger:
    data = read_data("tagger")
    return NameTagger(Describer(shipped_lexicon(), frozenset(data["frame_words"])), data["weights"])
