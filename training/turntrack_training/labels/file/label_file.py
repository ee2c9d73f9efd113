"""The label file, which a machine fills and a person corrects.

Both change it cell by cell, so all else in it stays. A change reaches the disk whole or not at all, and never
overwrites another program's.
"""

import gzip
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from turntrack.core.errors import TurntrackError
from turntrack.files.source import Source
from turntrack.files.writers import writing_rows
from turntrack.intake.calls import IDLE_SECONDS
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import PERSON, Corpus, Dialogue, to_bio
from turntrack_training.labels.file.calls import Call, Cells, Change, Turn, read_calls
from turntrack_training.labels.file.corrections import spreadsheet_edits
from turntrack_training.labels.file.formats import Rows, format_of
from turntrack_training.labels.file.matching import Wording, match_calls, stripped_id
from turntrack_training.labels.file.tags import renaming
from turntrack_training.labels.rows import LABEL_COLUMNS, Row, distinct_ids

_SAID = ("speaker", "text", "timestamp", "audio_time", "meta", "checked")


class ChangedMeanwhile(TurntrackError):
    """The file is no longer the one that was read."""


class _Contents(NamedTuple):
    calls: list[Call]
    rows: Rows


class LabelFile:
    """It need not exist yet. It is read when its calls are first asked for."""

    def __init__(self, file: Source | Path | str, idle_seconds: float = IDLE_SECONDS) -> None:
        self.source = file if isinstance(file, Source) else Source(Path(file))
        self.path, self._idle_seconds = self.source.path, idle_seconds
        self._on_disk = self._bytes_on_disk()

    @property
    def calls(self) -> list[Call]:
        return self._contents.calls

    @property
    def saved(self) -> bytes:
        """The file as it was last read or written here, whatever has become of it since."""
        return self._on_disk or b""

    @property
    def has_changed(self) -> bool:
        # By content, since a copy may keep a file's size and time, and a backup may touch one without changing it.
        return self._bytes_on_disk() != self._on_disk

    def require_editable(self) -> None:
        if not self.path.is_file():
            raise TurntrackError(
                f"{self.path} is not a file: name one that `turntrack discover` or `turntrack propose` wrote"
            )
        if not (os.access(self.path, os.W_OK) and os.access(self.path.resolve().parent, os.W_OK)):
            raise TurntrackError(f"{self.path} or its folder is read-only, and decisions are saved in it: use a copy")

    def require_unchanged(self) -> None:
        if self.has_changed:
            raise ChangedMeanwhile(f"{self.path} was changed or moved by another program, and is left as it is")

    def with_its_labels(self, corpus: Corpus) -> Corpus:
        """The corpus, with the labels that a person has put in this file. Refuses if `write` would lose any."""
        wanted = _wordings(corpus)
        matches = match_calls(self._earlier_calls(), wanted)
        self._refuse_loss(wanted, matches)
        calls = zip(corpus, _ids_in_file(wanted, matches), matches, strict=True)
        return [_with_labels(replace(dialogue, id=name), call) for dialogue, name, call in calls]

    def find(self, corpus: Corpus) -> list[int | None]:
        """The place of each dialogue among the file's calls, or None for one that is new."""
        calls, wanted = self._earlier_calls(), _wordings(corpus)
        matches = match_calls(calls, wanted)
        self._refuse_stripped_ids(set(calls).difference(matches), wanted)
        places = {call: place for place, call in enumerate(calls)}
        return [places[call] if call else None for call in matches]

    def write(self, rows: Sequence[Row]) -> None:
        """Make these the file's rows. Those that it has already keep their places, and a person's work in them."""
        try:
            if self._earlier_calls():
                self._take_in(rows)
                self._write()
            else:
                with writing_rows(self.path, LABEL_COLUMNS) as write:
                    write(rows)
                    self.require_unchanged()
                self._on_disk = self._bytes_on_disk()
        except ChangedMeanwhile:
            raise ChangedMeanwhile(f"{self.path} was changed meanwhile, and is left as it is: run this again") from None
        finally:
            self.__dict__.pop("_contents", None)  # its lines have moved

    def renaming(self, old: str, new: str) -> list[Change]:
        """The changes that rename a topic in every call, or merge it into the one that has that name."""
        return [change for call in self.calls for change in renaming(call, old, new)]

    def rename(self, names: Mapping[str, str]) -> None:
        """Save several new names at once. Two topics may trade theirs."""
        if not names:
            return
        interim = {old: f"{old};" for old in names}
        for old, new in [*interim.items(), *((interim[old], new) for old, new in names.items())]:
            _apply(self.renaming(old, new), self._contents.rows)
        self._write()

    def save(self, changes: Sequence[Change]) -> list[Change]:
        """Returns the changes that would take these back. If the file cannot be written, nothing is changed."""
        reverse = _apply(changes, self._contents.rows)
        try:
            self._write()
        except TurntrackError:
            _apply(reverse, self._contents.rows)
            raise
        return reverse

    @cached_property
    def _contents(self) -> _Contents:
        form, calls = format_of(self.path), read_calls(self.source, self._idle_seconds)
        self.require_unchanged()
        content = gzip.decompress(self.saved) if self._is_packed else self.saved
        try:
            rows = form(content, self.source.fields, self.source.encoding)
        except TurntrackError as error:
            raise TurntrackError(f"{self.path}: {error}") from None
        self._complete_tags(calls, rows)
        _apply(list(spreadsheet_edits(calls)), rows)
        return _Contents(calls, rows)

    def _complete_tags(self, calls: Sequence[Call], rows: Rows) -> None:
        """Tags are read as training reads them. Any that is not BIO is rewritten, so that the file has one form."""
        turns = [turn for call in calls for turn in call.turns]
        written = [turn.tag for turn in turns]
        places = {id(turn): f"{self.path}, line {turn.line}" for turn in turns}
        to_bio([Dialogue(call.id, list(call.turns)) for call in calls], places)
        for turn, tag in zip(turns, written, strict=True):
            if turn.tag != tag:
                rows.put(turn.line, {"tag": turn.tag})
        for call in calls:
            call.sum_up()

    def _earlier_calls(self) -> list[Call]:
        """Those that a machine finds in the file that it is about to write."""
        if not self.saved:
            return []
        try:
            calls = self.calls
        except ChangedMeanwhile:
            raise
        except TurntrackError as error:
            raise TurntrackError(f"{error}; it may hold a person's labels, so mend it or name another --out") from None
        if not any(turn.tag for call in calls for turn in call.turns):
            raise TurntrackError(f"{self.path} holds calls and is not a label file: name another --out")
        return calls

    def _refuse_loss(self, wanted: Sequence[Wording], matches: Sequence[Call | None]) -> None:
        lost = list(filter(self._holds_work, set(self._earlier_calls()).difference(matches)))
        if lost:
            self._refuse_stripped_ids(lost, wanted)
            raise TurntrackError(
                f"{self.path} holds a person's labels or columns for {len(lost)} calls that the input lacks or words "
                "differently, and they would be lost: name another --out"
            )

    def _holds_work(self, call: Call) -> bool:
        return any(turn.by_person or self._contents.rows.has_own_cells(turn.line) for turn in call.turns)

    def _refuse_stripped_ids(self, unmatched: Iterable[Call], wanted: Sequence[Wording]) -> None:
        if ids := stripped_id(unmatched, wanted):
            raise TurntrackError(
                f"the session_id {ids[1]} of the input is {ids[0]} in {self.path}: a spreadsheet has taken the ids for "
                "numbers, and stripped their leading zeros. Give them back, and import that column as text"
            )

    def _take_in(self, rows: Sequence[Row]) -> None:
        calls, table = self._contents
        given = [list(call) for _, call in groupby(rows, lambda row: row["session_id"])]
        wanted = [Wording(call[0]["session_id"], tuple(row["text"] for row in call)) for call in given]
        matches = match_calls(calls, wanted)
        self._refuse_loss(wanted, matches)
        for call in set(calls).difference(matches):
            for turn in call.turns:
                table.remove(turn.line)
        for call_rows, name, match in zip(given, _ids_in_file(wanted, matches), matches, strict=True):
            for place, row in enumerate(call_rows):
                if match:
                    table.put(match.turns[place].line, _renewed(match.turns[place], row))
                else:
                    table.add(row | {"session_id": name})

    def _write(self) -> None:
        try:
            content = self._contents.rows.content()
            if self._is_packed:
                content = gzip.compress(content, compresslevel=1)  # someone is waiting
            with replacing(self.path) as draft:
                with draft.open("wb") as stream:
                    stream.write(content)
                    stream.flush()
                    os.fsync(stream.fileno())
                self.require_unchanged()  # last of all, to leave the least time for a change to slip in
        except UnicodeEncodeError:
            raise TurntrackError(f"the encoding of {self.path} cannot hold that name: save it as UTF-8") from None
        except OSError as error:
            raise TurntrackError(f"{self.path} could not be saved: {error.strerror}") from None
        self._on_disk = content

    @property
    def _is_packed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    def _bytes_on_disk(self) -> bytes | None:
        return self.path.read_bytes() if self.path.is_file() else None


def _apply(changes: Sequence[Change], rows: Rows) -> list[Change]:
    reverse = []
    for call, turn, cells in changes:
        reverse.append(Change(call, turn, {field: getattr(turn, field) for field in cells}))
        rows.put(turn.line, cells)
        for field, value in cells.items():
            setattr(turn, field, value)
    for call in {change.call for change in changes}:
        call.sum_up()
    return reverse


def _wordings(corpus: Corpus) -> list[Wording]:
    return [Wording(dialogue.id, tuple(said.text for said in dialogue.utterances)) for dialogue in corpus]


def _ids_in_file(wanted: Sequence[Wording], matches: Sequence[Call | None]) -> list[str]:
    """A call that the file has keeps its id there, and a new one gets an id that is free."""
    new = (call.id for call, match in zip(wanted, matches, strict=True) if not match)
    free = iter(distinct_ids(new, taken={match.id for match in matches if match}))
    return [match.id if match else next(free) for match in matches]


def _with_labels(dialogue: Dialogue, call: Call | None) -> Dialogue:
    """Where the input has a person's label too, the file's counts: it was made later."""
    if call is None:
        return dialogue
    utterances = [
        replace(said, tag=kept.tag, labelled_by=kept.labelled_by, machine_tag=kept.machine_tag)
        if kept.by_person
        else said
        for said, kept in zip(dialogue.utterances, call.turns, strict=True)
    ]
    return replace(dialogue, utterances=utterances, checked=call.checked or dialogue.checked)


def _renewed(turn: Turn, row: Row) -> Cells:
    """The cells of a turn that its new row changes. What a person took over keeps the machine's tag of that time."""
    cells = {field: row[field] for field in _SAID if field in row}
    if not turn.by_person:
        cells |= {field: row.get(field) for field in ("tag", "confidence", "labelled_by")}
        cells["machine_tag"] = row.get("machine_tag", turn.tag)
    elif row.get("labelled_by") == PERSON:
        cells["tag"] = row["tag"]
    return {field: value for field, value in cells.items() if value != getattr(turn, field)}
