"""Topics that last only some turns. Clustering single turns finds kinds of turn, such as thanks; a topic is what lasts.

Too many clusters are made first. Then related ones are merged, steps are set aside, and the least needed are dropped.
"""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from turntrack_training.chain import Array, Chain, smooth
from turntrack_training.discovery import settings
from turntrack_training.discovery.clustering.vectors import (
    k_means,
    merge_closest,
    principal,
    slow_directions,
    weighted_by_rarity,
)
from turntrack_training.labels.settings import STAY
from turntrack_training.labels.turns import Sparse, Turns, mean_of

_FAR = 40  # turns
_NEARLY = 0.7  # of a threshold


def cluster_stretches(turns: Turns, start: int, count: int | None, seed: int, meanings: Array | None) -> "Stretches":
    """From `start` clusters down to `count`. `meanings` is [turn, dimension], from a sentence encoder."""
    slow, near = lasting_directions(turns, start, seed, meanings)
    lasting = turns.lasting(mean_of(near, slow))
    slow *= turns.body[:, None]
    points = normalize(slow + turns.neighbours(2) @ slow)
    return Stretches(turns, k_means(points, start, seed, turns.body), lasting, count, meanings)


def lasting_directions(turns: Turns, count: int, seed: int, meanings: Array | None) -> tuple[Array, Sparse]:
    """[turn, direction]: what a turn shares with the turns near it, where topics lie apart. Also those neighbours."""
    features = principal(normalize(weighted_by_rarity(turns.says) * turns.content), settings.TURN_DIMENSIONS, seed)
    if meanings is not None:
        features = np.hstack([features, principal(normalize(meanings), settings.DIMENSIONS, seed)])
    near, far = _neighbours(turns, settings.REACH, 1), _neighbours(turns, _FAR, settings.REACH + 1)
    habits = settings.HABIT * far * min(1, near.sum() / (far.sum() + 1e-9))
    return slow_directions(features, near - habits, count), near


def _neighbours(turns: Turns, reach: int, nearest: int) -> Sparse:
    """The other speaker's turns where there is one, since one person's way of talking lasts too, and is no topic."""
    alternates = np.mean(turns.speakers[1:] != turns.speakers[:-1]) > 0.25
    body = sparse.diags_array(turns.body)
    return body @ turns.neighbours(reach, nearest, others_only=bool(alternates)) @ body


def smoothed(turns: Turns, evidence: Array, change: float) -> Array:
    """[turn]: its likeliest cluster, in a chain that changes cluster at this share of the turns."""
    count = evidence.shape[1]
    links = np.log(np.where(np.eye(count), 1 - change, change / max(1, count - 1)))
    return np.asarray(smooth(Chain(np.zeros(count), links, np.zeros(count)), evidence, turns.layout).states.argmax(1))


class Stretches:
    """Clusters of turns, each with its own words. A turn belongs to one whole, since clusters of chances blur."""

    def __init__(
        self, turns: Turns, clusters: Array, lasting: Array, count: int | None, meanings: Array | None
    ) -> None:
        self._turns, self._lasting, self._count, self._meanings = turns, lasting, count, meanings
        self.business = turns.body.copy()  # [turn]: near 0 in closings and steps
        self._assign(clusters)
        self._refine(5)
        self._reduce(count)
        self._refine(2)

    def _reduce(self, count: int | None) -> None:
        """Down to `count` clusters, or to those that are distinct."""
        least = settings.RELATED * (_NEARLY if count else 1)  # without a count, too many is the lesser fault
        while self.clusters.max() >= (count or 1):
            segments = _Segments(self._turns, self.clusters, self._evidence)
            sizes, related = self._members.sum(0) + 1e-9, self._relatedness(segments)
            telling_words = self.business @ (self._turns.says @ self._lasting) / segments.counts.sum()
            distinct = min(settings.DISTINCT, settings.DISTINCT_A_WORD * telling_words)
            if related.max() > least:
                # Of the pairs that come near it, small ones go first: a large cluster is likelier to be a whole topic.
                candidates = np.where(related > _NEARLY * least, related, -np.inf)
                self._assign(merge_closest(self.clusters, candidates, sizes))
            elif segments.is_step.any():
                self._set_aside(int((segments.is_step * segments.counts).argmax()))
            elif count:
                self._drop(self._least_needed(sizes))
            elif segments.distinctness.min() < distinct:
                self._drop(int(segments.distinctness.argmin()))
            else:
                break

    def _relatedness(self, segments: "_Segments") -> Array:
        """[cluster, cluster]: how much two share their telling words, and how surely one follows the other."""
        counts = self._turns.says.T @ self._members
        profiles = normalize((counts * np.maximum(0, self._turns.word_ratios(counts))).T * self._lasting)
        shared = profiles @ profiles.T
        sequels = np.maximum(0, segments.follows) * self._may_continue(shared, segments)
        return np.asarray(np.triu(shared + settings.SEQUEL_WEIGHT * np.maximum(sequels, sequels.T) ** 2, 1))

    def _may_continue(self, shared: Array, segments: "_Segments") -> Array | bool:
        """[cluster, earlier cluster]: whether it means much the same. Paying may follow booking, and does not."""
        if self._meanings is None:
            return True
        weights = self._members * np.minimum(1, self._turns.says @ self._lasting / 2)[:, None]
        centres = weights.T @ self._meanings / (weights.sum(0)[:, None] + 1e-9)
        plain, centred = normalize(centres), normalize(centres - self._meanings.mean(0))
        # What the caller brings up is likelier to be a subject of its own. In calls on one subject, all is alike.
        least = settings.CONTINUES * (0.25 + segments.by_caller[:, None])
        return np.asarray((centred @ centred.T + 2 * shared > least) | (plain @ plain.T > settings.SAME_MEANING))

    def _least_needed(self, sizes: Array) -> int:
        """The cluster whose turns, and those around them, another fits best. Small ones go first."""
        around = self._evidence + self._turns.neighbours(3) @ self._evidence  # [turn, cluster]
        second_best = np.sort(around, axis=1)[:, -2]
        return int((np.log(sizes) / 2 - second_best @ self._members / sizes).argmin())

    def _set_aside(self, step: int) -> None:
        """Silence a step's turns. If it were only dropped, another cluster would learn its words and become it."""
        self._evidence[self.clusters == step] = self.business[self.clusters == step] = 0
        self._drop(step)

    def _drop(self, cluster: int) -> None:
        self._assign(smoothed(self._turns, np.delete(self._evidence, cluster, 1), 1 - STAY))
        self._refine(1)

    def _refine(self, rounds: int) -> None:
        for _ in range(rounds):
            clusters = smoothed(self._turns, self._evidence, 1 - STAY)
            if len(np.unique(clusters)) >= (self._count or 1):
                self._assign(clusters)

    def _assign(self, clusters: Array) -> None:
        self.clusters = np.unique(clusters, return_inverse=True)[1]
        self._members = np.eye(self.clusters.max() + 1)[self.clusters] * self.business[:, None]
        self._evidence = self.business[:, None] * self._turns.evidence(self._members, self._lasting)


class _Segments:
    """What each cluster's segments say of it. Arrays are [cluster]."""

    def __init__(self, turns: Turns, clusters: Array, evidence: Array) -> None:
        count, starts = evidence.shape[1], turns.segments(clusters)
        cluster, is_first = clusters[starts], turns.layout.depth[starts] == 0
        member = np.eye(count, dtype=bool)[cluster]  # [segment, cluster]
        self.counts = member.sum(0)

        fits = np.add.reduceat(evidence, starts)  # [segment, cluster]
        gains = fits[member] - np.where(member, -np.inf, fits).max(1)
        self.distinctness = gains @ member / (self.counts + 3)

        # [cluster, earlier cluster]: how often, beyond chance, the one makes its entrance straight after the other.
        entrances = np.unique(turns.layout.owner[starts] * count + cluster, return_index=True)[1]
        later = entrances[~is_first[entrances]]
        after = member[later].T.astype(float) @ member[later - 1] / (member[entrances].sum(0)[:, None] + 3)
        chance = self.counts / (len(starts) + 1)
        self.follows = (after - chance) / (1 - chance)

        first = member[is_first].sum(0) / self.counts
        last = member[np.roll(is_first, -1)].sum(0) / self.counts
        # A step, such as spelling a name, is never a call's first business, and it is the agent who asks for it.
        by_agent = np.array([turns.utterances[row].speaker == "agent" for row in starts])
        self.by_caller = member[~by_agent].sum(0) / self.counts
        is_asked_for = member[by_agent & ~is_first].sum(0) > member[~by_agent & ~is_first].sum(0)
        # Greetings and farewells lie at one end of a call, and are never all there is. So may a topic, but in that the
        # caller says what they want. An opening may hold one such turn too, among the details that identify them.
        reasons, callers = (np.bincount(clusters, each, count) for each in (turns.gives_reason, turns.by_caller))
        is_usual = self.counts > len(turns.corpus) / 2
        is_greeting = (first > 0.85) & (last < 0.1) & (is_usual | (self.distinctness < settings.DISTINCT))
        is_greeting &= (reasons < 0.4 * callers) | (reasons <= self.counts)
        is_farewell = (last > 0.85) & (first < 0.1) & is_usual & (reasons < self.counts)
        is_shared = self.follows.max(1) < 0.8  # else it is a piece of the topic that it follows
        self.is_step = ((first < 0.1) & is_asked_for & is_shared) | is_greeting | is_farewell
