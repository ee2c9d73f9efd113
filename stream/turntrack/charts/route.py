"""The main route through a flow, by the steps that calls take most, and the rows of the states around it."""

import heapq
import math
from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np

from turntrack.models.graphs import Array

_BEAM = 200
_ROW = 4  # boxes side by side


class _Route(NamedTuple):
    worth: float
    nodes: tuple[int, ...]


def main_route(counts: Array, start: int, end: int) -> list[int]:
    """The nodes of the route, none twice. `counts` is [node, next node]. It is empty if no call reaches the end.

    The likeliest route would not do: every step lowers a probability, so it goes from the greeting straight to the
    goodbye. Here a step adds to a route's worth if it is more common than the bottleneck, and else takes from it.
    """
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


def rows_around(route: list[int], counts: Array, nodes: list[int]) -> dict[int, int]:
    """Each node's row. The route has one node in each, and a state off it stands near the one that it meets most.

    A layout left to itself puts all the states that lead to one into a single row, too wide for any screen.
    """
    *steps, end = route
    rows = {node: row for row, node in enumerate(steps)}
    width = max(_ROW, int(len(nodes) ** 0.5))
    height = max(len(steps) - 1, math.ceil((len(nodes) - 2) / width))  # between the start and the end
    traffic = counts + counts.T
    waiting = [node for node in nodes if node not in route]
    while waiting:
        node, near = max(product(waiting, rows), key=lambda pair: traffic[pair])
        wanted = rows[near] + (0.9 if counts[near, node] >= counts[node, near] else -0.9)
        filled = Counter(rows.values())
        _, rows[node] = min((abs(row - wanted), row) for row in range(1, height + 1) if filled[row] < width)
        waiting.remove(node)
    return rows | {end: max(rows.values()) + 1}
