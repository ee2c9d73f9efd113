"""How calls run: the flow of their states, for all calls and for each topic's."""

from typing import NamedTuple

import numpy as np

from turntrack.charts.flowchart import FlowChart
from turntrack.core.reading import is_reason
from turntrack.models.bundle import StatePart
from turntrack_training.chain import Array
from turntrack_training.keywords import Keywords
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.states.naming.names import names_within

EXAMPLES = 3
MOST_TOPICS = 30
_WORDS = 8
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


def views(
    calls: CallTable, path: Array, fitting: Array, part: StatePart, topics: Topics | None, keywords: Keywords
) -> list[View]:
    """All calls, then each topic's, whose states are named by that topic's turns."""
    shown = [("", np.arange(len(path)))]
    if topics:
        shown += [(name, _turns_on(calls, path, topics, n)) for n, name in enumerate(topics.names[:MOST_TOPICS])]
    found = []
    for topic, turns in shown:
        flow = flow_of(calls, path, part, turns)
        if topic:
            names = names_within(part.states, keywords, turns, path[turns], fitting[turns])
            for state, name in zip(flow.states, names, strict=True):
                state.name = name
        portraits = [_portrait(calls, keywords, turns[path[turns] == n], turns) for n in range(len(part.states))]
        found.append(View(topic, calls.having(turns), flow, FlowChart(flow), portraits))
    return found


def _turns_on(calls: CallTable, path: Array, topics: Topics, column: int) -> Array:
    """The turns of the calls that have a topic, without those on other topics, which have their own flow."""
    turns = np.flatnonzero(topics.has[calls.layout.owner, column])
    is_aside = np.array([not is_reason(topic) for topic in topics.shown[turns]])
    turns = turns[is_aside | (topics.columns[turns] == column)]
    shares = np.bincount(path[turns]) / len(turns)
    return np.asarray(turns[shares[path[turns]] >= min(RARE_IN_TOPIC, shares.max())])


def _portrait(calls: CallTable, keywords: Keywords, turns: Array, among: Array) -> Portrait:
    """What a state sounds like in these of its turns."""
    if not len(turns):
        return Portrait([], [], turns, turns)
    lines = [keywords.texts[row] for row in keywords.typical(turns, EXAMPLES, among)]
    return Portrait(keywords.best(turns, _WORDS, among), lines, calls.having(turns), turns)
