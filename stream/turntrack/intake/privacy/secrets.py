"""Decides which numbers of a turn are secret, by their shape, the words before them and the call's context."""

import re
from collections.abc import Iterator

from turntrack.intake.privacy.checks import is_card, is_phone
from turntrack.intake.privacy.context import GIVEN, LOOSE, MENTIONED, Context, Reading
from turntrack.intake.privacy.cues import SECRETS, Cue, Cues
from turntrack.intake.privacy.digits import MONTH, NUMBER_WORDS
from turntrack.intake.privacy.numbers import Number
from turntrack.intake.privacy.spans import MASK, Span

_LOOK_BACK = 80  # characters
_CLAUSE_BREAK = re.compile(rf"[,;.!?…](?!\w)|[,.](?=[^ -~])|{MASK}")
_ends_sentence = re.compile(rf"(?<!no)(?<!exp)[.!?] [a-z]{{2}}|{MASK}").search
_ends_in_link = re.compile(
    r"(?:\b(?:is|was|are|it's|be|to|as|reads|says)|[:=是为])\W{0,3}(?:(?:uh|um|erm?)\W{1,3})?$"
).search
_ends_in_pointer = re.compile(r"\b(?:the|that|this|which|other|new|old|no|first|last|next) $").search
_ends_in_correction = re.compile(r"\b(?:sorry|no|or|actually|mean|maybe)\W{1,3}$").search
_next_word = re.compile(r" ?([a-z']+|[^\W\d_])").match
_prefix = re.compile(r"(?:\b[a-z]{1,3}|\(?\+ ?|\()$").search  # of a passport number or a phone number
_number_mask = re.compile(r"\[(?:card|phone|number|iban|password)\]").search
_month_before = re.compile(rf"{MONTH}(?:[ ,./'-]|of ){{0,4}}$").search


def find_secret_numbers(turn: Reading, context: Context, cues: Cues) -> Iterator[tuple[Span, int]]:
    """Each secret number, with the count of its digits."""
    text = turn.text
    upcoming = turn.cues[::-1]
    passed: list[Cue] = []
    first_mask = _number_mask(text) if "[" in text else None
    given = first_mask.start() if first_mask else len(text)  # where the turn's first secret stands
    floor = 0  # where the number before ended
    for number in turn.numbers:
        while upcoming and upcoming[-1].end <= number.start:
            passed.append(upcoming.pop())
        if upcoming and upcoming[-1].start <= number.start and number.end <= upcoming[-1].end:
            continue  # a part of a cue, as in "last four"
        start = max(floor, number.start - _LOOK_BACK)
        kind = _named_kind(text, [cue for cue in passed[-4:] if cue.end >= start], number, cues)
        is_due = number.start < given or not (context.stage or passed)
        now = context if is_due else context._replace(stage=GIVEN)
        if _is_secret(turn, number, text[start : number.start], kind, now, cues):
            kinds = kind or context.kinds
            yield _span(text, number, kinds), len(number.digits)
            given = min(given, number.start)
        if number.form != "quantity":
            floor = number.end


def _named_kind(text: str, before: list[Cue], number: Number, cues: Cues) -> str:
    """The kind of the cue that says what the number is, or "" if none does."""
    for cue in reversed(before):
        between = text[cue.end : number.start]
        if _ends_sentence(between):
            break
        words = cues.substance(between)
        if cue.kind in SECRETS:
            if not words or _ends_in_link(between) or (len(words) <= 2 and len(number.digits) >= 3):
                return cue.kind
        elif len(words) <= (cue.kind == "amounts") and (cue.kind == "hints" or "," not in between):
            # In "the PIN for my card is" and "the code from the text is", the first cue is the one that counts.
            owner = next((one for one in before if one.kind in SECRETS and one.end < cue.start), None)
            is_owned = owner and re.fullmatch(r" (?:for|of|on|to) (?:\w+ ){0,2}", text[owner.end : cue.start])
            return owner.kind if owner and is_owned else cue.kind
    return ""


def _is_secret(turn: Reading, number: Number, lead: str, kind: str, context: Context, cues: Cues) -> bool:
    size = len(number.digits)
    if number.is_long:
        return not (kind == "amounts" and len(number.groups) == 1 and size <= 8)
    if number.form == "quantity":
        return False
    if kind in ("harmless", "amounts"):
        return context.stage == GIVEN and len(number.groups) == size >= 3
    if size <= 2 and not number.is_dictated and _is_count(turn.text, number, lead, cues):
        return False
    if kind in SECRETS:
        return kind != "email" and (kind != "password" or size > 2)
    if kind == "hints":
        return (size >= 3 and number.form == "digits") or number.is_dictated
    if not context.stage:
        return False

    is_bare = not cues.substance(_CLAUSE_BREAK.split(lead)[-1])
    if context.stage == LOOSE:
        goes_on = is_bare and turn.speaker == context.speaker and not _ends_in_correction(lead)
        is_enough = context.length >= 3 or context.length + size >= 7 or number.digits[0] == "0"
        return goes_on and is_enough and number.form == "digits" and _ends_clause(turn, number, cues)
    if number.form == "formatted":
        return "expiry" in context.kinds or (
            is_bare and context.stage != MENTIONED and _ends_clause(turn, number, cues)
        )
    if context.awaits(turn.speaker):
        return is_bare or size >= 3 or number.is_dictated or "expiry" in context.kinds
    if context.stage == GIVEN and size >= 3:
        is_aside = turn.speaker == context.speaker and len(turn.text) < 40 and len(cues.substance(lead)) <= 1
        if size == context.length or is_aside:
            return True
    return is_bare or number.is_dictated


def _ends_clause(turn: Reading, number: Number, cues: Cues) -> bool:
    rest = _CLAUSE_BREAK.split(turn.text[number.end : number.end + _LOOK_BACK])[0]
    return all(word.isdecimal() or word in NUMBER_WORDS for word in cues.substance(rest))


def _is_count(text: str, number: Number, lead: str, cues: Cues) -> bool:
    """Whether a small number counts or stands for something, as in "3 new cards" and "that one"."""
    if number.said == "one" and _ends_in_pointer(lead):
        return True
    following = _next_word(text, number.end)
    if not following or following[1] in "年月" or number.digits[0] == "0":
        return False
    return following[1] in ("of", "more", "second") or not cues.is_small_talk(following[1])


def _span(text: str, number: Number, kinds: str) -> Span:
    start = number.start
    if "expiry" in kinds and (month := _month_before(text, max(0, start - 16), start)):
        start = month.start()
    elif prefix := _prefix(text, max(0, start - 4), start):
        start = prefix.start()
        if prefix[0][0] == "(" and ")" not in number.said:
            start += 1
    return Span(start, number.end, _mask(number, kinds, international="+" in text[start : number.start]))


def _mask(number: Number, kinds: str, international: bool) -> str:
    if is_card(number.digits):
        return "[CARD]"
    may_be_phone = kinds in ("", "hints") or "phone" in kinds or international
    likely = "phone" in kinds or (len(number.groups) > 1 and "and" not in number.said)
    return "[PHONE]" if may_be_phone and is_phone(number.digits, international, likely) else "[NUMBER]"
