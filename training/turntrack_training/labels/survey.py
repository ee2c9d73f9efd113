"""What the calls show before any topic is given: how many reasons they have, and which subjects."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack_training.corpus import Corpus
from turntrack_training.labels.clusters import Clusters, find_clusters
from turntrack_training.labels.phrases import Phrasebook
from turntrack_training.labels.turns import Calls

ONE, SEVERAL = "one", "several"
MIN_CALLS, MIN_WORDS = 20, 10  # for clustering
SECOND_REASON = 4.0  # nats of evidence against a change of topic, where calls mostly have one reason
NEVER = 300.0
LISTED = 0.35  # a cluster belongs to a topic whose phrases this share of its segments have


class Survey:
    """`discover` and `propose` both tag by way of this, which is why an unedited topics file gives the same tags."""

    def __init__(self, corpus: Corpus, per_call: str | None = None) -> None:
        if per_call not in (None, ONE, SEVERAL):
            raise TurntrackError(f"--per-call takes {ONE} or {SEVERAL}, not {per_call!r}")
        self.calls = Calls(corpus)
        self._asked = per_call
        self.has_enough = self.calls.distinct >= MIN_CALLS and len(self.calls.sample.words) >= MIN_WORDS

    @cached_property
    def clusters(self) -> Clusters:
        return find_clusters(self.calls.sample, several=None if self._asked is None else self._asked == SEVERAL)

    @cached_property
    def phrasebook(self) -> Phrasebook:
        return Phrasebook(self.calls.sample)

    @property
    def per_call(self) -> str:
        return self._asked or (ONE if self.has_enough and not self.clusters.several else SEVERAL)

    @property
    def reason(self) -> str:
        if self._asked:
            return "as was asked"
        if not self.has_enough:
            return "there are too few calls to tell"
        return f"about {self.clusters.second_reasons:.0%} of the calls move on to a second subject"

    @property
    def switch_cost(self) -> float:
        return NEVER if self._asked == ONE else SECOND_REASON if self.per_call == ONE else 0.0

    def unlisted(self, listed: Sequence[Sequence[str]]) -> list[list[str]]:
        """Phrases for the subjects that no listed topic covers. Left unnamed, they would be forced into one."""
        if not (self.has_enough and listed):
            return []
        turns, clusters = self.calls.sample, self.clusters
        starts = turns.segments(clusters.of_turn)
        hits = np.column_stack([turns.saying(phrases) for phrases in listed])  # [turn, topic]
        heard = np.logical_or.reduceat(hits, starts)  # [segment, topic]
        return [
            phrases
            for cluster, phrases in enumerate(self.phrasebook.choose(clusters.members, clusters.weights))
            if phrases and heard[clusters.of_turn[starts] == cluster].mean(0).max() < LISTED
        ]
