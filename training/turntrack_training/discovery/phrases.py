"""The phrases that tell clusters apart, for the topics file."""

from collections.abc import Sequence

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.discovery import settings
from turntrack_training.keywords import Keywords
from turntrack_training.labels.turns import Turns

MAX_PHRASES = 15
_CANDIDATES = 300


class Phrasebook:
    """Each cluster's most telling phrases, of those that other clusters seldom use. No two clusters share one."""

    def __init__(self, turns: Turns, keywords: Keywords, clusters: Array, weights: Array) -> None:
        """`clusters` and `weights` are [turn]."""
        self._turns, self._starts = turns, turns.segments(clusters)
        members = np.equal.outer(clusters, np.arange(clusters.max() + 1))
        self._segments = members[self._starts] & (np.maximum.reduceat(weights, self._starts) > 0.5)[:, None]
        weighted = members * weights[:, None]
        precision = (keywords.in_turns.T @ weighted) / ((keywords.in_turns.T @ weights)[:, None] + 2)  # [term, cluster]
        is_owned = precision == precision.max(1, keepdims=True, initial=0)
        chance = weighted.sum(0) / (weights.sum() + 1e-9)
        taken: set[str] = set()
        self.phrases: list[list[str]] = [[] for _ in chance]
        for offered in (
            precision * is_owned,
            precision,
        ):  # a cluster that has no term of its own takes one that is left
            for cluster, chosen in enumerate(self.phrases):
                # A cluster that no phrase sets well apart, as one that an encoder found, takes the best that there are.
                least = min(
                    max(settings.PRECISION, (1 + chance[cluster]) / 2), 0.8 * offered[:, cluster].max(initial=0)
                )
                worth = keywords.worth(np.flatnonzero(weighted[:, cluster] > 0.5)) * (offered[:, cluster] > least)
                for phrase in [] if chosen else keywords.ranked(worth, _CANDIDATES):
                    stem = phrase.removesuffix("s")
                    if len(chosen) < MAX_PHRASES and stem not in taken and not any(other in phrase for other in chosen):
                        taken.add(stem)
                        chosen.append(phrase)

    def reach(self, phrases: Sequence[str]) -> Array:
        """[cluster]: the share of its segments in which one of the phrases is said."""
        is_heard = np.logical_or.reduceat(self._turns.saying(phrases), self._starts)
        return np.asarray(is_heard.astype(float) @ self._segments / (self._segments.sum(0) + 1e-9))
