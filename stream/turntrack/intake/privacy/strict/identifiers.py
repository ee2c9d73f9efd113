"""Dates of birth, and every number or code that could single out a person, an order or an account."""

import re
from collections.abc import Iterator

from turntrack.intake.privacy import digits
from turntrack.intake.privacy.context import ScannedTurn
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.dates import DATE, has_birth_year, has_month
from turntrack.intake.privacy.lexicon import CHAT, COMMON, ORDINARY, looks_personal, shipped_lexicon
from turntrack.intake.privacy.numbers import Number
from turntrack.intake.privacy.spans import Span
from turntrack.intake.privacy.spelling import MIXED_WORD

_REACH = 60  # characters

_LETTER_CODE = re.compile(
    r"(?:\b\d+|\[number\]) (?!a |i |x |to|or|of|on|at|in|by|is|my|no|am|pm|st|nd|rd|th)[a-z]{1,2} (?:\d+\b|\[number\])"
)
_is_short_code = re.compile(r"[a-z]{1,2}\d\d").fullmatch
_is_price_time_or_markup = re.compile(r"[$€£]|[\d:.-]+[ap]\.?m\b|\d+-[a-z]{3,}$|.*[<&].*[>;]").match
_letters_before = re.compile(r"(?<![\w'/])([a-z]{1,3})[ -]?$").search
_letters_after = re.compile(r"[ -]?([a-z]{1,3})(?![\w'.])").match
_follows_preposition = re.compile(
    rf"(?:\b(?:at|by|until|till|from|since|before|after|around|about|between|in|for|of|under|over|than|year)"
    rf"|{digits.MONTH}),? $"
).search
_is_hour_or_sum = re.compile(r"\d{3}|(?:[01]\d|2[0-3])[0-5]\d").fullmatch
_is_spoken_time = re.compile(r"(?:[01]?\d|2[0-3]) [0-5][05]").fullmatch
# Text without punctuation runs an address together: "sam 42 examplecom".
DOMAIN_ENDINGS = ("com", "coin", "couk", "org", "net", "edu", "mail", "mailin", "mailco")
_RUN_TOGETHER_EMAIL = re.compile(
    r"(?<![\w.@])(?:(?P<name>[a-z]{2,30}) (?:\d{1,10} )?)?"
    rf"(?P<domain>[a-z]{{3,60}}?(?:{'|'.join(DOMAIN_ENDINGS)}))\b(?![.@]\w)"
)


def guess_birth_dates(text: str) -> Iterator[Span]:
    """Dates that nobody asked for, but whose year may be that of a birth."""
    dates = DATE.finditer(text) if has_birth_year(text) else ()
    return (Span(*date.span(), "[DATE]") for date in dates if has_month(date[0]) and has_birth_year(date[0]))


def find_codes(text: str) -> Iterator[Span]:
    """Identifiers of letters and digits."""
    for word in MIXED_WORD.finditer(text):
        if (looks_personal(word[0]) or _is_short_code(word[0])) and not _is_price_time_or_markup(word[0]):
            yield Span(*word.span(), "[NUMBER]")
    yield from (Span(*code.span(), "[NUMBER]") for code in _LETTER_CODE.finditer(text))
    for mask in re.finditer(r"\[number\]", text):
        start, end = _with_letters(text, *mask.span())
        if (start, end) != mask.span():
            yield Span(start, end, "[NUMBER]")


def find_numbers(turn: ScannedTurn, cues: Cues, is_quantity_due: bool) -> Iterator[Span]:
    """Every number but small ones and those that are seen to be an amount, an hour or a year."""
    text = turn.text
    is_bare = len(text) < _REACH and not any(map(str.isalpha, set(cues.substance(text)) - digits.NUMBER_WORDS))
    if is_bare and is_quantity_due:
        return
    amount_ends = {cue.end for cue in turn.cues if cue.kind == "amounts"}
    for number in turn.numbers:
        if number.form != "digits":
            continue
        start, end = _with_letters(text, number.start, number.end)
        is_typed, added = number.said.isdigit(), end - start - len(number.said)
        if is_typed and 0 < added < 2 * len(number.said):  # "qx 44" is a code, and "ps 5" a product
            yield Span(start, end, "[NUMBER]")
            continue
        is_small = len(number.digits) < (2 if is_bare and is_typed else 3)
        if is_small or _is_spoken_time(number.said) or _is_amount(text, number, amount_ends):
            continue
        if is_bare or _may_identify(text, number):
            yield Span(number.start, number.end, "[NUMBER]")


def _is_amount(text: str, number: Number, cue_ends: set[int]) -> bool:
    """As in "a refund of 349", but not "transfer to 4471"."""
    is_near_cue = not cue_ends.isdisjoint(range(number.start - len(" is now "), number.start + 1))
    return is_near_cue and not text.endswith(" to ", 0, number.start)


def _with_letters(text: str, start: int, end: int) -> tuple[int, int]:
    """Take in the letters of a code such as "qx 4471 b"."""
    before, after = _letters_before(text, max(0, start - 6), start), _letters_after(text, end)
    if before and _is_no_word(before[1]):
        start = before.start()
    if after and _is_no_word(after[1]):
        end = after.end()
    return start, end


def _is_no_word(letters: str) -> bool:
    is_known = {COMMON, ORDINARY, CHAT} & set(shipped_lexicon().traits.get(letters, ""))
    return not is_known and not re.fullmatch(rf"[aiux]|[ap]m|st|nd|rd|th|rs|{digits.MONTH}", letters)


def _may_identify(text: str, number: Number) -> bool:
    """Whether a number within a sentence is no hour, year or round sum."""
    before = text[max(0, number.start - 16) : number.start]
    if re.search(r"(?:number|no|id|#|code|ref\w*|order|ticket|policy)\W*(?:is )?$", before):
        return True
    is_pair = len(number.groups) == 2 and len(number.digits) <= 4  # "10 12"
    if is_pair or digits.is_everyday(number.said, number.groups):
        return False
    return not (_is_hour_or_sum(number.digits) and _follows_preposition(before))


def find_run_together_emails(text: str) -> Iterator[Span]:
    traits = shipped_lexicon().traits
    for match in _RUN_TOGETHER_EMAIL.finditer(text):
        domain = match["domain"]
        if domain in traits or domain.endswith(("welcom", "intranet")) or domain in ("gmail", "hotmail", "webmail"):
            continue
        has_number = match["name"] and match.start("domain") > match.end("name") + 1
        is_named = match["name"] and CHAT not in traits.get(match["name"], "") and (has_number or len(domain) <= 10)
        after_name = match.end("name") + 1 if match["name"] else match.start()
        yield Span(match.start() if is_named else after_name, match.end(), "[EMAIL]")
