"""One call written as lines of `Speaker: text`."""

import io
import re
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.files.tables import Entry
from turntrack.files.times import clock_seconds

_TIME = r"[\[(]?(\d+:\d\d(?::\d\d)?(?:[.,]\d+)?)[\])]?"
_SPEAKER = r"[^\W\d_][\w.'-]{0,30}(?: [\w.'-]{1,30}){0,2}?"
# Not a link such as https://, nor the middle of a time such as "at 10:30".
_LINE = re.compile(rf"(?:{_TIME}\s*)?({_SPEAKER})\s*(?:{_TIME}\s*)?(?:：|:(?!//)(?!(?<=\d:)\d))\s*(.*)")


def read_script(name: str, session_id: str, text: str) -> list[Entry]:
    """A line without a speaker goes on the turn above it. Above the first turn it is a title."""
    entries: list[Entry] = []
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        if match := _LINE.fullmatch(line):
            fields: dict[str, Any] = {"session_id": session_id, "speaker": match[2], "text": match[4]}
            if time := match[1] or match[3]:
                fields["audio_time"] = clock_seconds(time)
            entries.append(Entry(name, number, fields))
        elif line and entries:
            entries[-1].fields["text"] = f"{entries[-1].fields['text']} {line}".lstrip()
    if not entries:
        raise TurntrackError(f"{name}, line 1: no line has the form `Speaker: text`")
    return entries
