"""What every reader of files is given, and what it gives."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby, islice
from typing import Any, NamedTuple

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.intake.speakers import Roles

log = logging.getLogger(__name__)
BLOCK_RECORDS = 4096
PROBLEM = "turntrack.problem"
UNKNOWN_SPEAKER = "unknown"
_PLACES_SHOWN = 3
_MOST_BAD = 0.05


class TimeUnit(StrEnum):
    s = "s"
    ms = "ms"


class Entry(NamedTuple):
    """One event in our fields, and where it was found."""

    file: str
    line: int
    fields: dict[str, Any]


class Block(NamedTuple):
    file: str
    lines: list[int]
    records: list[bytes]
    native: bool  # already in our fields, so no feed or mapping applies


@dataclass
class Context:
    """What the user has said about the files, and what their readers have found so far."""

    fields: Mapping[str, str] = field(default_factory=dict)
    day_first: bool | None = None
    time_unit: TimeUnit | None = None
    roles: Roles = field(default_factory=Roles)
    meta_columns: Sequence[str] = ()
    _calls: Counter[str] = field(default_factory=Counter)
    _first_calls: dict[str, tuple[int, int]] = field(default_factory=dict)  # for each name, turns and their hash
    _notices: dict[str, dict[str, None]] = field(default_factory=dict)  # for each message, its places in order

    def new_call(self, name: str) -> str:
        """A session id for a whole call. Two calls of one name stay two."""
        self._calls[name] += 1
        return name if self._calls[name] == 1 else self.new_call(f"{name}#{self._calls[name]}")

    def turns_read_before(self, name: str, turns: Sequence[Mapping[str, Any]]) -> int:
        """How many of a whole call's turns have come already, if the first call of its name was the start of it."""
        said = [f"{turn['speaker']} {turn['text']} {turn.get('timestamp')}" for turn in turns]
        count, earlier = self._first_calls.get(name, (0, hash(())))
        if hash(tuple(said[:count])) != earlier:
            return 0
        self._first_calls[name] = len(said), hash(tuple(said))
        return count

    def note(self, place: str, message: str) -> None:
        """Something that the user should know. A thousand files with the same message give one warning."""
        self._notices.setdefault(message, {})[place] = None

    def note_unknown_speaker(self, file: str) -> None:
        self.note(file, f"turns without a speaker are given the speaker `{UNKNOWN_SPEAKER}`")

    def note_private(self, file: str) -> None:
        self.note(file, "private notes are left out")

    def note_remarks(self, file: str) -> None:
        self.note(file, "lines such as [Call on hold] are left out, since nobody said them")

    def warn(self) -> None:
        for message, places in self._notices.items():
            more = f"; and {len(places) - _PLACES_SHOWN:,} more" if len(places) > _PLACES_SHOWN else ""
            log.warning("%s%s: %s", "; ".join(islice(places, _PLACES_SHOWN)), more, message)
        self._notices.clear()


def problem(file: str, line: int, reason: object) -> Entry:
    """Stands in for a record that cannot be read, so that it is reported in its place and the rest goes on."""
    return Entry(file, line, {PROBLEM: str(reason)})


def check_few(problems: Sequence[str], records: int) -> None:
    """A few bad records are passed over. Many mean that the file is misread, so the first of them stops the command."""
    if len(problems) > _MOST_BAD * records:
        others = f" ({len(problems):,} of the {records:,} records are bad)" if len(problems) > 1 else ""
        raise TurntrackError(problems[0] + others)


def problems_among(entries: Iterable[Entry]) -> list[str]:
    return [f"{file}, line {line}: {fields[PROBLEM]}" for file, line, fields in entries if PROBLEM in fields]


def by_call(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The entries of each call, and the calls in the order of their first entries."""
    calls: dict[str, list[Entry]] = {}
    for entry in entries:
        calls.setdefault(str(entry.fields.get("session_id")), []).append(entry)
    return list(calls.values())


def as_blocks(entries: Iterable[Entry]) -> Iterator[Block]:
    for file, group in groupby(entries, lambda entry: entry.file):
        while part := list(islice(group, BLOCK_RECORDS)):
            yield Block(file, [entry.line for entry in part], [_encoded(entry.fields) for entry in part], native=True)


def _encoded(fields: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(fields)
    except UnicodeError:
        return msgspec.json.encode({PROBLEM: "the record holds half of a Unicode surrogate pair"})
