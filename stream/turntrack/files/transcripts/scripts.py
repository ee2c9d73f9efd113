"""One call written as a text log: a header perhaps, and then turns such as `Speaker: text`."""

import re
from dataclasses import dataclass

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.files.entries import Context, Entry, problems_among
from turntrack.files.times import could_be_date
from turntrack.files.times.timeline import Timeline
from turntrack.files.transcripts.layout import LogLine, is_time_alone, openings_of, read_layout
from turntrack.files.transcripts.openings import before_colon, split_time
from turntrack.files.transcripts.speaker_labels import LABEL_AS_TEXT, find_speakers, is_field, is_timed
from turntrack.intake.markup import exported_text

# What the chat tool says itself, between the turns or below them.
_is_announcement = re.compile(
    r"\W*(?:(?:chat|call|session|conversation) (?:started|ended|closed|duration)"
    r"(?::.*|(?: at| on)?[\W\d].{0,20}\d.{0,9})?"
    r"|end of (?:chat|call|session|conversation|transcript)"
    r"|(?:(?-i:(?!I )[^a-z\s])\S* ){1,4}(?:has )?"
    r"(?:(?:joined|left) the (?:chat|conversation)|(?:started|stopped) transcription))\W*",
    re.IGNORECASE,
).fullmatch
_MAX_ANNOUNCEMENT_CHARS = 120


@dataclass
class _Turn:
    line: int
    speaker: str
    time: str | None
    texts: list[str]


def read_script(name: str, session_id: str, text: str, context: Context) -> list[Entry]:
    """A line without a speaker goes on the turn above it. Above the first turn it is a header."""
    entries = read_turns(name, text, context)
    if not entries:
        raise TurntrackError(
            f"{name}, line 1: no line has the form `Speaker: text` or `[Speaker] text`, or names a speaker alone"
        )
    return [Entry(name, line, {"session_id": session_id} | fields) for _, line, fields in entries]


def read_turns(name: str, text: str, context: Context) -> list[Entry]:
    """The turns without a session id, or none if the text is no log."""
    header, body = read_layout(text, context.roles)
    speakers = find_speakers(openings_of(body))
    if openings_of(header) and all(opening.speaker in speakers for opening in openings_of(header)):
        context.note(name, "the first lines are read as a header that lists the speakers, and not as turns")
    entries = []
    for turn in _gather(body, speakers, name, context):
        time = {"timestamp": turn.time} if turn.time else {}
        entries.append(Entry(name, turn.line, {"speaker": turn.speaker, "text": _joined(turn.texts)} | time))
    entries = Timeline("time", context).read(entries)
    for reason in problems_among(entries):
        raise InvalidEvent(reason)
    return entries


def _joined(texts: list[str]) -> str:
    return exported_text(" ".join(filter(None, texts)))


def _gather(lines: list[LogLine], speakers: set[str], name: str, context: Context) -> list[_Turn]:
    openings = [opening for opening in openings_of(lines) if opening.speaker in speakers]
    untimed = sum(opening.time is None for opening in openings)
    has_time_lines = sum(map(is_time_alone, lines)) >= max(2, untimed / 2)
    has_times = is_timed(openings)
    turns: list[_Turn] = []
    next_time = None
    for line in lines:
        opening = line.opening
        if _is_announcement_line(line) and not (opening and opening.is_role):
            continue
        if line.is_remark or (has_times and _is_dated_notice(line)):
            if turns:
                context.note_remarks(name)
        elif opening and opening.speaker in speakers:
            turns.append(_Turn(line.number, opening.speaker, opening.time or next_time, [opening.text]))
            next_time = None
        elif has_time_lines and is_time_alone(line):
            time = split_time(line.text)[0]
            if turns and not turns[-1].time and not any(turns[-1].texts):
                turns[-1].time = time
            else:
                next_time = time
        elif turns:
            turns[-1].texts.append(line.text)
            # Where turns have times, only a label that has one could have been a speaker.
            label = before_colon(line.text, context.roles) if has_times else opening
            if label and label.text and (label.time or not has_times) and not is_field(label.speaker):
                context.note(f"{name}, line {line.number}", LABEL_AS_TEXT)
    return turns


def _is_dated_notice(line: LogLine) -> bool:
    """Only the chat tool starts a line with the date. If no speaker follows, the words are its own, in any language."""
    time, text = split_time(line.text)
    return bool(text) and could_be_date(time) and not line.opening and ":" not in text


def _is_announcement_line(line: LogLine) -> bool:
    text = split_time(line.text)[1]
    if len(text) > _MAX_ANNOUNCEMENT_CHARS or (line.opening and not is_field(line.opening.speaker)):
        return False
    return bool(_is_announcement(text))
