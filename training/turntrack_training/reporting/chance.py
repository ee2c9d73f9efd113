"""Whether some calls have a trait more often than other calls, by more than chance.

Calls are compared within strata, such as the calls on the same topics. That adjusts the test alone: every figure that
the report shows is a plain count.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from turntrack_training.chain import Array

FALSE_ALARMS = 0.01  # the chance that a part of the report names any difference where there is none
LEAST_CALLS = 30  # for a group to be named, and for the calls that it is compared with
# Among very many calls any two groups differ by more than chance, so a difference must also be worth naming.
LEAST_RATIO = 1.1
_WORTH_TESTING = 2.0  # standard deviations; nearer than this, no difference passes any level that the report uses
_NEGLIGIBLE = 1e-18
_SURE = 1e-12  # below this, an exact p-value has lost its digits

# Given the calls to go by and the groups to choose from: the one that differs most from the others, and its p-value.
_Test = Callable[[Array, Array], tuple[int, float]]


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


def _differ(share: float, other_share: float) -> bool:
    """Either way round: 91% against 99% is nine times as many without."""
    low, high = sorted((share, other_share))
    return low < high and (high >= LEAST_RATIO * low or 1 - low >= LEAST_RATIO * (1 - high))


class Gap(NamedTuple):
    """Some calls and the others, and those of each that have a trait."""

    calls: Array
    hits: Array
    other_calls: Array
    other_hits: Array
    expected: float  # their share, if they had the rate of the calls like them; it is never shown

    @classmethod
    def of(cls, has: Array, strata: Array, is_own: Array, is_other: Array, is_usual: Array | None = None) -> "Gap":
        """`is_usual` picks the other calls that set the expected rate, if not all of them do."""
        own, usual = Counts.of(has, strata, is_own), Counts.of(has, strata, is_other if is_usual is None else is_usual)
        # Where no other call is like them, they are taken to be as usual.
        expected = np.where(usual.calls > 0, own.calls * usual.hits / np.maximum(usual.calls, 1), own.hits).sum()
        calls, others = np.flatnonzero(is_own), np.flatnonzero(is_other)
        return cls(calls, calls[has[calls]], others, others[has[others]], float(expected / max(1, len(calls))))

    @property
    def share(self) -> float:
        return len(self.hits) / max(1, len(self.calls))

    @property
    def other_share(self) -> float:
        return len(self.other_hits) / max(1, len(self.other_calls))

    @property
    def size(self) -> float:
        return abs(self.share - self.other_share)

    @property
    def is_more(self) -> bool:
        return self.share > self.expected

    @property
    def is_worth_naming(self) -> bool:
        return _differ(self.share, self.expected)

    @property
    def is_plain(self) -> bool:
        """Whether the plain counts show it too. Easy topics may hide it from them."""
        return _differ(self.share, self.other_share) and self.is_more == (self.share > self.other_share)


def outliers_of(test: _Test, group_of: Array, compared: Array, level: float) -> tuple[list[int], Array]:
    """The groups that stand out, and which calls belong to none of those.

    The group that differs most is set aside before the next is tested. If it stayed among the rest, one slow group
    would make every ordinary one look quick.
    """
    outliers: list[int] = []
    is_usual = np.ones(len(group_of), bool)
    while len(candidates := np.setdiff1d(compared, outliers)):
        group, chance = test(is_usual, candidates)
        remaining = is_usual & (group_of != group)
        if chance >= level or remaining.sum() < LEAST_CALLS:
            break
        outliers.append(group)
        is_usual = remaining
    return outliers, is_usual


def gaps(has: Array, among: Array, group_of: Array, strata: Array, compared: Array, level: float) -> dict[int, Gap]:
    """Those of the `compared` groups that have a trait more or less often than the rest of the calls `among` them."""
    if not len(compared):
        return {}
    shape = group_of.max() + 1, strata.max() + 1
    cells = np.ravel_multi_index((group_of, strata), shape)
    calls, hits = (np.bincount(cells[rows], minlength=np.prod(shape)).reshape(shape) for rows in (among, among & has))

    def test(is_usual: Array, candidates: Array) -> tuple[int, float]:
        groups = np.bincount(group_of[among][is_usual], minlength=shape[0]) > 0
        usual = Counts(calls[groups].sum(0), hits[groups].sum(0))
        found = {group: evidence(Counts(calls[group], hits[group]), usual) for group in candidates.tolist()}
        furthest = max(found, key=lambda group: found[group].strength)
        return furthest, found[furthest].chance

    outliers, _ = outliers_of(test, group_of[among], compared, level)
    is_usual = among & ~np.isin(group_of, outliers)
    found = {}
    for group in outliers:
        is_own = group_of == group
        found[group] = Gap.of(has, strata, among & is_own, among & ~is_own, is_usual)
    return {group: gap for group, gap in found.items() if gap.is_worth_naming}
