"""What `discover` and `propose` tell their caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from turntrack.intake.privacy.lexicon import looks_personal
from turntrack.intake.words import shown_words
from turntrack_training.corpus import Corpus, Dialogue, Utterance, by_dialogue, utterances_of
from turntrack_training.discovery.vectors import weighted_by_rarity
from turntrack_training.labels.rows import Row
from turntrack_training.labels.turns import Turns

LINE_CHARS = 120
CANDIDATES = 300  # for a typical line


@dataclass(frozen=True)
class Topic:
    name: str
    share: float  # of the calls. A call may have several topics, so shares can add up to more than 1
    phrases: Sequence[str]
    line: str  # a typical way to raise it
    is_firm: bool | None = None  # whether each half of the calls gave it too, where that was tried


@dataclass(frozen=True)
class Labelling:
    topics: list[Topic]  # the commonest first
    per_call: str  # "one" or "several"
    reason: str  # why `per_call` was chosen
    other: float  # the share of turns that fit no topic
    rows: list[Row] = field(repr=False)  # those of the label file
    topics_file: Path | None = None
    calls_without: float = 0.0  # the share of calls that have no topic at all
    firmness: float | None = None  # from 0 to 1: how far each half of the calls gave these topics too
    warnings: Sequence[str] = ()  # why not to rely on them, and what to try


def describe(
    corpus: Corpus, tags: Sequence[str], phrases: Mapping[str, Sequence[str]], has_phrase: Sequence[bool] | None = None
) -> list[Topic]:
    """`has_phrase` says which turns have one of their topic's phrases. The first such turn of a segment raises it."""
    calls = [{tag[2:] for tag in call} for call in by_dialogue(corpus, tags)]
    raising: dict[str, list[Utterance]] = {name: [] for name in phrases}
    is_raised = False
    for said, tag, is_heard in zip(utterances_of(corpus), tags, has_phrase or [True] * len(tags), strict=True):
        is_raised &= not tag.startswith("B-")
        if is_heard and not is_raised and tag[2:] in raising:
            raising[tag[2:]].append(said)
            is_raised = True
    topics = [
        Topic(name, sum(name in call for call in calls) / len(calls), each, _typical_line(raising[name]))
        for name, each in phrases.items()
    ]
    return sorted(topics, key=lambda topic: -topic.share)


def _typical_line(utterances: list[Utterance]) -> str:
    """The one that is most like the rest. It is short and has nothing personal, if any is so."""
    utterances = utterances[:: 1 + len(utterances) // CANDIDATES]
    if not utterances:
        return ""
    turns = Turns([Dialogue("", [said]) for said in utterances])
    likeness = np.zeros(len(turns))
    if turns.words:
        vectors = weighted_by_rarity(turns.says)
        likeness = vectors @ vectors.mean(0)
    is_short = np.array([len(said.text) <= LINE_CHARS for said in utterances])
    is_impersonal = np.array([not any(map(looks_personal, shown_words(said.text))) for said in utterances])
    best = utterances[np.lexsort((likeness, is_short, is_impersonal))[-1]]
    return one_line(best.text)


def one_line(text: str) -> str:
    """Fit for a terminal, and for a comment in a topics file."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return line if len(line) <= LINE_CHARS else f"{line[: LINE_CHARS - 3]}..."
