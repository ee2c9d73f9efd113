"""What the calls show before any topic is given: how many reasons they have, and which subjects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack.intake.privacy.lexicon import looks_personal
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus
from turntrack_training.discovery import settings
from turntrack_training.discovery.clustering.clusters import Clusters, change_rate, find_clusters
from turntrack_training.discovery.clustering.described import described_clusters
from turntrack_training.discovery.clustering.passages import WHOLE
from turntrack_training.discovery.clustering.stretches import smoothed
from turntrack_training.discovery.clustering.vectors import Meanings
from turntrack_training.discovery.findings import LINE_CHARS, one_line
from turntrack_training.discovery.phrases import Phrasebook
from turntrack_training.encoder.choice import encoder_for
from turntrack_training.keywords import Keywords
from turntrack_training.labels.turns import Parts, Turns, weighed

ONE, SEVERAL = "one", "several"
MIN_CALLS, MIN_WORDS = 20, 10  # for clustering
PHRASE_WORDS = 5
_SPARE_LINES = 3  # among which a short one without masks is sought
_NEVER = 300.0  # nats


@dataclass(frozen=True)
class Options:
    """How the clusters are sought. A topics file notes them, so that `propose` finds the same."""

    count: int | None = None
    encoder: str | None = None
    seed: int = 0
    calls: int = 0  # in which the count was found


class Survey:
    """`discover` and `propose` both tag by way of this, which is why an unedited topics file gives the same tags."""

    def __init__(
        self,
        corpus: Corpus,
        per_call: str | None = None,
        options: Options | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        """`encoder` is the one that the options name, if it has been made already."""
        if per_call not in (None, ONE, SEVERAL):
            raise TurntrackError(f"--per-call takes {ONE} or {SEVERAL}, not {per_call!r}")
        self._asked, self.options = per_call, options or Options()
        self.encoder = encoder_for(corpus, encoder or self.options.encoder, self.options.seed)
        self._is_taught = bool(encoder or self.options.encoder)
        self.parts = Parts(corpus)
        self.sample = self.parts.sample
        self.has_enough = self.parts.distinct >= MIN_CALLS and len(self.sample.words) >= MIN_WORDS

    @cached_property
    def meanings(self) -> Meanings | None:
        return Meanings.of(self.sample, self.encoder, self._is_taught) if self.encoder else None

    @cached_property
    def clusters(self) -> Clusters:
        several = None if self._asked is None else self._asked == SEVERAL
        return find_clusters(self.sample, self.options.count, several, self.meanings, self.options.seed)

    def regroup(self, descriptions: Sequence[str]) -> None:
        """Make the first clusters those of these topics, in order. Call it before any phrases are asked for."""
        self.clusters = described_clusters(
            self.sample, self.clusters, descriptions, self.encoder, self.meanings, self.options.seed
        )

    @cached_property
    def keywords(self) -> Keywords:
        return Keywords(self.sample.corpus, _has_no_digit, longest=PHRASE_WORDS, spoken=self.sample.texts)

    @cached_property
    def phrasebook(self) -> Phrasebook:
        return Phrasebook(self.sample, self.keywords, self.clusters.of_turn, self.clusters.weights)

    @property
    def per_call(self) -> str:
        return self._asked or (ONE if self.has_enough and self.clusters.scale == WHOLE else SEVERAL)

    @property
    def reason(self) -> str:
        if self._asked:
            return "as was asked"
        if not self.has_enough:
            return "there are too few calls to tell"
        return f"about {self.clusters.second_reasons:.0%} of the calls move on to a second subject"

    @property
    def switch_cost(self) -> float:
        return _NEVER if self._asked == ONE else settings.SECOND_REASON if self.per_call == ONE else 0.0

    def typical_lines(self, reasons: Array, most: int) -> list[str]:
        """Typical ways to raise a topic, from the rows of its reasons. They name nobody, if that can be."""
        texts = self.sample.texts
        impersonal = [row for row in reasons if not any(map(looks_personal, self.keywords.said[row]))]
        rows = self.keywords.typical(np.array(impersonal or reasons, int), most + _SPARE_LINES)
        rows.sort(key=lambda row: (len(texts[row]) > LINE_CHARS, texts[row] != self.keywords.texts[row]))
        return [one_line(texts[row]) for row in rows[:most]]

    def cover(self, listed: Sequence[Sequence[str]]) -> Array:
        """[cluster, list], from 0 to 1: how surely a cluster belongs to a list of phrases. It has one at most."""
        if not self.has_enough:
            return np.zeros((0, len(listed)))
        book = self.phrasebook
        # Some clusters are hard to catch by any phrases, so a list is measured against the cluster's own.
        own_reach = [book.reach(own)[cluster] or np.inf for cluster, own in enumerate(book.phrases)]
        covered = np.minimum(1, np.column_stack(list(map(book.reach, listed))) / np.array(own_reach)[:, None])
        in_common = [[len({*own} & {*phrases}) for phrases in listed] for own in book.phrases]
        is_best = np.eye(len(listed), dtype=bool)[(covered + in_common).argmax(1)]
        return np.asarray(covered**2 * (is_best & (covered >= settings.LISTED)))

    def members(self, turns: Turns) -> Array:
        """[turn, cluster], of booleans, for any part of the calls. The sample's words stand for its clusters there."""
        if not self.has_enough:
            return np.zeros((len(turns), 0), bool)
        sample, clusters = self.sample, self.clusters
        if turns is sample:
            return np.asarray(clusters.members & (clusters.weights > 0.5)[:, None])
        counts = sample.says.T @ (clusters.members * clusters.weights[:, None])
        evidence = weighed(turns.says, sample.word_ratios(counts, sample.caution(clusters.of_turn)), sample.content)
        return np.eye(counts.shape[1], dtype=bool)[smoothed(turns, evidence, change_rate(sample, clusters))]


def _has_no_digit(word: str) -> bool:
    return not any(map(str.isdigit, word))
