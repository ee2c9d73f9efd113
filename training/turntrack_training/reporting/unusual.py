"""The calls that stray furthest from the usual flow, and the turn at which each does."""

from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array, Layout
from turntrack_training.corpus import Utterance
from turntrack_training.reporting.calls import CallTable

UNUSUAL_CALLS = 8
SHOWN_TURNS = 80
_LEAST_TURNS = 4  # fewer have no flow to be unusual in
_OPENING_TURNS = 3
_RARE = 0.05  # of the steps that leave a state


class JudgedTurn(NamedTuple):
    said: Utterance
    is_odd: bool


class RareStep(NamedTuple):
    """A call's rarest turn, and how often its state follows the state before it in all the calls."""

    said: Utterance
    before: Utterance | None
    times: int
    out_of: int


class UnusualCall(NamedTuple):
    call: int
    id: str
    turns: int
    odd_turns: int
    rarest: RareStep
    first: int  # of the lines
    lines: list[JudgedTurn]


def oddness(surprises: Array, layout: Layout) -> Array:
    """[call]: how many standard deviations its surprise lies above what is usual for a call of its length."""
    capped = np.minimum(surprises, np.percentile(surprises, 99))  # or one turn would decide a short call
    place = np.minimum(layout.depth, _OPENING_TURNS)
    excess = capped - (np.bincount(place, capped) / np.bincount(place))[place]
    totals, turns = layout.total(excess), layout.lengths.astype(float)
    # A total varies with its turns, and with what all turns of a call have in common.
    of_turn = excess.var()
    of_call = max(0.0, (totals**2 - turns * of_turn).sum() / max(1.0, (turns * (turns - 1)).sum()))
    return np.asarray(totals / np.sqrt(turns * of_turn + turns * (turns - 1) * of_call + 1e-9))


def unusual_calls(calls: CallTable, path: Array, surprises: Array) -> list[UnusualCall]:
    """The calls that surprise the model most, of those with a step that is rare in these calls too."""
    layout = calls.layout
    previous = np.where(layout.depth > 0, np.roll(path, 1) + 1, 0)
    steps = previous * (path.max() + 1) + path
    times, out_of = np.bincount(steps)[steps], np.bincount(previous)[previous]
    is_odd = times < _RARE * out_of
    scores = oddness(surprises, layout)
    candidates = np.flatnonzero((layout.lengths >= _LEAST_TURNS) & (scores > 0.01) & calls.with_any(is_odd))
    found = []
    for call in candidates[np.argsort(-scores[candidates], kind="stable")[:UNUSUAL_CALLS]].tolist():
        said, rows = calls.corpus[call].utterances, calls.turns_of(call)
        turn = int((times[rows] / out_of[rows]).argmin())
        rarest = RareStep(said[turn], said[turn - 1] if turn else None, times[rows][turn], out_of[rows][turn])
        lines = list(map(JudgedTurn, said, is_odd[rows].tolist()))
        first = max(0, min(turn - SHOWN_TURNS // 2, len(lines) - SHOWN_TURNS))
        shown = lines[first : first + SHOWN_TURNS]
        found.append(UnusualCall(call, calls.corpus[call].id, len(lines), is_odd[rows].sum(), rarest, first, shown))
    return found
