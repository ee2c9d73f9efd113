"""How many turns a detector misses, from a few answers about the turns that did not match.

Those turns are ranked by their score, and a turn's distance is log(1 + its rank / the number of matches). The sample
is spread evenly over that distance, so turns that nearly matched are asked about most. Weighting each answer by the
turns that it stands for would be unbiased, but one "no" would speak for hundreds, and no interval could be given.
So the chance of the signal is taken to fall with the distance along a logistic curve, and the interval is Bayesian.
"""

import math
import random
from collections import Counter
from collections.abc import Container, Mapping, Sequence

import numpy as np
from scipy.special import expit, log_expit, softmax

from turntrack.models.bundle import Recall
from turntrack_training.chain import Array

LEAST_ANSWERS = 15
_LEAST_SCALE = 10  # in place of the number of matches, where those are fewer
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2  # however many steps are taken round a circle, they are evenly spread
_ATTEMPTS = 2000
# The prior's mean and deviation: of the log odds beside the threshold, and of the log of how fast they fall.
_START, _LOG_SLOPE = (-1.5, 2.0), (0.8, 0.8)
_CURVES, _BANDS = 20_000, 30


class Unmatched:
    """The distinct lines among the turns that did not match, nearest first."""

    def __init__(self, counts: Counter[str], log_odds: Array, matches: int) -> None:
        order, texts = np.argsort(-log_odds, kind="stable"), list(counts)
        self.texts, self._falling, self._matches = [texts[place] for place in order], -log_odds[order], matches
        self._counts = np.array([counts[text] for text in self.texts])
        ranks = np.cumsum(self._counts) - self._counts / 2
        self._distances = np.log1p(ranks / max(matches, _LEAST_SCALE))

    def draw(self, seed: str, passed_over: Container[str]) -> str | None:
        """The first line of a random order that is not passed over. A common line is the likelier to come early."""
        bounds, start = np.cumsum(self._counts * np.exp(-self._distances)), random.Random(seed).random()
        steps = (start + _GOLDEN_STEP * np.arange(_ATTEMPTS)) % 1
        drawn = np.searchsorted(bounds, steps * bounds[-1]) if self.texts else ()
        return next(
            (text for text in [*map(self.texts.__getitem__, drawn), *self.texts] if text not in passed_over), None
        )

    def recall(
        self, right: Sequence[bool], log_odds: Array, has_signal: Array, known: Mapping[str, bool]
    ) -> Recall | None:
        """`right` has the answers about matches. `log_odds` and `has_signal` are of the sample's other lines.

        `known` has every line with an answer, which holds wherever that line is said.
        """
        is_open = np.array([text not in known for text in self.texts], bool)
        if len(has_signal) < LEAST_ANSWERS and is_open.any():
            return None
        rng, hits = np.random.default_rng(0), sum(right)
        precision = rng.beta(hits + 0.5, len(right) - hits + 0.5, _CURVES)
        found = hits + rng.binomial(max(0, self._matches - len(right)), precision)
        missed = sum(count for text, count in zip(self.texts, self._counts, strict=True) if known.get(text))
        if is_open.any():
            missed += rng.poisson(self._expected_misses(is_open, log_odds, has_signal, rng))
        low, share, high = np.quantile(found / np.maximum(found + missed, 1), [0.025, 0.5, 0.975]).tolist()
        return Recall(share=share, low=low, high=high, turns=len(has_signal))

    def _expected_misses(self, is_open: Array, log_odds: Array, has_signal: Array, rng: np.random.Generator) -> Array:
        """[curve]: among the lines without an answer, by curves that are drawn from the posterior."""
        starts, slopes = rng.normal(*_START, (_CURVES, 1)), rng.lognormal(*_LOG_SLOPE, (_CURVES, 1))
        at_answers = starts - slopes * np.interp(-log_odds, self._falling, self._distances)
        fits = log_expit(np.where(has_signal, at_answers, -at_answers)).sum(1)
        turns, edges = np.histogram(self._distances[is_open], _BANDS, weights=self._counts[is_open])
        expected = expit(starts - slopes * (edges[:-1] + edges[1:]) / 2) @ turns
        return rng.choice(expected, _CURVES, p=softmax(fits))
