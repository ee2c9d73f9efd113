"""The ordering test: can a model put a shuffled dialogue back in order?"""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch

from turntrack_training.chain import Array, Layout
from turntrack_training.states.bags import Bags

SESSIONS = 120
MAX_TURNS = 100  # the search is cubic in the turns
OrderScore = Callable[[Array, Layout], Array | torch.Tensor]


class Orders(Protocol):
    def order_score(self, bags: Bags) -> OrderScore:
        """A function from rows of `bags`, laid out as dialogues, to their log likelihoods."""


@torch.no_grad()
def ordering_tau(model: Orders, bags: Bags, seed: int = 0, sessions: int = SESSIONS) -> float | None:
    """Mean Kendall's tau between the true order and the one found by greedy insertion from a shuffle."""
    lengths = bags.layout.lengths
    chosen = np.flatnonzero((lengths > 1) & (lengths <= MAX_TURNS))[:sessions]
    if not len(chosen):
        return None
    bags = bags.take(chosen)
    rng, layout = np.random.default_rng(seed), bags.layout
    # The model sees only the shuffle, so that nothing which it fits or breaks ties by can know the true order.
    truth = np.concatenate([first + rng.permutation(n) for first, n in zip(layout.first, layout.lengths, strict=True)])
    score = model.order_score(Bags(bags.counts[truth], bags.speakers[truth], layout))
    orders = [np.array([first]) for first in layout.first]
    for size in range(2, layout.lengths.max() + 1):
        growing = np.flatnonzero(layout.lengths >= size)
        insertions = np.array([np.insert(np.arange(size - 1), place, size - 1) for place in range(size)])
        candidates = np.array([np.append(orders[d], layout.first[d] + size - 1)[insertions] for d in growing])
        scores = np.asarray(score(candidates.ravel(), Layout(np.full(len(growing) * size, size)))).reshape(-1, size)
        for row, dialogue in enumerate(growing):
            orders[dialogue] = candidates[row, scores[row].argmax()]
    return float(np.mean([_kendalls_tau(truth[order]) for order in orders]))


def _kendalls_tau(places: Array) -> float:
    """The share of pairs that are in order, less the share that are not. SciPy's takes longer to import than to run."""
    earlier, later = np.triu_indices(len(places), 1)
    return float(np.sign(places[later] - places[earlier]).mean())
