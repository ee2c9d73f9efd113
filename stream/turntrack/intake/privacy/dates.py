"""Dates of birth that are asked for or announced. Other dates are harmless."""

import re
from collections.abc import Iterator

from turntrack.intake.privacy import digits
from turntrack.intake.privacy.context import Context, ScannedTurn
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.secrets import is_own_clause, kind_named
from turntrack.intake.privacy.spans import Span

_ORDINAL = (
    r"\b(?:first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|[a-z]{3,5}teen|twentie|thirtie)th)\b"
)
_PART = rf"(?:\d++(?: ?(?:st|nd|rd|th)\b)?|{digits.MONTH}|{_ORDINAL}|{digits.PIECE}|十)[年月日号]?"
# Days, months and years in a row. A number alone matches too.
DATE = re.compile(rf"{_PART}(?:(?:[ ,./'-]|\b(?:of|the|uh|um|and)\b){{0,6}}+{_PART})*+")
has_month = re.compile(rf"{digits.MONTH}|月|(?<!\d)\d{{1,4}}[./-]\d\d?[./-]\d").search
has_birth_year = re.compile(r"(?<!\d)(?:19\d\d|200\d)(?![\d:])|nineteen \w+ty").search
_has_day = re.compile(rf"\d(?:st|nd|rd|th)\b|(?!second$|first$){_ORDINAL}").search


def find_birth_dates(turn: ScannedTurn, context: Context, cues: Cues) -> Iterator[Span]:
    """Those that are written as dates. One that is only digits is found as any other secret number is."""
    text, is_in_question = turn.text, "birth" in context.kinds
    is_due = is_in_question and context.awaits(turn.speaker) and "[date]" not in text
    for date in DATE.finditer(text):
        start, end = date.span()
        if not (has_month(date[0]) or _has_day(date[0])) or (date[0] == "may" and text.strip(" .!") != "may"):
            continue
        named = kind_named(turn, start, end, cues)
        is_answer = is_due and named != "times"  # unlike "I need it by 9 June"
        is_repeated = is_in_question and (has_birth_year(date[0]) or is_own_clause(turn, start, end, cues))
        if named == "birth" or is_answer or is_repeated:
            yield Span(start, end, "[DATE]")
