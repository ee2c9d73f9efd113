"""The paper's five baselines. Each is an HMM over turns, and they differ in where a word may come from.

What belongs to a dialogue (its own words, its mixture of topics, its shares of the sources) is estimated from the
earlier turns, in training as in scoring. So each baseline is fitted for the very likelihood that it is judged by.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from turntrack_training.states.bags import Bags
from turntrack_training.states.chain import (
    Array,
    Smoothed,
    forward,
    from_counts,
    log_length,
    normalised,
    smooth,
    softmax,
    transition_counts,
)
from turntrack_training.states.ordering import OrderScore
from turntrack_training.states.starts import Start

TOPICS = 20  # as in the paper
ROUNDS = 25
SHARE_PRIOR = 30  # words' worth of belief that a dialogue's shares are the corpus's


class Kind(NamedTuple):
    states_mix_topics: bool = False
    dialogue: Literal["words", "topics"] | None = None  # its own source; with its own words comes a general one
    shares_by_state: bool = False


KINDS = {
    "lmhmm": Kind(),
    "lmhmms": Kind(dialogue="words"),
    "tmhmm": Kind(states_mix_topics=True),
    "tmhmms": Kind(dialogue="topics"),
    "tmhmmss": Kind(dialogue="topics", shares_by_state=True),
}


class _Memory(NamedTuple):
    """Expected counts of what each dialogue has said so far."""

    sources: Array  # [dialogue, source]
    topics: Array  # [dialogue, topic]
    words: Array  # [entry of Bags.by_dialogue]


class _Wave(NamedTuple):
    """The words of one turn from each dialogue, with the chance of each by state and by source."""

    rows: Array
    turns: Array  # [entry]: into `rows`
    words: Array
    counts: Array
    total: Array  # [entry, state]
    shares: Array  # [entry or 1, state or 1, source]
    others: Array  # [entry, source other than the state]
    topics: Array  # [entry, topic]: given that the word came from the dialogue's topics


class Baseline:
    def __init__(self, kind: Kind, bags: Bags, start: Start, seed: int) -> None:
        self.kind, self._prior, self._unigram = kind, bags.pseudo_counts, normalised(bags.pseudo_counts)
        counts = (bags.counts.T @ start.states).T
        self.chain, self._words = from_counts(start.transitions), normalised(counts + self._prior)
        self._general = self._unigram
        shares = {None: [1.0], "topics": [0.7, 0.3], "words": [0.7, 0.1, 0.2]}[kind.dialogue]
        self._shares = np.tile(shares, (len(counts) if kind.shares_by_state else 1, 1))
        self._topics = np.ones((1, len(self._unigram)))
        if kind.states_mix_topics or kind.dialogue == "topics":
            documents = counts if kind.states_mix_topics else bags.by_dialogue
            lda = LatentDirichletAllocation(TOPICS, max_iter=5, random_state=seed).fit(documents)
            self._topics = normalised(lda.components_ + self._prior)
            self._mixtures = np.full((len(counts), TOPICS), 1 / TOPICS)
        for _ in range(ROUNDS):
            self._improve(bags)

    def _read(self, bags: Bags, memory: _Memory | None = None) -> tuple[Array, list[_Wave], _Memory]:
        """Evidence [turn, state]. With a `memory`, nothing is learned from the turns, so any order gives the same."""
        layout, kind, size = bags.layout, self.kind, len(self._unigram)
        pairs = bags.by_dialogue.tocoo()
        keys = np.sort(pairs.row.astype(np.int64) * size + pairs.col)
        learning = memory is None
        memory = memory or _Memory(
            np.zeros((len(bags), self._shares.shape[1])), np.zeros((len(bags), len(self._topics))), np.zeros(len(keys))
        )
        evidence, waves = np.empty((len(layout.owner), len(self._words))), []
        reached, links, by_word = np.exp(self.chain.start)[None], np.exp(self.chain.links), self._words.T.copy()
        for rows in layout.waves:
            entries = bags.counts[rows].tocoo()
            turns, words, counts = entries.row, entries.col, entries.data
            dialogues = layout.owner[rows][turns]
            others, topics = np.empty((len(words), 0)), np.ones((len(words), 1))
            if kind.dialogue == "words":
                slots = keys.searchsorted(dialogues * size + words)
                own = (memory.words[slots] + self._unigram[words]) / (memory.sources[dialogues].sum(1) + 1)
                others = np.stack([own, self._general[words]], 1)
            elif kind.dialogue == "topics":
                topics = normalised(memory.topics[dialogues] + 1 / TOPICS) * self._topics.T[words]
                others, topics = topics.sum(1, keepdims=True), normalised(topics)
            shares = self._shares[None]
            if not kind.shares_by_state:
                shares = normalised(memory.sources[dialogues, None] + SHARE_PRIOR * shares)
            total = shares[..., 0] * by_word[words] + (shares[..., 1:] @ others[..., None])[..., 0]
            by_turn = sparse.csr_array((counts, (turns, np.arange(len(turns)))), shape=(len(rows), len(turns)))
            evidence[rows] = by_turn @ np.log(total)
            waves.append(wave := _Wave(rows, turns, words, counts, total, shares, others, topics))
            if learning and kind.dialogue:
                posterior = softmax(np.log(reached[: len(rows)]) + evidence[rows])
                reached = posterior @ links
                explained = self._explain(wave, posterior)[1].sum(1)
                np.add.at(memory.sources, dialogues, np.c_[counts - explained.sum(1), explained])
                # Every word counts here. Counting only this source's expected share scored worse on dev.
                if kind.dialogue == "words":
                    memory.words[slots] += counts
                else:
                    memory.topics[layout.owner[rows]] += by_turn @ topics
        return evidence, waves, memory

    def _explain(self, wave: _Wave, posterior: Array) -> tuple[Array, Array]:
        """Expected counts from the state [entry, state], and from the others [entry, state or 1, source]."""
        weight = posterior[wave.turns] * wave.counts[:, None] / wave.total
        from_state = weight * wave.shares[..., 0] * self._words.T[wave.words]
        weight = weight if self.kind.shares_by_state else weight.sum(1, keepdims=True)
        return from_state, weight[..., None] * wave.shares[..., 1:] * wave.others[:, None]

    def _improve(self, bags: Bags) -> None:
        """One round of EM."""
        evidence, waves, _ = self._read(bags)
        smoothed = smooth(self.chain, evidence, bags.layout)
        self.chain = from_counts(transition_counts(smoothed, bags.layout))
        explained = (self._explain(wave, smoothed.states[wave.rows]) for wave in waves)
        from_state, from_others = map(np.concatenate, zip(*explained, strict=True))
        words = np.concatenate([wave.words for wave in waves])
        by_word = sparse.csr_array(
            (np.ones(len(words)), (words, np.arange(len(words)))), (len(self._unigram), len(words))
        )
        counts = (by_word @ from_state).T
        mine = counts.sum(1) if self.kind.shares_by_state else [counts.sum()]
        self._shares = normalised(np.c_[mine, from_others.sum(0)] + 1)
        self._words = normalised(counts + self._prior)
        if self.kind.dialogue == "words":
            self._general = normalised(by_word @ from_others[:, 0, 1] + self._prior)
        elif self.kind.dialogue == "topics":
            topics = np.concatenate([wave.topics for wave in waves]) * from_others.sum(1)
            self._topics = normalised((by_word @ topics).T + self._prior)
        elif self.kind.states_mix_topics:
            for _ in range(10):
                ratio = counts / (self._mixtures @ self._topics)
                by_topic = self._topics * (self._mixtures.T @ ratio)
                self._mixtures = normalised(self._mixtures * (ratio @ self._topics.T) + 0.1)
                self._topics = normalised(by_topic + self._prior)
            self._words = self._mixtures @ self._topics

    def log_likelihood(self, bags: Bags) -> float:
        """Given the number of turns and their lengths."""
        totals = forward(self.chain, self._read(bags)[0], bags.layout).log_total
        return float((totals - log_length(self.chain, bags.layout)).sum())

    def live(self, bags: Bags) -> Array:
        return forward(self.chain, self._read(bags)[0], bags.layout).filtered

    def hindsight(self, bags: Bags) -> Smoothed:
        return smooth(self.chain, self._read(bags)[0], bags.layout)

    def order_score(self, bags: Bags) -> OrderScore:
        evidence = self._read(bags, self._read(bags)[2])[0]
        return lambda rows, layout: forward(self.chain, evidence[rows], layout).log_total
