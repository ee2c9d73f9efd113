"""Fits an HSM or HSSM from a start, by exact likelihood or the paper's way."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from turntrack_training.chain import Layout, from_counts, normalised
from turntrack_training.progress import progress
from turntrack_training.states.bags import Bags
from turntrack_training.states.hssm import HSSM
from turntrack_training.states.paper import Approximation
from turntrack_training.states.starts import BARRED, LABEL_PRIOR, Start, rivals, word_models

_OWN_PRECISION = 11.0  # of the Gaussian prior on a dialogue's own weights
_RIVAL_ORDERS = 3
_ORDER_TEMPERATURE = 3.0


class Recipe(NamedTuple):
    sequential: bool = True
    exact: bool = True
    order_weight: float = 0.0  # nats of likelihood that it is worth to tell a call's order from a jumbled one


DEFAULT = Recipe(order_weight=100)


def started(bags: Bags, start: Start, sequential: bool) -> HSSM:
    """The HSSM that equals the start's LMHMM."""
    model = HSSM(start.states.shape[1], bags.counts.shape[1], bags.speakers.shape[1], sequential)
    bias = np.log(normalised(bags.pseudo_counts))
    barred = bags.speakers.T @ bags.parties @ rivals(bags, start.states) > 0  # [speaker, state]
    by_speaker = np.log(normalised(start.states.T @ bags.speakers + LABEL_PRIOR))
    weights = {
        "word_bias": bias,
        "state_words": np.log(word_models(bags, start.states)) - bias,
        "state_speakers": np.where(barred.T, BARRED, by_speaker),
    }
    if sequential:
        weights |= from_counts(start.transitions)._asdict()
    model.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()}, strict=False)
    return model


class _OwnWeights:
    """Each dialogue's own topic, on the words that it uses. It is learned from that dialogue alone."""

    def __init__(self, bags: Bags) -> None:
        self._entries = bags.by_dialogue.tocoo()
        self._values = np.zeros(self._entries.nnz)

    def dense(self) -> Tensor:
        weights = np.zeros(self._entries.shape)
        weights[self._entries.coords] = self._values
        return torch.from_numpy(weights).requires_grad_()

    def step(self, gradient: Tensor) -> None:
        """A damped Newton step, with a word's count standing in for the curvature."""
        slope = gradient.numpy()[self._entries.coords] - _OWN_PRECISION * self._values
        self._values += 0.3 * slope / (self._entries.data + _OWN_PRECISION)


def _order_likelihood(model: HSSM, bags: Bags, rng: np.random.Generator) -> Tensor:
    """How well the model tells some of each dialogue's turns from the same turns with one stretch moved.

    Likelihood alone sees only neighbours. This makes states that also know how far into the call they are.
    """
    whole = bags.layout
    kept = rng.random(len(whole.owner)) < rng.uniform(0.3, 1, len(bags))[whole.owner]
    kept[whole.first] |= whole.total(kept.astype(int)) == 0
    rows, layout = np.flatnonzero(kept), Layout(whole.total(kept.astype(int)))
    orders = [rows]
    for _ in range(_RIVAL_ORDERS):
        begin, end, goal = np.sort(rng.integers(0, layout.lengths[:, None] + 1, (len(bags), 3)))[layout.owner].T
        moved = (begin <= layout.depth) & (layout.depth < end)
        orders.append(rows[np.lexsort((np.where(moved, goal - 0.5, layout.depth), layout.owner))])
    scores = model.order_score(bags)(np.concatenate(orders), Layout(np.tile(layout.lengths, len(orders))))
    return (scores.view(len(orders), -1) / _ORDER_TEMPERATURE).log_softmax(0)[0].sum()


def _optimizer(model: HSSM, exact: bool) -> torch.optim.Optimizer:
    learned = {name: weights for name, weights in model.named_parameters() if weights.requires_grad}
    if exact:
        return torch.optim.Adam(learned.values(), 0.02)
    # The paper's rate and momentum. At that rate the biases, which lengths multiply, would swing without bound.
    scaled = [learned.pop("state_bias"), learned.pop("topic_bias")]
    groups: list[dict[str, Any]] = [{"params": learned.values()}, {"params": scaled, "lr": 3e-4}]
    return torch.optim.SGD(groups, 0.1, momentum=0.9)


def fit(bags: Bags, start: Start, recipe: Recipe, seed: int, epochs: int = 6) -> HSSM:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    model = started(bags, start, recipe.sequential)
    batches = bags.take(rng.permutation(len(bags))).batches(64 if recipe.exact else 15)
    owns = [_OwnWeights(batch) for batch in batches]
    optimizer = _optimizer(model, recipe.exact)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * len(batches))
    objective = model.log_likelihood if recipe.exact else Approximation(model)
    pseudo_counts, scale = torch.from_numpy(bags.pseudo_counts), -len(batches) / bags.sizes.sum()
    for index in progress([i for _ in range(epochs) for i in rng.permutation(len(batches))], "fitting the states"):
        batch, own = batches[index], owns[index].dense()
        prior = (model.word_logits().log_softmax(2).mean(0) @ pseudo_counts).sum()
        prior = prior + LABEL_PRIOR * model.state_speakers.log_softmax(1).clamp(min=BARRED / 2).sum()
        total = objective(batch, own).sum() + prior * len(batch) / len(bags)
        if recipe.order_weight:
            total = total + recipe.order_weight * _order_likelihood(model, batch, rng)
        optimizer.zero_grad()
        (scale * total).backward()
        assert own.grad is not None
        owns[index].step(own.grad / scale)
        optimizer.step()
        schedule.step()
    return model
