"""Digits that a speech recogniser wrote as something else: "$48.21", "4:21 PM", "48th 21st" or "for ate two won"."""

import re
from collections.abc import Iterator

from turntrack.intake.privacy import digits
from turntrack.intake.privacy.checks import is_card
from turntrack.intake.privacy.context import GIVEN, OVERTAKEN, Context, ScannedTurn
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.secrets import CODES, LOOK_BACK, ends_clause, kind_named
from turntrack.intake.privacy.spans import Span, find_mask

_SOUNDS_LIKE = {"won": "1", "to": "2", "too": "2", "for": "4", "fore": "4", "ate": "8"}
_HOMOPHONE = rf"\b(?:{'|'.join(_SOUNDS_LIKE)})\b"
_CURRENCY = "[$€£¥₹]"
_UNIT = r"(?: ?%|(?<=\d)(?:st|nd|rd|th)\b| ?(?<![a-z])(?:dollars?|cents?|pounds?|pence|euros?|percent|[ap]\.?m)\b)"
_PIECE = rf"{digits.PIECE}|{_HOMOPHONE}|\bo(?=\d)|{digits.MONTH}"
_WRITTEN = rf"(?:{_CURRENCY} ?)?(?:{_PIECE}){_UNIT}?"
_GAP = r"(?:[ ,.:/-]|\b(?:uh|um|erm?)\b|(?<=[a-z] )and\b){0,8}+"  # as in "48 dollars and 21 cents"
_RUN = re.compile(rf"(?<![a-z\d]){_WRITTEN}(?:{_GAP}{_WRITTEN}){{0,40}}+")
_pieces = re.compile(_PIECE).findall
_is_month = re.compile(digits.MONTH).fullmatch
_is_misheard = re.compile(rf"{_HOMOPHONE}|{_CURRENCY}|{_UNIT}|\bo\d|{digits.MONTH}").search
_is_unlike_a_card = re.compile(rf"{_CURRENCY}|{_UNIT}|\d[:./]\d|\d{{5}}|{digits.MONTH}").search
_without_edges = re.compile(rf"(?:{_HOMOPHONE}\W*)*+(.*?)(?:\W*{_HOMOPHONE})*").fullmatch
_KINDS = (*CODES, "expiry")
_CARD_SIZES = (15, 16)
_PIN_SIZE = 4


def find_misheard(turn: ScannedTurn, context: Context, cues: Cues) -> Iterator[tuple[Span, int]]:
    """Each such secret, with the count of its digits. Only a whole card number needs no cue."""
    is_due = any(kind in context.kinds for kind in _KINDS)
    is_announced = is_due or any(cue.kind in _KINDS for cue in turn.cues)
    if not is_announced and sum(len(number.digits) for number in turn.numbers) < min(_CARD_SIZES) // 2:
        return
    for run in _RUN.finditer(turn.text):
        if not (_is_misheard(run[0]) and (inner := _without_edges(turn.text, *run.span()))):
            continue
        # A "to" or a "for" at either end is only a word, if the number is complete without it.
        core = _digits_in(inner[1])
        is_complete = is_card(core) or (len(core) >= _PIN_SIZE and not is_card(_digits_in(run[0])))
        start, end = inner.span(1) if is_complete else run.span()
        said = turn.text[start:end]
        if not _is_misheard(said):
            continue
        number = _digits_in(said)
        if len(number) in _CARD_SIZES and (is_card(number) or not _is_unlike_a_card(said)):
            yield Span(start, end, "[CARD]" if is_card(number) else "[NUMBER]"), len(number)
        elif is_announced and _is_the_answer(turn, start, end, number, context if is_due else None, cues):
            yield Span(start, end, "[NUMBER]"), len(number)


def _digits_in(said: str) -> str:
    pieces = ("0" if _is_month(piece) else _SOUNDS_LIKE.get(piece, piece) for piece in _pieces(said))
    return "".join(digits.digit_groups(list(pieces)))


def _is_the_answer(turn: ScannedTurn, start: int, end: int, number: str, due: Context | None, cues: Cues) -> bool:
    """Whether the stretch follows its cue, or opens a turn in which a code is `due`."""
    size, kind = len(number), kind_named(turn, start, end, cues)
    last_cue = max((cue.end for cue in turn.cues if cue.end <= start), default=0) if kind else 0
    is_too_short = size < 3 and not re.match(_CURRENCY, turn.text[start])
    lead = turn.text[max(last_cue, start - LOOK_BACK) : start]
    if is_too_short or cues.substance(lead) or find_mask(lead):
        return False
    # "$250" or "for 2 to 3 days" may open a sentence about something else.
    may_be_an_amount = size < _PIN_SIZE or number.endswith("00") or cues.pattern("units").match(turn.text, end + 1)
    if may_be_an_amount and not ends_clause(turn, end, cues):
        return False
    if kind or not due:
        return kind in _KINDS
    if due.stage != GIVEN:
        return due.awaits(turn.speaker) or (due.stage == OVERTAKEN and size >= _PIN_SIZE)
    if turn.speaker != due.speaker:
        return size == due.length  # its read-back
    # A further piece of it.
    return 0 < due.length < min(_CARD_SIZES) if "card" in due.kinds else max(size, due.length) < _PIN_SIZE
