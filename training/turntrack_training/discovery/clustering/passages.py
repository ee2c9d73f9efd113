"""Topics that last: passages of a call are clustered by their words. A passage may be the whole call."""

import math

import numpy as np
from scipy import sparse
from scipy.special import rel_entr
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from turntrack_training.chain import Array
from turntrack_training.discovery import settings
from turntrack_training.discovery.clustering.vectors import (
    Meanings,
    drawn_together,
    in_common,
    k_means,
    merge_closest,
    principal,
    weighted_by_rarity,
)
from turntrack_training.labels.edges import so_far
from turntrack_training.labels.settings import SENTENCE
from turntrack_training.labels.turns import MIN_CALLS, Sparse, Turns

WHOLE = math.inf  # as a passage's size, in words
_SAID = 0.3  # of a turn's weight, from which its words count as said
_CLEARLY = 0.02  # two silhouettes differ by less than this by chance


class Passages:
    """Each call, cut into equal passages of about `size` words."""

    def __init__(self, turns: Turns, size: float, seed: int = 0, meanings: Meanings | None = None) -> None:
        layout, words = turns.layout, turns.says.sum(1)
        totals = layout.total(words)[layout.owner] + 1
        place = (so_far(words, layout) - words) * np.maximum(1, np.round(totals / size)) // totals
        starts = turns.segments(place)
        self.of_turn = np.searchsorted(starts, np.arange(len(turns)), "right") - 1
        self._goes_on = layout.depth[starts] > 0

        def weights_of(counted: Array) -> Sparse:
            weights = reason_weights(turns, counted) if size == WHOLE else counted
            return sparse.csr_array((weights, (self.of_turn, np.arange(len(turns)))))

        every, callers, agents = (weights_of(turns.body * side) for side in (1, turns.by_caller, ~turns.by_caller))
        # A long passage's words tell its topic well. A short one has too few, and needs their meaning too.
        share = meanings.share if meanings else settings.MEANING
        share *= min(1, settings.SHORT_CALL / max(1, np.median(callers @ words))) ** 2

        def points_of(weights: Sparse) -> Array:
            by_words = _by_words(turns, weights, seed)
            if meanings is None:
                return by_words
            return _mixed(by_words, _by_meaning(turns, weights, meanings.vectors, seed), share)

        self._words = words_of(turns, callers)
        self._callers_say = (callers @ turns.says > _SAID).astype(float) * (turns.content == 1)  # [passage, word]
        # `points` are [passage, axis]. To an encoder all of one trade is alike, so it has no say in what is merged.
        self._compared, self._alike = _by_words(turns, every, seed), settings.ALIKE
        if size == WHOLE and np.median(agents @ words) >= SENTENCE:
            shared = in_common(points_of(callers), points_of(agents), settings.SHARED)
            self.points = self._compared = _mixed(self._compared, shared, share)
            self._alike = settings.ALIKE_SHARED
        else:
            self.points = points_of(every)

    def persistence(self) -> float:
        """The mean cosine between a passage and the next in its call. It peaks at a size that suits the topics."""
        centred, later = normalize(self.points - self.points.mean(0)), np.flatnonzero(self._goes_on)
        return float((centred[later] * centred[later - 1]).sum() / max(1, len(later)))

    def cluster(self, start: int, count: int | None, seed: int) -> Array:
        """[passage]: its cluster. `start` clusters are merged down to `count`, or until they are unlike."""
        points = drawn_together(self.points, max(1, min(settings.NEIGHBOURS, len(self.points) // start)), seed)
        clusters = k_means(points, start, seed)
        if count is None:
            centred = self._compared - self._compared.mean(0)
            while (alike := np.triu(_cosines(centred, clusters), 1)).max() > self._alike:
                clusters = merge_closest(clusters, alike, np.ones(len(alike)))
            return self._without_chance_clusters(clusters)
        # Merging suits a few large topics among small ones. Of many topics it leaves specks, and joins real ones.
        even = k_means(points, count, seed, starts=40)
        if count >= settings.MANY_TOPICS or clusters.max() < count:
            return even
        while clusters.max() >= count:
            clusters = merge_closest(clusters, _cosines(points, clusters), np.bincount(clusters))
        uneven_fit, even_fit = (
            silhouette_score(points, way, sample_size=3000, random_state=seed) for way in (clusters, even)
        )
        return even if even_fit > uneven_fit + _CLEARLY else clusters

    def _without_chance_clusters(self, clusters: Array) -> Array:
        """A topic has a word that its callers say far more than others do. Any other cluster is shared out."""
        usual = self._callers_say.mean(0) + 1e-9
        while clusters.max():
            members = np.eye(clusters.max() + 1)[clusters].T
            sizes = members.sum(1)
            evidence = sizes * rel_entr(members @ self._callers_say / sizes[:, None], usual).max(1)
            evidence[sizes < MIN_CALLS] = 0  # one odd call is no topic, however unlike the others it is
            if evidence.min() >= min(settings.OWN_WORD, evidence.max() / 4):  # few calls give little evidence at all
                break
            weakest = evidence.argmin()
            likeness = self.points @ normalize(members @ self.points).T
            likeness[:, weakest] = -np.inf
            clusters = np.unique(np.where(clusters == weakest, likeness.argmax(1), clusters), return_inverse=True)[1]
        return clusters

    def likeness(self, clusters: Array) -> float:
        """The mean cosine between what two clusters' callers say. An agent's script would make any alike."""
        between = _cosines(self._words, clusters)[np.triu_indices(clusters.max() + 1, 1)]
        return float(between.mean()) if between.size else 1.0


def reason_weights(turns: Turns, counted: Array) -> Array:
    """[turn]: how likely each counted turn is to tell the reason for its call. Sentences are, and early ones most."""
    sizes = turns.says.sum(1)
    content = np.minimum(sizes, 8) * counted
    progress = (so_far(content, turns.layout) - content) / (turns.layout.total(content)[turns.layout.owner] + 1e-9)
    return np.asarray(counted * np.exp(-progress) * np.minimum(1, sizes / SENTENCE))


def words_of(turns: Turns, weights: Sparse) -> Sparse:
    """[passage, word], from the `weights`, [passage, turn]."""
    return normalize(weighted_by_rarity((weights @ turns.says).log1p()) * turns.content)


def _by_words(turns: Turns, weights: Sparse, seed: int) -> Array:
    return np.asarray(normalize(principal(words_of(turns, weights), settings.DIMENSIONS, seed)))


def _by_meaning(turns: Turns, weights: Sparse, meanings: Array, seed: int) -> Array:
    # A vector has its full length however little was said, so short turns are weighted down once more.
    means = normalize(weights @ (meanings * np.minimum(1, turns.says.sum(1) / SENTENCE)[:, None] ** 2))
    return np.asarray(normalize(principal(means - means.mean(0), settings.DIMENSIONS, seed)))


def _mixed(first: Array, second: Array, share_of_second: float) -> Array:
    return np.asarray(normalize(np.hstack([first * np.sqrt(1 - share_of_second), second * np.sqrt(share_of_second)])))


def _cosines(points: Array, clusters: Array) -> Array:
    """[cluster, cluster]: between their centres."""
    centres = normalize(np.eye(clusters.max() + 1)[clusters].T @ points)
    return np.asarray(centres @ centres.T)
