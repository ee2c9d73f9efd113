"""The stretches of calls that have no known topic, in groups that share their words."""

from collections import Counter

import numpy as np
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.preprocessing import normalize

from turntrack_training.chain import Array
from turntrack_training.reporting.subjects.words import LEAST_CALLS, Subject, Words, incidence

MOST_GROUPS = 12
_BESIDE_LARGEST = 0.05  # smaller groups are mostly ordinary calls with odd wording
_ALIKE = 0.18  # the mean cosine from which two groups are one
_ESTABLISHED = 8  # calls; a word of fewer may be shared by chance
_CLUSTERED = 1500  # stretches; the others join the nearest group


def grouped(words: Words, stretches: list[Array]) -> list[Subject]:
    """A stretch is a list of turns. The group that is most talked about comes first."""
    if len(stretches) < LEAST_CALLS or not words.words:
        return []
    owners = words.calls.layout.owner[[stretch[0] for stretch in stretches]]
    sizes = np.array([len(stretch) for stretch in stretches])
    vectors = _telling_vectors(words, stretches, owners)
    groups = _groups(vectors)
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
    members = [own for own in members if len(set(owners[own])) >= LEAST_CALLS]
    # Turns count beside calls: a subject goes on for many turns, and odd wording for two or three.
    members.sort(key=lambda own: -sizes[own].sum() * len(set(owners[own])))
    subjects = []
    for own in members[:MOST_GROUPS]:
        is_shared = vectors[own].sign().sum(0) >= LEAST_CALLS
        if is_shared.any() and sizes[own].sum() >= _BESIDE_LARGEST * sizes[members[0]].sum():
            turns = np.concatenate([stretches[stretch] for stretch in own])
            subjects.append(words.subject(turns, vectors[own].mean(0) * is_shared))
    return subjects


def _telling_vectors(words: Words, stretches: list[Array], owners: Array) -> sparse.csr_array:
    """[stretch, word], of unit length. A word weighs by how much more it is said here than in the other turns."""
    all_turns = words.in_turns.shape[0]
    counts = incidence(stretches, all_turns) @ words.in_turns
    uses, turns = counts.sum(0), sum(map(len, stretches))
    other_uses, other_turns = words.in_turns.sum(0) - uses, all_turns - turns
    rate, other_rate = np.maximum(uses, 1) / turns, other_uses / max(1, other_turns)

    excess = np.where(rate > 2 * other_rate, 1 - other_rate / rate, 0)
    # With few other turns to go by, or none, a word is as rare as it is here.
    rarity = np.log(1 + (other_turns + 1) / (other_uses + rate))
    calls_with_it = (incidence(owners[:, None], owners.max() + 1).T @ counts).sign().sum(0)
    support = np.log(calls_with_it.clip(1, _ESTABLISHED))
    return sparse.csr_array(normalize(counts.sqrt() * (excess * rarity * support)))


def _groups(vectors: sparse.csr_array) -> Array:
    """Each stretch's group, or -1."""
    worded = np.flatnonzero(vectors.sum(1))
    if len(worded) < LEAST_CALLS:
        return np.full(vectors.shape[0], -1)
    sample = vectors[np.sort(np.random.default_rng(0).permutation(worded)[:_CLUSTERED])]
    distances = (1 - (sample @ sample.T).toarray()).clip(0)
    merging = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=1 - _ALIKE)
    labels = merging.fit_predict(distances)
    largest = [label for label, size in Counter(labels).most_common(4 * MOST_GROUPS) if size > 1] or labels[:1]
    means = np.array([sample[labels == label].mean(0) for label in largest])  # [group, word]
    likeness = vectors @ means.T
    return np.where(likeness.max(1) >= _ALIKE / 2, likeness.argmax(1), -1)
