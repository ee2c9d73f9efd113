"""Hides the secrets of an utterance, by their shape and by what the call has said before."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from turntrack.core.errors import TurntrackError
from turntrack.intake.privacy import emails
from turntrack.intake.privacy.answers import find_answers
from turntrack.intake.privacy.checks import find_ibans
from turntrack.intake.privacy.context import NOTHING, Context, Reading, advance
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.digits import HAN_DIGITS, NUMBER_WORDS
from turntrack.intake.privacy.numbers import NumberFinder
from turntrack.intake.privacy.secrets import find_secret_numbers
from turntrack.intake.privacy.spans import MASK, Span, fold, hide
from turntrack.intake.privacy.strict.finder import StrictFinder
from turntrack.intake.text import tokenize

_MOST_PASSES = 8
_LEAST_IBAN_DIGITS = 12
_figures = re.compile(rf"[\d{HAN_DIGITS}][\dA-Za-z]*").findall
_has_domain = re.compile(r"\.[A-Za-z]|\. (?i:com|org|net)\b| \. |(?i:\b(?:point|period|mail)\b)|点").search
_MASK = re.compile(MASK, re.IGNORECASE)


class Masker:
    def __init__(self, patterns: Iterable[str] = (), cues: Path | None = None, strict: bool = False) -> None:
        try:
            self._patterns = [re.compile(pattern) for pattern in patterns]
        except re.error as error:
            raise TurntrackError(f"the mask {error.pattern!r} is not a regular expression: {error}") from None
        self.cues = Cues(cues)
        self._strict = StrictFinder(self.cues) if strict else None
        self._triggers = self.cues.announcing.triggers | emails.TRIGGERS | NUMBER_WORDS | {"at"}

    @cached_property
    def _numbers(self) -> NumberFinder:
        return NumberFinder(self.cues)

    def __call__(self, text: str) -> str:
        """Mask a text that stands alone."""
        return self.in_call("", text, tokenize(text), NOTHING)[0]

    def may_change(self, text: str, tokens: list[str]) -> bool:
        """A quick test that spares most utterances the full search, when the call has no context."""
        if self._patterns or "[" in text or (self._strict and self._strict.causes(text, tokens)):
            return True
        figures, words = _figures(text), 0
        if not self._triggers.isdisjoint(tokens):
            if self.cues.announcing.possible(tokens) or _may_have_email(text, tokens):
                return True
            words = sum(map(NUMBER_WORDS.__contains__, tokens))
        if not (figures or words):
            return False
        most_digits = len("".join(figures)) + 4 * words
        return most_digits >= 6 or len(figures) >= 4 or (len(tokens) < 16 and self.cues.is_all_small_talk(tokens))

    def in_call(self, speaker: str, text: str, tokens: list[str], context: Context) -> tuple[str, Context]:
        """The masked text, and the context for the call's next turn."""
        for pattern in self._patterns:
            text = _hide_matches(pattern, text)
        has_numbers = bool(_figures(text)) or not NUMBER_WORDS.isdisjoint(tokens)
        has_cues = has_numbers or self.cues.announcing.possible(tokens)
        has_email = _may_have_email(text, tokens)
        causes = self._strict.causes(text, tokens) if self._strict else set()

        # Each pass hides one kind of secret. The last finds nothing, so masking the result again changes nothing.
        length = 0
        for _ in range(_MOST_PASSES):
            folded = fold(text)
            cues = self.cues.find(folded) if has_cues or has_email else []
            turn = Reading(speaker, folded, cues, self._numbers.find(folded) if has_numbers else [])
            spans, found_length = self._find(turn, context, has_email)
            if self._strict and not spans:
                spans = self._strict.find(text, turn, causes, context.question)
            if not spans:
                break
            text, length = hide(text, spans), found_length or length
        after = advance(context, turn, length, self.cues)
        if self._strict:
            after = after._replace(question=self._strict.question_after(turn, causes, context.question))
        return text, after

    def _find(self, turn: Reading, context: Context, has_email: bool) -> tuple[list[Span], int]:
        """The secrets of the surest kind that the turn holds, and the length by which to know a read-back."""
        spans: list[Span] = []
        if has_email:
            expected = "email" in context.kinds or any(cue.kind == "email" for cue in turn.cues)
            spans += emails.find_emails(turn.text, self.cues, expected)
        if sum(len(number.digits) for number in turn.numbers) >= _LEAST_IBAN_DIGITS:
            spans += find_ibans(turn.text)
        if spans:
            return spans, 0
        if spans := list(find_answers(turn, context, self.cues)):
            return spans, spans[0].end - spans[0].start
        numbers = list(find_secret_numbers(turn, context, self.cues)) if turn.numbers else []
        return [span for span, _ in numbers], numbers[-1][1] if numbers else 0


def _may_have_email(text: str, tokens: list[str]) -> bool:
    return not emails.TRIGGERS.isdisjoint(tokens) or ("at" in tokens and bool(_has_domain(text)))


def _hide_matches(pattern: re.Pattern[str], text: str) -> str:
    """Hide what a user's pattern matches, but not within a mask that is there already."""
    in_masks = {place for mask in _MASK.finditer(text) for place in range(*mask.span())}
    matches = (match for match in pattern.finditer(text) if not in_masks.issuperset(range(*match.span())))
    return hide(text, [Span(*match.span(), "[MASKED]") for match in matches])
