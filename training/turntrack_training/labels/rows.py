"""Label files: their rows, and the care that a person's labels in them need."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.files.writers import TRAINING_COLUMNS, writing_rows
from turntrack_training.corpus import MACHINE, PERSON, Corpus, Dialogue, by_dialogue, read_corpus, utterances_of

log = logging.getLogger(__name__)
Row = dict[str, Any]


def label_rows(corpus: Corpus, tags: Iterable[str], confidences: Iterable[float]) -> list[Row]:
    """A row for each turn, from a machine's tag and confidence for each turn. A person's label stays as it is."""
    rows = []
    proposals = by_dialogue(corpus, zip(tags, confidences, strict=True))
    for session, dialogue, proposed in zip(_session_ids(corpus), corpus, proposals, strict=True):
        previous = ""
        for turn, (said, (tag, confidence)) in enumerate(zip(dialogue.utterances, proposed, strict=True)):
            if said.tag and said.by_person:
                tag, confidence = said.tag, 1.0
            elif tag.startswith("I-") and tag[2:] != previous:
                tag = f"B-{tag[2:]}"
            previous = tag[2:]
            row = {
                "session_id": session,
                "turn": turn,
                "speaker": said.speaker,
                "text": said.text,
                "timestamp": said.timestamp,
                "tag": tag,
                "confidence": round(float(confidence), 3),
                "labelled_by": PERSON if said.by_person else MACHINE,
                "checked": dialogue.checked,
                "audio_time": said.audio_time,
                "meta": said.meta,
            }
            rows.append({name: value for name, value in row.items() if value is not None})
    return rows


def _session_ids(corpus: Corpus) -> list[str]:
    """A label file has no end events, so calls that share an id get ids of their own."""
    uses, ids = Counter[str](), []
    for dialogue in corpus:
        uses[dialogue.id] += 1
        ids.append(dialogue.id if uses[dialogue.id] == 1 else f"{dialogue.id}#{uses[dialogue.id]}")
    return ids


class LabelFile:
    """A label file that is about to be written, and may hold a person's labels already."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._version = self._current_version()

    def with_its_labels(self, corpus: Corpus) -> Corpus:
        """The corpus, with the labels that a person has put in this file. Refuses if any would be lost."""
        checked = {call.id: call for call in self._read() if any(said.by_person for said in call.utterances)}
        merged = []
        for session, dialogue in zip(_session_ids(corpus), corpus, strict=True):
            if session in checked and _same_call(dialogue, checked[session]):
                dialogue = _with_labels(dialogue, checked.pop(session))
            merged.append(dialogue)
        if checked:
            raise TurntrackError(
                f"{self.path} holds a person's labels for {len(checked)} calls that the input lacks or words "
                "differently, and they would be lost: name another --out"
            )
        return merged

    def write(self, rows: list[Row]) -> None:
        with writing_rows(self.path, TRAINING_COLUMNS) as write:
            write(rows)
            if self._current_version() != self._version:
                raise TurntrackError(f"{self.path} was changed meanwhile, and is left as it is: run this again")

    def _read(self) -> Corpus:
        if not (self.path.is_file() and self.path.stat().st_size):
            return []
        try:
            calls = read_corpus(self.path)
        except TurntrackError as error:
            raise TurntrackError(f"{error}; it may hold a person's labels, so mend it or name another --out") from None
        if not any(said.tag for said in utterances_of(calls)):
            raise TurntrackError(f"{self.path} holds calls and is not a label file: name another --out")
        return calls

    def _current_version(self) -> tuple[int, int] | None:
        return (self.path.stat().st_mtime_ns, self.path.stat().st_size) if self.path.is_file() else None


def _same_call(one: Dialogue, other: Dialogue) -> bool:
    """Half of the turns may differ, as they do when other things are masked."""
    if len(one.utterances) != len(other.utterances):
        return False
    alike = sum(a.tokens == b.tokens for a, b in zip(one.utterances, other.utterances, strict=True))
    return 2 * alike >= len(one.utterances)


def _with_labels(dialogue: Dialogue, checked: Dialogue) -> Dialogue:
    utterances = [
        replace(said, tag=kept.tag, labelled_by=kept.labelled_by) if kept.by_person else said
        for said, kept in zip(dialogue.utterances, checked.utterances, strict=True)
    ]
    return replace(dialogue, utterances=utterances, checked=checked.checked or dialogue.checked)
