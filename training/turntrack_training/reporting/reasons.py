"""Why people call, how long each topic takes, and which topics follow which."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from turntrack.core.outline import UNFAMILIAR
from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics


class Spread(NamedTuple):
    """The median and the 90th percentile of a measure, and the calls that show them."""

    median: float
    high: float
    usual_calls: Array
    long_calls: Array

    @classmethod
    def of(cls, values: Array, calls: Array) -> "Spread | None":
        """`values` has every call's, with NaN where it is unknown."""
        known = calls[~np.isnan(values[calls])]
        if not len(known):
            return None
        median, high = np.percentile(values[known], [50, 90]).tolist()
        distance = np.abs(values[known] - median)
        usual = known[distance <= np.percentile(distance, 20, method="higher")]
        return cls(median, high, usual, known[values[known] >= high])


class Volume(NamedTuple):
    """One topic among some calls. Time and turns are those spent on it, in the calls that have it."""

    topic: str
    calls: Array
    share: float
    as_main: Array
    seconds: Spread | None
    turns: Spread | None


def volumes(topics: Topics, among: Array) -> list[Volume]:
    """The commonest first."""
    found = []
    for column, topic in enumerate(topics.names):
        if len(calls := among[topics.has[among, column]]):
            spreads = (Spread.of(measure[:, column], calls) for measure in (topics.seconds, topics.turns))
            found.append(Volume(topic, calls, len(calls) / len(among), calls[topics.main[calls] == column], *spreads))
    return sorted(found, key=lambda volume: -len(volume.calls))


class Move(NamedTuple):
    source: str
    target: str
    calls: Array
    share: float  # of the calls that have the source


class Sequences(NamedTuple):
    moves: list[Move]
    returns: list[Move]  # from a topic to itself, by way of another
    several: Array  # the calls with more than one topic
    returning: Array


def sequences(calls: CallTable, topics: Topics) -> Sequences:
    several = np.flatnonzero(topics.has.sum(1) > 1)
    found: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for call in several.tolist():
        order = topics.order_in(calls.turns_of(call))
        for pair in {*pairwise(order), *((topic, topic) for topic in set(order) if order.count(topic) > 1)}:
            found[pair].append(call)
    sizes = topics.has.sum(0)
    moves = [
        Move(topics.names[source], topics.names[target], np.array(having), len(having) / sizes[source])
        for (source, target), having in sorted(found.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
    # Two unfamiliar segments need not be about one subject.
    returns = [move for move in moves if move.source == move.target != UNFAMILIAR]
    returning = np.unique([call for move in returns for call in move.calls])
    return Sequences([move for move in moves if move.source != move.target], returns, several, returning)
