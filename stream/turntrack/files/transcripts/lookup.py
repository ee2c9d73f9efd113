"""How to find the turns in a JSON record that holds a whole call. `shapes` says where each service has them."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from turntrack.core.errors import InvalidEvent
from turntrack.core.timestamps import epoch_seconds
from turntrack.files.entries import TimeUnit
from turntrack.files.times import MAX_OFFSET, number_in
from turntrack.files.transcripts.words import Word, as_turns
from turntrack.intake.feeds import value_at
from turntrack.intake.vendors import Fields

_PER_SECOND = {"ticks": 10**7, "usec": 10**6, "milliseconds": 1000, "ms": 1000}  # by the ending of a time's name
_DURATION = re.compile(r"(?:PT(?:(\d+)H)?(?:(\d+)M)?)?([\d.]*)[Ss]?")  # 1.2s, or PT1M2.5S
_ITEMS_TRIED = 10
_PUNCTUATION, _NOT_SPEECH = ("punctuation", "punct"), ("audio_event", "speaker_change")


def listed(record: Fields, path: str) -> list[Fields]:
    """The objects of a list. With `a.*.b` they are those of each `b`, and have the keys of their `a` too."""
    outer, _, inner = path.partition(".*.")
    items = value_at(record, outer) or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InvalidEvent("a dialogue or a turn is not a JSON object")
    return [item | part for item in items for part in listed(item, inner)] if inner else items


def first_at(record: Fields, paths: str) -> Any:
    """The value at the first of the paths that has one."""
    return next((value for path in paths.split() if (value := value_at(record, path)) not in (None, "")), None)


class Shape(NamedTuple):
    """Each string holds dotted paths, of which the first that has a value counts.

    A turn's speaker, text or start that has no path is found by the usual names, as a table's columns are.
    """

    turns: str | Callable[[Fields], Iterable[Fields]]  # or the words
    sign: str = ""  # what tells the shape from others, beside its list. A * is any of a list's first items
    speaker: str = ""
    channel: str = ""  # where there are several channels, they are the speakers, since each counts its own from 0
    text: str = ""
    start: str = ""  # in seconds, unless its name says otherwise
    end: str = ""
    unit: TimeUnit | None = None  # of a start that has no path
    call: str = ""  # the call's id, if the usual names do not find it
    began: str = ""  # the date and time from which the starts count
    roles: Mapping[str, str] = MappingProxyType({})  # for names that mean a role only here
    by_word: bool = False

    def could_fit(self, keys: Container[str]) -> bool:
        """By a record's own keys alone, which most records of a file share."""
        paths = [self.turns] if isinstance(self.turns, str) else self.sign.split()
        return any(path.partition(".")[0] in keys for path in paths)

    def fits(self, record: Fields) -> bool:
        if isinstance(self.turns, str) and not isinstance(value_at(record, self.turns.partition(".*.")[0]), list):
            return False
        signs = self.sign.split()
        paths = (sign.replace("*", str(place)) for sign in signs for place in range(_ITEMS_TRIED if "*" in sign else 1))
        return not self.sign or any(value_at(record, path) is not None for path in paths)

    def turns_of(self, record: Fields) -> list[Fields]:
        """The turns, with what has a path put under our own name for it."""
        items = listed(record, self.turns) if isinstance(self.turns, str) else list(self.turns(record))
        has_channels = len({first_at(item, self.channel) for item in items} - {None}) > 1
        speaker = f"{self.channel} {self.speaker}" if has_channels else f"{self.speaker} {self.channel}"
        if self.by_word:
            turns = as_turns(self._word(item, speaker) for item in items if item.get("type") not in _NOT_SPEECH)
        else:
            turns = [item | self._named(item, speaker.strip()) for item in items]
        began = first_at(record, self.began)
        for turn in turns:
            if role := self.roles.get(str(turn.get("speaker")).lower()):
                turn["speaker"] = role
            if began and turn.get("audio_time") is not None:
                turn["timestamp"] = round(epoch_seconds(began) + turn["audio_time"], 3)
        return turns

    def _word(self, item: Fields, speaker: str) -> Word:
        start, end = (next(iter(_times(item, paths)), None) for paths in (self.start, self.end))
        text, is_punctuation = first_at(item, self.text), item.get("type") in _PUNCTUATION
        return Word(first_at(item, speaker), "" if text is None else str(text), start, end, is_punctuation)

    def _named(self, item: Fields, speaker: str) -> Fields:
        fields = {field: first_at(item, paths) for field, paths in (("speaker", speaker), ("text", self.text)) if paths}
        if self.start:
            fields["timestamp"] = None
            for time in reversed(_times(item, self.start)):
                fields["timestamp" if isinstance(time, str) or time >= MAX_OFFSET else "audio_time"] = time
        return fields


def _times(item: Fields, paths: str) -> list[Any]:
    """The seconds at each path that has a value. A text of another form stays as it is."""
    return [_seconds(value, path) for path in paths.split() if (value := value_at(item, path)) is not None]


def _seconds(value: Any, path: str) -> Any:
    if isinstance(value, dict):  # a protobuf Duration
        return int(value.get("seconds", 0)) + int(value.get("nanos", 0)) / 10**9
    if (number := number_in(value)) is not None:
        return max(0, number) / next((count for end, count in _PER_SECOND.items() if path.lower().endswith(end)), 1)
    if duration := _DURATION.fullmatch(value):
        hours, minutes, seconds = (float(part or 0) for part in duration.groups())
        return hours * 3600 + minutes * 60 + seconds
    return value
