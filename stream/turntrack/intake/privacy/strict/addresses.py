"""Street addresses: a house number, a street, and the town and postcode after them."""

import re
from collections.abc import Iterator
from itertools import takewhile

from turntrack.intake.privacy import lexicon as marks
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.digits import MONTH, NUMBER_WORDS
from turntrack.intake.privacy.lexicon import shipped_lexicon
from turntrack.intake.privacy.spans import LETTERS, MASK, Span

_REACH = 80  # characters on each side of the word for "street"
_PART = re.compile(rf"{MASK}|[{LETTERS}\d]+(?:['/-][{LETTERS}\d]+)*|[^\s,#]")
_is_outside = re.compile("at|in|from|for|near|by|off|down|up|into|but|not|address|change|today|tomorrow").fullmatch
_UNITS = {"flat", "apt", "apartment", "unit", "suite", "floor", "no", "door", "house", "box"}
POSTCODE = re.compile(r"\b[a-z]{1,2}\d[a-z\d]? ?\d(?!am|pm|st|nd|rd|th)[a-z]{2}\b|\bp\.? ?o\.? box \d+")
_MANDARIN = re.compile(
    r"(?:(?![是在到去址的])[^\W\d_a-z]){2,20}?(?:路|街|道|巷|胡同|小区)[甲乙]?\d+号(?:\d+(?:号楼|[栋楼层室]|单元))*"
)


def find_streets(text: str, folded: str, cues: Cues) -> Iterator[Span]:
    for kind in ("streets", "short_streets"):
        for street in cues.pattern(kind).finditer(folded):
            start = _start(text, folded, street.start(), cues, needs_number=kind == "short_streets")
            if start is not None:
                yield Span(start, _end(text, folded, street.end(), cues), "[ADDRESS]")


def find_mandarin(folded: str) -> Iterator[Span]:
    if "号" in folded:
        yield from (Span(*match.span(), "[ADDRESS]") for match in _MANDARIN.finditer(folded))


def find_answer(text: str, folded: str, start: int, cues: Cues) -> Iterator[Span]:
    """An address that is due at `start`, though it has no word for "street"."""
    parts = _PART.finditer(folded, start, start + _REACH)
    first = next((part for part in parts if part[0][0] == "[" or cues.substance(part[0])), None)
    if first and first[0][0] != "[" and not _is_stop(first[0], cues):
        street = first.end() + (len(" the") if folded.startswith(" the ", first.end()) else 0)
        end = _end(text, folded, street, cues)
        is_quantity = cues.pattern("units").match(folded, street + 1)
        has_number_or_place = first[0][0].isdigit() or any(map(_is_place, folded[first.start() : end].split()))
        if re.search(r"[a-z]{3}", folded[street:end]) and has_number_or_place and not is_quantity:
            yield Span(first.start(), end, "[ADDRESS]")


def _is_stop(word: str, cues: Cues) -> bool:
    return not re.match(rf"[{LETTERS}\d]", word) or bool(_is_outside(word)) or cues.is_small_talk(word)


def _is_place(word: str) -> bool:
    return word.isdecimal() or marks.PLACE in shipped_lexicon().traits.get(word.strip(","), "")


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"\d+[a-z]?(?:[/-]\d+)?", word)) or word in NUMBER_WORDS or word == "[number]"


def _is_proper(text: str, part: re.Match[str]) -> bool:
    traits = shipped_lexicon().traits.get(part[0], "")
    is_capital = part.start() > 0 and text[part.start()].isupper()
    return is_capital or marks.PLACE in traits or not (marks.COMMON in traits or marks.CHAT in traits)


def _start(text: str, folded: str, street: int, cues: Cues, needs_number: bool) -> int | None:
    """Where the address begins, or None if this is a street of no name, as in "a busy road"."""
    parts = list(_PART.finditer(folded, max(0, street - _REACH), street))
    names: list[re.Match[str]] = []
    while parts and len(names) < 4 and not _is_number(parts[-1][0]) and not _is_stop(parts[-1][0], cues):
        names.insert(0, parts.pop())
    if not names or cues.pattern("units").fullmatch(names[0][0]):
        return None
    if parts and _is_number(parts[-1][0]):
        while len(parts) > 1 and (_is_number(parts[-2][0]) or parts[-2][0] in _UNITS):
            parts.pop()
        return parts[-1].start()
    proper = [name for name in names[-2:] if _is_proper(text, name)]
    return proper[0].start() if proper and not needs_number else None


def _end(text: str, folded: str, end: int, cues: Cues) -> int:
    """Take in what follows the street: all of a clause that has no talk in it, or else its names and numbers."""
    parts = list(_PART.finditer(folded, end, end + _REACH))
    clause = list(takewhile(lambda part: not _ends_address(part[0], cues), parts))
    is_whole_clause = len(clause) == len(parts) or parts[len(clause)][0] == "."
    for part in clause:
        if not (is_whole_clause or _is_proper(text, part) or part[0] in _UNITS):
            break
        end = part.end()
    return end


def _ends_address(word: str, cues: Cues) -> bool:
    is_other_detail = re.match(MONTH, word) or cues.pattern("birth").match(word) or cues.pattern("phone").match(word)
    return bool(is_other_detail) or _is_stop(word, cues)
