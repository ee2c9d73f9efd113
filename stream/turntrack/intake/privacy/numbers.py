"""Finds each number of an utterance whole, whatever stands between its groups of digits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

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
_NO_DIGIT_ALONE = {"oh", "o", "double", "triple", "treble", "hundred", "thousand"}
_FEW = "(?:[2-8]|two|three|four|five|six|eight)"
_DIGIT_COUNT = rf"(?:(?<=last )|(?<=first )){_FEW}\b(?! \w\b)|(?<=next ){_FEW}(?=\?| of| please)"
_PLURAL = (
    r"(?<!\d )[1-9]\d?(?= (?:new |more )?(?!thanks|thats|sounds|seems|looks|comes|follows|ends)[a-z]{3,}[^\Wsiu]s\b)"
)


@dataclass(slots=True)
class Number:
    start: int
    end: int
    said: str
    groups: list[str]
    form: Form = "digits"

    @property
    def digits(self) -> str:
        return "".join(self.groups)

    @property
    def is_dictated(self) -> bool:
        """Whether it is read out a digit or two at a time, as no amount is."""
        return len(self.groups) >= 3 or (len(self.groups) == 2 and len(self.digits) == 2 and "and" not in self.said)

    @property
    def is_long(self) -> bool:
        """Whether its shape alone makes it a secret."""
        sizes = list(map(len, self.groups))
        if self.form != "digits" or sum(sizes) < 4:
            return False
        # "1250 and 1375" is more likely two numbers than one.
        least = 9 if self.said[0].isdigit() and len(sizes) == 2 and _has_word(self.said) else 7
        long = sum(sizes) >= least or max(sizes) >= 6 or sizes.count(1) >= 4
        return long and not digits.is_everyday(self.said, self.groups)


class NumberFinder:
    def __init__(self, cues: Cues) -> None:
        self._cues = cues
        gap = rf"(?:{MARKUP}|{_NOISE}|{_MARK}|{any_of(cues.lists['linking'])})*+"
        start = rf"(?=[+({digits.FIRST_CHARACTERS}])"  # fails most places at once
        self._run = re.compile(rf"{start}(?:\+ ?)?(?:\((?=\d+\)))?(?<!&#){digits.PIECE}(?:{gap}{digits.PIECE})*+")
        unit = rf"[ -]?(?:{any_of(cues.lists['units'])}|[%€£$](?! ?\d))"
        quantity = rf"{digits.PRICE}|{digits.TIME_OF_DAY}|{digits.QUANTITY}(?={unit})|{_DIGIT_COUNT}|{_PLURAL}"
        self._part = re.compile(
            rf"{MARKUP}|(?P<quantity>{quantity})|(?P<formatted>{digits.FORMATTED})|(?P<digits>{digits.PIECE})"
        )

    def find(self, text: str) -> list[Number]:
        """The numbers of a folded text, in order."""
        numbers: list[Number] = []
        for run in self._run.finditer(text):
            whole = _number(text, *run.span(), "digits")
            parts = list(self._parts(text, *run.span()))
            if len(parts) > 1 and any(part.form == "digits" for part in parts) and is_card(whole.digits):
                parts = [whole]  # some of its groups only happen to look like a time or a price
            numbers += [part for part in parts if part.groups]
        return list(self._rejoined(text, numbers)) if len(numbers) > 1 else numbers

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
        first, last = None, start
        lead = start + len(text[start : start + 3]) - len(text[start : start + 3].lstrip("+( "))
        for part in self._part.finditer(text, start, min(len(text), end + 24)):
            if part.start() >= end:
                break
            if part.lastgroup == "digits":
                if first is None:
                    first = start if part.start() == lead else part.start()
                last = part.end()
            elif part.lastgroup:
                if first is not None:
                    yield _number(text, first, last, "digits")
                first = None
                yield _number(text, *part.span(), "quantity" if part.lastgroup == "quantity" else "formatted")
        if first is not None:
            yield _number(text, first, last, "digits")


def _number(text: str, start: int, end: int, form: Form) -> Number:
    said = text[start:end]
    pieces = [said] if said.isdecimal() else [piece for piece in _pieces(said) if piece]
    groups = digits.digit_groups(pieces)
    if _NO_DIGIT_ALONE.issuperset(pieces):  # "oh, oh, oh" is a cry, unless a secret is due
        return Number(start, end, said, groups if len(groups) > 1 else [], "formatted")
    return Number(start, end, said, groups, form)
