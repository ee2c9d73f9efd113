"""Learns to tell from a turn's words whether a state's name is true of it.

Every turn is given some state, also one that is like none. The posterior cannot show that, as it only compares states.
"""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from turntrack_training.chain import Array
from turntrack_training.states.bags import Bags

_MOST_TURNS = 20_000  # are enough to learn from
_SURE = 10.0  # nats


class NameFit(NamedTuple):
    table: Array  # [word, state]: what a word adds to the log odds that the name is true
    bias: Array  # [state]

    @classmethod
    def of(cls, bags: Bags, is_true: Array) -> "NameFit":
        """`is_true` is [turn, state]. A state's turns are set against the other turns of its speaker."""
        rows = np.random.default_rng(0).permutation(len(is_true))[:_MOST_TURNS]
        table, bias = np.zeros((bags.counts.shape[1], is_true.shape[1])), np.zeros(is_true.shape[1])
        for state, targets in enumerate(is_true.T):
            others = bags.parties[:, ~bags.parties[targets].any(0)].any(1)
            own = rows[~others[rows]]
            if len(set(targets[own])) < 2:
                bias[state] = _SURE if targets.any() else -_SURE
                continue
            model = LogisticRegression(C=0.3, class_weight="balanced", tol=1e-3, max_iter=300)
            model.fit(bags.counts[own], targets[own])
            table[:, state], bias[state] = model.coef_[0], model.intercept_[0]
        return cls(table, bias)
