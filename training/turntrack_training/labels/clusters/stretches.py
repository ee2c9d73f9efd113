"""Topics within calls. Clustering single turns finds kinds of turn, such as thanks; a topic is what lasts.

Too many clusters are made first. Then steps are set aside, sequels are merged, and the least missed are dropped.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from turntrack_training.labels.clusters.vectors import k_means, principal, weighted_by_rarity
from turntrack_training.labels.turns import Turns, mean_of
from turntrack_training.states.chain import Array, Chain, smooth

DIMENSIONS = 300
REACH, FAR = 6, 40  # turns
HABIT = 0.7  # how much of the agreement between far turns is put down to the speakers' habits
STAY = 0.9
WORD_WEIGHT = 0.4  # below 1, since the words of one turn are far from independent
SEQUEL, SURE_SEQUEL = 0.5, 0.8  # the share of a cluster's calls in which it first comes straight after one other
DISTINCT = 8.0  # nats by which a topic explains its usual segment better than any other does
SIZE_POWER = 0.5


class Stretches:
    """Clusters of turns, which `reduce` makes fewer."""

    def __init__(self, turns: Turns, start: int, seed: int) -> None:
        self._turns = turns
        self.business = turns.body.copy()  # [turn]: near 0 in closings and steps
        near, far = _neighbours(turns, REACH, 1), _neighbours(turns, FAR, REACH + 1)
        agreement = near - HABIT * far * min(1, near.sum() / (far.sum() + 1e-9))
        features = principal(weighted_by_rarity(turns.says), DIMENSIONS, seed)
        slow = _slow_directions(features, agreement, start)
        self._lasting = turns.lasting(mean_of(near, slow))
        slow *= turns.body[:, None]
        clusters = k_means(normalize(slow + turns.neighbours(2) @ slow), start, seed, turns.body)
        self.shares = np.eye(clusters.max() + 1)[clusters]  # [turn, cluster]
        self._refine(5)

    def reduce(self, count: int | None) -> None:
        """Down to `count` clusters, or to those that are distinct."""
        while self.shares.shape[1] > (count or 1):
            segments = _Segments(self._turns, self.shares, self._evidence)
            sequel, earlier = np.unravel_index(segments.follows.argmax(), segments.follows.shape)
            dependence = segments.follows[sequel, earlier]
            if segments.steps.any() and dependence < SURE_SEQUEL:
                step = int((segments.steps * segments.counts).argmax())
                self._evidence *= 1 - self.shares[:, [step]]
                self.business *= 1 - self.shares[:, step]
                self._drop(step)
            elif dependence > SEQUEL:
                self.shares[:, earlier] += self.shares[:, sequel]
                self.shares = np.delete(self.shares, sequel, 1)
            elif count:
                self._drop(int((segments.gains / (segments.counts + 10) ** SIZE_POWER).argmin()))
            elif (distinctness := segments.gains / (segments.counts + 3)).min() < DISTINCT:
                self._drop(int(distinctness.argmin()))
            else:
                break
            self._refine(1)
        self._refine(2)

    def second_reasons(self) -> float:
        """The share of calls that have more than one cluster."""
        present = self._turns.layout.total(self.shares * self.business[:, None]) > 1.5
        return float(np.mean(present.sum(1) > 1))

    def _drop(self, cluster: int) -> None:
        self.shares = self._smoothed(np.delete(self._evidence, cluster, 1))

    def _refine(self, rounds: int) -> None:
        business = self.business[:, None]
        for _ in range(rounds):
            ratios = self._turns.word_ratios(self.shares * business) * self._lasting[:, None]
            self._evidence = WORD_WEIGHT * business * (self._turns.says @ ratios)
            self.shares = self._smoothed(self._evidence)

    def _smoothed(self, evidence: Array) -> Array:
        clusters = evidence.shape[1]
        links = np.log(np.where(np.eye(clusters), STAY, (1 - STAY) / max(1, clusters - 1)))
        return smooth(Chain(np.zeros(clusters), links, np.zeros(clusters)), evidence, self._turns.layout).states


class _Segments:
    """What each cluster's segments say of it. Arrays are [cluster]."""

    def __init__(self, turns: Turns, shares: Array, evidence: Array) -> None:
        clusters = shares.shape[1]
        starts = turns.segments(shares.argmax(1))
        cluster, is_first = shares[starts].argmax(1), turns.layout.depth[starts] == 0
        member = np.eye(clusters, dtype=bool)[cluster]  # [segment, cluster]
        self.counts = member.sum(0)

        fits = np.add.reduceat(evidence, starts)  # [segment, cluster]
        self.gains = (fits[member] - np.where(member, -np.inf, fits).max(1)) @ member

        # [cluster, earlier cluster]: how often, beyond chance, the one makes its entrance straight after the other.
        entrances = np.unique(turns.layout.owner[starts] * clusters + cluster, return_index=True)[1]
        later = entrances[~is_first[entrances]]
        after = member[later].T.astype(float) @ member[later - 1] / (member[entrances].sum(0)[:, None] + 3)
        chance = self.counts / (len(starts) + 1)
        self.follows = (after - chance) / (1 - chance)

        # A step, such as spelling a name, is never a call's first business, and it is the agent who asks for it.
        # A greeting is always first, is never all there is, and is not very distinct.
        first = member[is_first].sum(0) / (self.counts + 1e-9)
        last = member[np.roll(is_first, -1)].sum(0) / (self.counts + 1e-9)
        by_agent = np.array([turns.utterances[row].speaker == "agent" for row in starts])
        asked_for = member[by_agent & ~is_first].sum(0) > member[~by_agent & ~is_first].sum(0)
        is_greeting = (first > 0.85) & (last < 0.1) & (self.gains < DISTINCT * self.counts)
        self.steps = (first < 0.1) & asked_for | is_greeting


def _neighbours(turns: Turns, reach: int, nearest: int) -> sparse.csr_array:
    """The other speaker's turns where there is one, since one person's way of talking lasts too, and is no topic."""
    alternates = np.mean(turns.speakers[1:] != turns.speakers[:-1]) > 0.25
    body = sparse.diags_array(turns.body)
    return body @ turns.neighbours(reach, nearest, others_only=bool(alternates)) @ body


def _slow_directions(features: Array, agreement: sparse.csr_array, count: int) -> Array:
    """[turn, direction]: those in which a turn best agrees with its neighbours (slow feature analysis)."""
    centred = features - features.mean(0)
    spreads, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    white = centred @ (axes / np.sqrt(np.abs(spreads) + 0.05 * spreads.mean() + 1e-9))
    slowness, axes = np.linalg.eigh(white.T @ (agreement.astype(np.float32) @ white) / len(white))
    return np.asarray(white @ axes[:, -count:] * np.sqrt(np.maximum(slowness[-count:], 0)), float)
