"""Learns to tell from a turn's words whether a state's name is true of it.

Every turn is given some state, also one that is like none. The posterior cannot show that, as it only compares states.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from turntrack_training.chain import Array, normalised
from turntrack_training.states.bags import Bags

_MOST_TURNS = 20_000  # are enough to learn from
_SURE = 10.0  # nats
_NOISE_SHARE, _SHORTEST_NOISE, _UNKNOWN_SHARE = 0.2, 4, 0.2


class NameFit(NamedTuple):
    table: Array  # [word, state]: what a word adds to the log odds that the name is true
    bias: Array  # [state]

    @classmethod
    def of(cls, bags: Bags, is_true: Array) -> "NameFit":
        """`is_true` is [turn, state]. A state's turns are set against its speaker's other turns, and against noise."""
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(is_true))[:_MOST_TURNS]
        noise = _noise(bags, 1 + round(_NOISE_SHARE * len(rows)), rng)
        table, bias = np.zeros((bags.counts.shape[1], is_true.shape[1])), np.zeros(is_true.shape[1])
        for state, targets in enumerate(is_true.T):
            others = bags.parties @ ~bags.parties[targets].any(0) > 0
            own = rows[~others[rows]]
            if not targets[own].any():
                bias[state] = -_SURE
                continue
            model = LogisticRegression(C=0.3, class_weight="balanced", tol=1e-3, max_iter=300)
            model.fit(sparse.vstack([bags.counts[own], noise]), np.pad(targets[own], (0, noise.shape[0])))
            table[:, state], bias[state] = model.coef_[0], model.intercept_[0]
        return cls(table, bias)


def _noise(bags: Bags, count: int, rng: np.random.Generator) -> sparse.csr_array:
    """[turn, word]: turns of random and unknown words. They stand in for all that the training calls never said."""
    sizes = rng.choice(bags.sizes, count).astype(int).clip(_SHORTEST_NOISE)
    shares = (1 - _UNKNOWN_SHARE) * normalised(bags.counts.sum(0))
    shares[0] += _UNKNOWN_SHARE
    places = np.repeat(np.arange(count), sizes), rng.choice(len(shares), sizes.sum(), p=shares)
    return sparse.csr_array((np.ones(sizes.sum()), places), shape=(count, len(shares)))
