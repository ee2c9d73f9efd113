"""What the calls are about that the model has no topic for."""

from pathlib import Path
from typing import NamedTuple

from turntrack.models.bundle import Bundle
from turntrack_training.corpus import Corpus, Dialogue
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.subjects import novelty
from turntrack_training.reporting.subjects.words import Words


class NewSubject(NamedTuple):
    name: str  # this and the phrases are fit for a topics file
    phrases: list[str]
    lines: list[str]
    calls: list[Dialogue]
    share: float


def new_subjects(corpus: Corpus, model: Path | str | None = None) -> list[NewSubject]:
    """What the report on these calls would show under "What is new", in its order. No two share a phrase."""
    calls, bundle = CallTable(corpus), Bundle(model)
    found: list[NewSubject] = []
    for subject in novelty.novelty(Words(calls), Topics.read(calls, bundle), bundle).new:
        if phrases := [phrase for phrase in subject.phrases if all(phrase not in other.phrases for other in found)]:
            having = [corpus[call] for call in subject.calls]
            name = phrases[0].upper().replace(" ", "_")
            found.append(NewSubject(name, phrases, subject.lines, having, len(having) / len(corpus)))
    return found
