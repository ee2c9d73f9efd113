"""The rows of a label file."""

from collections.abc import Container, Iterable, Iterator
from itertools import count
from typing import Any

from turntrack.files.writers import TRAINING_COLUMNS, Columns
from turntrack_training.corpus import Corpus, by_dialogue
from turntrack_training.labels.file.records import MACHINE, PERSON

Row = dict[str, Any]
# Every row that a machine tags has the tag twice, so that it is still known once a person has corrected it.
LABEL_COLUMNS: Columns = {**TRAINING_COLUMNS, "machine_tag": str}


def label_rows(corpus: Corpus, tags: Iterable[str], confidences: Iterable[float]) -> list[Row]:
    """A row for each turn, from a machine's tag and confidence for each turn. A person's label stays as it is."""
    rows = []
    sessions = distinct_ids(dialogue.id for dialogue in corpus)
    proposals = by_dialogue(corpus, zip(tags, confidences, strict=True))
    for session, dialogue, proposed in zip(sessions, corpus, proposals, strict=True):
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
                "machine_tag": said.machine_tag if said.by_person else tag,
            }
            rows.append({name: value for name, value in row.items() if value is not None})
    return rows


def numbered(session_id: str) -> Iterator[str]:
    """The ids of the calls that share one. A label file has no end events, so each call needs an id of its own."""
    yield session_id
    yield from (f"{session_id}#{use}" for use in count(2))


def distinct_ids(ids: Iterable[str], taken: Container[str] = ()) -> list[str]:
    given: dict[str, None] = {}
    unused: dict[str, Iterator[str]] = {}
    for session_id in ids:
        choices = unused.setdefault(session_id, numbered(session_id))
        given[next(choice for choice in choices if choice not in given and choice not in taken)] = None
    return list(given)
