"""What sets single calls apart: a flow that the model did not expect, and words that their states do not explain."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from turntrack.intake.words import shown_words
from turntrack_training.chain import Array, Layout
from turntrack_training.corpus import Utterance
from turntrack_training.reporting.calls import CallTable, States
from turntrack_training.states.naming import fillers_in, is_readable

UNUSUAL_CALLS = 8
SHOWN_TURNS = 80
LISTED_CALLS = 2000
OWN_WORDS = 6
_LEAST_TURNS = 4  # fewer have no flow to be unusual in
_OPENING_TURNS = 3


class Line(NamedTuple):
    said: Utterance
    state: int
    surprise: float
    is_odd: bool


class UnusualCall(NamedTuple):
    call: int
    id: str
    turns: int
    surprise: float
    first: int  # of the lines
    lines: list[Line]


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


def unusual_calls(calls: CallTable, states: States) -> list[UnusualCall]:
    """A turn is odd if it is among the most surprising twentieth of all, or the most surprising of its call."""
    scores = oddness(states.surprises, calls.layout)
    candidates = np.flatnonzero((calls.layout.lengths >= _LEAST_TURNS) & (scores > 0.01))
    odd_from = np.percentile(states.surprises, 95)
    found = []
    for call in candidates[np.argsort(-scores[candidates], kind="stable")[:UNUSUAL_CALLS]]:
        dialogue, turns = calls.corpus[call], calls.turns_of(call)
        surprises = states.surprises[turns]
        is_odd = (surprises > odd_from) | (surprises == surprises.max())
        lines = list(map(Line, dialogue.utterances, states.path[turns].tolist(), surprises.tolist(), is_odd.tolist()))
        first = max(0, min(int(surprises.argmax()) - SHOWN_TURNS // 2, len(lines) - SHOWN_TURNS))
        shown = lines[first : first + SHOWN_TURNS]
        found.append(UnusualCall(int(call), dialogue.id, len(lines), surprises.mean(), first, shown))
    return found


def own_words(calls: CallTable, path: Array) -> list[tuple[str, list[str]]]:
    """For each of the first calls: its id, and the words that it says far more than its states do in those calls."""
    listed = calls.corpus[:LISTED_CALLS]
    uses: defaultdict[str, Counter[int]] = defaultdict(Counter)  # by word, then state
    counted = []
    for call, dialogue in enumerate(listed):
        words, exposure = Counter[str](), Counter[int]()
        for said, state in zip(dialogue.utterances, path[calls.turns_of(call)].tolist(), strict=True):
            for word in shown_words(said.text):
                words[word] += 1
                exposure[state] += 1
                uses[word][state] += 1
        counted.append((words, exposure))
    sizes = sum((exposure for _, exposure in counted), Counter[int]())
    fillers = fillers_in(listed)
    fit = {word for word in uses if is_readable(word, fillers)}

    def best(words: Counter[str], exposure: Counter[int]) -> list[str]:
        expected = {
            word: sum(exposure[state] * count / sizes[state] for state, count in uses[word].items())
            for word in words
            if word in fit
        }
        return sorted(expected, key=lambda word: (expected[word] + 0.5) / (words[word] + 0.5))[:OWN_WORDS]

    return [(dialogue.id, best(*counts)) for dialogue, counts in zip(listed, counted, strict=True)]
