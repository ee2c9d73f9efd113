"""Where training starts: an LMHMM fitted with too many states, whose most alike states are then merged."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from turntrack_training.chain import (
    Array,
    Smoothed,
    from_counts,
    normalised,
    smooth,
    softmax,
    transition_counts,
)
from turntrack_training.progress import progress
from turntrack_training.states.bags import Bags

RESTARTS = 5
SURPLUS = 3
ROUNDS = 15
PLACES = 8
LABEL_PRIOR = 0.5  # pseudo-counts for a speaker or a place in a state
BARRED = -1e4  # nats for a party's turn in another party's state, which no words make up for
_NEGLIGIBLE = 0.1  # of the mean size of a state
_LAST_RESORT = 1e12  # nats for joining two parties' states


class Start(NamedTuple):
    states: Array  # [turn, state]: each turn's share in each state
    transitions: Array  # expected counts, as `transition_counts` lays them out
    log_likelihood: float


def word_models(bags: Bags, states: Array) -> Array:
    """[state, word] probabilities."""
    return normalised((bags.counts.T @ states).T + bags.pseudo_counts)


def rivals(bags: Bags, states: Array) -> Array:
    """[party, state]: whether the state is another party's."""
    turns = bags.parties.T @ states
    return np.asarray((turns == 0) & turns.any(0))


def by_party(bags: Bags, states: Array, count: int) -> Array:
    """Each state split into one for each party that it has turns of, if `count` states are enough for the parties."""
    if not 0 < bags.parties.shape[1] <= count:
        return states
    shares = normalised(bags.parties + ~bags.parties.any(1, keepdims=True))  # any other speaker may be in any state
    pieces = (shares[:, :, None] * states[:, None]).reshape(len(states), -1)
    return np.asarray(pieces[:, (bags.parties.T @ states).ravel() > 0])


def refined(bags: Bags, states: Array, labels: Array, rounds: int = ROUNDS) -> Start:
    """EM for an LMHMM whose turns also show one-hot `labels`. A state that is one party's stays so."""
    layout, barred = bags.layout, BARRED * bags.parties @ rivals(bags, states)
    later = np.delete(np.arange(len(states)), layout.first)
    smoothed = Smoothed(np.zeros(1), states, states[later - 1].T @ states[later])
    for _ in range(rounds):
        evidence = barred + bags.counts @ np.log(word_models(bags, smoothed.states)).T
        evidence += labels @ np.log(normalised(smoothed.states.T @ labels + LABEL_PRIOR)).T
        smoothed = smooth(from_counts(transition_counts(smoothed, layout)), evidence, layout)
    return Start(smoothed.states, transition_counts(smoothed, layout), float(smoothed.log_total.sum()))


def merged(bags: Bags, states: Array, count: int, *labels: Array) -> Array:
    """Join, again and again, the two states of one party whose union loses the least likelihood of words and labels."""
    observed, others = [bags.counts, *labels], rivals(bags, states)
    apart = (others[:, :, None] != others[:, None]).any(0)
    edges = np.cumsum([0, *(block.shape[1] for block in observed[:-1])])
    counts, groups = np.hstack([(block.T @ states).T for block in observed]), np.eye(states.shape[1])

    def fit(rows: Array) -> Array:
        totals = np.add.reduceat(rows, edges, axis=-1)
        return np.asarray(xlogy(rows, rows).sum(-1) - xlogy(totals, totals).sum(-1))

    alone = fit(counts)
    losses = np.array([alone[state] + alone - fit(row + counts) for state, row in enumerate(counts)])
    while len(counts) > count:
        np.fill_diagonal(losses, np.inf)
        keep, drop = sorted(np.unravel_index((losses + _LAST_RESORT * apart).argmin(), losses.shape))
        counts[keep] += counts[drop]
        groups[keep] += groups[drop]
        counts, groups, alone = (np.delete(array, drop, 0) for array in (counts, groups, alone))
        losses, apart = (np.delete(np.delete(pairs, drop, 0), drop, 1) for pairs in (losses, apart))
        alone[keep] = fit(counts[keep])
        losses[keep] = losses[:, keep] = alone[keep] + alone - fit(counts[keep] + counts)
    return np.asarray(states @ groups.T)


def _fresh(bags: Bags, count: int, rng: np.random.Generator) -> Start:
    """States begin as stretches of the call, and are split by speaker only once their words have shaped them."""
    layout, many = bags.layout, min(SURPLUS * count, count + 60)
    place = (layout.depth + 0.5) / layout.lengths[layout.owner]
    distance = np.abs(place[:, None] - (np.arange(many) + 0.5) / many)
    places = np.eye(PLACES)[(place * PLACES).astype(int)]
    states = refined(bags, softmax(rng.normal(size=distance.shape) - 10 * distance), places).states
    states = refined(bags, merged(bags, by_party(bags, states, count), count, places), places).states
    return refined(bags, states, bags.speakers, 3)


def best_start(bags: Bags, count: int, seed: int, restarts: int = RESTARTS) -> Start:
    rng = np.random.default_rng(seed)
    starts = (_fresh(bags, count, rng) for _ in progress(range(restarts), "looking for a start"))
    return max(starts, key=lambda start: start.log_likelihood)


def start_from(bags: Bags, states: Array, count: int) -> Start:
    """From an earlier model's view of these turns, with its most alike states merged or its largest ones split.

    A state is split into its earlier and its later turns.
    """
    states = by_party(bags, states, count)
    states = merged(bags, states, min(count, (states.mean(0) > _NEGLIGIBLE / states.shape[1]).sum()))
    by_depth = bags.layout.depth.argsort(kind="stable")
    while states.shape[1] < count:
        largest = states[:, states.sum(0).argmax()]
        later = np.zeros(len(states))
        later[by_depth] = largest[by_depth] * (largest[by_depth].cumsum() > largest.sum() / 2)
        largest -= later
        states = np.c_[states, later]
    return refined(bags, states, bags.speakers)
