"""The paper's approximations: mean-field, and Gibbs sampling for CD and SAP. Both have exact counterparts."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional as F

from turntrack_training.chain import Layout
from turntrack_training.states.bags import Bags
from turntrack_training.states.hssm import HSSM, Hidden, times

MEAN_FIELD_ROUNDS = 10


class Particle(NamedTuple):
    """A sample of the model: imagined words in turns of the real lengths, and hidden units."""

    bags: Bags
    hidden: Hidden


def _from_neighbours(model: HSSM, states: Tensor, layout: Layout) -> Tensor:
    """D_prev + D_next of (20)."""
    before, after = states.roll(1, 0) @ model.links, states.roll(-1, 0) @ model.links.T
    before[layout.first], after[layout.last] = model.start, model.end
    return before + after


def _halves(layout: Layout) -> list[Tensor]:
    """Even and odd rows. No two of one half are neighbours, so each half can be updated at once."""
    return [torch.arange(len(layout.owner))[parity::2] for parity in (0, 1)]


@torch.no_grad()
def mean_field(model: HSSM, bags: Bags, own: Tensor | None) -> Hidden:
    """The fixed point of (20) to (22). For the HSM it is exact."""
    evidence = model.evidence(bags)
    states = evidence.softmax(1)
    for rows in _halves(bags.layout) * (MEAN_FIELD_ROUNDS * model.sequential):
        states[rows] = (evidence + _from_neighbours(model, states, bags.layout))[rows].softmax(1)
    return Hidden(states, model.topic_evidence(bags, own).sigmoid())


def _one_of(logits: Tensor) -> Tensor:
    return F.one_hot(torch.multinomial(logits.softmax(1), 1)[:, 0], logits.shape[1]).double()


def drawn(means: Hidden) -> Hidden:
    return Hidden(_one_of(means.states.log()), torch.bernoulli(means.topics))


@torch.no_grad()
def gibbs(model: HSSM, bags: Bags, hidden: Hidden, own: Tensor | None) -> Particle:
    """One sweep: words given the hidden units, then the reverse."""
    layout = bags.layout
    topics = hidden.topics[:, :1] * model.general_words + (0 if own is None else hidden.topics[:, 1:] * own)
    logits = model.word_bias + (hidden.states @ model.state_words + topics[layout.owner])
    sizes = bags.sizes.astype(int)
    draws = torch.multinomial(logits.softmax(1), max(1, sizes.max()), replacement=True).numpy()
    words = draws[np.arange(draws.shape[1]) < sizes[:, None]]
    counts = sparse.csr_array((np.ones(len(words)), words, np.r_[0, sizes.cumsum()]), shape=bags.counts.shape)
    imagined = Bags(counts, np.zeros_like(bags.speakers), layout)  # speakers sum out of Z

    evidence, states = model.evidence(imagined), hidden.states.clone()
    for rows in _halves(layout):
        states[rows] = _one_of((evidence + _from_neighbours(model, states, layout))[rows])
    units = torch.bernoulli(model.topic_evidence(imagined, own).sigmoid())
    return Particle(imagined, Hidden(states, units))


def surrogate(model: HSSM, bags: Bags, means: Hidden, particle: Particle, own: Tensor | None) -> Tensor:
    """A value whose gradient is the data's expectations less the particle's."""

    def harmony(words: Bags, hidden: Hidden) -> Tensor:
        return (model.harmony(words, hidden, own) + times(words.by_dialogue, model.word_bias)).sum()

    return harmony(bags, means) - harmony(*particle)


class Approximation:
    """Contrastive divergence for the HSM. For the HSSM, mean-field with chains that persist between epochs (SAP)."""

    def __init__(self, model: HSSM) -> None:
        self._model = model
        self._chains: dict[int, Hidden] = {}

    def __call__(self, bags: Bags, own: Tensor | None) -> Tensor:
        model = self._model
        means = mean_field(model, bags, own)
        particle = gibbs(model, bags, self._chains.get(id(bags)) or drawn(means), own)
        if model.sequential:
            self._chains[id(bags)] = particle.hidden
        return surrogate(model, bags, means, particle, own)
