"""One call written as a text log: a header perhaps, and then turns such as `Speaker: text`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from turntrack.core.errors import TurntrackError
from turntrack.files.contents import text_lines
from turntrack.files.entries import Context, Entry
from turntrack.files.times import read_times
from turntrack.files.transcripts.casting import find_speakers, is_field, is_timed
from turntrack.files.transcripts.openings import Layout, Opening, before_colon, in_brackets, on_own_line, split_time
from turntrack.intake.markup import exported_text

_is_ruler = re.compile(r"[-=_*~#—─ ]{3,}").fullmatch
# What the chat tool says itself, between the turns or below them.
_is_announcement = re.compile(
    r"\W*(?:(?:chat|call|session|conversation) (?:started|ended|closed|duration)"
    r"(?::.*|(?: at| on)?[\W\d].{0,20}\d.{0,9})?"
    r"|end of (?:chat|call|session|conversation|transcript)"
    r"|.{1,60} (?:joined|left) the (?:chat|conversation))\W*",
    re.IGNORECASE,
).fullmatch
_is_greeting = re.compile(r"(?:hello|hi|hey|good|welcome|thanks|yes|no|ok|okay)\b", re.IGNORECASE).match
_MAX_ANNOUNCEMENT_CHARS = 120
_DAY = 24 * 3600


class _Line(NamedTuple):
    number: int
    text: str
    starts_paragraph: bool
    opening: Opening | None = None


@dataclass
class _Turn:
    line: int
    speaker: str
    time: str | None
    texts: list[str]


def read_script(name: str, session_id: str, text: str, context: Context | None = None) -> list[Entry]:
    """A line without a speaker goes on the turn above it. Above the first turn it is a header."""
    entries = read_turns(name, text, context or Context())
    if not entries:
        raise TurntrackError(
            f"{name}, line 1: no line has the form `Speaker: text` or `[Speaker] text`, or names a speaker alone"
        )
    return [Entry(name, line, {"session_id": session_id} | fields) for _, line, fields in entries]


def read_turns(name: str, text: str, context: Context) -> list[Entry]:
    """The turns without a session id, or none if the text is no log."""
    lines = list(_filled_lines(text))
    readings = [_labelled(lines, layout, context) for layout in (before_colon, in_brackets, on_own_line)]
    header, body = max(map(_split_header, readings), key=lambda parts: _evidence(parts[1]))
    speakers = find_speakers(_openings(body))
    if _openings(header) and all(opening.speaker in speakers for opening in _openings(header)):
        context.note(name, "the first lines are read as a header that lists the speakers, and not as turns")
    turns = _gather(body, speakers, name, context)
    times = _read_times(name, turns, context)
    return [
        Entry(name, turn.line, {"speaker": turn.speaker, "text": _joined(turn.texts)} | times.get(turn.line, {}))
        for turn in turns
    ]


def _joined(texts: list[str]) -> str:
    return exported_text(" ".join(filter(None, texts)))


def _filled_lines(text: str) -> Iterator[_Line]:
    previous = -1
    for number, line in enumerate(map(str.strip, text_lines(text)), 1):
        if line and not _is_ruler(line):
            yield _Line(number, line, starts_paragraph=number > previous + 1)
            previous = number


def _openings(lines: Sequence[_Line]) -> list[Opening]:
    return [line.opening for line in lines if line.opening]


def _labelled(lines: list[_Line], layout: Layout, context: Context) -> list[_Line]:
    """The lines as one layout reads them."""
    labelled = [line._replace(opening=layout(line.text, context.roles)) for line in lines]
    if layout is on_own_line:
        labelled = list(_above_their_text(labelled))
    # A colon marks a label plainly. Any prose has brackets and short lines, so there more is needed.
    openings = _openings(labelled)
    counts = Counter(opening.speaker for opening in openings)
    is_likely = any(opening.is_role or opening.time or counts[opening.speaker] > 1 for opening in openings)
    return labelled if is_likely or layout is before_colon else lines


def _above_their_text(lines: list[_Line]) -> Iterator[_Line]:
    """A short line such as "Thanks" looks like a name, but it does not stand where the names do."""
    commonest = dict(Counter(opening.speaker for opening in _openings(lines)).most_common(1))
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
        is_text = opening is not None or (is_text and _is_time_alone(line))
    yield from (last._replace(opening=None) for last in lines[-1:])


def _is_time_alone(line: _Line) -> bool:
    return not split_time(line.text)[1]


def _evidence(lines: list[_Line]) -> int:
    """How well a layout fits: a point for each turn, and one more if it has a role or a time."""
    openings = _openings(lines)
    speakers = find_speakers(openings)
    return sum(1 + bool(opening.is_role or opening.time) for opening in openings if opening.speaker in speakers)


def _split_header(lines: list[_Line]) -> tuple[list[_Line], list[_Line]]:
    """A header may list the parties, as in `Agent: Kim Lee`. A field, a gap or the first time shows where it ends."""
    openings = _openings(lines)
    speakers, has_times = find_speakers(openings), is_timed(openings)
    length, starts_with_turn = 0, None
    for place, (line, below) in enumerate(pairwise(lines), 1):
        opening = line.opening
        is_turn = opening is not None and opening.speaker in speakers
        if opening and is_turn and (opening.time or not _is_name(opening.text)):
            break
        starts_with_turn = is_turn if starts_with_turn is None else starts_with_turn
        ends_list = below.starts_paragraph and not line.starts_paragraph
        is_below_title = not is_turn and not starts_with_turn
        is_above_times = has_times and below.opening is not None and below.opening.time is not None
        if is_above_times or (opening and (ends_list or is_below_title or opening.text in speakers)):
            length = place
    return lines[:length], lines[length:]


def _is_name(text: str) -> bool:
    """Whether the text could say who a speaker is: a name, an address or a number."""
    words = text.split()
    if not 0 < len(words) <= 5 or text.endswith((".", "?", "!")) or _is_greeting(text):
        return False
    return all("@" in word or not word[0].islower() for word in words) and bool(re.search(r"[A-Z@\d]", text))


def _gather(lines: list[_Line], speakers: set[str], name: str, context: Context) -> list[_Turn]:
    openings = [opening for opening in _openings(lines) if opening.speaker in speakers]
    untimed = sum(opening.time is None for opening in openings)
    has_time_lines = sum(map(_is_time_alone, lines)) >= max(2, untimed / 2)
    has_times = is_timed(openings)
    turns: list[_Turn] = []
    next_time = None
    for line in lines:
        opening = line.opening
        if _is_announcement_line(line) and not (opening and opening.is_role):
            continue
        if opening and opening.speaker in speakers:
            turns.append(_Turn(line.number, opening.speaker, opening.time or next_time, [opening.text]))
            next_time = None
        elif has_time_lines and _is_time_alone(line):
            time = split_time(line.text)[0]
            if turns and not turns[-1].time and not any(turns[-1].texts):
                turns[-1].time = time
            else:
                next_time = time
        elif turns:
            turns[-1].texts.append(line.text)
            if opening and opening.text and not has_times and not is_field(opening.speaker):
                advice = "if it is a speaker, name it with --speaker NAME=ROLE"
                context.note(
                    f"{name}, line {line.number}", f"the line's label is read as text of the turn above: {advice}"
                )
    return turns


def _is_announcement_line(line: _Line) -> bool:
    text = split_time(line.text)[1]
    if len(text) > _MAX_ANNOUNCEMENT_CHARS or (line.opening and not is_field(line.opening.speaker)):
        return False
    is_starred = text != line.text and text.startswith("***")
    return is_starred or bool(_is_announcement(text))


def _read_times(name: str, turns: list[_Turn], context: Context) -> dict[int, dict[str, Any]]:
    times = read_times(name, {turn.line: turn.time for turn in turns if turn.time}, context.day_first)
    clocks = [fields for fields in times.values() if "audio_time" in fields]
    for earlier, later in pairwise(clocks):
        if earlier["audio_time"] - later["audio_time"] > _DAY / 2:  # midnight has passed
            later["audio_time"] += _DAY
    return times
