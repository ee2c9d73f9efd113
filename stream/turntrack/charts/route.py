"""The main route through a flow, by the steps that calls take most, and the places of the states around it."""

import heapq
import math
from itertools import product
from typing import NamedTuple

import numpy as np

from turntrack.models.waves import Array

_BEAM = 200
_LEAST_CHANCE = 0.05
_COLUMNS = 4  # more would not fit a laptop's screen at a size that can be read
_ROUTE_COLUMN = 1
Cell = tuple[int, int]  # column, row


class _Route(NamedTuple):
    worth: float
    nodes: tuple[int, ...]


def main_route(counts: Array, start: int, end: int) -> list[int]:
    """The nodes of the route, none twice. `counts` is [node, next node]. It is empty if no call reaches the end.

    The likeliest route would not do: every step lowers a probability, so it goes from the greeting straight to the
    goodbye. Here a step adds to a route's worth if it is more common than the bottleneck, and else takes from it.
    """
    # In long calls even a rare step is more common than the end, and the route would wander through every state.
    is_likely = counts >= _LEAST_CHANCE * counts.sum(1, keepdims=True)
    is_likely[:, end] = True
    if _bottleneck(counts * is_likely, start, end):
        counts = counts * is_likely
    bottleneck = _bottleneck(counts, start, end)
    if not bottleneck:
        return []
    steps = [
        {int(target): float(np.log(row[target] / bottleneck)) for target in np.flatnonzero(usable)}
        for row, usable in zip(counts, counts >= bottleneck / 2, strict=True)
    ]
    growing, finished = [_Route(0.0, (start,))], []
    while growing:
        longer = [
            _Route(route.worth + worth, (*route.nodes, target))
            for route in growing
            for target, worth in steps[route.nodes[-1]].items()
            if target not in route.nodes
        ]
        finished += [route for route in longer if route.nodes[-1] == end]
        # The best route to each node is kept, so that one which reaches the end is not crowded out.
        best_to = {route.nodes[-1]: route for route in sorted(longer)}
        growing = sorted({*heapq.nlargest(_BEAM, longer), *best_to.values()})
    return list(max(finished).nodes)


def _bottleneck(counts: Array, start: int, end: int) -> float:
    """The count of the rarest step, on the route whose rarest step is the most common."""
    reach = np.zeros(len(counts))
    reach[start] = np.inf
    for _ in counts:
        reach = np.maximum(reach, np.minimum(reach[:, None], counts).max(0))
    return float(reach[end])


def cells_around(route: list[int], counts: Array, nodes: list[int]) -> dict[int, Cell]:
    """Each node's place in a grid. The route runs down one column, and the other states stand near those they meet.

    A layout left to itself spreads the states that lead to one side by side, too wide for any screen.
    """
    *steps, end = route
    cells = {node: (_ROUTE_COLUMN, row) for row, node in enumerate(steps)}
    waiting = [node for node in nodes if node not in route]
    beside = [column for column in range(_COLUMNS) if column != _ROUTE_COLUMN]
    rows = max(len(steps) - 1, math.ceil(len(waiting) / len(beside)))  # between the start and the end
    cells[end] = _ROUTE_COLUMN, rows + 1
    free = list(product(beside, range(1, rows + 1)))
    traffic = counts + counts.T
    while waiting:
        node = max(waiting, key=lambda node: traffic[node, list(cells)].max())
        distances = np.abs(np.array(free)[:, None] - list(cells.values())).sum(2)  # [free cell, placed node]
        pull = traffic[node, list(cells)] ** 2  # squared, since only the likelier arrows are in view
        cells[node] = free.pop(int((distances @ pull).argmin()))
        waiting.remove(node)
    return cells
