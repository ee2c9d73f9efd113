"""One speaker's distinct turns, and how alike any text is to each of them."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from turntrack_training.chain import Array
from turntrack_training.signals.features import Features, Rows

MAX_TEXTS = 20_000
_NEIGHBOURS = 15
_NEAR, _CLOSE = 0.3, 0.6  # the cosines at which a neighbour begins to count, and counts in full
_WITH_NEIGHBOURS, _ALONE, _WORDS = 0.45, 0.22, 0.33  # the parts of likeness
_WHITENING = 10  # times the mean variance is added to that of each direction, so only the widest are narrowed
_SINGULAR_VECTORS = 200
_BLOCK = 1000


class Points(NamedTuple):
    """Texts, in the form whose dot product is their likeness."""

    vectors: Array
    terms: sparse.csr_array


class Turns:
    """Likeness has three parts: of two texts' vectors, of those blended with their neighbours', and of their words.

    Blending draws a natural group of turns together, so that five examples reach all of it. Far neighbours do not
    count, or an example of what nobody said would be drawn into the nearest group.
    """

    def __init__(self, said: Sequence[str], features: Features, seed: int) -> None:
        counts = Counter(said)
        self.texts = list(counts) if len(counts) <= MAX_TEXTS else _drawn(said, seed)
        self.counts = np.array([counts[text] for text in self.texts], float)
        self.shares = self.counts / self.counts.sum()
        self.rows, self._features = features.of(self.texts), features
        self.has_encoder = features.encoder is not None
        if features.encoder is None:
            self._axes = randomized_svd(self.rows.terms, _SINGULAR_VECTORS, n_iter=2, random_state=seed)[2].T

        raw = self._raw_vectors(self.rows)
        self._usual_length = np.median(np.linalg.norm(raw, axis=1)) + 1e-9
        self._centre = self.shares @ raw
        variances, axes = np.linalg.eigh(np.cov(raw, rowvar=False, bias=True).reshape(len(self._centre), -1))
        self._whitening = axes / np.sqrt(1 + variances.clip(0) / (_WHITENING * variances.mean() + 1e-9))
        self._vectors = self._whitened(raw)
        neighbours = self._neighbours(self._vectors)
        self._blended_once = normalize(self._vectors + neighbours @ self._vectors)
        self.points = Points(self._blended(self._vectors, neighbours), self.rows.terms)
        self._mean = self.shares @ self.points.vectors, self.shares @ self.points.terms
        self._placed: dict[str, Array] = {}  # a review asks for the same examples after every answer

    def place(self, texts: Sequence[str]) -> Points:
        if new := [text for text in texts if text not in self._placed]:
            vectors = self._whitened(self._raw_vectors(self._features.of(new, examples=True)))
            self._placed.update(zip(new, self._blended(vectors, self._neighbours(vectors)), strict=True))
        return Points(np.array([self._placed[text] for text in texts]), self._features.terms_of(texts, examples=True))

    def likeness(self, these: Points, those: Points) -> Array:
        """[this, that]. The average turn is the origin, so it is like nothing."""
        vector, terms = self._mean
        first, second = (points.vectors @ vector + _WORDS * (points.terms @ terms) for points in (these, those))
        products = these.vectors @ those.vectors.T + _WORDS * (these.terms @ those.terms.T).toarray()
        return np.asarray(products - first[:, None] - second + vector @ vector + _WORDS * (terms @ terms))

    def _raw_vectors(self, rows: Rows) -> Array:
        """Without an encoder, the vectors are the words along their main singular vectors."""
        return rows.vectors if self._features.encoder else np.asarray(rows.terms @ self._axes)

    def _whitened(self, raw: Array) -> Array:
        """A text that the singular vectors hardly hold stays short, or its commonest words would speak for it."""
        held = np.square(np.linalg.norm(raw, axis=1, keepdims=True) / self._usual_length).clip(max=1)
        return np.asarray(held * normalize((raw - self._centre) @ self._whitening), np.float32)

    def _neighbours(self, vectors: Array) -> sparse.csr_array:
        """[vector, turn]: how much each of the nearest turns counts."""
        count, blocks = min(_NEIGHBOURS, len(self.texts)), []
        for start in range(0, len(vectors), _BLOCK):
            cosines = vectors[start : start + _BLOCK] @ self._vectors.T
            nearest = cosines.argpartition(-count)[:, -count:]
            weights = ((np.take_along_axis(cosines, nearest, 1) - _NEAR) / (_CLOSE - _NEAR)).clip(0, 1) ** 2
            bounds = np.arange(len(nearest) + 1) * count
            blocks.append(sparse.csr_array((weights.ravel(), nearest.ravel(), bounds), cosines.shape))
        return sparse.csr_array(sparse.vstack(blocks))

    def _blended(self, vectors: Array, neighbours: sparse.csr_array) -> Array:
        blended = normalize(vectors + neighbours @ self._blended_once) * np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.hstack([_WITH_NEIGHBOURS**0.5 * blended, _ALONE**0.5 * vectors])


def _drawn(said: Sequence[str], seed: int) -> list[str]:
    """Turns are drawn, and not texts, so that no common line is missed."""
    return list(dict.fromkeys(random.Random(seed).sample(said, len(said))))[:MAX_TEXTS]
