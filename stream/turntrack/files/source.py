"""A file, a folder or standard input, as blocks of JSON records."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import Event
from turntrack.files import contents, stores
from turntrack.files.columns import LABEL_FIELDS, ORDER_FIELDS, Renamer
from turntrack.files.entries import PROBLEM, Block, Context, Entry, TimeUnit, as_blocks
from turntrack.files.records import READABLE, read_records
from turntrack.files.repeats import Repeats
from turntrack.files.roles.naming import with_roles
from turntrack.files.tabular import sheets
from turntrack.files.tabular.tables import in_order
from turntrack.files.transcripts import toursg
from turntrack.intake.calls import IDLE_SECONDS
from turntrack.intake.feeds import Feed, check_fields
from turntrack.intake.speakers import Roles

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_CAPTIONS = (".vtt", ".srt")
_JSON = (".json", ".vcon")
_SUFFIXES = (".jsonl", ".ndjson", *_JSON, *_TABLES, *_CAPTIONS, ".txt")
_LOGS = (".log", ".md")  # read when named, but not from a folder, where they are seldom dialogues
_UNREADABLE = (".xls", ".ods", ".zip", ".doc", ".docx", ".pdf")
_AUDIO = re.compile(r"\.(?:wav|mp3|m4a|flac|og[ga]|opus|aac|wma|amr|aiff?|au|gsm|[ua]law|pcm|caf|webm|mp4|mov|mkv|3gp)")


@dataclass(frozen=True)
class Source:
    path: Path
    feed: str = "turntrack"
    fields: Mapping[str, str] = field(default_factory=dict)
    day_first: bool | None = None
    encoding: str = contents.UTF_8
    time_unit: TimeUnit | None = None
    speakers: Mapping[str, str] = field(default_factory=dict)  # these names are surely speakers in a text log
    meta_columns: Sequence[str] = ()  # these go into `meta`, where a file has them
    auto_roles: bool = False  # whether speakers without a role get one in each call, by what they say
    idle_seconds: float = IDLE_SECONDS  # which tells those calls apart

    def blocks(self) -> Iterator[Block]:
        """JSON Lines stream as they come, and other files are read whole. Any guess is logged as a warning."""
        if self.auto_roles:
            return with_roles(self._as_written(), Reader(self).read, Roles(self.speakers), self.idle_seconds)
        return self._as_written()

    def _as_written(self) -> Iterator[Block]:
        contents.check_encoding(self.encoding)
        context = Context(self.fields, self.day_first, self.time_unit, Roles(self.speakers), self.meta_columns)
        repeats = Repeats(context.note, across_files=self.path.is_dir())
        if str(self.path) == "-":
            # Not sys.stdin.buffer: Python aborts at exit if another thread is waiting on that.
            with open(sys.stdin.fileno(), "rb", closefd=False) as piped:
                lines = contents.read_lines("standard input", piped, self.encoding)
                yield from read_records(lines, None, Feed(self.feed), context, repeats)
        else:
            names = self._call_names(self._files(context))
            context.warn()
            for is_table, paths in groupby(names, lambda path: _suffix(path) in _TABLES):
                if is_table:
                    yield from as_blocks(self._tables({path: names[path] for path in paths}, context, repeats))
                    continue
                for path in paths:
                    yield from self._file(path, names[path], context, repeats)
        context.warn()

    def _files(self, context: Context) -> list[Path]:
        advice = f"Make a transcript first: turntrack transcribe {shlex.quote(str(self.path))} --out calls.csv"
        if not self.path.exists():
            raise TurntrackError(f"{self.path} does not exist")
        if not self.path.is_dir():
            if is_audio(self.path):
                raise TurntrackError(f"{self.path} is audio. {advice}")
            if _suffix(self.path) in _UNREADABLE:
                raise TurntrackError(f"{self.path}: {_suffix(self.path)} files cannot be read. {READABLE}")
            return [self.path]
        visible = [
            path
            for path in sorted(self.path.rglob("*"))
            if path.is_file() and not any(part.startswith((".", "~$")) for part in path.relative_to(self.path).parts)
        ]
        logs = [path for path in visible if path.name == "log.json"]
        if logs and _is_toursg(logs[0]):
            files, reason = logs, "skipped, as the folder holds the TourSG corpus"
            visible = [path for path in visible if path.name != "label.json"]  # it stands beside each log
        else:
            files = [path for path in visible if _suffix(path) in _SUFFIXES]
            reason = f"skipped, as a folder's files must end in {', '.join(_SUFFIXES)}"
        if not files and any(map(is_audio, visible)):
            raise TurntrackError(f"{self.path} holds audio, and no transcript. {advice}")
        if not files:
            raise TurntrackError(f"{self.path} holds no file that ends in {', '.join(_SUFFIXES)}")
        for path in sorted(set(visible) - set(files)):
            context.note(str(path), f"skipped, as it is audio. {advice}" if is_audio(path) else reason)
        filled = {path: None for path in files if path.stat().st_size}
        for path in files:
            if path not in filled:
                context.note(str(path), "skipped, as it is empty")
        return list(filled)

    def _call_names(self, files: list[Path]) -> dict[Path, str]:
        """For a call without an id: its file's path in the folder, without the ending unless that tells two apart."""
        whole = {path: path.relative_to(self.path).as_posix() if path != self.path else path.name for path in files}
        short = {path: name[: name.lower().rindex(_suffix(path))] for path, name in whole.items()}
        uses = Counter(short.values())
        return {
            path: name if uses[name] == 1 or _suffix(path) == ".txt" else whole[path] for path, name in short.items()
        }

    def _file(self, path: Path, name: str, context: Context, repeats: Repeats) -> Iterator[Block]:
        file, suffix = str(path), _suffix(path)
        if stores.is_store(path):
            yield from as_blocks(stores.read_store(path, context))
        elif _is_toursg(path):
            yield from as_blocks(toursg.read_log(file, path.resolve().parent.name, self._text(path)))
        elif suffix in (*_CAPTIONS, ".txt") or (suffix in _LOGS and not _starts_as_json(path)):
            from turntrack.files.transcripts import captions, cues, scripts  # whose patterns would slow every start

            text = self._text(path)
            is_captions = suffix in _CAPTIONS or cues.looks_like_captions(text)
            read = captions.read_captions if is_captions else scripts.read_script
            yield from as_blocks(read(file, context.new_call(name), text, context))
        elif suffix in _JSON:
            records = contents.read_json(file, contents.read_whole(path), self.encoding)
            yield from read_records(records, name, Feed(self.feed), context, repeats)
        else:
            with contents.opened(path) as stream:
                records = contents.read_lines(file, stream, self.encoding)
                yield from read_records(records, name if stream.seekable() else None, Feed(self.feed), context, repeats)

    def _text(self, path: Path) -> str:
        return contents.decode(str(path), contents.read_whole(path), self.encoding)

    def _tables(self, names: Mapping[Path, str], context: Context, repeats: Repeats) -> Iterator[Entry]:
        """Rows of turns are sorted together, since a call may go on in the next table."""
        from turntrack.files.tabular import cells

        rows: list[Entry] = []
        for path, name in names.items():
            for sheet in self._sheets(path):
                if cells.holds_transcripts(sheet, context):
                    yield from in_order(rows)
                    rows = []
                    yield from cells.read_transcripts(sheet, name, context)
                else:
                    rows += repeats.new_entries(cells.read_rows(sheet, name, context))
        yield from in_order(rows)

    def _sheets(self, path: Path) -> list[sheets.Sheet]:
        content = contents.read_whole(path)
        if _suffix(path) == ".xlsx":
            return sheets.read_xlsx(str(path), content, self.fields)
        if _suffix(path) == ".parquet":
            return sheets.read_parquet(str(path), content, self.fields)
        return sheets.read_delimited(str(path), content, self.fields, self.encoding)


class _Addressed(msgspec.Struct, gc=False):
    session_id: str | int


_decode_addressed = msgspec.json.Decoder(_Addressed).decode


class Reader:
    """Turns the records of a source into events. Unlike a worker, it knows the usual names of fields."""

    def __init__(self, source: Source) -> None:
        check_fields(source.fields, (*LABEL_FIELDS, *ORDER_FIELDS))
        self._feed = Feed(source.feed, source.fields if source.feed != "turntrack" else None)
        self._ours = Feed()
        self._rename = Renamer(source.fields, source.meta_columns)
        self._has_our_names = source.feed == "turntrack" and not source.fields

    def session_id(self, raw: bytes, native: bool) -> str | int | None:
        """The id of the record's call, where that can be told without reading the rest of it."""
        if not (native or self._has_our_names):
            return None
        try:
            return _decode_addressed(raw).session_id
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None

    def read(self, raw: bytes, native: bool) -> tuple[dict[str, Any], list[Event]]:
        """The record's fields, with its labels if it has any, and its events."""
        record = contents.parse_record(raw)
        if native:
            if PROBLEM in record:
                raise InvalidEvent(record[PROBLEM])
            return record, self._ours.convert(record)
        fields = self._rename(record) if self._feed.shape == "turntrack" else record
        return ({}, []) if fields is None else (fields, self._feed.convert(fields))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_audio(path: Path) -> bool:
    return bool(_AUDIO.fullmatch(_suffix(path)))


def _is_toursg(path: Path) -> bool:
    return path.name == "log.json" and b"segment_info" in path.read_bytes()


def _starts_as_json(path: Path) -> bool:
    with contents.opened(path) as stream:
        return b'{"' in stream.read(8).replace(b" ", b"")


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
