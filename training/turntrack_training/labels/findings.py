"""What `discover` and `propose` tell their caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from turntrack.intake.privacy import looks_personal
from turntrack.intake.words import shown_words
from turntrack_training.corpus import Corpus, Dialogue, Utterance, by_dialogue, utterances_of
from turntrack_training.labels.clusters.vectors import weighted_by_rarity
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


@dataclass(frozen=True)
class Labelling:
    topics: list[Topic]  # the commonest first
    per_call: str  # "one" or "several"
    reason: str  # why `per_call` was chosen
    other: float  # the share of turns that fit no topic
    rows: list[Row] = field(repr=False)  # those of the label file
    topics_file: Path | None = None


def describe(corpus: Corpus, tags: Sequence[str], phrases: Mapping[str, Sequence[str]]) -> list[Topic]:
    calls = [{tag[2:] for tag in call} for call in by_dialogue(corpus, tags)]
    beginnings: dict[str, list[Utterance]] = {name: [] for name in phrases}
    for said, tag in zip(utterances_of(corpus), tags, strict=True):
        if tag.startswith("B-") and tag[2:] in beginnings:
            beginnings[tag[2:]].append(said)
    topics = [
        Topic(name, sum(name in call for call in calls) / len(calls), each, _typical_line(beginnings[name], each))
        for name, each in phrases.items()
    ]
    return sorted(topics, key=lambda topic: -topic.share)


def _typical_line(utterances: list[Utterance], phrases: Sequence[str]) -> str:
    """The one that is most like the rest. It is short, and has one of the phrases and nothing personal, if any does."""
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
    best = utterances[np.lexsort((likeness, is_short, turns.saying(phrases), is_impersonal))[-1]]
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in best.text).split())
    return line if len(line) <= LINE_CHARS else f"{line[: LINE_CHARS - 3]}..."
