"""Reads the calls of a label file."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from operator import itemgetter
from pathlib import Path

from turntrack.core.errors import TurntrackError
from turntrack.core.events import Event
from turntrack.files import contents
from turntrack.files.columns import LABEL_FIELDS, REQUIRED, privacy_columns
from turntrack.files.ids import rounded_ids
from turntrack.files.source import Source
from turntrack.files.tabular.sheets import Sheet, read_delimited
from turntrack.intake.calls import IDLE_SECONDS, RecordedCall
from turntrack.intake.markup import event_text
from turntrack_training.decision_log import log_path
from turntrack_training.labels.file.calls import LABELS, Call, Turn, apply
from turntrack_training.labels.file.corrections import spreadsheet_edits
from turntrack_training.labels.file.decisions import DecidedCalls, open_log
from turntrack_training.labels.file.records import FiledEvent, Labels, filed_events
from turntrack_training.labels.file.tags import to_bio

_SKIMMED = (*REQUIRED, "turn", "labelled_by")
_PASSED_OVER = ("timestamp", "audio_time", "meta")


def reviewed_events(source: Source, idle_seconds: float = IDLE_SECONDS) -> Iterator[FiledEvent]:
    """The events of a file or folder, whose labels include the decisions that only a review's log has so far."""

    @cache
    def decided_turns(file: str) -> dict[int, Turn]:
        if not log_path(Path(file)).exists():
            return {}
        own = replace(source, path=Path(file))
        decided = DecidedCalls(skim_calls(own) or read_calls(own, idle_seconds), open_log(own.path))
        return {turn.line: turn for call in decided.calls for turn in call.turns} if decided.is_ahead_of_file else {}

    for filed in filed_events(source, idle_seconds):
        if turn := decided_turns(filed.file).get(filed.line):
            filed = filed._replace(labels=filed.labels._replace(**{field: getattr(turn, field) for field in LABELS}))
        yield filed


def read_calls(source: Source, idle_seconds: float = IDLE_SECONDS) -> list[Call]:
    """The calls of `read_corpus`, with their text as it is written, and without the decisions in the log."""
    calls: dict[RecordedCall, Call] = {}
    lines, uses = set[int](), Counter[str]()
    for file, line, event, labels, recorded in filed_events(source, idle_seconds):
        if line in lines:
            raise TurntrackError(
                f"{file}, line {line}: a label file has one turn in each row: make one with `turntrack discover`"
            )
        lines.add(line)
        if event.type == "utterance":
            if recorded not in calls:
                calls[recorded] = Call(recorded.session.id, use=uses[recorded.session.id])
                uses[recorded.session.id] += 1
            turn = _turn(line, str(event.speaker), event.text or "", labels, labels.confidence, event)
            calls[recorded].turns.append(turn)
    if not calls:
        raise TurntrackError(f"{source.path} holds no utterances")
    for call in calls.values():
        _refuse_joined_calls(call, source)
    return _completed(list(calls.values()))


def skim_calls(source: Source) -> list[Call] | None:
    """What `read_calls` gives, without times and `meta`, or None unless the file is a CSV or TSV in our own layout.

    Most of the cost of reading a table is for other tools' exports, and for times. Here ids and turn numbers say all.
    """
    if source.path.suffix.lower() not in (".csv", ".tsv") or source.fields or not source.path.is_file():
        return None
    contents.check_encoding(source.encoding)
    (sheet,) = read_delimited(str(source.path), contents.read_whole(source.path), {}, source.encoding)
    if not _has_our_layout(sheet):
        return None
    # A column that is missing reads as the empty cell that is added to each row.
    width, columns = len(sheet.header), sheet.columns
    places = {field: sheet.header.index(column) for field, column in columns.items()}
    pick_said = itemgetter(*(places.get(field, width) for field in (*REQUIRED, "turn", "confidence")))
    label_fields = (*LABELS, "review_mark")
    pick_labels = itemgetter(*(places.get(field, width) for field in label_fields))
    labels_of = cache(lambda cells: Labels.of(dict(zip(label_fields, cells, strict=True))))

    turns: dict[str, dict[int, Turn]] = defaultdict(dict)
    for line, cells in sheet.rows:
        padded = cells[:width] + [""] * (max(0, width - len(cells)) + 1)
        session_id, speaker, text, number, confidence = pick_said(padded)
        labels, call = labels_of(pick_labels(padded)), turns[session_id]
        if not (session_id and speaker and labels.labelled_by and number.isdecimal()) or int(number) in call:
            return None
        call[int(number)] = _turn(line, speaker, event_text(text), labels, confidence)
    if rounded_ids(turns) or not any(turn.text for call in turns.values() for turn in call.values()):
        return None
    return _completed([Call(name, [call[number] for number in sorted(call)]) for name, call in turns.items()])


def _has_our_layout(sheet: Sheet) -> bool:
    has_our_names = all(sheet.columns.get(field) == field for field in _SKIMMED)
    has_other_fields = sheet.columns.keys() - {*REQUIRED, *LABEL_FIELDS, *_PASSED_OVER}
    may_lose_rows = has_other_fields or privacy_columns(tuple(sheet.header)) or sheet.problems
    return has_our_names and bool(sheet.rows) and not may_lose_rows


def _completed(calls: list[Call]) -> list[Call]:
    """Tags are read as training reads them, and a spreadsheet's edits as a person's."""
    to_bio([call.turns for call in calls])
    for call in calls:
        call.sum_up()
    apply(list(spreadsheet_edits(calls)))
    return calls


def _refuse_joined_calls(call: Call, source: Source) -> None:
    starts = [turn for turn in call.turns if (turn.written.turn, turn.speaker) == ("0", call.turns[0].speaker)]
    if call.id.isdecimal() and len(starts) > 1:
        raise TurntrackError(
            f"{source.path}, line {starts[1].line}: a second call has the session_id {call.id}, as when a spreadsheet "
            "has taken ids for numbers and stripped their zeros: give each call its own id back"
        )


def _turn(line: int, speaker: str, text: str, labels: Labels, confidence: object, event: Event | None = None) -> Turn:
    tag, _, labelled_by, checked, machine_tag = labels[:5]
    return Turn(line, speaker, text, labels, tag, labelled_by, checked, machine_tag, _share(str(confidence)), event)


@lru_cache(4096)
def _share(cell: str) -> float | None:
    """A spreadsheet may have made 0.93 into 0,93 or 93%. It only orders the calls, so anything else is passed over."""
    text = cell.replace(",", ".")
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None
