"""Finds the turn in which the customer says why they are calling. It needs no bundle."""

from collections.abc import Iterable

from turntrack.intake.words import shown_words

_LEAST_WORDS = 5


def reason_turn(turns: Iterable[tuple[str, str]]) -> int | None:
    """The number of that turn, given a call's roles and masked texts in order. None if the customer gave no reason."""
    for number, (speaker, text) in enumerate(turns):
        if speaker == "customer" and len(shown_words(text)) >= _LEAST_WORDS:
            return number
    return None
