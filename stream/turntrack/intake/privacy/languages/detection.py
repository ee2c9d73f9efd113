"""Tells which language a turn is in, by its small words."""

import re
from collections.abc import Mapping
from functools import cache, cached_property

from turntrack.intake.privacy import lexicon as marks
from turntrack.intake.privacy.cues import DATA, Cues, shipped_glossaries
from turntrack.intake.privacy.digits import MONTH
from turntrack.intake.privacy.languages.gloss import Language
from turntrack.intake.privacy.lexicon import shipped_lexicon

ENGLISH = ""
# `find_telling_words` for the shipped cues, so that English calls never wait for the glossaries to load.
TELLING_WORDS = DATA / "languages" / "telling.txt"
_IN_ENGLISH_TALK = frozenset((marks.COMMON, marks.CHAT, marks.PLACE, marks.GIVEN))
_WEAK = 0.5  # as evidence of a language, where a telling word is 1
_is_month = re.compile(MONTH).fullmatch
_has_accent = re.compile("[\u00df-\u00f6\u00f8-\u024f]").search


@cache
def _shipped_language(code: str) -> Language:
    return Language(code, shipped_glossaries()[code])


class Languages:
    def __init__(self, cues: Cues) -> None:
        self._cues, self._english_talk = cues, cues.talk_tokens
        self.telling_words = (
            self.find_telling_words() if cues.content else frozenset(TELLING_WORDS.read_text(encoding="utf-8").split())
        )

    @cached_property
    def by_code(self) -> Mapping[str, Language]:
        cues = self._cues
        return {
            code: Language(code, glossary, cues.added) if cues.content else _shipped_language(code)
            for code, glossary in (shipped_glossaries() | cues.glossaries).items()
        }

    @cached_property
    def _traits(self) -> Mapping[str, str]:
        return shipped_lexicon().traits

    def find_telling_words(self) -> frozenset[str]:
        """The words of other languages that English talk does not have."""
        words = {word for language in self.by_code.values() for word in language.weights}
        words |= {word for word, traits in self._traits.items() if traits == marks.FOREIGN}
        return frozenset(word for word in words if not self._may_be_english(word)) | {"¿", "¡"}

    def _may_be_english(self, word: str) -> bool:
        is_known = not _IN_ENGLISH_TALK.isdisjoint(self._traits.get(word, "")) or word in self._english_talk
        return word.isascii() and (is_known or len(word) == 1 or bool(_is_month(word)))

    def of(self, tokens: list[str], before: str) -> str:
        """The code of the turn's language. Where its words do not tell, that is the language of the turn `before`."""
        if not before and self.telling_words.isdisjoint(tokens):
            return ENGLISH
        code = max(self.by_code, key=lambda code: (self._weight(code, tokens), code == before))
        lead = sum(self._evidence(token, code, before) for token in tokens)
        if not before:
            return code if lead > _WEAK else ENGLISH
        if lead == 0 and before in self.by_code:
            return before
        return code if lead > 0 else ENGLISH

    def _evidence(self, token: str, code: str, before: str) -> float:
        """How much a token speaks for this language, and against English."""
        weight, traits = self.by_code[code].weights.get(token), self._traits.get(token, "")
        if token in self.telling_words:
            return _WEAK if len(token) == 2 and token.isascii() else weight or 1
        if weight:
            return 0
        if token in self._english_talk:
            return -1
        if marks.COMMON in traits or marks.CHAT in traits:
            return -_WEAK  # languages share many such words
        if marks.GIVEN in traits or marks.FAMILY in traits:
            return 0 if before else -1  # "Juan del Rio" does not make a call Spanish
        return _WEAK if _has_accent(token) else 0

    def _weight(self, code: str, tokens: list[str]) -> int:
        weights = self.by_code[code].weights
        return sum(weights.get(token, 0) for token in tokens)
