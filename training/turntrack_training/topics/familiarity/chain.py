"""Follows a call through a sticky chain over the known topics and one unfamiliar topic, whose belief is the answer.

The network's confidence is a poor guide to what is unfamiliar, so this does without it. With a sentence encoder, each
reason for calling has a second state: the same subject in other words, which only the turns' meaning speaks for. So a
call that sounds like the training calls is judged by its words too, and no other call loses its topic by its wording.
"""

import random
from typing import NamedTuple

import numpy as np

from turntrack.core.reading import UNFAMILIAR_FROM, is_reason
from turntrack.intake.text import Vocabulary
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array, Chain, forward
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.onnx_graph import GraphBuilder
from turntrack_training.speech import as_speech
from turntrack_training.topics.batches import meanings_of
from turntrack_training.topics.counts.bags import bags, word_mask
from turntrack_training.topics.counts.word_chain import layout_of
from turntrack_training.topics.familiarity.meaning import Meaning
from turntrack_training.topics.familiarity.words import word_odds

# The words of a turn are far from independent: each counts for WORD_WEIGHT / (1 + words / HALVING_WORDS).
WORD_WEIGHT, HALVING_WORDS = 0.7, 16.0
STAY = 0.95
# With an encoder. In the usual words, a topic's evidence is these multiples of that from words and from meaning.
WORD_WEIGHT_BESIDE_MEANING, MEANING_WEIGHT = 0.46, 5.8
FIRST_UNFAMILIAR, TO_OTHER_WORDS = 0.28, 0.002
# The chances of a new subject, and of an unfamiliar one, from the usual words and from other words; and of a way back.
FROM_USUAL, FROM_OTHER, BACK = (0.035, 0.006), (0.01, 0.005), 0.15
# A turn names an unfamiliar subject if it multiplies the odds of one by the first. A later turn that multiplies them by
# less than the second, or leaves them under the third, shows that it did not.
NAMING_GAIN, DENYING_GAIN, LEAST_ODDS = 2.0, 0.25, 0.01
FALSE_ALARMS = 0.02  # at most this share of held-out turns is called unfamiliar


class Familiarity(NamedTuple):
    """Its states are the topics, with the reasons first; each reason in other words; and the unfamiliar topic."""

    vocabulary: Vocabulary
    table: Array  # [token id, state]: what a word says for each known state; last, 1 if the word counts
    topics: int
    meaning: Meaning | None = None
    odds: float = 1.0  # calibrates the belief

    @classmethod
    def of(cls, corpus: Corpus, vocabulary: Vocabulary, encoder: Encoder | None) -> "Familiarity":
        turns = [said for said in utterances_of(corpus) if said.tag]
        topics = sorted({said.topic or "" for said in turns}, key=lambda topic: (not is_reason(topic), topic))
        topic_of, reasons = np.array([topics.index(said.topic or "") for said in turns]), sum(map(is_reason, topics))
        odds, is_word = word_odds(turns, topic_of, vocabulary), word_mask(vocabulary)
        if not (encoder and reasons):
            return cls(vocabulary, np.c_[odds, is_word], len(topics))
        begins = np.array([[said.tag == f"B-{said.topic}"] for said in turns])
        meaning = Meaning.of(encoder, meanings_of(turns, encoder), topic_of[:, None] == np.arange(reasons), begins)
        return cls(vocabulary, np.c_[odds, meaning.subject_words(vocabulary, odds), is_word], len(topics), meaning)

    @property
    def states(self) -> int:
        return int(self.table.shape[1])

    def chances(self, corpus: Corpus) -> Array:
        """[turn]: the probability that the subject is unfamiliar, from the turns so far."""
        turns = utterances_of(corpus)
        by_counts, by_words, words = np.hsplit(bags(turns, self.vocabulary) @ self.table, [self.topics, -1])
        evidence = np.pad(by_counts * self._word_weight / (1 + words / HALVING_WORDS), ((0, 0), (0, self._rest)))
        if self.meaning:
            vectors = meanings_of(turns, self.meaning.encoder)
            evidence += self.meaning.evidence(vectors, by_words, words) @ self._spread()
            evidence *= self.meaning.say(vectors)
        start, moves = self._transitions()
        with np.errstate(divide="ignore"):  # some moves are impossible
            chain = Chain(np.log(start), np.log(moves), np.zeros(self.states))
        belief = forward(chain, evidence, layout_of(corpus)).filtered[:, -1]
        return np.asarray(self.odds * belief / (self.odds * belief + 1 - belief))

    def calibrated(self, held_out: list[Corpus]) -> "Familiarity":
        """With the odds lowered, if need be, until each set of familiar calls has few false alarms."""
        limit = min(max(np.quantile(self.chances(calls), 1 - FALSE_ALARMS) for calls in held_out), 1 - 1e-4)
        return self._replace(odds=float((1 - limit) / limit)) if limit > UNFAMILIAR_FROM else self

    def initial_carry(self) -> Array:
        """The prior for the next turn, and then the turns since an unfamiliar subject was named."""
        return np.append(self._transitions()[0], 0)

    def step(self, g: GraphBuilder, sums: str, vectors: str | None, carry: str) -> tuple[str, str, str]:
        """`chances` for one turn in ONNX, from its rows' sum; how many turns the subject has had; and the carry."""
        by_counts, by_words, words = g.split(sums, [self.topics, self._rest - 1, 1])
        prior, turns = g.split(carry, [self.states, 1])
        weight = g.op("Div", self._word_weight * HALVING_WORDS, g.op("Add", words, HALVING_WORDS))
        evidence = g.op("Pad", g.op("Mul", by_counts, weight), [0, 0, 0, self._rest])
        if self.meaning and vectors:
            by_meaning = g.op("MatMul", self.meaning.evidence_step(g, vectors, by_words, words), self._spread())
            evidence = g.op("Mul", g.op("Add", evidence, by_meaning), self.meaning.say_step(g, vectors))
        belief = g.normalised(g.op("Mul", g.op("Softmax", evidence), prior), self.states)
        odds = self._odds(g, belief)
        chance = g.op("Sub", 1.0, g.op("Div", 1 / self.odds, g.op("Add", odds, 1 / self.odds)))

        gain = g.op("Div", odds, self._odds(g, prior))
        least_gain = g.op("Where", g.op("Greater", turns, 0.0), DENYING_GAIN, NAMING_GAIN)
        goes_on = g.op("And", g.op("Greater", gain, least_gain), g.op("Greater", odds, LEAST_ODDS))
        turns = g.op("Where", goes_on, g.op("Add", turns, 1.0), 0.0)
        return chance, turns, g.op("Concat", g.op("MatMul", belief, self._transitions()[1]), turns, axis=1)

    def _odds(self, g: GraphBuilder, belief: str) -> str:
        known, unfamiliar = g.split(belief, [self.states - 1, 1])
        return g.op("Div", unfamiliar, g.total(known, self.states - 1))

    @property
    def _rest(self) -> int:
        """The states that counts say nothing of."""
        return self.states - self.topics

    @property
    def _word_weight(self) -> float:
        return WORD_WEIGHT_BESIDE_MEANING if self.meaning else WORD_WEIGHT

    def _spread(self) -> Array:
        """[reason, state]: what each reason's meaning adds to its two states."""
        reasons = self._rest - 1
        return MEANING_WEIGHT * np.eye(reasons, self.states) + np.eye(reasons, self.states, self.topics)

    def _transitions(self) -> tuple[Array, Array]:
        """The chances of each first state, and [state, next state]."""
        if not self.meaning:
            return np.full(self.states, 1 / self.states), STAY * np.eye(self.states) + (1 - STAY) / self.states
        topics, reasons = self.topics, self._rest - 1
        moves, usual, other = np.zeros((self.states, self.states)), slice(topics), slice(topics, -1)
        moves[usual, usual], moves[usual, -1] = FROM_USUAL[0] / topics, FROM_USUAL[1]
        moves[other, other], moves[other, -1] = FROM_OTHER[0] / reasons, FROM_OTHER[1]
        moves[:reasons, other], moves[reasons:topics, other] = (
            TO_OTHER_WORDS * np.eye(reasons),
            TO_OTHER_WORDS / reasons,
        )
        moves[-1, usual] = BACK / topics
        start = np.r_[np.full(topics, (1 - FIRST_UNFAMILIAR) / topics), np.zeros(reasons), FIRST_UNFAMILIAR]
        return start, moves + np.diag(1 - moves.sum(1))


def fit_familiarity(vocabulary: Vocabulary, encoder: Encoder | None, train: Corpus, dev: Corpus) -> Familiarity:
    rng = random.Random(0)
    spoken = [as_speech(dialogue, rng) for dialogue in dev]
    return Familiarity.of(train, vocabulary, encoder).calibrated([dev, spoken])
