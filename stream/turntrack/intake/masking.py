"""Hides the secrets of an utterance, by their shape and by what the call has said before."""

import re
from collections.abc import Iterable

from turntrack.core.errors import TurntrackError
from turntrack.intake.privacy.context import NOTHING, Context, ScannedTurn, advance, in_force, outstanding
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.digits import HAN_DIGITS
from turntrack.intake.privacy.languages.detection import ENGLISH, Languages
from turntrack.intake.privacy.languages.gloss import Gloss
from turntrack.intake.privacy.links import find_link_secrets, may_have_link
from turntrack.intake.privacy.numbers import NumberFinder
from turntrack.intake.privacy.screen import NO_SIGNS, Screen, Signs
from turntrack.intake.privacy.spans import MASK, Span, fold, hide
from turntrack.intake.text import tokenize

_MOST_PASSES = 8
_MASK = re.compile(MASK, re.IGNORECASE)
_has_telling_character = re.compile(rf"[\d{HAN_DIGITS}\[/=%]").search  # of a number, a mask or a link


class Masker:
    def __init__(self, patterns: Iterable[str] = (), cues: Cues | None = None, strict: bool = False) -> None:
        try:
            self._patterns = [re.compile(pattern) for pattern in patterns]
        except re.error as error:
            raise TurntrackError(f"the mask {error.pattern!r} is not a regular expression: {error}") from None
        self._cues = cues or Cues()
        self._languages = Languages(self._cues)
        self._screen = Screen(self._cues)
        self._numbers = NumberFinder(self._cues)
        self._triggers = self._screen.triggers | self._languages.telling_words
        self._strict = None
        if strict:  # its patterns take a while to compile
            from turntrack.intake.privacy.strict.finder import StrictFinder

            self._strict = StrictFinder(self._cues)

    def __call__(self, text: str) -> str:
        """Mask a text that stands alone, with every search."""
        text = self._hide_patterns(text)
        language = self._languages.of(tokenize(text), ENGLISH)
        english = self._gloss(text, language).text
        signs = Signs(cues=True, email=True, figures=True, number_words=True, unannounced=True)
        causes = self._strict.causes(english, tokenize(english), signs) if self._strict else set()
        return self._search("", text, language, signs, causes, NOTHING)[0]

    def in_call(
        self, speaker: str, text: str, tokens: list[str], context: Context, out_of_order: bool
    ) -> tuple[str, Context]:
        """The masked text, and the context for the call's next turn."""
        is_default = context is NOTHING and not (self._patterns or self._strict)
        if is_default and self._triggers.isdisjoint(tokens) and not _has_telling_character(text):
            return text, NOTHING  # most turns
        if not context.stage:
            return self._in_context(speaker, text, tokens, context)
        text, after = self._in_context(speaker, text, tokens, in_force(context, speaker, out_of_order))
        return text, outstanding(context, after, speaker)

    def _in_context(self, speaker: str, text: str, tokens: list[str], context: Context) -> tuple[str, Context]:
        if (self._patterns or may_have_link(text)) and (masked := self._hide_patterns(text)) != text:
            text, tokens = masked, tokenize(masked)
        english = text
        if language := self._languages.of(tokens, context.language):
            english = self._gloss(text, language).text
            tokens = tokenize(english)
        signs = self._screen(english, tokens)
        causes = self._strict.causes(english, tokens, signs) if self._strict else None
        is_quiet = context is NOTHING or not (context.stage or context.question)
        if is_quiet and not causes and (signs is NO_SIGNS or not signs.are_alarming) and "[" not in text:
            return text, Context(language=language) if language else NOTHING
        text, after = self._search(speaker, text, language, signs, causes or set(), context)
        return text, after if after.language == language else after._replace(language=language)

    def _gloss(self, text: str, language: str) -> Gloss:
        return self._languages.by_code[language].gloss(text) if language else Gloss(text)

    def _hide_patterns(self, text: str) -> str:
        """Hide what needs no context: the user's patterns, and the secrets in links."""
        for pattern in self._patterns:
            text = _hide_matches(pattern, text)
        return hide(text, find_link_secrets(text))

    def _search(
        self, speaker: str, text: str, language: str, signs: Signs, causes: set[str], context: Context
    ) -> tuple[str, Context]:
        """Each pass hides one kind of secret. The last finds nothing, so masking the result again changes nothing."""
        from turntrack.intake.privacy.search import find_secrets  # its patterns take a while to compile

        length = 0
        for _ in range(_MOST_PASSES):
            is_suspect = bool(context.stage) or signs.are_alarming or "[" in text
            gloss = self._gloss(text, language)
            turn = self._read(speaker, gloss.text, language, signs, is_suspect or "numbers" in causes)
            spans, found_length = find_secrets(turn, context, self._cues, signs.email) if is_suspect else ([], 0)
            if self._strict and not spans:
                spans = self._strict.find(gloss.text, turn, causes, context.question)
            if not spans:
                break
            text, length = hide(text, map(gloss.in_source, spans)), found_length or length

        after = advance(context, turn, length, self._cues) if is_suspect else NOTHING
        if self._strict and (question := self._strict.question_after(turn, causes, context.question)):
            return text, after._replace(question=question)
        return text, after._replace(question="") if after.question else after

    def _read(self, speaker: str, text: str, language: str, signs: Signs, with_numbers: bool) -> ScannedTurn:
        folded = fold(text)
        has_numbers = with_numbers and (signs.figures or signs.number_words)
        numbers = self._numbers.find(folded, signs.number_words) if has_numbers else []
        cues = self._cues.find(folded) if numbers or signs.cues or signs.email else []
        return ScannedTurn(speaker, folded, cues, numbers, language)


def _hide_matches(pattern: re.Pattern[str], text: str) -> str:
    """Hide what a user's pattern matches, but not within a mask that is there already."""
    in_masks = {place for mask in _MASK.finditer(text) for place in range(*mask.span())}
    matches = (match for match in pattern.finditer(text) if not in_masks.issuperset(range(*match.span())))
    return hide(text, [Span(*match.span(), "[MASKED]") for match in matches])
