"""The label file, which a machine fills and a person corrects, with the decisions of its review laid over it.

It is changed cell by cell, so all else in it stays. A change reaches the disk whole or not at all, and never
overwrites another program's.
"""

import gzip
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

from turntrack.core.errors import TurntrackError
from turntrack.files.source import Source
from turntrack.files.writers import writing_rows
from turntrack.intake.calls import IDLE_SECONDS
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import Corpus, Dialogue
from turntrack_training.labels.file.calls import LABELS, Call, Cells, Turn, apply
from turntrack_training.labels.file.decisions import DecidedCalls, open_log
from turntrack_training.labels.file.formats import COLUMNS, Rows, format_of
from turntrack_training.labels.file.matching import Wording, match_calls, stripped_id
from turntrack_training.labels.file.reading import read_calls, skim_calls
from turntrack_training.labels.file.records import PERSON
from turntrack_training.labels.file.tags import renaming
from turntrack_training.labels.rows import LABEL_COLUMNS, Row, distinct_ids

_SAID = ("speaker", "text", "timestamp", "audio_time", "meta")


class ChangedMeanwhile(TurntrackError):
    """The file is no longer the one that was read."""


class LabelFile:
    """It need not exist yet. It is read when its calls are first asked for."""

    def __init__(self, file: Source | Path | str, idle_seconds: float = IDLE_SECONDS, *, skim: bool = False) -> None:
        """With `skim`, times and `meta` may be left unread, which is several times as fast and enough for a review."""
        self.source = file if isinstance(file, Source) else Source(Path(file))
        self.path, self._idle_seconds, self._skim = self.source.path, idle_seconds, skim
        self._on_disk = self._bytes_on_disk()

    @cached_property
    def decided(self) -> DecidedCalls:
        format_of(self.path)
        calls = skim_calls(self.source) if self._skim else None
        if calls is None:
            calls = read_calls(self.source, self._idle_seconds)
            _ = self._rows  # a file whose cells cannot be changed is refused before any work is done on it
        self._require_unchanged()
        return DecidedCalls(calls, open_log(self.path))

    @property
    def calls(self) -> list[Call]:
        return self.decided.calls

    def up_to_date(self) -> "LabelFile":
        """Itself, or the file opened again if another program has changed it or its log."""
        if self._has_changed or self.decided.log.has_changed:
            return LabelFile(self.source, self._idle_seconds, skim=self._skim)
        return self

    def require_editable(self) -> None:
        if not self.path.is_file():
            raise TurntrackError(
                f"{self.path} is not a file: name one that `turntrack discover` or `turntrack propose` wrote"
            )
        if not (os.access(self.path, os.W_OK) and os.access(self.path.resolve().parent, os.W_OK)):
            raise TurntrackError(f"{self.path} or its folder is read-only, and decisions are saved in it: use a copy")

    def require_fit(self, name: str) -> None:
        try:
            name.encode(self.source.encoding)
        except UnicodeEncodeError:
            raise TurntrackError(f"the encoding of {self.path} cannot hold that name: save it as UTF-8") from None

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
        if self._earlier_calls():
            self._save(rows)
            return
        # The log of an earlier file of this name is not about these rows.
        mark = open_log(self.path).mark
        with writing_rows(self.path, COLUMNS if mark else LABEL_COLUMNS) as write:
            write([row | {"review_mark": mark} for row in rows] if mark else rows)
            self._require_unchanged()
        self._on_disk = self._bytes_on_disk()

    def rename(self, names: Mapping[str, str]) -> None:
        """Save several new names at once. Two topics may trade theirs."""
        if not names:
            return
        interim = {old: f"{old};" for old in names}
        for old, new in [*interim.items(), *((interim[old], new) for old, new in names.items())]:
            apply([change for call in self.calls for change in renaming(call, old, new)])
        self._save()

    def write_decisions(self) -> None:
        """Write into the file what only its log has so far, for programs that know nothing of the log."""
        if self.decided.is_ahead_of_file:
            self._save()

    def _save(self, rows: Sequence[Row] | None = None) -> None:
        mark = self.decided.log.mark
        try:
            for turn in (turn for call in self.calls for turn in call.turns):
                cells = {field: getattr(turn, field) for field in LABELS} | ({"review_mark": mark} if mark else {})
                self._rows.put(turn.line, {f: value for f, value in cells.items() if value != getattr(turn.written, f)})
            if rows is not None:
                self._take_in([row | {"review_mark": mark} for row in rows] if mark else rows)
            self._replace(self._rows.content())
        except UnicodeEncodeError:
            raise TurntrackError(f"the encoding of {self.path} cannot hold the new text: save it as UTF-8") from None
        except OSError as error:
            raise TurntrackError(f"{self.path} could not be saved: {error.strerror}") from None
        finally:
            del self.decided  # lines have moved, so it is read again when it is next needed
            self.__dict__.pop("_rows", None)

    @cached_property
    def _rows(self) -> Rows:
        form, content = format_of(self.path), self._on_disk or b""
        try:
            return form(
                gzip.decompress(content) if self._is_packed else content, self.source.fields, self.source.encoding
            )
        except TurntrackError as error:
            raise TurntrackError(f"{self.path}: {error}") from None

    def _earlier_calls(self) -> list[Call]:
        """Those that a machine finds in the file that it is about to write."""
        if not self._on_disk:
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
        return any(turn.by_person or self._rows.has_own_cells(turn.line) for turn in call.turns)

    def _refuse_stripped_ids(self, unmatched: Iterable[Call], wanted: Sequence[Wording]) -> None:
        if ids := stripped_id(unmatched, wanted):
            raise TurntrackError(
                f"the session_id {ids[1]} of the input is {ids[0]} in {self.path}: a spreadsheet has taken the ids for "
                "numbers, and stripped their leading zeros. Give them back, and import that column as text"
            )

    def _take_in(self, rows: Sequence[Row]) -> None:
        calls, table = self.calls, self._rows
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

    def _replace(self, content: bytes) -> None:
        if self._is_packed:
            content = gzip.compress(content, compresslevel=1)  # someone is waiting
        with replacing(self.path) as draft:
            with draft.open("wb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            self._require_unchanged()  # last of all, to leave the least time for a change to slip in
        self._on_disk = content

    def _require_unchanged(self) -> None:
        if self._has_changed:
            raise ChangedMeanwhile(f"{self.path} was changed meanwhile, and is left as it is: run this again")

    @property
    def _has_changed(self) -> bool:
        # By content, since a copy may keep a file's size and time, and a backup may touch one without changing it.
        return self._bytes_on_disk() != self._on_disk

    @property
    def _is_packed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    def _bytes_on_disk(self) -> bytes | None:
        return self.path.read_bytes() if self.path.is_file() else None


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
    labels = {"checked": row["checked"]} if "checked" in row else {}
    if not turn.by_person:
        labels |= {field: row.get(field) for field in ("tag", "confidence", "labelled_by")}
        labels["machine_tag"] = row.get("machine_tag", turn.tag)
    elif row.get("labelled_by") == PERSON:
        labels["tag"] = row["tag"]
    said = {field: row[field] for field in _SAID if field in row and row[field] != getattr(turn.event, field, None)}
    return said | {field: value for field, value in labels.items() if value != getattr(turn, field)}
