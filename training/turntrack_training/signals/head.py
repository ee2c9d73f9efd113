"""A signal's linear head. Its few examples are spread to the turns that are like them, and it is fitted to those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from turntrack_training.chain import Array
from turntrack_training.signals.features import Head, Rows
from turntrack_training.signals.likeness import Turns

_NOISE = 0.7  # the penalty of the regression that spreads the examples
_ROUNDS = 5
_BLUR = 0.05  # a score so far over the threshold has odds of e
# How far past halfway the threshold is. An encoder makes neighbouring subjects alike, and words alone do not.
_CAUTION, _CAUTION_WITH_WORDS = 0.25, 0.05
_CAUTIOUS_UNTIL = 5  # so many counterexamples halve the caution
_HELD_OUT = 0.4
_NEAREST_RIVALS = 40
_OVERLAP = 0.9
# The penalties on the vector's weights, the terms' and the bias.
_PENALTIES = 0.05, 1.0, 0.0  # only the vector knows other wording, so it is the freer
_WITH_WORDS = 0.0, 0.15, 0.0
_EXTENDING = 3.0, 4.0, 100.0  # the ready detector is mostly right
_LIKE, _SAME = 0.5, 0.75  # the likeness to an example at which a turn begins to take its answer, and takes it in full
_MATCH_WEIGHT = 3.0


class Examples(NamedTuple):
    alike: Sequence[str]
    unlike: Sequence[str]
    rivals: Sequence[Sequence[str]] = ()  # the examples of each other signal, which are probably unlike this one


def spread(turns: Turns, examples: Examples) -> Array:
    """[turn]: the chance of the signal, by a kernel ridge regression on the examples.

    A turn that is like no example scores the signal's share of all turns, which is found by iteration. So
    unlabelled turns stand in for "no" where a signal is rare, and do not where it is common.
    """
    alike, unlike = len(examples.alike), len(examples.unlike)
    points = turns.place([*examples.alike, *examples.unlike, *_nearest_rivals(turns, examples)])
    among, to_turns = turns.likeness(points, points), turns.likeness(points, turns.points)
    answers, inverse = np.arange(len(among)) < alike, np.linalg.inv(among + _NOISE * np.eye(len(among)))
    caution = _CAUTION if turns.has_encoder else _CAUTION_WITH_WORDS
    unopposed = _CAUTIOUS_UNTIL / (_CAUTIOUS_UNTIL + len(among) - alike)
    way_up = 0.5 + caution * unopposed
    # A new turn scores as a held-out example does, which is far below a fitted one if the examples are varied.
    held = max(_HELD_OUT * unopposed * turns.has_encoder, unlike / (unlike + _CAUTIOUS_UNTIL))
    share = 0.0
    for _ in range(_ROUNDS if unlike else 1):  # without them, nothing would hold the share back
        weights = inverse @ (answers - share)
        scores, fitted = share + weights @ to_turns, share + weights @ among
        held_out = answers - weights / inverse.diagonal()
        typical = fitted + held * (held_out - fitted)
        low = typical[alike : alike + unlike].mean() if unlike else 0.0
        high = typical[:alike].mean()
        threshold = max((low + high) / 2, way_up * high)
        share = float(turns.shares @ (scores > threshold))
    return np.asarray(expit((scores - threshold) / _BLUR))


def corrected(turns: Turns, chances: Array, examples: Sequence[str], answers: Array) -> Array:
    """[turn]: a ready signal's chances, but for the turns that say much the same as an example.

    The ready detector learned from thousands of lines, so a few examples must not overrule it any further afield.
    """
    points = turns.place(examples)
    likeness = turns.likeness(points, turns.points) / turns.likeness(points, points).diagonal().clip(1e-9)[:, None]
    taken = ((likeness.max(0) - _LIKE) / (_SAME - _LIKE)).clip(0, 1)
    return np.asarray(chances + taken * (answers[likeness.argmax(0)] - chances))


def _nearest_rivals(turns: Turns, examples: Examples) -> list[str]:
    """A signal whose examples are as like this one's as those are like each other overlaps it, and is no rival."""
    if not examples.rivals or len(examples.alike) < 2:
        return []
    texts, own = [text for rival in examples.rivals for text in rival], turns.place(examples.alike)
    usual = turns.likeness(own, own)[~np.eye(len(examples.alike), dtype=bool)].mean()
    likeness = turns.likeness(turns.place(texts), own).mean(1)
    by_rival = np.split(likeness, np.cumsum([len(rival) for rival in examples.rivals])[:-1])
    apart = np.concatenate([np.full(len(each), each.mean() < _OVERLAP * usual) for each in by_rival])
    nearest = (texts[place] for place in np.argsort(-likeness) if apart[place] and texts[place] not in examples.alike)
    return list(nearest)[:_NEAREST_RIVALS]


def fit(rows: Rows, chances: Array, weights: Array, start: Array | None) -> Head:
    """Logistic regression on chances, which scikit-learn lacks. The head adds to the log odds `start`, if given."""
    size, centre = rows.vectors.shape[1], rows.vectors.mean(0)
    vectors, offset = rows.vectors - centre, 0.0 if start is None else start
    if start is None:
        weights = weights * (1 + (np.clip(1 / chances.mean() - 1, 1, _MATCH_WEIGHT) - 1) * chances)

    by_kind = _EXTENDING if start is not None else _PENALTIES if size else _WITH_WORDS
    penalties = np.repeat(by_kind, [size, rows.terms.shape[1], 1])

    def loss(values: Array) -> tuple[float, Array]:
        of_vectors, of_terms = values[:size], values[size:-1]
        log_odds = offset + vectors @ of_vectors.astype(np.float32) + rows.terms @ of_terms + values[-1]
        errors = weights * (expit(log_odds) - chances)
        slope = np.r_[errors.astype(np.float32) @ vectors, errors @ rows.terms, errors.sum()]
        slope += penalties * values
        misfit = weights @ (np.logaddexp(0, log_odds) - chances * log_odds)
        return misfit + penalties @ np.square(values) / 2, slope

    zeros = np.zeros(size + rows.terms.shape[1] + 1)
    values = minimize(loss, zeros, jac=True, method="L-BFGS-B", options={"ftol": 1e-4, "maxcor": 5}).x
    return Head(values[:size], values[size:-1], values[-1] - centre @ values[:size])
