"""A whole call in one JSON record or one cell of a table: a list of turns, or a text log."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from operator import itemgetter
from typing import Any

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.timestamps import epoch_seconds
from turntrack.files.columns import add_meta, is_private, match_columns, meta_columns, row_id_column, transcript_column
from turntrack.files.entries import PROBLEM, UNKNOWN_SPEAKER, Context, Entry, TimeUnit, problem
from turntrack.files.repeats import Repeats
from turntrack.files.tabular.tables import check_one_call, check_speakers
from turntrack.files.times import is_date
from turntrack.files.times.timeline import Timeline
from turntrack.files.transcripts import scripts, shapes
from turntrack.files.transcripts.lookup import Shape, first_at, listed
from turntrack.intake.feeds import remap, value_at
from turntrack.intake.markup import exported_text
from turntrack.intake.speakers import NOT_SPEAKERS
from turntrack.intake.vendors import Fields

_CALL_FIELDS = ("session_id", "timestamp", "date", "tag", "meta")
_TURN_FIELDS = ("speaker", "text", "timestamp", "date", "audio_time", "message_id", "tag", "act")
_TEXT_PARTS = (None, "text", "input_text", "output_text")
_CHAT_LINE = re.compile(r"(?:^|\s)(?=\(\d\d?:\d\d:\d\d(?: [AP]M)?\) (?:\*\*\*|[^:\n]{1,64}: ))")
_LABEL_IN_LINE = re.compile(r"(?:\s\||\\n|\s)\s?(?=(\w{1,30}):\s)")


def holds_dialogue(record: Fields, context: Context) -> bool:
    if shapes.is_vcon(record) or shapes.is_early_webhook(record) or shapes.why_no_turns(record):
        return True
    record = shapes.unwrapped(record)
    with suppress(InvalidEvent):
        if shapes.shape_of(record) or shapes.calls_in(record):
            return True
    text = record.get(transcript_column(record, context.fields) or "")
    return isinstance(text, str) and is_transcript(text, context)


def is_transcript(cell: str, context: Context) -> bool:
    """Whether a text holds a dialogue, and not one turn that has a colon in it."""
    speakers = _speakers_in(cell, context)
    return len(speakers) > 1 or any(map(context.roles.of, speakers))


def roles_in(cell: str, context: Context) -> set[str]:
    return {role for speaker in _speakers_in(cell, context) if (role := context.roles.of(speaker))}


def _speakers_in(cell: str, context: Context) -> set[str]:
    trial = Context(roles=context.roles, day_first=True)  # whose notices reach nobody
    with suppress(TurntrackError):
        turns = read_cell(Entry("", 0, {"session_id": "", "text": cell}), trial)
        return {str(turn.fields["speaker"]) for turn in turns}
    return set()


def read_record(file: str, line: int, record: Fields, name: str, context: Context) -> list[Entry]:
    """The turns of a record. `name` is the call's, unless the record has an id."""
    if shapes.is_early_webhook(record):
        context.note(file, "webhooks from before a call's end are passed over")
        return []
    calls = {name: shapes.unwrapped(record)}
    with _expecting_its_shape():
        for _ in range(2):  # an export may list vCons, and each of those its calls
            calls = dict(inner for outer in calls.items() for inner in _named_calls(*outer))
    return [turn for call_name, call in calls.items() for turn in _read_call(file, line, call, call_name, context)]


def _named_calls(name: str, record: Fields) -> list[tuple[str, Fields]]:
    calls = map(shapes.unwrapped, shapes.calls_in(record))
    return [(f"{name}#{place}", call) for place, call in enumerate(calls, 1)] or [(name, record)]


@contextmanager
def _expecting_its_shape() -> Iterator[None]:
    try:
        yield
    except (AttributeError, TypeError, ValueError, LookupError, OverflowError):
        raise InvalidEvent("a field that gives the speakers, the words or their times has the wrong form") from None


def _read_call(file: str, line: int, record: Fields, name: str, context: Context) -> list[Entry]:
    shape = shapes.shape_of(record)
    if shape is None:
        if reason := shapes.why_no_turns(record):
            raise InvalidEvent(reason)
        key = transcript_column(record, context.fields)
        if key is None or not isinstance(record[key], str):
            raise InvalidEvent("the record holds no list of turns, as the others do")
        fields = _call_fields(record, None, name, context)
        return read_cell(Entry(file, line, fields | {"text": record[key]}), context)
    with _expecting_its_shape():
        turns = shape.turns_of(record)
    unit = TimeUnit.s if shape.start else shape.unit
    return read_list(Entry(file, line, _call_fields(record, shape, name, context)), turns, context, unit)


def _call_fields(record: Fields, shape: Shape | None, name: str, context: Context) -> Fields:
    """What a record says of its call as a whole."""
    keys = tuple(key for key, value in record.items() if key == "meta" or not isinstance(value, list | dict))
    paths = _paths(keys, _CALL_FIELDS, _chosen(context, ("session_id", "meta")))
    # A speech service's `id` names its job, which says less than the name of the file.
    own_id = (
        first_at(record, shape.call) if shape and shapes.is_vendors(shape) else record.get(row_id_column(keys) or "")
    )
    renamed = remap(record, paths)
    fields = {field: renamed[field] for field in _CALL_FIELDS if renamed.get(field) not in (None, "")}
    fields = add_meta(fields, record, meta_columns(keys, paths.values(), context.meta_columns))
    return {"session_id": name if own_id in (None, "") else own_id} | fields


def read_cell(call: Entry, context: Context) -> list[Entry]:
    """The turns of an entry whose `text` is a whole transcript."""
    text = call.fields.get("text", "")
    if re.match(r"\[\s*\{", text):
        with suppress(ValueError, RecursionError):
            return read_list(call, listed({"turns": json.loads(text)}, "turns"), context)
    text = exported_text(text, is_transcript=True)
    if "\n" not in text:  # the export has run the lines together
        text = _LABEL_IN_LINE.sub(lambda gap: "\n" if context.roles.of(gap[1]) else gap[0], text)
    turns = scripts.read_turns(f"{call.file}, line {call.line}, in the transcript", text, context)
    if text and not turns:
        raise InvalidEvent("no line of the transcript has the form `Speaker: text`")
    return _in_call(call, [turn.fields for turn in turns], context, is_log=True)


def read_list(call: Entry, turns: list[Fields], context: Context, unit: TimeUnit | None = None) -> list[Entry]:
    """The turns of a list of objects, without private notes and the messages of systems and tools."""
    chosen = _chosen(context, _TURN_FIELDS)
    spoken, column, has_text = [], "", False
    for turn in turns:
        paths = _paths(tuple(turn), ("session_id", *_TURN_FIELDS), chosen)
        fields = {field: value for field, path in paths.items() if (value := value_at(turn, path)) not in (None, "")}
        has_text |= "text" in paths or "value" in turn
        fields["text"] = exported_text(" ".join(_texts(fields.get("text", turn.get("value"))))).strip()
        if is_private(turn):
            context.note_private(call.file)
        elif fields["text"] and str(fields.get("speaker")).lower() not in NOT_SPEAKERS:
            fields["id"] = first_at(turn, "id Id")  # it may be all that tells two turns apart
            spoken.append(Entry(call.file, call.line, fields))
            column = paths.get("timestamp", column)
            if fields.setdefault("speaker", UNKNOWN_SPEAKER) == UNKNOWN_SPEAKER:
                context.note_unknown_speaker(call.file)
    if turns and not has_text:
        raise InvalidEvent("no key of the turns holds the text: name it with --field text=KEY")
    check_speakers(spoken, context)
    timed = Timeline(column, context, unit).read(spoken)
    return _in_call(call, _in_order(with_chats_unfolded(Repeats(context.note).new_entries(timed), context)), context)


def read_one_call(entries: list[Entry], name: str, context: Context) -> Iterator[Entry]:
    """A file's records, which are turns without a session id."""
    yield from (entry for entry in entries if PROBLEM in entry.fields)
    file, turns = entries[0].file, [entry.fields for entry in entries if PROBLEM not in entry.fields]
    try:
        check_one_call(file, turns, match_columns(turns[0] if turns else (), context.fields), context)
        yield from read_list(Entry(file, 1, {"session_id": name}), turns, context)
    except InvalidEvent as error:
        yield problem(file, 1, error)


def with_chats_unfolded(entries: Iterable[Entry], context: Context) -> Iterator[Entry]:
    """Zendesk files a whole chat as one comment when it ends, with lines such as `(10:01:02) Kim: Hello`."""
    for entry in entries:
        text, ended = entry.fields.get("text", ""), entry.fields.get("timestamp", "")
        if "(" not in text or "labelled_by" in entry.fields:
            yield entry
            continue
        log, lines = _CHAT_LINE.subn("\n", text)
        turns = [turn.fields for turn in scripts.read_turns(entry.file, log, context)] if lines > 1 else []
        clocks = [turn.pop("audio_time", None) for turn in turns]
        if is_date(ended) and None not in clocks:  # the lines' own clock has no day and no zone
            for turn, clock in zip(turns, clocks, strict=True):
                turn["timestamp"] = epoch_seconds(ended) - clocks[-1] + clock
        yield from [entry._replace(fields=entry.fields | turn) for turn in turns] or [entry]


def _in_order(spoken: Iterable[Entry]) -> list[Fields]:
    """A result may list one channel after the other. Its offsets are audio times, and no dates."""
    turns = [entry.fields for entry in spoken]
    for turn in turns:
        if PROBLEM in turn:
            raise InvalidEvent(turn[PROBLEM])
        if "timestamp" in turn and not is_date(turn["timestamp"]):
            turn["audio_time"] = turn.pop("timestamp")
    if all(type(turn.get("audio_time")) in (int, float) for turn in turns):
        return sorted(turns, key=itemgetter("audio_time"))
    if all("timestamp" in turn for turn in turns):
        return sorted(turns, key=lambda turn: epoch_seconds(turn["timestamp"]))
    return turns


def _in_call(call: Entry, turns: list[Fields], context: Context, is_log: bool = False) -> list[Entry]:
    """Give the turns their call's id, `meta` and topic. Its time goes to the first, if they have none of their own."""
    place, name = f"{call.file}, line {call.line}", str(call.fields["session_id"])
    if not turns:
        context.note(place, "the dialogue has no turns")
        return []
    has_times = any("timestamp" in turn or "audio_time" in turn for turn in turns)
    # Sets of chat messages may list a dialogue twice on purpose. An export does so only where it overlaps another.
    known = context.turns_read_before(name, turns) if has_times or is_log else 0
    if known:
        context.note(place, "a call that repeats an earlier one is read once")
    shared = {"session_id": name if known else context.new_call(name)}
    if isinstance(call.fields.get("tag"), str):
        shared["tag"] = call.fields["tag"]
    if isinstance(call.fields.get("meta"), dict):
        turns[0]["meta"] = call.fields["meta"]
    if not has_times and (began := _began(call, context)):
        turns[0]["timestamp"] = began
    return [Entry(call.file, call.line, shared | turn) for turn in turns[known:]]


def _began(call: Entry, context: Context) -> Any:
    """The date and time of a call as a whole, in any form that a table's may have. None if it has no sure one."""
    try:
        (read,) = Timeline("timestamp", context, usual_unit=TimeUnit.s).read([call._replace(fields=dict(call.fields))])
    except TurntrackError:
        context.note(call.file, "a call's date could be two dates, and is left out: use --day-first or --month-first")
        return None
    return read.fields["timestamp"] if is_date(read.fields.get("timestamp")) else None


def _texts(content: Any) -> Iterator[str]:
    """A message's content is a text, or a list of parts among which images and calls of tools say nothing."""
    for part in content if isinstance(content, list) else [content]:
        text = part.get("text") if isinstance(part, dict) and part.get("type") in _TEXT_PARTS else part
        if isinstance(text, str | int | float):
            yield str(text)


def _chosen(context: Context, fields: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    return tuple((field, path) for field, path in context.fields.items() if field.partition(".")[0] in fields)


@lru_cache(256)
def _paths(keys: tuple[str, ...], wanted: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, str]:
    return dict(chosen) | match_columns(keys, dict(chosen), wanted)
