"""How far a turn's meaning speaks for each reason for calling, in whatever words it is put.

Sentence vectors are first whitened by how they vary within a topic. That shrinks what any call has, such as greetings,
names and times, and stretches what no training call has. So a long vector has a subject, and its direction tells which.
"""

from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from turntrack.intake.text import UNKNOWN, Vocabulary
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.onnx_graph import GraphBuilder

SHRINKAGE = 0.3  # of the mean variance, which is added in every direction
# The rest are in nats. A turn speaks for a topic by its cosine with the topic's direction, from NEAR on.
NEAR, PER_COSINE = 0.15, 5.1
# So does a word that is the topic's by both its counts and its own cosine: "hotel", but not "please".
NEAR_WORD, PER_WORD = 0.25, 3.1
MOST_EVIDENCE = 0.88  # from each of the two
# A turn speaks against every topic by the length of its vector beyond LONG, where the usual length is 1.
LONG, PER_LENGTH = 1.13, 0.8
# And by its words, since a long turn on a known topic would have shown it. A bare "yes" changes next to nothing.
FOR_NO_WORDS, FOR_MANY_WORDS, HALFWAY_WORDS = 0.22, -0.27, 8.0


class Meaning(NamedTuple):
    encoder: Encoder
    centre: Array  # [dimension]
    whitening: Array  # [dimension, dimension]
    directions: Array  # [dimension, reason]

    @classmethod
    def of(cls, encoder: Encoder, vectors: Array, reason_of: Array, begins: Array) -> "Meaning":
        """`reason_of` is one-hot [turn, reason]. A turn that `begins` a segment names its subject, and weighs more."""
        centre = vectors.mean(0, dtype=float)
        centred = vectors - centre
        means, openings = (rows.T @ centred / rows.sum(0).clip(1)[:, None] for rows in (reason_of, reason_of * begins))
        within = centred - reason_of @ means
        variances, axes = np.linalg.eigh(within.T @ within / len(within))
        whitening = axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-6)
        whitening /= np.linalg.norm(centred @ whitening, axis=1).mean() + 1e-9
        return cls(
            encoder, centre, whitening, normalize(normalize(means @ whitening) + normalize(openings @ whitening)).T
        )

    def subject_words(self, vocabulary: Vocabulary, odds: Array) -> Array:
        """[token id, reason], in nats. `odds` has the words' log odds by their counts."""
        vectors = self.encoder([[word] for word in vocabulary.words])
        cosines = np.pad(
            normalize((vectors - self.centre) @ self.whitening) @ self.directions, ((UNKNOWN + 1, 0), (0, 0))
        )
        return np.asarray(PER_WORD * (cosines - NEAR_WORD).clip(0) * odds[:, : cosines.shape[1]].clip(0))

    def evidence(self, vectors: Array, by_words: Array, words: Array) -> Array:
        """[turn, reason], in nats. `by_words` sums `subject_words` over each turn; `words` [turn, 1] counts them."""
        whitened = (vectors - self.centre) @ self.whitening
        lengths = np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-6
        by_vector = PER_COSINE * (whitened @ self.directions / lengths - NEAR)
        usual = FOR_MANY_WORDS + (FOR_NO_WORDS - FOR_MANY_WORDS) * HALFWAY_WORDS / (words + HALFWAY_WORDS)
        in_favour = by_vector.clip(0, MOST_EVIDENCE) + by_words.clip(0, MOST_EVIDENCE)
        return np.asarray(in_favour + usual - PER_LENGTH * (lengths - LONG).clip(0))

    def step(self, g: GraphBuilder, vectors: str, by_words: str, words: str) -> str:
        """`evidence` in ONNX."""
        whitened = g.op("MatMul", g.op("Sub", vectors, self.centre), self.whitening)
        lengths = g.op("Add", g.op("Sqrt", g.total(g.op("Mul", whitened, whitened), len(self.centre))), 1e-6)
        cosines = g.op("Div", g.op("MatMul", whitened, PER_COSINE * self.directions), lengths)
        by_vector = g.op("Sub", cosines, PER_COSINE * NEAR)
        in_favour = g.op("Add", *(g.op("Clip", nats, 0.0, MOST_EVIDENCE) for nats in (by_vector, by_words)))
        usual = g.op("Div", (FOR_NO_WORDS - FOR_MANY_WORDS) * HALFWAY_WORDS, g.op("Add", words, HALFWAY_WORDS))
        against = g.op("Mul", g.op("Relu", g.op("Sub", lengths, LONG)), PER_LENGTH)
        return g.op("Add", in_favour, g.op("Sub", g.op("Add", usual, FOR_MANY_WORDS), against))
