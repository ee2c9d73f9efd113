"""Topics of calls that have one reason each. Too many clusters are made first, and the most alike are merged."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from turntrack_training.labels.clusters.vectors import k_means, principal, weighted_by_rarity
from turntrack_training.labels.edges import so_far
from turntrack_training.labels.turns import Turns
from turntrack_training.states.chain import Array

DIMENSIONS = 50
SENTENCE = 5  # words; a shorter turn, such as a name or "yes", counts for less
ENCODER_SHARE = 0.7  # of a call's vector
ALIKE = 0.5  # the cosine above which two clusters are one topic
SIZE_POWER = 0.35
TAU = 1.0


def reason_weights(turns: Turns) -> Array:
    """[turn]: how likely a turn is to give the reason for its call. Sentences are, and early ones most."""
    sizes = turns.says.sum(1)
    content = np.minimum(sizes, 8) * turns.body
    progress = (so_far(content, turns.layout) - content) / (turns.layout.total(content)[turns.layout.owner] + 1e-9)
    return np.asarray(turns.body * np.exp(-TAU * progress) * np.minimum(1, sizes / SENTENCE))


def cluster_calls(turns: Turns, start: int, count: int | None, seed: int, meanings: Array | None) -> Array:
    """[call]: its cluster. `meanings` is [turn, dimension], from a sentence encoder."""
    points = _points(turns, seed, meanings)
    clusters = k_means(points, start, seed, np.ones(len(points)), starts=4)
    while clusters.max() >= (count or 1):
        members = np.eye(clusters.max() + 1)[clusters]  # [call, cluster]
        centres, sizes = normalize(members.T @ points), members.sum(0)
        alike = centres @ centres.T - 9 * np.eye(len(sizes))
        if count is None and alike.max() < ALIKE:
            break
        # Ward's rule has the power 1. It keeps clusters even, but a centre has a few large topics and many small ones.
        cost = (1 - alike) * (np.outer(sizes, sizes) / np.add.outer(sizes, sizes)) ** (SIZE_POWER if count else 0)
        merged, kept = np.unravel_index(cost.argmin(), cost.shape)
        clusters = np.unique(np.where(clusters == merged, kept, clusters), return_inverse=True)[1]
    return clusters


def _points(turns: Turns, seed: int, meanings: Array | None) -> Array:
    """[call, dimension], of unit length."""
    weighted = turns.by_call @ sparse.diags_array(reason_weights(turns))
    by_words = normalize(principal(weighted_by_rarity((weighted @ turns.says).log1p()), DIMENSIONS, seed))
    if meanings is None:
        return np.asarray(by_words)
    # A vector has its full length however little was said, so short turns are weighted down once more.
    sentences = np.minimum(1, turns.says.sum(1) / SENTENCE)[:, None]
    means = normalize(weighted @ (normalize(meanings) * sentences**2))
    by_meaning = normalize(principal(means - means.mean(0), DIMENSIONS, seed))
    return np.asarray(normalize(np.hstack([by_words * (1 - ENCODER_SHARE) ** 0.5, by_meaning * ENCODER_SHARE**0.5])))
