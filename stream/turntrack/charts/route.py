"""The main route through a flow, by the steps that calls take most, and the places of the states around it."""

import math
from itertools import product

import numpy as np

from turntrack.models.waves import Array

_LEAST_CHANCE = 0.05
_COLUMNS = 4  # more would not fit a laptop's screen at a size that can be read
_ROUTE_COLUMN = 1
Cell = tuple[int, int]  # column, row


def main_route(chances: Array, start: int, end: int) -> list[int]:
    """The nodes of the route, none twice. `chances` is [node, next node]. It is empty if no call reaches the end.

    The route takes the likeliest step onward from each node. The likeliest route as a whole would not do: every step
    lowers a probability, so it goes from the greeting straight to the goodbye.
    """
    # In long calls even a rare step is likelier than the end, and the route would wander through every state.
    likely = np.where(chances >= _LEAST_CHANCE, chances, 0)
    likely[:, end] = chances[:, end]
    return _walk(likely, start, end) or _walk(chances, start, end)


def _walk(chances: Array, start: int, end: int) -> list[int]:
    """It goes back a step from a node that leads nowhere new. Of two equal steps, it takes that to the end."""
    route, is_new = [start], np.arange(len(chances)) != start
    while route and route[-1] != end:
        onward = chances[route[-1]] * is_new
        if onward.any():
            route.append(end if onward[end] == onward.max() else int(onward.argmax()))
            is_new[route[-1]] = False
        else:
            route.pop()
    return route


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
