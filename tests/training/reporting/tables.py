"""Calls with known topics, as the report holds them."""

import numpy as np

from turntrack.intake.text import tokenize
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.reporting.calls import CallTable, Topics

MONDAY = 1_741_003_200  # 3 March 2025, at noon


def tags_of(topics):
    tags = [f"{'I' if topics[turn - 1 : turn] == [topic] else 'B'}-{topic}" for turn, topic in enumerate(topics)]
    return ["O" if tag[2:] == "O" else tag for tag in tags]


def call(topics, day=0, gap=10, texts=None, **meta):
    """A person's labels, and a turn every `gap` seconds."""
    tags = tags_of(topics.split())
    turns = [
        Utterance("customer", text, tokenize(text), tag, timestamp=MONDAY + 86400 * day + gap * turn, meta=meta)
        for turn, (tag, text) in enumerate(zip(tags, texts or topics.split(), strict=True))
    ]
    return Dialogue(topics, turns)


def read(corpus, said=None, unfamiliar=None):
    """The model says `said` of each call, or else what the labels say."""
    calls = CallTable(corpus)
    tags = [tag for topics in said or (dialogue.id for dialogue in corpus) for tag in tags_of(topics.split())]
    return calls, Topics(calls, tags, None if unfamiliar is None else np.array(unfamiliar))
