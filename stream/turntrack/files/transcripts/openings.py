"""How a line of a text log may open a turn: with a speaker, and perhaps a time and a role in brackets."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from turntrack.core.events import MAX_SPEAKER_CHARS
from turntrack.files.times import CLOCK, MOMENT
from turntrack.intake.speakers import Roles

_ELAPSED = r"(?:(?<=\()|(?<=\( ))(?:\d{1,3}[hm] ){0,2}\d{1,3}s\b"  # ( 1m 5s )
_TIME = rf"[\[(]? ?({MOMENT}|{CLOCK}|{_ELAPSED})(?: ?(?:-->|-|–) ?{CLOCK})? ?[\])]?"
_LEADING_TIME = re.compile(rf"{_TIME}[\s,|:–-]*", re.IGNORECASE)
_TRAILING_TIME = re.compile(rf"(?<![\d:]){_TIME}\**$", re.IGNORECASE)

# Not the colon of a link such as https://, nor that of a time such as 10:30.
_COLON = re.compile(r"：|:(?!//)(?!(?<=\d:)\d)\**")
_IN_BRACKETS = re.compile(rf"([\[(<【][^\])>】]{{1,64}}[\])>】](?: ?(?=[\[(]){_TIME})?):?", re.IGNORECASE)
_DASH = re.compile(r" [-–|>] |> |\t")
_BETWEEN_PARTS = re.compile(r"[\[\]()<>（）【】]| [-–|] ")
_BRACKETED = re.compile(r"[\[(<（【][^\[\]()<>（）【】]*[\])>）】]")
_DECORATION = " *#_,-–"
_ZOOM_CHAT = re.compile(r"From (.+?) to .+")
_could_be_name = re.compile(r"[^\W\d_][^!?;\"“”。，、！？={}]*").fullmatch
_is_number = re.compile(
    r"\+?\d[\d -]{0,20}|(?=.*\d)(?!\*\*\d+$)[+(]?[\d*x•#][\d*x•#(). -]{5,24}", re.IGNORECASE
).fullmatch
_OTHER_SPEAKERS = re.compile(
    r"supervisor|manager|system|ivr|interpreter|(?:speaker|spk|person|channel|ch)[ _]?(?:\d+|\?|[a-z]\b)", re.IGNORECASE
)
_MAX_LABEL_CHARS, _MAX_NAME_WORDS, _MAX_PARTICLE_CHARS = 160, 4, 3


class Opening(NamedTuple):
    speaker: str
    is_role: bool  # and so surely a speaker, which any other word before a colon need not be
    time: str | None = None
    text: str = ""
    is_name: bool = True  # a label of any other form is a speaker only if it opens many turns


Layout = Callable[[str, Roles], Opening | None]


def before_colon(line: str, roles: Roles) -> Opening | None:
    """`[09:14] Kim (Agent): Hello`"""
    return _before(_COLON, line, roles)


def before_dash(line: str, roles: Roles) -> Opening | None:
    """`Agent - Hello`, or with a bar or a tab."""
    opening = _before(_DASH, line, roles)
    return opening if opening and (opening.is_name or opening.time) else None


def _before(separator: re.Pattern[str], line: str, roles: Roles) -> Opening | None:
    time, line = split_time(line)
    gap = separator.search(line, 0, _MAX_LABEL_CHARS)
    return gap and _opening(line[: gap.start()], time, line[gap.end() :], roles)


def in_brackets(line: str, roles: Roles) -> Opening | None:
    """`[Agent] Hello`"""
    time, line = split_time(line)
    label = _IN_BRACKETS.match(line)
    return label and _opening(label[1], time, line[label.end() :], roles)


def on_own_line(line: str, roles: Roles, may_be_any: bool = False) -> Opening | None:
    """`Speaker 1  0:04`, with the text below. Without a time it must be a name, unless its place vouches for it."""
    time, line = split_time(line)
    opening = None if len(line) > _MAX_LABEL_CHARS or _COLON.search(line) else _opening(line, time, "", roles)
    if not opening or opening.is_role:
        return None if line.endswith((",", ".")) else opening
    is_name = opening.is_name and is_capitalised(opening.speaker) and not line.endswith((",", "."))
    if is_name and (opening.time or may_be_any or not opening.speaker[0].isdigit()):
        return opening
    return opening._replace(is_name=False) if may_be_any or opening.time else None


LAYOUTS = (before_colon, in_brackets, on_own_line, before_dash)  # of two that fit alike, the first is taken


def split_time(line: str) -> tuple[str | None, str]:
    """The time with which a line starts, if any, and the rest."""
    match = _LEADING_TIME.match(line)
    return (match[1], line[match.end() :]) if match else (None, line)


def is_capitalised(label: str) -> bool:
    """Whether the words are written as a name's are: Kim Lee and kim lee, but not "My problem"."""
    words = without_asides(label).split()
    return words[0][0].islower() or not words[-1][0].islower()


@lru_cache(1024)
def speaker_of(label: str, roles: Roles) -> Opening | None:
    """The speaker that a label names: the role, if a part of it is one, as in `Kim (Agent)`, or else all of it."""
    if roles.of(label):
        return Opening(label, is_role=True)
    if _is_number(label):
        return Opening(label, is_role=False)
    label = label.strip(_DECORATION)
    parts = [part for piece in _BETWEEN_PARTS.split(label) if (part := piece.strip(_DECORATION))]
    if len(label) > MAX_SPEAKER_CHARS or not any(map(str.isalnum, label)):
        return None
    role = next((part for part in parts if roles.of(part) or _OTHER_SPEAKERS.fullmatch(part)), None)
    if role and all(map(_is_short_or_proper, parts)):
        return Opening(role, is_role=True)
    is_name = bool(_could_be_name(parts[0]) or _is_number(parts[0])) and _is_short_or_proper(parts[0])
    return Opening(parts[0] if len(parts) == 1 else label, is_role=False, is_name=is_name)


def without_asides(label: str) -> str:
    """`Kim Lee (she/her)` is `Kim Lee`. A telephone number keeps its brackets."""
    if _is_number(label):
        return label
    return " ".join(_BRACKETED.sub(" ", label).split()).strip(_DECORATION) or label


def _is_short_or_proper(text: str) -> bool:
    """A long name has capitals, but for particles as in `Ana de la Vega`, and a sentence does not."""
    words = text.split()
    small = [word for word in words if not word[0].isupper()]
    is_proper = 2 * len(small) <= len(words) and all(len(word) <= _MAX_PARTICLE_CHARS for word in small)
    return len(words) <= _MAX_NAME_WORDS or (is_proper and words[-1][0].isupper())


def _opening(label: str, time: str | None, text: str, roles: Roles) -> Opening | None:
    label = " ".join(label.split())
    if time is None and (match := _TRAILING_TIME.search(label)):
        time, label = match[1], label[: match.start()]
    elif time and (sender := _ZOOM_CHAT.fullmatch(label)):
        label = sender[1]
    opening = speaker_of(label.strip(" ,-–"), roles)
    return opening and opening._replace(time=time, text=text.strip())
