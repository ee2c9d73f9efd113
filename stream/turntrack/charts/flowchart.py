"""A state model as a flow chart: SVG for the monitor and the report, and DOT or Mermaid for other tools."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from turntrack.charts.drawing import Arrow, Box, draw, wrapped
from turntrack.charts.route import Cell, cells_around, main_route
from turntrack.models.bundle import StatePart

THEME = Path(__file__).with_name("theme.css")  # the colours of the chart, and of the pages that show it
CUT_OFF = 0.35
FAINTEST = 0.02  # rarer transitions are in no SVG, whatever the cut-off
_MOST_FAINT = 120  # arrows beyond the first view: more would take minutes to route, and could not be read
_USED_FROM = 0.5  # expected turns
_STAYS_OFTEN = 0.1
Listing = list[tuple[float, str]]  # lines, each with the highest cut-off at which it is kept


class FlowChart:
    """Nodes 0 to J-1 are the states, J is the start, and J+1 the end.

    The main route is drawn whatever the cut-off. States that no turn is in are left out, and listed in `unused`.
    """

    def __init__(self, part: StatePart) -> None:
        self._states, size = part.states, len(part.states)
        self._names = [_printable(name) for name in [*part.names, "start", "end"]]
        counts = np.zeros((size + 2, size + 2))  # [node, next node]
        counts[: size + 1, [*range(size), size + 1]] = part.transitions
        self.unused: list[int] = np.flatnonzero(counts[:size].sum(1) < _USED_FROM).tolist()
        counts[self.unused] = counts[:, self.unused] = 0
        self._nodes = [node for node in range(size + 2) if node not in self.unused]
        self._counts = counts
        self._chances = counts / np.maximum(counts.sum(1, keepdims=True), 1e-9)
        self.route = main_route(self._chances, size, size + 1)
        # A likelier step than the route's leads back to an earlier node. It is bold too, or the route would mislead.
        leaving = counts * (1 - np.eye(len(counts)))
        main = list(pairwise(self.route))
        main += [(a, int(leaving[a].argmax())) for a, b in main if leaving[a].max() > leaving[a, b]]
        others = [(a, b) for a, b in np.argwhere(counts > 0).tolist() if (a, b) not in main]
        self._arrows = [Arrow(a, b, round(float(self._chances[a, b]), 4), (a, b) in main) for a, b in main + others]

    def dot(self, cut_off: float = CUT_OFF) -> str:
        return _cut(self.dot_listing(), cut_off)

    def mermaid(self, cut_off: float = CUT_OFF) -> str:
        return _cut(self.mermaid_listing(), cut_off)

    def dot_listing(self) -> Listing:
        lines = [(1.0, "digraph flow {"), (1.0, "  node [shape=box, style=rounded];")]
        for node in self._nodes:
            label = self._names[node].replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
            lines.append((1.0, f'  n{node} [label="{label}"];'))
        for source, target, chance, is_main in self._arrows:
            bold = ", penwidth=3, weight=20" if is_main else ""
            lines.append((1.0 if is_main else chance, f'  n{source} -> n{target} [label="{chance:.2f}"{bold}];'))
        return [*lines, (1.0, "}")]

    def mermaid_listing(self) -> Listing:
        lines = [(1.0, "flowchart TD")]
        for node in self._nodes:
            label = re.sub(r"[^\w /'-]", lambda match: f"#{ord(match[0])};", self._names[node])
            lines.append((1.0, f'  n{node}["{label}"]'))
        for source, target, chance, is_main in self._arrows:
            lines.append((1.0 if is_main else chance, f"  n{source} -->|{chance:.2f}| n{target}"))
        # The bold arrows come first, so their numbers do not depend on the cut-off.
        if bold := [str(number) for number, arrow in enumerate(self._arrows) if arrow.is_main]:
            lines.append((1.0, f"  linkStyle {','.join(bold)} stroke-width:4px"))
        return lines

    def svg(self, cut_off: float = CUT_OFF) -> str:
        """Edges under the cut-off are there but hidden, so that a page can move it."""
        arrows = [arrow for arrow in self._arrows if arrow.source != arrow.target and arrow.is_shown(FAINTEST)]
        arrows.sort(key=lambda arrow: (not arrow.is_main, -arrow.chance))
        first_view = [arrow for arrow in arrows if arrow.is_shown(CUT_OFF)]
        cells = cells_around(self.route or self._nodes[-2:], self._counts, self._nodes)
        boxes = {node: self._box(node, cells[node]) for node in self._nodes}
        return draw(boxes, first_view, arrows[len(first_view) :][:_MOST_FAINT], cut_off)

    def _box(self, node: int, cell: Cell) -> Box:
        name, classes = self._names[node], "node main" if node in self.route else "node"
        if node >= len(self._states):
            return Box(name, [name], "", classes, cell)
        state, again = self._states[node], self._chances[node, node]
        notes = [_printable(state.speaker[:10]), f"{state.share:.0%}" if state.share >= 0.005 else "<1%"]
        if again >= _STAYS_OFTEN:
            notes.append(f"↻ {again:.0%}")
        if state.speaker in ("agent", "customer"):
            classes += f" {state.speaker}"
        return Box(name, wrapped(name.removeprefix(f"{state.speaker}: ")), " · ".join(notes), classes, cell)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", text)


def _cut(listing: Listing, cut_off: float) -> str:
    return "".join(f"{line}\n" for kept_up_to, line in listing if kept_up_to >= cut_off)
