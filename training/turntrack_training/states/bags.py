"""Dialogues as counts of words, which is all that a state model sees."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse

from turntrack.intake.text import Vocabulary
from turntrack_training.chain import Array, Layout, normalised
from turntrack_training.corpus import Corpus, common_speakers, utterances_of
from turntrack_training.vocabulary import word_shares

MAX_WORDS = 3000
_TOLD_APART = 0.7  # the share of turns whose words give their speaker away


@dataclass
class Bags:
    counts: sparse.csr_array  # [turn, word]
    speakers: Array  # [turn, speaker]: one-hot, or zeros for an unknown speaker
    layout: Layout

    @cached_property
    def sizes(self) -> Array:
        """The words in each turn: the paper's D_r."""
        return np.asarray(self.counts.sum(1))

    @cached_property
    def by_dialogue(self) -> sparse.csr_array:
        """[dialogue, word]."""
        turns = len(self.sizes)
        return sparse.csr_array((np.ones(turns), (self.layout.owner, np.arange(turns)))) @ self.counts

    @cached_property
    def pseudo_counts(self) -> Array:
        """[word]: what every model adds to a state's counts. They follow the corpus, and shrink for a small one."""
        totals = self.counts.sum(0) + 1.0
        return np.asarray(min(500, totals.sum() / 40) * normalised(totals))

    @cached_property
    def parties(self) -> Array:
        """[turn, party]: one-hot for the speakers who get states of their own, and zeros for any other.

        A party is in most calls and talks in its own way, as an agent does. Two friends who chat share their states.
        """
        parties = self.speakers[:, (self.layout.total(self.speakers) > 0).mean(0) > 1 / 2]
        if parties.shape[1] > 1:
            words = normalised((self.counts.T @ parties).T + self.pseudo_counts)
            guessed = (self.counts @ np.log(words).T).argmax(1)
            if parties[np.arange(len(guessed)), guessed].sum() >= _TOLD_APART * parties.sum():
                return np.asarray(parties)
        return parties[:, :0]

    def __len__(self) -> int:
        return len(self.layout.lengths)

    def take(self, dialogues: Array) -> "Bags":
        layout = Layout(self.layout.lengths[dialogues])
        rows = np.arange(len(layout.owner)) + (self.layout.first[dialogues] - layout.first)[layout.owner]
        return Bags(self.counts[rows], self.speakers[rows], layout)

    def words_only(self) -> "Bags":
        return Bags(self.counts, np.zeros_like(self.speakers), self.layout)

    def batches(self, size: int) -> list["Bags"]:
        return [self.take(np.arange(start, min(start + size, len(self)))) for start in range(0, len(self), size)]


class StateLexicon:
    """A state model's words and speakers. Column 0 counts every unknown word."""

    def __init__(self, shares: dict[str, float], speakers: list[str]) -> None:
        self.shares, self.speakers = shares, speakers
        self._vocabulary = Vocabulary(list(shares))
        self.words = ["", *shares]

    @classmethod
    def of(cls, corpus: Corpus) -> "StateLexicon":
        calls = [[word for utterance in dialogue.utterances for word in utterance.words] for dialogue in corpus]
        return cls(word_shares(calls, 3, MAX_WORDS), common_speakers(corpus))

    def bags(self, corpus: Corpus) -> Bags:
        utterances = utterances_of(corpus)
        ids = [self._vocabulary.encode(utterance.words) for utterance in utterances]
        columns = np.fromiter(chain.from_iterable(ids), np.int64) - 1  # padding has no column
        rows = np.repeat(np.arange(len(ids)), [len(turn) for turn in ids])
        counts = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(ids), len(self.words)))
        names = np.array([utterance.speaker.casefold() for utterance in utterances])
        speakers = (names[:, None] == np.array(self.speakers, str)).astype(float)
        return Bags(counts, speakers, Layout(np.array([len(dialogue.utterances) for dialogue in corpus])))
