"""A file, a folder or standard input, as blocks of JSON records."""

import codecs
import gzip
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from io import BufferedIOBase, BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import MAX_EVENT_BYTES, Event, parse_object
from turntrack.files import sheets
from turntrack.files.columns import LABEL_FIELDS, match_columns
from turntrack.files.scripts import read_script
from turntrack.files.tables import Entry, in_order, read_entries
from turntrack.files.toursg import read_log
from turntrack.intake.feeds import Feed, check_fields, remap

_BLOCK_BYTES = 1 << 20
_BLOCK_RECORDS = 4096
_SHEETS = {
    ".csv": sheets.read_delimited,
    ".tsv": sheets.read_delimited,
    ".xlsx": sheets.read_xlsx,
    ".parquet": sheets.read_parquet,
}
_SUFFIXES = {*_SHEETS, ".jsonl", ".ndjson", ".json", ".txt"}


class Block(NamedTuple):
    file: str
    lines: Sequence[int]
    records: list[bytes]
    native: bool  # already in our fields, so no feed or mapping applies


@dataclass(frozen=True)
class Source:
    path: Path
    feed: str = "turntrack"
    fields: Mapping[str, str] = field(default_factory=dict)
    day_first: bool | None = None

    def blocks(self) -> Iterator[Block]:
        """JSON Lines stream as they come. Tables are read whole, to be sorted."""
        if str(self.path) == "-":
            # Not sys.stdin.buffer: Python aborts at exit if another thread is waiting on that.
            with open(sys.stdin.fileno(), "rb", closefd=False) as piped:
                yield from _lines("standard input", piped)
            return
        for is_table, paths in groupby(self._files(), lambda path: _suffix(path) in _SHEETS):
            if is_table:
                yield from _as_blocks(in_order(entry for path in paths for entry in self._table(path)))
                continue
            for path in paths:
                with _opened(path) as stream:
                    if path.name == "log.json":
                        text = sheets.decode(str(path), stream.read())
                        yield from _as_blocks(read_log(str(path), path.resolve().parent.name, text))
                    elif _suffix(path) == ".txt":
                        text = sheets.decode(str(path), stream.read())
                        yield from _as_blocks(read_script(str(path), self._call_name(path), text))
                    elif _suffix(path) == ".json":
                        yield from _json(str(path), stream.read())
                    else:
                        yield from _lines(str(path), stream)

    def _files(self) -> list[Path]:
        if not self.path.exists():
            raise TurntrackError(f"{self.path} does not exist")
        if not self.path.is_dir():
            if _suffix(self.path) in (".xls", ".ods", ".zip"):
                raise TurntrackError(f"{self.path}: {_suffix(self.path)} files cannot be read: use xlsx or CSV")
            return [self.path]
        files = [
            path
            for path in sorted(self.path.rglob("*"))
            if path.is_file()
            and _suffix(path) in _SUFFIXES
            and not any(part.startswith((".", "~$")) for part in path.relative_to(self.path).parts)
        ]
        if not files:
            raise TurntrackError(f"{self.path} holds no file that ends in {', '.join(sorted(_SUFFIXES))}")
        return [path for path in files if path.name == "log.json"] or files  # TourSG keeps label.json beside it

    def _table(self, path: Path) -> list[Entry]:
        with _opened(path) as stream:
            found = _SHEETS[_suffix(path)](str(path), stream.read(), self.fields)
        return [entry for sheet in found for entry in read_entries(sheet, self.day_first)]

    def _call_name(self, path: Path) -> str:
        name = path.relative_to(self.path).as_posix() if self.path.is_dir() else path.name
        return name[: name.lower().rindex(".txt")]


class Reader:
    """Turns the records of a source into events. Unlike a worker, it knows the usual names of fields."""

    def __init__(self, source: Source) -> None:
        check_fields(source.fields, LABEL_FIELDS)
        self._chosen = source.fields
        self._feed = Feed(source.feed, source.fields if source.feed != "turntrack" else None)
        self._ours = Feed()
        self._paths = lru_cache(256)(self._find_paths)

    def _find_paths(self, keys: tuple[str, ...]) -> dict[str, str]:
        paths = {**self._chosen, **match_columns(keys, self._chosen)}
        return {name: path for name, path in paths.items() if name != path}

    def read(self, raw: bytes, native: bool) -> tuple[dict[str, Any], list[Event]]:
        """The record's fields, with its labels if it has any, and its events."""
        fields = parse_object(raw)
        if native:
            return fields, self._ours.convert(fields)
        if self._feed.shape == "turntrack" and (paths := self._paths(tuple(fields))):
            fields = remap(fields, paths)
        return fields, self._feed.convert(fields)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        with gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TurntrackError(f"{path} is not a whole gzip file: {error}") from None


def _lines(name: str, stream: BufferedIOBase) -> Iterator[Block]:
    # A pipe gives what has come so far, so that live input is answered at once.
    read = stream.read if stream.seekable() else stream.read1
    first, rest, more = 1, b"", True
    while more:
        chunk = read(_BLOCK_BYTES if first > 1 else _BLOCK_BYTES // 16)  # so that the first updates come soon
        if first == 1 and not rest and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise TurntrackError(f"{name}, line 1: the file is not UTF-8: save it again as UTF-8")
        more = bool(chunk)
        *lines, rest = (rest + (chunk or b"\n")).split(b"\n")
        rest = rest[: MAX_EVENT_BYTES + 8]  # enough to be refused, so that an endless line takes no memory
        kept = {
            number: record
            for number, line in enumerate(lines, first)
            if (record := line.removeprefix(codecs.BOM_UTF8)) and not record.isspace()
        }
        first += len(lines)
        if kept:
            yield Block(name, list(kept), list(kept.values()), native=False)


def _json(name: str, content: bytes) -> Iterator[Block]:
    """A .json file may hold one array of records, whose places then stand in for line numbers."""
    try:
        records = list(map(bytes, msgspec.json.decode(content.removeprefix(codecs.BOM_UTF8), type=list[msgspec.Raw])))
    except (msgspec.DecodeError, RecursionError):
        yield from _lines(name, BytesIO(content))
        return
    for start in range(0, len(records), _BLOCK_RECORDS):
        part = records[start : start + _BLOCK_RECORDS]
        yield Block(name, range(start + 1, start + 1 + len(part)), part, native=False)


def _as_blocks(entries: list[Entry]) -> Iterator[Block]:
    for file, group in groupby(entries, lambda entry: entry.file):
        rows = list(group)
        for start in range(0, len(rows), _BLOCK_RECORDS):
            part = rows[start : start + _BLOCK_RECORDS]
            yield Block(file, [row.line for row in part], [msgspec.json.encode(row.fields) for row in part], True)


def read_events(source: Source) -> tuple[list[Event], list[str]]:
    """All of a source's events, and a message for each bad record."""
    reader, events, problems = Reader(source), list[Event](), list[str]()
    for block in source.blocks():
        for line, raw in zip(block.lines, block.records, strict=True):
            try:
                events += reader.read(raw, block.native)[1]
            except InvalidEvent as error:
                problems.append(f"{block.file}, line {line}: {error}")
    return events, problems
