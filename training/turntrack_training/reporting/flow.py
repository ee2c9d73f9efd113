"""How calls run: the flow of their states, for all calls and for each topic's."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from turntrack.charts.flowchart import FlowChart
from turntrack.core.reading import is_reason
from turntrack.models.bundle import StatePart
from turntrack_training.chain import Array
from turntrack_training.corpus import Dialogue, utterances_of
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.states.naming import Wording, names_for, short_lines

EXAMPLES = 3
MOST_TOPICS = 30
_NAMING_TURNS = 100
_LEAST_ORDER, _MANY_VISITS = 0.6, 4  # in the calls that states were learned from, even free talk shows some order
RARE_IN_TOPIC = 0.01  # the share of a topic's turns under which a state is left out of its chart


class Portrait(NamedTuple):
    words: list[str]
    lines: list[str]
    calls: Array
    turns: Array


class View(NamedTuple):
    topic: str  # empty for all calls
    calls: Array
    part: StatePart
    chart: FlowChart
    portraits: list[Portrait]  # by state


def flow_of(calls: CallTable, path: Array, part: StatePart, turns: Array | None = None) -> StatePart:
    """The part with the shares and transitions of these calls, or of these of their turns. It keeps its names."""
    size = len(part.states)
    states, owners = (path, calls.layout.owner) if turns is None else (path[turns], calls.layout.owner[turns])
    opens = np.diff(owners, prepend=-1) > 0
    counts = np.zeros((size + 1, size + 1))  # the last row starts a call, and the last column ends it
    np.add.at(counts, (np.where(opens, size, np.roll(states, 1)), states), 1)
    counts[:size, size] = np.bincount(states[np.roll(opens, -1)], minlength=size)
    part = part.model_copy(deep=True, update={"transitions": counts.tolist()})
    for state, count in zip(part.states, counts[:size].sum(1), strict=True):
        state.share = float(count / max(1, len(states)))
    return part


def has_course(calls: CallTable, path: Array) -> bool:
    """Free conversation has none: it comes to each state again and again, and at any point of the call."""
    layout = calls.layout
    place = (layout.depth + 1 / 2) / layout.lengths[layout.owner]
    usual_place = np.bincount(path, place) / np.bincount(path).clip(1)
    order = usual_place[path].var() / place.var()  # how far a turn's state tells its place
    visits = ((np.diff(path, prepend=-1) != 0) | (layout.depth == 0)).sum()
    first_visits = len(np.unique(layout.owner * (int(path.max()) + 1) + path))
    return bool(order >= _LEAST_ORDER or visits < _MANY_VISITS * first_visits)


def views(calls: CallTable, path: Array, part: StatePart, topics: Topics | None) -> list[View]:
    """All calls, then each topic's."""
    whole = flow_of(calls, path, part)
    found = [View("", np.arange(len(calls)), whole, FlowChart(whole), portraits(calls, path, part))]
    if topics:
        shown = range(min(MOST_TOPICS, len(topics.names)))
        found += [_topic_view(calls, path, part, topics, column) for column in shown]
    return found


def _topic_view(calls: CallTable, path: Array, part: StatePart, topics: Topics, column: int) -> View:
    """Without the calls' turns on other topics, which have their own flow.

    One state may give the news of an account under one topic and book a ride under another, so each is named afresh.
    """
    having = topics.has[:, column]
    is_aside = np.array([not is_reason(topic) for topic in topics.shown[having[calls.layout.owner]]])
    turns = np.flatnonzero(having[calls.layout.owner])
    turns = turns[is_aside | (topics.columns[turns] == column)]
    shares = np.bincount(path[turns], minlength=len(part.states)) / len(turns)
    turns = turns[shares[path[turns]] >= min(RARE_IN_TOPIC, shares.max())]

    flow, said = flow_of(calls, path, part, turns), _StateTurns(calls, path, turns, len(part.states))
    drawn = [said.portrait(number) for number in range(len(flow.states))]
    names: set[str] = set()
    for number, (state, portrait) in enumerate(zip(flow.states, drawn, strict=True)):
        # In a few calls no line may be typical, and then an example stands in.
        examples = [line for turn in portrait.lines for line in short_lines(turn) if line]
        offered = names_for(number, state.speaker, said.wording.typical_lines(number, _NAMING_TURNS) + examples)
        state.name = next(name for name in offered if name not in names)
        names.add(state.name)
    return View(topics.names[column], np.flatnonzero(having), flow, FlowChart(flow), drawn)


def portraits(calls: CallTable, path: Array, part: StatePart) -> list[Portrait]:
    """What each state sounds like in all the calls. A few calls have no words of their own, and get the model's."""
    said = _StateTurns(calls, path, np.arange(len(path)), len(part.states))
    return [said.portrait(number, state.words) for number, state in enumerate(part.states)]


class _StateTurns:
    """What is said in each state, in some of the turns."""

    def __init__(self, calls: CallTable, path: Array, turns: Array, states: int) -> None:
        self._calls, self._turns, self._states = calls, turns, path[turns]
        places = zip(calls.layout.owner[turns].tolist(), calls.layout.depth[turns].tolist(), strict=True)
        corpus = [
            Dialogue("", [calls.corpus[call].utterances[turn] for _, turn in own])
            for call, own in groupby(places, itemgetter(0))
        ]
        self._utterances, self.wording = utterances_of(corpus), Wording(corpus, self._states, states)

    def portrait(self, state: int, usual_words: Sequence[str] = ()) -> Portrait:
        lines = [self._utterances[row].text for row in self.wording.typical_turns(state, EXAMPLES)]
        turns = self._turns[self._states == state]
        return Portrait(self.wording.telling_words(state) or list(usual_words), lines, self._calls.having(turns), turns)
