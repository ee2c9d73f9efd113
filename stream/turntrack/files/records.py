"""What a file's JSON records are: events, whole calls, the turns of one call, or none of these."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

import msgspec

from turntrack.core.errors import InvalidEvent
from turntrack.files.columns import Renamer, is_export, is_private, privacy_columns, required_among
from turntrack.files.contents import parse_record
from turntrack.files.entries import Block, Context, Entry, TimeUnit, as_blocks, problem
from turntrack.files.repeats import Repeats, with_ends_last
from turntrack.files.tabular.tables import check_turns
from turntrack.files.times import is_date
from turntrack.files.times.timeline import Timeline, can_stream
from turntrack.intake.feeds import SHAPES, Feed, has_own_type
from turntrack.intake.vendors import Fields

READABLE = (
    "turntrack reads turns with a session_id, a speaker and a text (--field names other keys), as JSON Lines, CSV, "
    "TSV, xlsx or Parquet; chat `messages`; the JSON of the speech services, help desks and voice agents that "
    "docs/reference/files.md lists; WebVTT and SRT; and text logs in .txt files"
)
_KEYS_SHOWN = 8
_is_field_name = re.compile(r"[A-Za-z_ -]{1,40}\d?").fullmatch  # any other key may be a number or an address
_BLOCKS_TO_JUDGE = 2
_RECORDS_SAMPLED = 1000
_FEWEST_TO_JUDGE_A_PIPE = 5  # one bad line must not end live input


def read_records(
    blocks: Iterator[Block], name: str | None, feed: Feed, context: Context, repeats: Repeats
) -> Iterator[Block]:
    """The blocks of one file, judged by its first records. `name` is for calls without an id, and None for a pipe."""
    head = list(islice(blocks, 1 if name is None else _BLOCKS_TO_JUDGE))
    if not head:
        context.note(name or "standard input", "the file holds no records")
        return
    file, raws = head[0].file, [raw for block in head for raw in block.records]
    blocks = chain(head, blocks)
    rename = Renamer(context.fields, context.meta_columns)
    if any(_is_event(record, feed, rename) for record in _parsed(raws)):
        if feed.shape == "turntrack":
            blocks = _events(head[0], blocks, name is None, rename, context)
            blocks = map(repeats.new_records, blocks if name is None else with_ends_last(blocks))
            blocks = filter(attrgetter("records"), blocks)
        yield from blocks
        return
    from turntrack.files.transcripts import dialogues  # whose patterns would slow every start

    if any(dialogues.holds_dialogue(record, context) for record in _parsed(raws)):
        is_alone, name = name is not None and len(raws) == 1, name or "call"

        def turns_of(line: int, raw: bytes) -> list[Entry]:
            record = _parse(raw) or parse_record(raw)  # the latter says what is wrong
            return dialogues.read_record(file, line, record, name if is_alone else f"{name}#{line}", context)

        for block in blocks:
            yield from as_blocks(_each_read(block, turns_of))
    elif name and "session_id" not in context.fields and _is_turn(next(_parsed(raws), {}), context):
        turns = [e for block in blocks for e in _each_read(block, lambda at, raw: [Entry(file, at, parse_record(raw))])]
        yield from as_blocks(dialogues.read_one_call(turns, name, context))
    elif name is None and len(raws) < _FEWEST_TO_JUDGE_A_PIPE:
        yield from blocks
    else:
        yield from as_blocks([problem(file, head[0].lines[0], _describe(raws[0], feed, rename))])


def _each_read(block: Block, read: Callable[[int, bytes], list[Entry]]) -> Iterator[Entry]:
    """The entries that `read` makes of each line and its record, or a problem in their place."""
    for line, raw in zip(block.lines, block.records, strict=True):
        try:
            yield from read(line, raw)
        except InvalidEvent as error:
            yield problem(block.file, line, error)


def _parsed(raws: Iterable[bytes]) -> Iterator[Fields]:
    return filter(None, map(_parse, raws))


def _parse(raw: bytes) -> Fields | None:
    """A record without the limits of an event, since a whole call is larger."""
    for decode in (msgspec.json.decode, json.loads):  # only the slower takes the NaN of WhisperX
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            record = decode(raw)
            return record if isinstance(record, dict) else None
    return None


def _is_event(record: Fields, feed: Feed, rename: Renamer) -> bool:
    """Whether the record is meant as an event. Its values may still be wrong."""
    try:
        if feed.shape != "turntrack":
            return feed.convert(record) is not None
        fields = rename(record) or {}
    except InvalidEvent:
        return False
    is_spoken = "speaker" in fields and "text" in fields
    return "session_id" in fields and (is_spoken or fields.get("type") in ("start", "end"))


def _is_turn(record: Fields, context: Context) -> bool:
    return required_among([*record, "text" if "value" in record else ""], context.fields) == {"speaker", "text"}


class _Sample(NamedTuple):
    """What the first records of a file of events show."""

    turns: list[Entry]
    paths: dict[str, str]
    marks_notes: bool  # as private


def _sample_of(block: Block, rename: Renamer) -> _Sample:
    turns, paths, marks_notes = [], dict[str, str](), False
    for line, raw in zip(block.lines, block.records[:_RECORDS_SAMPLED], strict=False):
        with suppress(InvalidEvent):
            record = _parse(raw) or {}
            paths |= rename.paths(tuple(record))
            marks_notes |= is_private(record) or privacy_columns(tuple(record)) not in ((), ("type",))
            turns += [Entry(block.file, line, fields)] if (fields := rename(record)) and "text" in fields else []
    return _Sample(turns, paths, marks_notes)


def _events(first: Block, blocks: Iterator[Block], is_pipe: bool, rename: Renamer, context: Context) -> Iterator[Block]:
    """Our own events go on as they are. Any others are rewritten: as they come, if their times allow it."""
    turns, paths, marks_notes = _sample_of(first, rename)
    check_turns(turns, paths.get("text", "text"), context, may_be_empty=is_pipe or not is_export(paths))
    has_types = 2 * sum(has_own_type(turn.fields) for turn in turns) > len(turns)

    def rewritten(line: int, raw: bytes) -> list[Entry]:
        if is_private(record := parse_record(raw)):
            context.note_private(first.file)
            return []
        return [] if (fields := rename(record, has_types)) is None else [Entry(first.file, line, fields)]

    batches: Iterable[list[Entry]] = (list(_each_read(block, rewritten)) for block in blocks)
    column = paths.get("timestamp", "timestamp")
    is_ours = column == "timestamp" and not is_export(paths)
    timeline = Timeline(column, context, usual_unit=TimeUnit.s if is_ours else None)
    has_dates = all(is_date(turn.fields.get("timestamp")) for turn in turns)
    streams = can_stream(turns)
    if not streams and not is_pipe:
        batches = [timeline.read(list(chain.from_iterable(batches)))]
    elif not streams or context.day_first is not None or not (has_dates or (is_ours and not context.time_unit)):
        batches = (timeline.read(batch, fewest_steps=math.inf) for batch in batches)
    elif not (has_types or marks_notes or any(field != path for field, path in paths.items())):
        yield from blocks
        return
    for batch in batches:
        yield from as_blocks(batch)


def _describe(raw: bytes, feed: Feed, rename: Renamer) -> str:
    """One message for a file of which no record can be read: what its first record is, and what would do."""
    try:
        record = _parse(raw) or parse_record(raw)
    except InvalidEvent as error:
        return f"{error}, and no other line can be read either. {READABLE}"
    for shape in SHAPES:
        if shape not in ("turntrack", feed.shape) and _is_event(record, Feed(shape), rename):
            return f"the records are those of a live feed: use --feed {shape}"
    reason = "no record holds a turn"
    try:
        feed.convert((rename(record) or {}) if feed.shape == "turntrack" else record)
    except InvalidEvent as error:
        reason = str(error)
    names = list(islice(filter(_is_field_name, record), _KEYS_SHOWN))
    keys = ", ".join([*(f"`{name}`" for name in names), *["..."] * (len(record) > len(names))])
    return f"{reason}. The file's shape is unknown: its first record has the keys {keys or '(none)'}. {READABLE}"
