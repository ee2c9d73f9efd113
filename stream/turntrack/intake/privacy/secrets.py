"""Decides which numbers of a turn are secret, by their shape, the words before them and the call's context."""

import re
from collections.abc import Iterator

from turntrack.intake.privacy.checks import is_card, is_phone
from turntrack.intake.privacy.context import GIVEN, LOOSE, MENTIONED, OVERTAKEN, Context, ScannedTurn
from turntrack.intake.privacy.cues import NAMED_AFTER, SECRETS, Cue, Cues
from turntrack.intake.privacy.digits import MONTH, NUMBER_WORDS
from turntrack.intake.privacy.numbers import Number, is_key
from turntrack.intake.privacy.spans import MASK, Span

LOOK_BACK = 80  # characters
_NEARBY_CUES = 4
_LONGEST_SUM = 8  # digits
CODES = ("pin", "code", "password", "card", "identity")  # the kinds whose cues are never followed by a time or a sum
_LEAST_KEYS = 4  # in one turn, to be a secret that nobody asked for
_CLAUSE_BREAK = re.compile(rf"[,;.!?…](?!\w)|[,.](?=[^ -~])|{MASK}")
_ends_sentence = re.compile(rf"(?<!no)(?<!exp)[.!?] [a-z]{{2}}|{MASK}").search
_ends_in_link = re.compile(
    r"(?:\b(?:is|was|are|it's|be|to|as|reads|says)|[:=是为])\W{0,3}(?:(?:uh|um|erm?)\W{1,3})?$"
).search
_has_full_stop = re.compile(r"[.!?](?: |(?![ -~]))|。").search
_ends_in_time = re.compile(r"\b(?:in|at|by|since|until|till|before|after) $").search
_is_year = re.compile(r"(?:19|20)\d\d").fullmatch
_is_one_figure = re.compile(r"\d+|\d{1,3}(?: \d{3})+").fullmatch
_ends_in_pointer = re.compile(
    r"\b(?:the|that|this|which|other|new|old|no|first|second|third|last|next|good|great) $"
).search
_ends_in_correction = re.compile(r"\b(?:sorry|no|or|actually|mean|maybe)\W{1,3}$").search
_one_digit = re.compile(r"\D{1,30}?(?P<label>[:=_(\[] ?\W?)?\d(?:\W{0,3}|(?P<rest> \D{1,30}))").fullmatch
_is_attachment = re.compile(r" (?:for|of|on|to) (?:\w+ ){0,2}").fullmatch
_next_word = re.compile(r" ?([a-z']+|[^\W\d_])").match
_prefix = re.compile(r"(?:\b[a-z]{1,3}|\(?\+ ?|\()$").search  # of a passport number or a phone number
_number_mask = re.compile(r"\[(?:card|phone|number|iban|password)\]").search
_month_before = re.compile(rf"{MONTH}(?:[ ,./'-]|of ){{0,4}}$").search


def find_secret_numbers(turn: ScannedTurn, context: Context, cues: Cues) -> Iterator[tuple[Span, int]]:
    """Each secret number, with the count of its digits."""
    text = turn.text
    is_announced = context.stage or any(cue.kind in SECRETS or cue.kind == "hints" for cue in turn.cues)
    if not (is_announced or len(turn.numbers) >= _LEAST_KEYS or any(number.is_long for number in turn.numbers)):
        return
    upcoming = turn.cues[::-1]
    passed: list[Cue] = []
    first_mask = _number_mask(text) if "[" in text else None
    given = first_mask.start() if first_mask else len(text)  # where the turn's first secret stands
    floor = 0  # where the number before ended
    only_keys = len(turn.numbers) >= _LEAST_KEYS and all(is_key(text, number, cues) for number in turn.numbers)
    for number in turn.numbers:
        while upcoming and upcoming[-1].end <= number.start:
            passed.append(upcoming.pop())
        if upcoming and upcoming[-1].start <= number.start and number.end <= upcoming[-1].end:
            continue  # a part of a cue, as in "last four"
        start = max(floor, number.start - LOOK_BACK)
        nearby = [cue for cue in passed[-_NEARBY_CUES:] if cue.end >= start]
        kind = _named_before(text, nearby, number, cues) or _named_after(text, upcoming[-1:], number.end)
        around = [*passed[-_NEARBY_CUES:], *upcoming[-_NEARBY_CUES:]]
        if kind in ("", "times") and _may_be_a_pin(text, number, around):
            kind = "pin"
        # Once the turn has answered, its later numbers are judged as a later turn's would be.
        has_answered = number.start > given and (context.stage or passed)
        now = context._replace(stage=GIVEN) if has_answered else context
        is_keyed = number.form != "quantity" and (_is_keyed_answer(turn, number, now, cues) if now.stage else only_keys)
        if is_keyed or _is_secret(turn, number, text[start : number.start], kind, now, cues):
            yield _span(text, number, kind or context.kinds), len(number.digits)
            given = min(given, number.start)
        if number.form != "quantity":
            floor = number.end


def kind_named(turn: ScannedTurn, start: int, end: int, cues: Cues) -> str:
    """The kind of the cue that says what a stretch of the turn is, or "" if none does."""
    before = [cue for cue in turn.cues if start - LOOK_BACK <= cue.end <= start]
    following = [cue for cue in turn.cues if cue.start >= end]
    stretch = Number(start, end, turn.text[start:end], [])
    return _named_before(turn.text, before, stretch, cues) or _named_after(turn.text, following, end)


def _named_before(text: str, before: list[Cue], number: Number, cues: Cues) -> str:
    """The kind of the cue that says what the number is, or "" if none does."""
    for cue in reversed(before):
        between = text[cue.end : number.start]
        if _ends_sentence(between):
            return _named_a_sentence_before(text, before, number, cues)
        words = cues.substance(between)
        if cue.kind in SECRETS:
            if cue.kind not in ("expiry", "birth") and between == " in " and _is_year(number.said):
                break
            is_linked = _ends_in_link(between) and (cue.kind != "birth" or len(words) <= 2)  # "born" is in many stories
            if not words or is_linked or (len(words) <= 2 and len(number.digits) >= 3):
                return cue.kind
        elif cue.kind == "hints" or "," not in between:
            most_words = 1 if cue.kind == "amounts" else 0  # "a refund for 40"
            if len(words) <= most_words:
                return _owner(text, cue, before).kind
    return ""


def _named_a_sentence_before(text: str, before: list[Cue], number: Number, cues: Cues) -> str:
    """A recogniser may put a request and its answer in one turn, or a full stop at a pause: "My PIN. It's 4821"."""
    for cue in reversed(before):
        between = text[cue.end : number.start]
        if cue.kind in (*CODES, "expiry") and len(number.digits or number.said) >= 3 and "[" not in between:
            _, *later = re.split("[.!?] ", between, maxsplit=1)
            if later and not cues.substance(later[0]):
                return cue.kind
    return ""


def _owner(text: str, cue: Cue, before: list[Cue]) -> Cue:
    """In "the PIN for my card is" and "reach me at", the first cue is the one that counts."""
    for secret in before:
        if secret.kind in SECRETS and secret.end < cue.start:
            link = text[secret.end : cue.start]
            if _is_attachment(link) or (link == " " and secret.kind == "phone"):
                return secret
    return cue


def _named_after(text: str, following: list[Cue], end: int) -> str:
    is_named = following and following[0].kind in SECRETS and NAMED_AFTER.fullmatch(text, end, following[0].start)
    return following[0].kind if is_named else ""


def _may_be_a_pin(text: str, number: Number, around: list[Cue]) -> bool:
    """Whether it has a PIN's shape, in a sentence about one: "I typed 4821 as my PIN", "from 1234 to 9876"."""
    if number.form != "digits" or len(number.digits) < 4 or number.digits.endswith("00"):
        return False
    if _ends_in_time(text, max(0, number.start - 8), number.start):
        return False
    gaps = (
        text[min(cue.end, number.end) : max(cue.start, number.start)]
        for cue in around
        if cue.kind in ("pin", "password") and abs(cue.start - number.start) <= LOOK_BACK
    )
    return not all(map(_has_full_stop, gaps))


def _is_secret(turn: ScannedTurn, number: Number, lead: str, kind: str, context: Context, cues: Cues) -> bool:
    """`lead` is the text just before the number, and `kind` that of the cue which names it."""
    size = len(number.digits)
    if number.is_long:
        is_sum = kind == "amounts" and size <= _LONGEST_SUM and _is_one_figure(number.said)
        return not is_sum
    if number.form == "quantity":
        return False
    if kind in ("harmless", "times", "amounts"):
        # A recogniser's stray word does not stop a number that is being read digit by digit.
        return context.stage == GIVEN and size >= 3 and len(number.groups) == size
    if _may_be_a_key(turn, context):
        return True
    is_month_due = "expiry" in context.kinds and context.awaits(turn.speaker)
    may_be_count = size <= 2 and not number.is_dictated and not is_month_due  # "nine of twenty-nine"
    if may_be_count and _is_count(turn.text, number, lead, cues):
        return False
    if kind in SECRETS:
        return kind != "email" and (kind != "password" or size > 2)
    if kind == "hints":
        return (size >= 3 and number.form == "digits") or number.is_dictated
    if context.stage == LOOSE:
        return _continues_loose_digits(turn, number, lead, context, cues)
    return bool(context.stage) and _fits_context(turn, number, lead, context, cues)


def _is_keyed_answer(turn: ScannedTurn, number: Number, context: Context, cues: Cues) -> bool:
    """Whether the number was keyed in while a secret is due, and so is more than a choice from a menu."""
    return (context.stage != LOOSE or turn.speaker == context.speaker) and is_key(turn.text, number, cues)


def _may_be_a_key(turn: ScannedTurn, context: Context) -> bool:
    """For a feed with words of its own for a key. Without a label, the turn must come from whoever is answering."""
    key = _one_digit(turn.text) if context.stage not in ("", LOOSE) else None
    if not key or (key["rest"] and not _is_about_a_code(context)):
        return False
    is_keying = context.stage == GIVEN and context.length == 1 and turn.speaker == context.speaker
    return bool((key["label"] and not key["rest"]) or is_keying or context.awaits(turn.speaker))


def _is_about_a_code(context: Context) -> bool:
    return any(kind in context.kinds for kind in CODES)


def _continues_loose_digits(turn: ScannedTurn, number: Number, lead: str, context: Context, cues: Cues) -> bool:
    if turn.speaker != context.speaker or number.form != "digits" or _ends_in_correction(lead):
        return False
    if not is_own_clause(turn, number.start, number.end, cues):
        return False
    is_keyed = len(number.digits) == 1 and context.length in (1, 2)  # a key at a time
    if number.digits[0] == "0" or context.length > 4 or is_keyed:
        return True
    return context.length >= 3 and not number.digits.endswith("00")  # "12" and "1830", or "250" and "300", are two


def _fits_context(turn: ScannedTurn, number: Number, lead: str, context: Context, cues: Cues) -> bool:
    """Whether a number that no cue names is the answer, more of it, or its read-back."""
    size, is_bare = len(number.digits), _begins_clause(lead, cues)
    is_expiry = "expiry" in context.kinds
    if context.stage == OVERTAKEN:  # a smaller number is more likely the answer to the later question
        least = 3 if ends_clause(turn, number.end, cues) else 4
        return is_bare and size >= least and context.kinds != "email"
    if context.kinds == "birth":  # which is often asked for with an address
        return is_own_clause(turn, number.start, number.end, cues) and size != len("90210")
    if number.form == "formatted":
        return is_expiry or (is_bare and context.stage != MENTIONED and ends_clause(turn, number.end, cues))
    if is_bare or number.is_dictated:
        return True
    if context.awaits(turn.speaker):
        return size >= 3 or is_expiry
    if context.stage != GIVEN or size < 3 or re.search("[a-z]$", lead):  # "tr4101" is a train
        return False
    is_short_turn = len(turn.text) < LOOK_BACK // 2 and len(cues.substance(lead)) <= 1
    return size == context.length or (turn.speaker == context.speaker and is_short_turn)


def is_own_clause(turn: ScannedTurn, start: int, end: int, cues: Cues) -> bool:
    """Whether nothing but small talk shares a clause with this stretch."""
    return _begins_clause(turn.text[max(0, start - LOOK_BACK) : start], cues) and ends_clause(turn, end, cues)


def _begins_clause(lead: str, cues: Cues) -> bool:
    return not cues.substance(_CLAUSE_BREAK.split(lead)[-1])


def ends_clause(turn: ScannedTurn, end: int, cues: Cues) -> bool:
    rest = _CLAUSE_BREAK.split(turn.text[end : end + LOOK_BACK])[0]
    return all(word.isdecimal() or word in NUMBER_WORDS for word in cues.substance(rest))


def _is_count(text: str, number: Number, lead: str, cues: Cues) -> bool:
    """Whether a small number counts or stands for something, as in "3 new cards" and "that one"."""
    if number.said == "one" and _ends_in_pointer(lead):
        return True
    following = _next_word(text, number.end)
    if not following or following[1] in "年月" or number.digits[0] == "0":
        return False
    return following[1] in ("of", "more", "second", "final") or not cues.is_small_talk(following[1])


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
    if kinds == "birth" and len(number.digits) <= len("01021984"):
        return "[DATE]"
    may_be_phone = kinds in ("", "hints", "times") or "phone" in kinds or international
    likely = "phone" in kinds or (len(number.groups) > 1 and "and" not in number.said)
    return "[PHONE]" if may_be_phone and is_phone(number.digits, international, likely) else "[NUMBER]"
