"""A linear model that finds names by their traits and their neighbours, so that it needs no capitals."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from turntrack.intake.privacy import lexicon as marks
from turntrack.intake.privacy.lexicon import Lexicon, read_data, shipped_lexicon, without_accents
from turntrack.intake.privacy.spans import LETTERS, MASK, Span, fold

TOKEN = re.compile(rf"[{LETTERS}]+(?:'(?!s\b)[a-z]+)?|'s|\d+|{MASK}|[.,?!]")
_ADDED_CAPITALS = re.compile(r"^.|\bI\b|\[[A-Z]+\]")
_MASK_KINDS = {"[name]": "<name>"} | dict.fromkeys(("[number]", "[card]", "[phone]", "[date]", "[address]"), "0")
_EDGE = "|"


class Describer:
    """Turns a word in its sentence into features. Training and serving share it."""

    def __init__(self, lexicon: Lexicon, frame_words: frozenset[str]) -> None:
        """Only `frame_words`, which every industry uses, count as themselves. Other words count as their kind."""
        self.lexicon, self.frame_words = lexicon, frame_words
        self.kind = lru_cache(8192)(self._kind)
        self.may_be_name = lru_cache(8192)(self._may_be_name)

    def _may_be_name(self, word: str) -> bool:
        if not word[0].isalpha() or len(word) < 2 or not without_accents(word):
            return False
        traits = self.lexicon.traits.get(without_accents(word).replace("'", ""), "")
        if word in self.frame_words:
            return marks.GIVEN in traits and marks.POPULAR in traits
        is_listed = marks.GIVEN in traits or marks.FAMILY in traits
        return is_listed or not any(mark in traits for mark in (marks.COMMON, marks.ORDINARY, marks.CHAT))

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

    def _neighbour(self, words: list[str], place: int) -> str:
        if not 0 <= place < len(words):
            return _EDGE
        word = words[place]
        if word in self.frame_words or not word[0].isalpha():
            return "0" if word.isdigit() else _MASK_KINDS.get(word, word)
        kind = self.kind(word)
        if kind[0] == "?":
            return "<unknown>" if "-" in kind or "m" in kind else "<name>"
        is_word = kind[0] in (marks.COMMON, marks.ORDINARY) or marks.CHAT in kind or marks.PLACE in kind
        is_listed = marks.GIVEN in kind or marks.FAMILY in kind
        return ("<either>" if is_word else "<name>") if is_listed else "<word>"

    def features(self, words: list[str], place: int, case: str, is_asked: bool) -> list[str]:
        """`case` is from `case_of`, and `is_asked` tells whether the turn before asked for a name."""
        kind = self.kind(words[place])
        far_left, left, own, right, far_right = (self._neighbour(words, place + step) for step in range(-2, 3))
        own = "<frame>" if own[0] != "<" else own
        return [
            "",
            f"kind {kind}",
            *(f"trait {trait}" for trait in ("" if kind[0] == "?" else kind)),
            f"case {case}",
            f"case {case} {own}",
            f"asked {is_asked}",
            f"length {min(len(words), 5)} {own}",
            f"left {left}",
            f"right {right}",
            f"two left {far_left} {left}",
            f"two right {right} {far_right}",
            f"around {left} {right}",
            f"with left {left} {own}",
            f"with right {own} {right}",
        ]


def has_capitals(text: str) -> bool:
    """Whether the writer uses capitals, other than those that a keyboard adds and those of masks."""
    own = _ADDED_CAPITALS.sub("", text)
    return own != own.lower() and not text.isupper()


def case_of(text: str, start: int, is_cased: bool) -> str:
    """What the capitals say of the word at `start`. They say nothing at the start of a sentence."""
    if not is_cased:
        return "none"
    if not text[start].isupper():
        return "lower"
    if text[start + 1 : start + 2].isupper():
        return "upper"
    return "first" if text[max(0, start - 3) : start].rstrip()[-1:] in ("", ".", "?", "!") else "capital"


class NameTagger:
    def __init__(self, describer: Describer, weights: Mapping[str, float]) -> None:
        self.describer, self._weights = describer, weights

    def find(self, text: str, is_asked: bool) -> Iterator[Span]:
        folded = fold(text)
        words = TOKEN.findall(folded)
        may_be_name = self.describer.may_be_name
        is_cased = has_capitals(text)
        start = 0
        for place, word in enumerate(words):
            start = folded.index(word, start)
            if may_be_name(word):
                features = self.describer.features(words, place, case_of(text, start, is_cased), is_asked)
                if sum(self._weights.get(feature, 0.0) for feature in features) > 0:
                    yield Span(start, start + len(word), "[NAME]")
            start += len(word)


@cache
def shipped_tagger() -> NameTagger:
    data = read_data("tagger")
    return NameTagger(Describer(shipped_lexicon(), frozenset(data["frame_words"])), data["weights"])
