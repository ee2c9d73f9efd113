"""Public corpora without their labels, and the score of topics that were found in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from turntrack_training.corpus import Corpus, Dialogue, by_dialogue, read_corpus, utterances_of

MINILM = "hf:sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_TOPICS = ("O", "OPEN", "CLOSE")
PAIRS = [("HOTEL", "BANK"), ("RESTAURANT", "RIDE"), ("PLANE", "WEATHER")]
STRAY_TURNS = 5  # multiwoz has a topic with two turns, which is not counted


class Run(NamedTuple):
    corpus: str
    encoder: str | None = None


# A name that ends in a plus has --encoder.
RUNS = {name: Run(name) for name in ("star", "multiwoz", "spokenwoz", "finance", "crosswoz")}
RUNS |= {name: Run(name) for name in ("switchboard", "switchboard-joined", "banking", "complaints", "languages")}
RUNS |= {name: Run(name) for name in ("natcs", "star-single")}
RUNS |= {"banking+": Run("banking", MINILM), "complaints+": Run("complaints", MINILM)}
RUNS |= {"languages+": Run("languages", MULTILINGUAL)}


class Task:
    def __init__(self, file: Path) -> None:
        corpus = read_corpus(file)
        derive = {"complaints": _commonest_reasons, "star-single": _in_pairs}.get(file.parent.name, list)
        self.labelled = corpus = derive(corpus)
        self.by_call = all(said.tag is None for said in utterances_of(corpus))  # spokenwoz names the topic in the id
        self.tags = np.array([said.tag or f"I-{call.id.split('-')[1]}" for call in corpus for said in call.utterances])
        self.topics = topics_of(self.tags.tolist())
        self.count = sum(turns > STRAY_TURNS for topic, turns in Counter(self.topics).items() if topic not in NO_TOPICS)
        self.calls = [
            replace(call, utterances=[replace(said, tag=None) for said in call.utterances]) for call in corpus
        ]

    def score(self, found: Sequence[str], merged: bool = False) -> float:
        """The percentage of turns with the right topic, of those that truly have one.

        Found and true topics are matched one to one, or if `merged`, each found topic to the true one that suits it.
        """
        if self.by_call:
            found = [topic for call in by_dialogue(self.calls, found) for topic in _edges_as_main_topic(call)]
        scored = ~np.isin(self.topics, NO_TOPICS)
        matchable = scored & ~np.isin(found, NO_TOPICS)
        table = contingency_matrix(np.array(found)[matchable], self.topics[matchable])
        right = table.max(1) if merged else table[linear_sum_assignment(table, maximize=True)]
        return float(100 * right.sum() / scored.sum())


def topics_of(tags: Sequence[str]) -> np.ndarray:
    return np.array([tag[2:] or "O" for tag in tags])


def _commonest_reasons(messages: Corpus) -> list[Dialogue]:
    """Most complaints have no agreed reason, and all but four reasons are rare."""
    reasons = dict(Counter(said.topic for said in utterances_of(messages) if said.topic).most_common(4))
    return [message for message in messages if message.utterances[0].topic in reasons]


def _in_pairs(chats: Corpus) -> list[Dialogue]:
    """Calls in which one topic always follows another. Each is made of two chats that have one topic."""
    by_topics: dict[frozenset[str | None], list[Dialogue]] = {}
    for chat in chats:
        by_topics.setdefault(frozenset(said.topic for said in chat.utterances) - {None, *NO_TOPICS}, []).append(chat)
    calls = []
    for pair in PAIRS:
        for first, second in islice(zip(*(by_topics[frozenset([topic])] for topic in pair), strict=False), 100):
            said = [turn for turn in first.utterances if turn.topic != "CLOSE"]
            calls.append(replace(first, utterances=said + [turn for turn in second.utterances if turn.topic != "OPEN"]))
    return calls


def _edges_as_main_topic(call: list[str]) -> list[str]:
    [(main, _)] = Counter(topic for topic in call if topic not in ("OPEN", "CLOSE")).most_common(1) or [("O", 0)]
    return [main if topic in ("OPEN", "CLOSE") else topic for topic in call]
