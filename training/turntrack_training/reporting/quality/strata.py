"""Whether some calls have a trait more often than others that are like them, such as those on the same topics."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import Topics
from turntrack_training.reporting.groups import LEAST_CALLS, LEAST_RATIO

_WORTH_TESTING = 2.0  # standard deviations; nearer than this, no difference passes any level that the report uses
_NEGLIGIBLE = 1e-18
_SURE = 1e-12  # below this, an exact p-value has lost its digits


def reasons_of(topics: Topics) -> Array:
    """[call, topic]. Unfamiliar counts only as a main topic, since an outburst is often unfamiliar by itself."""
    return np.asarray((topics.has & topics.is_known) | np.eye(len(topics.names), dtype=bool)[topics.main])


def by_topics(topics: Topics | None, calls: int) -> Array:
    """[call]: its stratum. Calls are alike if they have the same topics, or where few have, the same main topic."""
    if topics is None:
        return np.zeros(calls, int)
    _, mix, sizes = np.unique(np.packbits(reasons_of(topics), axis=1), axis=0, return_inverse=True, return_counts=True)
    mix = mix.ravel()
    return np.where(sizes[mix] >= LEAST_CALLS, len(topics.names) + mix, topics.main)


def crossed(strata: Array, trait: Array) -> Array:
    """Each stratum split in two, and all numbered afresh."""
    return np.unique(2 * strata + trait, return_inverse=True)[1]


class Counts(NamedTuple):
    """By stratum, along the last axis."""

    calls: Array
    hits: Array

    @classmethod
    def of(cls, has: Array, strata: Array, among: Array) -> "Counts":
        size = strata.max() + 1
        return cls(np.bincount(strata[among], minlength=size), np.bincount(strata[among & has], minlength=size))


class Evidence(NamedTuple):
    chance: float  # the p-value, as twice the smaller tail
    score: float  # the excess of hits, in standard deviations

    @property
    def strength(self) -> tuple[float, float]:
        """Sorts the weakest first. Of two sides of one difference, that with more hits is the stronger."""
        return round(-np.log(max(self.chance, _SURE)), 6), round(abs(self.score), 6) + 1e-9 * (self.score > 0)


def evidence(own: Counts, every: Counts) -> Evidence:
    """Fisher's exact test, within strata (Birch 1964). The usual approximation overstates what a rare trait shows."""
    telling = (own.calls > 0) & (own.calls < every.calls) & (every.hits > 0) & (every.hits < every.calls)
    drawn, hits, calls, all_hits = (counts[telling] for counts in (*own, *every))
    if not telling.any():
        return Evidence(1.0, 0.0)
    share = all_hits / calls
    variance = drawn * share * (1 - share) * (calls - drawn) / (calls - 1)
    score = float((hits - drawn * share).sum() / np.sqrt(variance.sum()))
    if abs(score) < _WORTH_TESTING:
        return Evidence(1.0, score)

    leasts, spreads = zip(*map(_hypergeometric, drawn.tolist(), calls.tolist(), all_hits.tolist()), strict=True)
    chances, seen = reduce(np.convolve, spreads), hits.sum() - sum(leasts)
    tail = chances[max(0, seen) :] if score > 0 else chances[: max(0, seen + 1)]
    return Evidence(min(1.0, 2 * float(tail.sum())), score)


def _hypergeometric(drawn: int, calls: int, hits: int) -> tuple[int, Array]:
    """The fewest hits that chance might give so many drawn calls, and the chance of each count from that on."""
    counts = np.arange(max(0, drawn + hits - calls), min(drawn, hits) + 1)
    logs = -gammaln(1 + np.array([counts, hits - counts, drawn - counts, calls - hits - drawn + counts])).sum(0)
    weights = np.exp(logs - logs.max())
    is_kept = weights > _NEGLIGIBLE
    return int(counts[is_kept][0]), weights[is_kept] / weights.sum()


class Gap(NamedTuple):
    """Some calls' share of a trait, against the share that they would have at the rate of the others like them."""

    share: float
    other_share: float
    calls: Array
    hits: Array  # those of them with the trait
    other_hits: Array

    @classmethod
    def of(cls, has: Array, strata: Array, is_own: Array, is_other: Array) -> "Gap":
        own, other = Counts.of(has, strata, is_own), Counts.of(has, strata, is_other)
        # Where no other call is like them, they are taken to be as usual.
        expected = np.where(other.calls > 0, own.calls * other.hits / np.maximum(other.calls, 1), own.hits)
        count = max(1, own.calls.sum())
        other_hits = np.flatnonzero(has & is_other & (own.calls[strata] > 0))
        calls = np.flatnonzero(is_own)
        return cls(float(own.hits.sum() / count), float(expected.sum() / count), calls, calls[has[calls]], other_hits)

    @property
    def is_more(self) -> bool:
        return self.share > self.other_share

    @property
    def is_worth_naming(self) -> bool:
        """Either way round: 91% against 99% is nine times as many without."""
        low, high = sorted((self.share, self.other_share))
        return low < high and (high >= LEAST_RATIO * low or 1 - low >= LEAST_RATIO * (1 - high))
