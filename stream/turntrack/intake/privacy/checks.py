"""Whether digits can be a card, a phone number or an IBAN. The libraries that know are loaded when first needed."""

import re
from collections.abc import Iterator
from functools import cache

from turntrack.intake.privacy.digits import DIGIT_NAMES
from turntrack.intake.privacy.spans import INVISIBLE, Span

# Where a number without a country code is looked for: each region's code, and the digit that may be dialled first.
_REGIONS = {"GB": (44, "0"), "US": (1, "1"), "CN": (86, "0"), "IN": (91, "0")}
_SHORTEST_NATIONAL = 10  # digits
_UNCHECKED_LENGTHS = (7, 8, 10)  # a local number has no area code to check, and an invented one no real area code

_GAP = rf"(?:[\s.,\-{INVISIBLE}]|&nbsp;|<br ?/?>|\b(?:uh|um|erm?)\b){{0,5}}+"
_DIGIT = rf"(?:[0-9]|\b(?:{'|'.join(DIGIT_NAMES)})\b)"
_IBAN_START = re.compile(rf"(?<![a-z0-9])([a-z]) ?([a-z])({_GAP}){_DIGIT} ?{_DIGIT}")
_IBAN_CHARACTER = re.compile(rf"{_GAP}({_DIGIT}|[a-z])")


def is_card(digits: str) -> bool:
    if not (13 <= len(digits) <= 19 and digits[0] in "23456"):
        return False
    from stdnum import luhn

    return bool(luhn.is_valid(digits))


def is_phone(digits: str, international: bool, likely: bool) -> bool:
    """`likely` is for a number that was called a phone number, or is grouped like one."""
    if not 7 <= len(digits) <= 15:
        return False
    if likely and not international and len(digits.removeprefix("0")) in _UNCHECKED_LENGTHS:
        return True
    if not international and len(digits) < _SHORTEST_NATIONAL:
        return False
    import phonenumbers

    if international:
        return phonenumbers.is_possible_number_string(f"+{digits}", "ZZ")
    for region, (code, prefix) in _REGIONS.items():
        national = digits.removeprefix(prefix)
        number = phonenumbers.PhoneNumber(code, int(national))
        if national[0] != "0" and len(national) <= 11 and phonenumbers.is_valid_number_for_region(number, region):
            return True
    return False


@cache
def _iban_length(country: str) -> int:
    """0 for a country that has no IBANs."""
    from stdnum import numdb

    layout = numdb.get("iban").info(country.upper())[0][1].get("bban")  # such as 4!a6!n8!n
    return 4 + sum(map(int, re.findall(r"\d+", layout))) if layout else 0


def find_ibans(text: str) -> Iterator[Span]:
    for start in _IBAN_START.finditer(text):
        if start[3] and text[start.end() : start.end() + 3].isdigit():
            continue  # a word and a number, as in "is 99319"
        from stdnum import iban

        length = _iban_length(start[1] + start[2])
        code, end = "", start.start()
        while len(code) < length and (character := _IBAN_CHARACTER.match(text, end)):
            code, end = code + DIGIT_NAMES.get(character[1], character[1]), character.end()
        if not length or len(code) < length:
            continue
        if not start[3]:  # "at 12" may be words, but "at12" is an IBAN even when a digit of it is mistyped
            code = code[:2] + iban.calc_check_digits(code) + code[4:]
        if iban.is_valid(code, check_country=False):
            yield Span(start.start(), end, "[IBAN]")
