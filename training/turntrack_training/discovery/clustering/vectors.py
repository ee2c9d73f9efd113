"""The steps from words to clusters that both methods take."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.discovery import settings
from turntrack_training.labels.turns import Turns

FITTED_POINTS = 10_000


class Meanings(NamedTuple):
    vectors: Array  # [turn, dimension], with zeros for a turn in which nothing was said
    share: float  # how much they count for in a short call, beside its words

    @classmethod
    def of(cls, turns: Turns, encoder: Encoder, is_taught: bool) -> "Meanings":
        """An encoder that was taught these calls knows all their words, so the words add nothing to it."""
        is_spoken = np.array([[any(map(str.isalpha, text))] for text in turns.texts])
        return cls(encoder.of_texts(turns.texts) * is_spoken, 1.0 if is_taught else settings.MEANING)


def weighted_by_rarity(counts: sparse.csr_array) -> sparse.csr_array:
    """Tf-idf, with rows of unit length."""
    return sparse.csr_array(TfidfTransformer().fit_transform(counts))


def principal(rows: Array | sparse.csr_array, dimensions: int, seed: int) -> Array:
    """[row, dimension]: the rows along their main singular vectors."""
    left, sizes, _ = randomized_svd(rows.astype(np.float32), min(dimensions, *rows.shape), n_iter=3, random_state=seed)
    return np.asarray(left * sizes)


def slow_directions(features: Array, agreement: sparse.csr_array, count: int) -> Array:
    """[turn, direction]: those in which a turn best agrees with its neighbours (slow feature analysis).

    `features` is [turn, feature], and `agreement` is [turn, turn]: how much two turns should agree.
    """
    centred = features - features.mean(0)
    spreads, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    white = centred @ (axes / np.sqrt(np.abs(spreads) + 0.05 * spreads.mean() + 1e-9))
    slowness, axes = np.linalg.eigh(white.T @ (agreement.astype(np.float32) @ white) / len(white))
    return np.asarray(white @ axes[:, -count:] * np.sqrt(np.maximum(slowness[-count:], 0)), float)


def in_common(first: Array, second: Array, count: int) -> Array:
    """[call, direction]: what the two sides of each call, both [call, axis], say alike (partial least squares).

    Both sides speak of a call's topic. An agent's script, or a caller's way of greeting, is on one side alone.
    """
    first, second = first - first.mean(0), second - second.mean(0)
    left, _, right = np.linalg.svd(first.T @ second, full_matrices=False)
    return np.asarray(normalize(normalize(first @ left[:, :count]) + normalize(second @ right[:count].T)))


def drawn_together(points: Array, neighbours: int, seed: int) -> Array:
    """Each point, moved a few times to the mean of its nearest. Dense groups tighten, whatever their shape."""
    fitted = _fitted(points, seed)
    distances, columns = NearestNeighbors(n_neighbors=neighbours + 1).fit(points[fitted]).kneighbors(points)
    # As in UMAP, distance counts from the nearest other point, and in each point's own measure.
    beyond = np.maximum(0, distances - distances[:, [1]])
    weights = np.exp(-2 * beyond / (beyond.mean(1, keepdims=True) + 1e-9))
    rows = np.repeat(np.arange(len(points)), neighbours + 1)
    nearest = sparse.csr_array((weights.ravel(), (rows, columns.ravel())), (len(points), len(fitted)))
    mutual, pulled = nearest[fitted].maximum(nearest[fitted].T), points[fitted]
    for _ in range(settings.PULLS - 1):
        pulled = normalize(mutual @ pulled)
    return np.asarray(normalize(nearest @ pulled)) if settings.PULLS else points


def k_means(points: Array, count: int, seed: int, weights: Array | None = None, starts: int = 2) -> Array:
    """[point]: its cluster. There are fewer than `count` if the points are too much alike."""
    fitted = _fitted(points, seed)
    count = min(count, len(np.unique(points[fitted].round(4), axis=0)))
    model = KMeans(count, n_init=starts, random_state=seed)
    model.fit(points[fitted], sample_weight=None if weights is None else weights[fitted] + 1e-6)
    return np.unique(model.predict(points), return_inverse=True)[1]


def merge_closest(clusters: Array, likeness: Array, sizes: Array) -> Array:
    """The clusters, with two made one: those that are most alike, [cluster, cluster], allowing for their sizes."""
    joint_size = np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    cost = (1 - likeness) * joint_size**settings.SIZE_POWER
    np.fill_diagonal(cost, np.inf)
    merged, kept = np.unravel_index(cost.argmin(), cost.shape)
    return np.unique(np.where(clusters == merged, kept, clusters), return_inverse=True)[1]


def _fitted(points: Array, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(len(points))[:FITTED_POINTS]
