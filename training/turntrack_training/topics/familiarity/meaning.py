"""How far a turn's meaning speaks for each reason for calling, in whatever words it is put.

Sentence vectors are first whitened by how they vary within a topic. That shrinks what any call has, such as greetings,
names and times, and stretches what no training call has. So a long vector has a subject, and its direction tells which.
"""

from importlib.resources import files
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from turntrack.intake.text import Vocabulary, tokenize
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.onnx_graph import GraphBuilder

SHRINKAGE = 0.3  # of the mean variance, which is added in every direction
# The rest were chosen together on dev calls of several corpora, and are in nats.
# A turn speaks for a topic by its cosine with the topic's direction, from NEAR on.
NEAR, PER_COSINE, MOST_BY_VECTOR = 0.18, 8.0, 0.75
# So does each word, by its cosine with the topic's key words.
NEAR_WORD, PER_WORD, MOST_BY_WORDS = 0.4, 1.9, 1.5
KEY_WORDS, NEAR_KEY_WORD = 12, 0.1
# A turn speaks against every topic by the length of its vector beyond LONG, where the usual length is 1.
LONG, PER_LENGTH = 1.27, 1.1
# And by its words, since a long turn on a known topic would have shown it. A bare "yes" changes next to nothing.
FOR_NO_WORDS, FOR_MANY_WORDS, HALFWAY_WORDS = 0.07, -0.75, 30.0
# Anger or a request to hold is no subject. A turn loses its say between these cosines with a line of any_subject.txt.
FULL_SAY, NO_SAY = 0.48, 0.62
_KNOWN_SHARE = 0.95  # of those lines' words, which an encoder must know to be asked about them


class Meaning(NamedTuple):
    encoder: Encoder
    centre: Array  # [dimension]
    whitening: Array  # [dimension, dimension]
    directions: Array  # [dimension, reason]
    any_subject: Array  # [dimension, line]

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
        directions = normalize(normalize(means @ whitening) + normalize(openings @ whitening))
        return cls(encoder, centre, whitening, directions.T, _any_subject(encoder).T)

    def subject_words(self, vocabulary: Vocabulary, odds: Array) -> Array:
        """[token id, reason], in nats. `odds` has the words' log odds by their counts.

        A topic's key words are those that both their counts and their meaning give to it, such as "ride" and "driver".
        Any word near their mean speaks for it, so "taxi" does even if few calls said that.
        """
        reasons = self.directions.shape[1]
        table = np.zeros((len(vocabulary), reasons))
        words = [word for word in vocabulary.words if word.isalpha() and word in self.encoder.ids]
        if not words:
            return table
        ids, vectors = [vocabulary.ids[word] for word in words], self.encoder([[word] for word in words])
        cosines = normalize((vectors - self.centre) @ self.whitening) @ self.directions
        weights = odds[ids, :reasons].clip(0) * (cosines - NEAR_KEY_WORD).clip(0)
        weights[weights < np.sort(weights, 0)[-KEY_WORDS:][0]] = 0
        vectors = normalize(vectors - vectors.mean(0))
        table[ids] = PER_WORD * (vectors @ normalize(weights.T @ vectors).T - NEAR_WORD).clip(0)
        return table

    def evidence(self, vectors: Array, by_words: Array, words: Array) -> Array:
        """[turn, reason], in nats. `by_words` sums `subject_words` over each turn; `words` [turn, 1] counts them."""
        whitened = (vectors - self.centre) @ self.whitening
        lengths = np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-6
        by_vector = PER_COSINE * (whitened @ self.directions / lengths - NEAR)
        usual = FOR_MANY_WORDS + (FOR_NO_WORDS - FOR_MANY_WORDS) * HALFWAY_WORDS / (words + HALFWAY_WORDS)
        in_favour = by_vector.clip(0, MOST_BY_VECTOR) + by_words.clip(0, MOST_BY_WORDS)
        return np.asarray(in_favour + usual - PER_LENGTH * (lengths - LONG).clip(0))

    def evidence_step(self, g: GraphBuilder, vectors: str, by_words: str, words: str) -> str:
        """`evidence` in ONNX."""
        whitened = g.op("MatMul", g.op("Sub", vectors, self.centre), self.whitening)
        lengths = g.op("Add", g.op("Sqrt", g.total(g.op("Mul", whitened, whitened), len(self.centre))), 1e-6)
        cosines = g.op("Div", g.op("MatMul", whitened, PER_COSINE * self.directions), lengths)
        by_vector = g.op("Sub", cosines, PER_COSINE * NEAR)
        in_favour = g.op("Add", g.op("Clip", by_vector, 0.0, MOST_BY_VECTOR), g.op("Min", by_words, MOST_BY_WORDS))
        usual = g.op("Div", (FOR_NO_WORDS - FOR_MANY_WORDS) * HALFWAY_WORDS, g.op("Add", words, HALFWAY_WORDS))
        against = g.op("Mul", g.op("Relu", g.op("Sub", lengths, LONG)), PER_LENGTH)
        return g.op("Add", in_favour, g.op("Sub", g.op("Add", usual, FOR_MANY_WORDS), against))

    def say(self, vectors: Array) -> Array:
        """[turn, 1]: the share of a turn's evidence that counts, which is 0 if any call could have the turn."""
        nearest = (vectors @ self.any_subject).max(1, keepdims=True)
        return np.asarray((NO_SAY - nearest) / (NO_SAY - FULL_SAY)).clip(0, 1)

    def say_step(self, g: GraphBuilder, vectors: str) -> str:
        """`say` in ONNX."""
        nearest = g.op("ReduceMax", g.op("MatMul", vectors, self.any_subject), [1])
        return g.op("Clip", g.op("Div", g.op("Sub", NO_SAY, nearest), NO_SAY - FULL_SAY), 0.0, 1.0)


def _any_subject(encoder: Encoder) -> Array:
    """[line, dimension]. The lines are English, so an encoder for another language gets one row of zeros."""
    rows = files(__package__).joinpath("any_subject.txt").read_text("utf-8").splitlines()[1:]
    lines = [tokenize(line) for row in rows for line in row.split(" | ")]
    is_known = [word in encoder.ids for line in lines for word in line if word.isalpha()]
    return encoder(lines) if np.mean(is_known) > _KNOWN_SHARE else np.zeros((1, encoder.width))
