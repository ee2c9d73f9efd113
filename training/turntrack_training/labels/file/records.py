"""The events of any file, with the labels that their records carry."""

import logging
from collections.abc import Iterator
from typing import Any, NamedTuple

from turntrack.core.errors import InvalidEvent
from turntrack.core.events import Event
from turntrack.files.entries import check_few
from turntrack.files.source import Reader, Source
from turntrack.intake.calls import IDLE_SECONDS, CallReader, RecordedCall

log = logging.getLogger(__name__)
PERSON, MACHINE = "person", "machine"
SAMPLE, DOUBT = "sample", "doubt"  # a checked call was drawn at random, or chosen
_PROBLEMS_SHOWN = 20


class Labels(NamedTuple):
    tag: str | None
    act: str | None
    labelled_by: str | None
    checked: str | None
    machine_tag: str | None
    review_mark: str | None
    turn: str | None
    confidence: object

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Labels":
        tag, act, author, checked, machine_tag, mark, turn = map(_label, map(fields.get, cls._fields[:-1]))
        author, checked = author and author.casefold(), checked and checked.casefold()
        return cls(tag, act, author, checked, machine_tag, mark, turn, fields.get("confidence"))


class FiledEvent(NamedTuple):
    """An event of a file, with its call and the labels in its record."""

    file: str
    line: int
    event: Event
    labels: Labels
    call: RecordedCall


def filed_events(source: Source, idle_seconds: float = IDLE_SECONDS) -> Iterator[FiledEvent]:
    """A label file's calls stay as they were written, however long their silences. It is known by `labelled_by`.

    A few bad records are named and passed over.
    """
    records, calls = Reader(source), CallReader(idle_seconds)
    written_ids: set[str | int] = set()
    problems, count = [], 0
    for block in source.blocks():
        count += len(block.records)
        for line, raw in zip(block.lines, block.records, strict=True):
            try:
                fields, events = records.read(raw, block.native)
                labels = Labels.of(fields)
            except InvalidEvent as error:
                problems.append(f"{block.file}, line {line}: {error}")
                continue
            for event in events:
                if labels.labelled_by:
                    written_ids.add(event.session_id)
                if call := calls.read(event, event.seconds, event.session_id in written_ids, labels.turn == "0"):
                    yield FiledEvent(block.file, line, event, labels, call)
    check_few(problems, count)
    for problem in problems[:_PROBLEMS_SHOWN]:
        log.warning("%s", problem)
    if problems:
        log.warning("%s of %s records could not be read, and are left out", f"{len(problems):,}", f"{count:,}")
    calls.warn()


def _label(value: object) -> str | None:
    if isinstance(value, dict | list):
        raise InvalidEvent("a label must be text")
    return None if value is None else " ".join(str(value).split()) or None
