"""The layout of a text log: which of its lines may open a turn, and where its header ends."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from turntrack.files.contents import text_lines
from turntrack.files.transcripts.openings import LAYOUTS, Layout, Opening, before_colon, on_own_line, split_time
from turntrack.files.transcripts.speaker_labels import find_speakers, is_remark, is_timed, told_apart
from turntrack.intake.markup import without_direction_marks
from turntrack.intake.speakers import Roles

_MAX_NAME_CHARS = 100
_is_ruler = re.compile(r"[-=_*~#—─ ]{3,}").fullmatch
_is_login = re.compile(r"[\w+-]+[._@][\w.@-]+").fullmatch
_is_greeting = re.compile(r"(?:hello|hi|hey|good|welcome|thanks|yes|no|ok|okay)\b", re.IGNORECASE).match


class LogLine(NamedTuple):
    number: int
    text: str
    starts_paragraph: bool
    opening: Opening | None = None
    is_remark: bool = False


def read_layout(text: str, roles: Roles) -> tuple[list[LogLine], list[LogLine]]:
    """The header and the body, under the layout that fits best."""
    lines, readings = list(_filled_lines(text)), []
    for layout in LAYOUTS:
        header, body = _split_header(_labelled(lines, layout, roles))
        readings.append((_evidence(body), header, body))
        if readings[-1][0] == (True, 2 * len(lines)):  # none can fit better
            break
    return max(readings, key=itemgetter(0))[1:]


def _filled_lines(text: str) -> Iterator[LogLine]:
    previous = -1
    for number, line in enumerate(map(str.strip, text_lines(without_direction_marks(text))), 1):
        if line and not _is_ruler(line):
            yield LogLine(number, line, starts_paragraph=number > previous + 1)
            previous = number


def openings_of(lines: Sequence[LogLine]) -> list[Opening]:
    return [line.opening for line in lines if line.opening]


def _labelled(lines: list[LogLine], layout: Layout, roles: Roles) -> list[LogLine]:
    """The lines as one layout reads them."""
    found = told_apart([layout(line.text, roles) for line in lines])
    labelled = list(_with_remarks([line._replace(opening=opening) for line, opening in zip(lines, found, strict=True)]))
    if layout is on_own_line:
        labelled = list(_above_their_text(labelled))
    # A colon marks a label plainly. Any prose has brackets and short lines, so there more is needed.
    openings = openings_of(labelled)
    alternates = 1 < len({opening.speaker for opening in openings}) < len(openings)
    is_likely = alternates or any(opening.is_role or opening.time for opening in openings)
    return labelled if is_likely or layout is before_colon else lines


def _with_remarks(lines: list[LogLine]) -> Iterator[LogLine]:
    """`[Call on hold]` is nobody's speech. It has the form of a name above its text, and of a text below its name."""
    above = None
    for line, below in zip(lines, [*lines[1:], None], strict=False):
        opening = line.opening
        is_name = opening and not opening.text and (opening.is_role or (below and not below.opening))
        is_text = above and above.opening and not above.opening.text
        if not is_name and not is_text and is_remark(split_time(line.text)[1]):
            line = line._replace(opening=None, is_remark=True)
        yield line
        above = line


def _above_their_text(lines: list[LogLine]) -> Iterator[LogLine]:
    """A short line such as "Thanks" looks like a name, but it does not stand where the names do."""
    commonest = dict(Counter(opening.speaker for opening in openings_of(lines)).most_common(1))
    starts = [line.starts_paragraph for line in lines if line.opening and line.opening.speaker in commonest]
    is_spaced = 2 * sum(starts) > len(starts)
    is_text = False
    for line, below in pairwise(lines):
        opening = None if is_text and not line.starts_paragraph else line.opening
        if opening and not opening.is_role:
            is_bare = opening.time is None
            if (is_spaced and not line.starts_paragraph) or (is_bare and below.starts_paragraph):
                opening = None
        yield line._replace(opening=opening)
        is_text = opening is not None or (is_text and is_time_alone(line))
    yield from (last._replace(opening=None) for last in lines[-1:])


def is_time_alone(line: LogLine) -> bool:
    return not split_time(line.text)[1]


def _evidence(lines: list[LogLine]) -> tuple[bool, int]:
    """How well a layout fits. Turns with a role or a time are sure, and count twice. Two of them outweigh all else."""
    openings = openings_of(lines)
    speakers = find_speakers(openings)
    turns = [opening for opening in openings if opening.speaker in speakers]
    sure = sum(bool(opening.is_role or opening.time) for opening in turns)
    return sure >= 2, len(turns) + sure


def _split_header(lines: list[LogLine]) -> tuple[list[LogLine], list[LogLine]]:
    """A header may list the parties, as in `Agent: Kim Lee`. A field, a gap or the first time shows where it ends."""
    openings = openings_of(lines)
    speakers, has_times = find_speakers(openings), is_timed(openings)
    length, starts_with_turn = 0, None
    for place, (line, below) in enumerate(pairwise(lines), 1):
        opening = line.opening
        is_turn = opening is not None and opening.speaker in speakers
        starts_with_turn = is_turn if starts_with_turn is None else starts_with_turn
        lacks_time = has_times and not starts_with_turn  # below a title, that is sign enough
        if opening and is_turn and (opening.time or not (lacks_time or _is_name(opening.text))):
            break
        ends_list = below.starts_paragraph and not line.starts_paragraph
        is_header_field = opening is not None and not is_turn and (not starts_with_turn or _is_name(opening.text))
        is_above_times = has_times and below.opening is not None and below.opening.time is not None
        if is_above_times or is_header_field or (opening and (ends_list or opening.text in speakers)):
            length = place
    return lines[:length], lines[length:]


def _is_name(text: str) -> bool:
    """Whether the text could say who a speaker is: a name, an address or a number."""
    words = text.split()
    if not 0 < len(words) <= 5 or len(text) > _MAX_NAME_CHARS or text.endswith((".", "?", "!")) or _is_greeting(text):
        return False
    if _is_login(text):
        return True
    return all("@" in word or not word[0].islower() for word in words) and bool(re.search(r"[A-Z\d]", text))
