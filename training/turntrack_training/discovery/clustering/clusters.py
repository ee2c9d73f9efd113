"""Groups of turns that share a subject, found at the scale that suits the calls."""

from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.discovery import settings
from turntrack_training.discovery.clustering.passages import WHOLE, Passages
from turntrack_training.discovery.clustering.stretches import cluster_stretches, smoothed
from turntrack_training.discovery.clustering.vectors import Meanings
from turntrack_training.labels.settings import LONG_CALL
from turntrack_training.labels.turns import Turns

WORDS_A_CLUSTER = 6  # at the least
_UNIFORM = 0.55  # the mean cosine between clusters, above which all calls use much the same words
STRETCHES = 0  # as a scale: subjects that last only some turns


class Clusters(NamedTuple):
    of_turn: Array  # [turn]
    weights: Array  # [turn]: near 0 in closings, and in steps that many topics share
    scale: float  # `STRETCHES`, or the words in a passage, up to `WHOLE`
    second_reasons: float = 0.0  # the share of calls in which a second subject was seen, if one was sought
    are_alike: bool = False  # whether they differ so little that the calls may have one topic

    @property
    def members(self) -> Array:
        """[turn, cluster], of booleans."""
        return np.equal.outer(self.of_turn, np.arange(self.of_turn.max() + 1))


def find_clusters(
    turns: Turns, count: int | None = None, several: bool | None = None, meanings: Meanings | None = None, seed: int = 0
) -> Clusters:
    """Unless `several` says which, subjects are sought within calls, and kept if most calls have two."""
    second_reasons = 0.0
    if several or (several is None and np.median(turns.layout.lengths) > 1):
        # Not by the count, which would split calls that have one reason into their steps.
        within = clusters_at(_scale_within(turns), turns, None, meanings, seed)
        second_reasons = _second_reasons(turns, within)
        if several or second_reasons > 0.5:
            found = clusters_at(within.scale, turns, count, meanings, seed) if count else within
            return found._replace(second_reasons=second_reasons)
    return clusters_at(WHOLE, turns, count, meanings, seed)._replace(second_reasons=second_reasons)


def clusters_at(scale: float, turns: Turns, count: int | None, meanings: Meanings | None, seed: int) -> Clusters:
    """Too many are made first, and then reduced to `count`, or to those that differ."""
    room = max(count or 2, min(turns.most_topics, len(turns.words) // WORDS_A_CLUSTER))
    start = min(room, max(settings.STRETCH_START if scale == STRETCHES else settings.PASSAGE_START, 2 * (count or 0)))
    if scale == STRETCHES:
        stretches = cluster_stretches(turns, start, count, seed, meanings.vectors if meanings else None)
        return Clusters(stretches.clusters, stretches.business, scale)
    passages = Passages(turns, scale, seed, meanings)
    found = passages.cluster(start, count, seed)
    clusters = Clusters(found[passages.of_turn], turns.body, scale, are_alike=passages.likeness(found) > _UNIFORM)
    # A passage ends anywhere, and the words tell where its topic does.
    for _ in range(0 if scale == WHOLE else settings.RECUTS):
        evidence = turns.evidence(clusters.members * turns.body[:, None], turns.content)
        clusters = clusters._replace(of_turn=smoothed(turns, evidence, change_rate(turns, clusters)))
    return clusters


def change_rate(turns: Turns, clusters: Clusters) -> float:
    """The share of turns at which a call changes its cluster."""
    return (len(turns.segments(clusters.of_turn)) - len(turns.corpus) + 1e-6) / len(turns)


def _scale_within(turns: Turns) -> float:
    """In long calls, the size at which a passage best foretells the next, unless that is the smallest."""
    if np.median(turns.layout.total(turns.says.sum(1))) < LONG_CALL:
        return STRETCHES
    size = max(settings.PASSAGES, key=lambda size: Passages(turns, size).persistence())
    return STRETCHES if size == settings.PASSAGES[0] else size


def _second_reasons(turns: Turns, clusters: Clusters) -> float:
    """The share of calls that have two clusters, each for a seventh of its turns and for more than one."""
    sizes = turns.layout.total(clusters.members * clusters.weights[:, None])  # [call, cluster], in turns
    is_present = sizes > np.maximum(1.5, sizes.sum(1, keepdims=True) / 7)
    return float(np.mean(is_present.sum(1) > 1))
