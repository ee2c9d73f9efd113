"""Finds each number of an utterance whole, whatever stands between its groups of digits."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal

import msgspec

from turntrack.intake.privacy import digits
from turntrack.intake.privacy.checks import is_card
from turntrack.intake.privacy.cues import Cues, any_of
from turntrack.intake.privacy.spans import LETTER, MARKUP, MASK

# A quantity has a unit or a currency. A formatted number reads as a time, a date, a decimal or a cry.
Form = Literal["digits", "quantity", "formatted"]

_NOISE = rf"(?!{MASK})\[[a-z _]{{1,20}}\]"  # as in "[inaudible]"
_MARK = r"[^\w\[$€£¥₹]|[_ーｰ]|\[(?=\d)"
_pieces = re.compile(rf"{MARKUP}|({digits.PIECE})").findall
_has_word = re.compile(rf"(?<![a-z&</\\]){LETTER}{{2}}").search
_is_alternative = re.compile(rf"\b(?:or|to|with|my)\b|{MASK}").search
_LEAST_REJOINED = 12  # digits
_KEY_REACH = 40  # characters
_NO_DIGIT_ALONE = {"oh", "o", "double", "triple", "treble", "hundred", "thousand"}
_FEW = "(?:[2-8]|two|three|four|five|six|eight)"
_DIGIT_COUNT = rf"(?:(?<=last )|(?<=first )){_FEW}\b(?! \w\b)|(?<=next ){_FEW}(?=\?| of| please)"
_PLURAL = (
    r"(?<!\d )[1-9]\d?(?= (?:new |more )?(?!thanks|thats|sounds|seems|looks|comes|follows|ends)[a-z]{3,}[^\Wsiu]s\b)"
)


class Number(msgspec.Struct, gc=False):
    start: int
    end: int
    said: str
    groups: list[str]
    form: Form = "digits"
    digits: str = ""

    def __post_init__(self) -> None:
        self.digits = "".join(self.groups)

    @property
    def is_dictated(self) -> bool:
        """Whether it is read out a digit or two at a time, as no amount is."""
        return len(self.groups) >= 3 or (len(self.groups) == 2 and len(self.digits) == 2 and "and" not in self.said)

    @property
    def is_long(self) -> bool:
        """Whether its shape alone makes it a secret."""
        if self.form != "digits" or len(self.digits) < 4:
            return False
        sizes = list(map(len, self.groups))
        # "1250 and 1375" is more likely two numbers than one.
        least = 9 if self.said[0].isdigit() and len(sizes) == 2 and _has_word(self.said) else 7
        long = sum(sizes) >= least or max(sizes) >= 6 or sizes.count(1) >= 4
        return long and not digits.is_everyday(self.said, self.groups)


def is_key(text: str, number: Number, cues: Cues) -> bool:
    """Whether a feed reports the number as keyed in: "DTMF: 4", or "The caller pressed the 4 key"."""
    reach = max(0, number.start - _KEY_REACH), number.end + _KEY_REACH
    words = cues.pattern("keys").finditer(text, *reach) if number.form == "digits" else ()
    gaps = (text[min(word.end(), number.end) : max(word.start(), number.start)] for word in words)
    return any(len(cues.substance(gap)) <= 1 and ". " not in gap for gap in gaps)


class NumberFinder:
    def __init__(self, cues: Cues) -> None:
        self._cues = cues
        self._run = cache(self._run_pattern)

    def _run_pattern(self, with_words: bool) -> re.Pattern[str]:
        """Groups of digits and all that may stand between them. Without number words, the search is far quicker."""
        gap = rf"(?:{MARKUP}|{_NOISE}|{_MARK}|{any_of(self._cues.lists['linking'])})*+"
        if with_words:
            first = rf"(?=[{digits.FIRST_CHARACTERS}]){digits.PIECE}"
            return re.compile(rf"{first}(?:{gap}{digits.PIECE})*+")
        return re.compile(rf"[\d{digits.HAN_DIGITS}]\d*+(?:{gap}(?:{digits.FIGURES}))*+")

    @cached_property
    def _part(self) -> re.Pattern[str]:
        unit = rf"[ -]?(?:{any_of(self._cues.lists['units'])}|[%€£$](?! ?\d))"
        measure = f"{digits.QUANTITY}(?={unit})"
        quantity = "|".join((digits.PRICE, digits.TIME_OF_DAY, digits.ORDINAL, measure, _DIGIT_COUNT, _PLURAL))
        number = rf"(?P<quantity>{quantity})|(?P<formatted>{digits.FORMATTED})|(?P<digits>{digits.PIECE})"
        return re.compile(rf"{MARKUP}|(?=[{digits.FIRST_CHARACTERS}])(?:{number})")

    def find(self, text: str, with_words: bool) -> list[Number]:
        """The numbers of a folded text, in order."""
        numbers: list[Number] = []
        for run in self._run(with_words).finditer(text):
            start, end = run.span()
            if text.endswith("&#", 0, start):  # the digits of a character's code are no part of it
                start = min(end, text.find(";", start, start + 8) + 1 or start)
            parts = list(self._parts(text, start, end))
            if len(parts) > 1 and any(part.form == "digits" for part in parts):
                whole = _number(text, start, end, "digits")
                if is_card(whole.digits):
                    parts = [whole]  # some of its groups only happen to look like a time or a price
            numbers += [part for part in parts if part.groups]
        may_rejoin = len(numbers) > 1 and sum(len(number.digits) for number in numbers) >= _LEAST_REJOINED
        return list(self._rejoined(text, numbers)) if may_rejoin else numbers

    def _rejoined(self, text: str, numbers: list[Number]) -> Iterator[Number]:
        """Groups with small talk between them are one number too, if together they are as long as a card's."""
        chain: list[Number] = []
        for number in [*numbers, None]:
            if number and chain and self._may_follow(text, chain[-1], number):
                chain.append(number)
                continue
            parts = [part for part in chain if part.said != "one"]
            groups = [group for part in parts for group in part.groups]
            if len(parts) > 1 and sum(map(len, groups)) >= _LEAST_REJOINED:
                start, end = parts[0].start, parts[-1].end
                chain = [Number(start, end, text[start:end], groups)]
            yield from chain
            chain = [number] if number else []

    def _may_follow(self, text: str, first: Number, second: Number) -> bool:
        between = text[first.end : second.start]
        # The word "one" is that of "one moment".
        are_groups = all(
            part.said == "one" or (part.form == "digits" and len(part.digits) >= 3) for part in (first, second)
        )
        if not are_groups or len(between) > 40 or _is_alternative(between):
            return False
        return len(self._cues.substance(between)) <= ("?" in between)

    def _parts(self, text: str, start: int, end: int) -> Iterator[Number]:
        """Set apart the quantities, times and dates of a run. The digits between them stay together."""
        first, digits_end, last = None, start, start
        reach = end + 24  # a unit may follow
        while last < end and (part := self._part.search(text, last, reach)) and part.start() < end:
            if part.lastgroup == "digits":
                first = part.start() if first is None else first
            elif part.lastgroup:
                if first is not None:
                    yield _number(text, first, digits_end, "digits")
                first = None
                yield _number(text, *part.span(), "quantity" if part.lastgroup == "quantity" else "formatted")
            last = part.end()
            digits_end = last if part.lastgroup == "digits" else digits_end
        if first is not None:
            yield _number(text, first, digits_end, "digits")


def _number(text: str, start: int, end: int, form: Form) -> Number:
    said = text[start:end]
    if said.isdecimal() and said.isascii():
        return Number(start, end, said, [said], form)
    pieces = [piece for piece in _pieces(said) if piece]
    groups = digits.digit_groups(pieces)
    if _NO_DIGIT_ALONE.issuperset(pieces):  # "oh, oh, oh" is a cry, unless a secret is due
        return Number(start, end, said, groups if len("".join(groups)) > 1 else [], "formatted")
    return Number(start, end, said, groups, form)
