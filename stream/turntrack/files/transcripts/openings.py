"""How a line of a text log may open a turn: with a speaker, and perhaps a time and a role in brackets."""

import re
from collections.abc import Callable
from typing import NamedTuple

from turntrack.intake.speakers import Roles

_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,9})?(?:\s?[ap]\.?m\b\.?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = rf"\d{{1,4}}[/.-]\d\d?[/.-]\d{{1,4}}|{_MONTH} \d\d?,? \d{{4}}|\d\d? {_MONTH},? \d{{4}}"
_MOMENT = rf"(?:{_DATE})(?:T|,? (?:at )?){_CLOCK}(?:Z|[+-]\d\d:?\d\d| UTC| GMT)?|{_CLOCK}"
_ELAPSED = r"(?:(?<=\()|(?<=\( ))(?:\d{1,3}[hm] ){0,2}\d{1,3}s\b"  # ( 1m 5s )
_TIME = rf"[\[(]? ?({_MOMENT}|{_ELAPSED})(?: ?(?:-->|-|–) ?{_CLOCK})? ?[\])]?"
_LEADING_TIME = re.compile(rf"{_TIME}[\s,|:–-]*", re.IGNORECASE)
_TRAILING_TIME = re.compile(rf"(?<![\d:]){_TIME}\**$", re.IGNORECASE)

# Not the colon of a link such as https://, nor that of a time such as 10:30.
_COLON = re.compile(r"：|:(?!//)(?!(?<=\d:)\d)\**")
_IN_BRACKETS = re.compile(rf"([\[(<【][^\])>】]{{1,64}}[\])>】](?: ?(?=[\[(]){_TIME})?):?", re.IGNORECASE)
_DASH = re.compile(r" [-–|>] |> |\t")
_BETWEEN_PARTS = re.compile(r"[\[\]()<>（）【】]| [-–] ")
_DECORATION = " *#_,-–\u200e\u200f\ufeff"
_ZOOM_CHAT = re.compile(r"From (.+?) to .+")
_NAME = re.compile(r"[^\W\d_][^!?;\"“”。，、！？={}]{0,47}|\+?\d[\d -]{0,20}")
_OTHER_SPEAKERS = re.compile(
    r"supervisor|manager|system|ivr|interpreter|(?:speaker|spk|person|channel|ch)[ _]?(?:\d+|[a-z]\b)", re.IGNORECASE
)
_MAX_LABEL_CHARS, _MAX_NAME_WORDS = 160, 4


class Opening(NamedTuple):
    speaker: str
    is_role: bool  # and so surely a speaker, which any other word before a colon need not be
    time: str | None
    text: str


Layout = Callable[[str, Roles], Opening | None]


def before_colon(line: str, roles: Roles) -> Opening | None:
    """`[09:14] Kim (Agent): Hello`"""
    return _before(_COLON, line, roles)


def before_dash(line: str, roles: Roles) -> Opening | None:
    """`Agent - Hello`, or with a bar or a tab."""
    return _before(_DASH, line, roles)


def _before(separator: re.Pattern[str], line: str, roles: Roles) -> Opening | None:
    time, line = split_time(line)
    gap = separator.search(line, 0, _MAX_LABEL_CHARS)
    return gap and _opening(line[: gap.start()], time, line[gap.end() :], roles)


def in_brackets(line: str, roles: Roles) -> Opening | None:
    """`[Agent] Hello`"""
    time, line = split_time(line)
    label = _IN_BRACKETS.match(line)
    return label and _opening(label[1], time, line[label.end() :], roles)


def on_own_line(line: str, roles: Roles) -> Opening | None:
    """`Speaker 1  0:04`, with the text below."""
    time, line = split_time(line)
    opening = None if len(line) > _MAX_LABEL_CHARS or _COLON.search(line) else _opening(line, time, "", roles)
    if not opening or opening.speaker[0].isdigit() or line.endswith((",", ".")):
        return None
    return opening if opening.is_role or is_capitalised(opening.speaker) else None


LAYOUTS = (before_colon, in_brackets, on_own_line, before_dash)  # of two that fit alike, the first is taken


def split_time(line: str) -> tuple[str | None, str]:
    """The time with which a line starts, if any, and the rest."""
    match = _LEADING_TIME.match(line)
    return (match[1], line[match.end() :]) if match else (None, line)


def is_capitalised(label: str) -> bool:
    """Whether the words are written as a name's are: Kim Lee and kim lee, but not "My problem"."""
    words = label.split()
    return words[0][0].islower() or not words[-1][0].islower()


def speaker_of(label: str, roles: Roles) -> tuple[str, bool] | None:
    """The speaker that a label such as `Kim (Agent)` names, and whether that is a role. None if it is no name."""
    if roles.of(label):
        return label, True
    parts = [part for piece in _BETWEEN_PARTS.split(label) if (part := piece.strip(_DECORATION))]
    if role := next((part for part in parts if roles.of(part) or _OTHER_SPEAKERS.fullmatch(part)), None):
        return (role, True) if all(len(part.split()) <= _MAX_NAME_WORDS for part in parts) else None
    if parts and _NAME.fullmatch(parts[0]) and len(parts[0].split()) <= _MAX_NAME_WORDS:
        return parts[0], False
    return None


def _opening(label: str, time: str | None, text: str, roles: Roles) -> Opening | None:
    label = " ".join(label.split())
    if time is None and (match := _TRAILING_TIME.search(label)):
        time, label = match[1], label[: match.start()]
    elif time and (sender := _ZOOM_CHAT.fullmatch(label)):
        label = sender[1]
    speaker = speaker_of(label.strip(_DECORATION), roles)
    return speaker and Opening(*speaker, time, text.strip())
