"""The quick test that spares most turns the searches. It may raise a false alarm, but must miss nothing."""

import re

import msgspec

from turntrack.intake.privacy import emails
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.digits import HAN_DIGITS, NUMBER_WORDS

_SHORTEST_SECRET = 6  # digits, when no cue announces them
_SHORTEST_CARD = 13
_NUMBER_TOKENS = NUMBER_WORDS.difference(HAN_DIGITS)
_AT = "at"
_figures = re.compile(rf"\d+(?::\d\d)?|[{HAN_DIGITS}]").findall
_ascii_figures = re.compile("[0-9][0-9]*(?::[0-9][0-9])?").findall  # unlike +, a first digit lets the search skip ahead
_glued_words = re.compile(r"\b[A-Za-z]{3,8}(?=[0-9]{3})").findall
_is_clock_time = re.compile(r"(?:[01]?\d|2[0-4]):[0-5]\d").fullmatch
_has_domain = re.compile(r"\.(?:[A-Za-z]| (?i:com|org|net|edu|gov|co|info)\b)").search


class Signs(msgspec.Struct, gc=False):
    """What a turn may hold."""

    cues: bool = False
    email: bool = False
    figures: bool = False
    number_words: bool = False
    unannounced: bool = False  # a number that is a secret, or may begin one, without a cue

    @property
    def are_alarming(self) -> bool:
        return self.cues or self.email or self.unannounced


NO_SIGNS = Signs()


class Screen:
    def __init__(self, cues: Cues) -> None:
        self._cues = cues
        self.triggers = cues.announcing.triggers | emails.TRIGGERS | emails.WEAK_TRIGGERS | _NUMBER_TOKENS | {_AT}

    def __call__(self, text: str, tokens: list[str]) -> Signs:
        figures = _ascii_figures(text) if text.isascii() else _figures(text)
        if figures and max(map(len, figures)) > 2 and (glued := _glued_words(text)):  # "pin4821" is one token
            tokens = [*tokens, *map(str.lower, glued)]
        if self.triggers.isdisjoint(tokens):
            if not figures:
                return NO_SIGNS
            return Signs(False, False, True, False, self._is_unannounced(text, tokens, figures, 0))
        found = self.triggers.intersection(tokens)
        email = not emails.TRIGGERS.isdisjoint(found)
        if _AT in found and not email:
            email = not emails.WEAK_TRIGGERS.isdisjoint(found) or bool(_has_domain(text))
        words = 0 if _NUMBER_TOKENS.isdisjoint(found) else sum(map(_NUMBER_TOKENS.__contains__, tokens))
        unannounced = bool(figures or words) and self._is_unannounced(text, tokens, figures, words)
        announcing = self._cues.announcing
        cues = not announcing.triggers.isdisjoint(found) and announcing.possible(tokens, found)
        return Signs(bool(cues), email, bool(figures), words > 0, unannounced)

    def _is_unannounced(self, text: str, tokens: list[str], figures: list[str], number_words: int) -> bool:
        most_digits = 4 * number_words + len("".join(figures))  # "triple 4" is four digits
        if _SHORTEST_SECRET <= most_digits < _SHORTEST_CARD and ":" in text:
            most_digits -= sum(len(figure) for figure in figures if _is_clock_time(figure))
        return most_digits >= _SHORTEST_SECRET or len(figures) >= 4 or self._cues.is_all_small_talk(tokens)
