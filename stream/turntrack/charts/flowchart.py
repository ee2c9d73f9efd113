"""A state model as a flow chart: SVG for the monitor and the report, and DOT or Mermaid for other tools."""

import re
import textwrap
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from turntrack.intake.text import is_unspaced
from turntrack.models.bundle import StatePart
from turntrack.models.graphs import Array

THEME = Path(__file__).with_name("theme.css")  # the colours of the chart, and of the pages that show it
CUT_OFF = 0.1
FAINTEST = 0.02  # rarer transitions are in no SVG, whatever the cut-off
_BOX, _CELL, _PILL = np.array([160, 58]), np.array([215, 118]), np.array([70, 28])
_LABEL = np.array([32, 15])
_ALONG = np.linspace(0, 1, 81)[:, None]
_BENDS = (14, -14, 50, -50, 90, -90, 140, -140, 200, -200, 280, -280)
_STYLE = """
.flow { font: 13.5px system-ui, sans-serif; }
.flow text { fill: var(--ink, #1b2430); text-anchor: middle; }
.flow rect { fill: var(--panel, #fff); stroke: var(--soft, #5b6675); }
.flow .agent rect { fill: var(--agent, #e3edfb); }
.flow .customer rect { fill: var(--customer, #fdf0dc); }
.flow .note { font-size: 11px; fill: var(--soft, #5b6675); }
.flow .edge path { fill: none; stroke: var(--soft, #5b6675); opacity: .6; marker-end: url(#arrow); }
.flow .edge text { paint-order: stroke; stroke: var(--panel, #fff); stroke-width: 4px; }
.flow marker path { fill: var(--soft, #5b6675); }
"""


class FlowChart:
    """Nodes 0 to J-1 are the states, J is the start, and J+1 the end."""

    def __init__(self, part: StatePart) -> None:
        self._states, size = part.states, len(part.states)
        self._names = [re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", name) for name in [*part.names, "start", "end"]]
        self._counts = np.zeros((size + 2, size + 2))
        self._counts[: size + 1, [*range(size), size + 1]] = part.transitions
        self._chances = self._counts / np.maximum(self._counts.sum(1, keepdims=True), 1e-9)

    def _edges(self, cut_off: float) -> Iterator[tuple[int, int, float]]:
        for source, target in np.argwhere((self._chances >= cut_off) & (self._chances > 0)).tolist():
            yield source, target, float(self._chances[source, target])

    def dot(self, cut_off: float = CUT_OFF) -> str:
        labels = (name.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for name in self._names)
        lines = [f'  n{node} [label="{label}"];' for node, label in enumerate(labels)]
        lines += [f'  n{a} -> n{b} [label="{chance:.2f}"];' for a, b, chance in self._edges(cut_off)]
        return "\n".join(["digraph flow {", "  node [shape=box, style=rounded];", *lines, "}\n"])

    def mermaid(self, cut_off: float = CUT_OFF) -> str:
        labels = (re.sub(r"[^\w /'-]", lambda match: f"#{ord(match[0])};", name) for name in self._names)
        lines = [f'  n{node}["{label}"]' for node, label in enumerate(labels)]
        lines += [f"  n{a} -->|{chance:.2f}| n{b}" for a, b, chance in self._edges(cut_off)]
        return "\n".join(["flowchart TD", *lines, ""])

    def svg(self, cut_off: float = CUT_OFF) -> str:
        """Edges under the cut-off are there but hidden, so that a page can move it."""
        centres = self._centres()
        sizes = np.array([_BOX] * len(self._states) + [_PILL] * 2)
        width, height = centres.max(0) + np.array([_CELL[0] * 0.6, 24])
        root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "class": "flow", "role": "img"})
        root.attrib |= {"viewBox": f"0 0 {width:.0f} {height:.0f}", "aria-label": "Flow chart of the states"}
        SubElement(root, "style").text = _STYLE
        head = {"id": "arrow", "viewBox": "0 0 9 9", "refX": "7", "refY": "4.5", "orient": "auto"}
        head |= {"markerUnits": "userSpaceOnUse", "markerWidth": "11", "markerHeight": "11"}
        SubElement(SubElement(root, "marker", head), "path", d="M0 0L9 4.5L0 9z")
        labels = [np.zeros(2)]
        routes = [(a, b, chance, *_route(centres, sizes, a, b)) for a, b, chance in self._edges(FAINTEST) if a != b]
        routes.sort(key=lambda route: (route[2] < cut_off, len(route[4])))  # the least room for a label chooses first
        for source, target, chance, path, places in routes:
            edge = SubElement(root, "g", {"class": "edge", "data-chance": f"{chance:.4f}"})
            edge.attrib |= {"data-from": str(source), "data-to": str(target)}
            if chance < cut_off:
                edge.set("display", "none")
            x, y = place = _roomiest(places, labels)
            labels.append(place)
            SubElement(edge, "path", {"d": path, "stroke-width": f"{0.7 + 4 * chance:.1f}"})
            SubElement(edge, "text", {"class": "note", "x": f"{x:.0f}", "y": f"{y + 4:.0f}"}).text = f"{chance:.0%}"
        for node, (centre, size) in enumerate(zip(centres, sizes, strict=True)):
            root.append(self._node(node, centre, size))
        return tostring(root, "unicode")

    def _node(self, node: int, centre: Array, size: Array) -> Element:
        name, state = self._names[node], self._states[node] if node < len(self._states) else None
        role = state.speaker if state and state.speaker in ("agent", "customer") else ""
        group = Element("g", {"class": f"node {role}", "data-state": str(node)})
        group.set("transform", f"translate({centre[0]:.0f} {centre[1]:.0f})")
        SubElement(group, "title").text = name
        left, top = (-size // 2).astype(str)
        SubElement(group, "rect", x=left, y=top, width=str(size[0]), height=str(size[1]), rx="9" if state else "14")
        if state is None:
            SubElement(group, "text", y="4").text = name
            return group
        lines = textwrap.wrap(name, 10 if any(map(is_unspaced, name)) else 20, max_lines=2, placeholder="…")
        for row, line in enumerate(lines):
            SubElement(group, "text", y=str(15 * row + 4 - 7 * len(lines))).text = line
        again = self._chances[node, node]
        notes = [state.speaker[:10], f"{state.share:.0%}", *[f"↻ {again:.0%}"] * bool(again >= CUT_OFF)]
        SubElement(group, "text", {"class": "note", "y": "22"}).text = " · ".join(notes)
        return group

    def _centres(self) -> Array:
        """States stand on a grid, from early in the call to late, and swap places while that shortens the edges."""
        size = len(self._states)
        columns = max(2, round((size * 0.8) ** 0.5))
        rows, places = divmod(np.arange(size), columns)
        grid = np.c_[places + 0.6 + rows % 2 * 0.35, rows + 1.0]
        ends = [[columns / 2 + 0.25, 0.2], [columns / 2 + 0.25, rows[-1] + 1.8]]

        # A state's place in the call: its expected turns since the start, against those still to come.
        inner = self._counts[:size, :size]
        ahead, behind = (
            np.linalg.solve(np.eye(size) - counts / (totals[:, None] + 0.01), np.ones(size))
            for counts, totals in ((inner, self._counts[:size].sum(1)), (inner.T, self._counts[:, :size].sum(0)))
        )
        centres = np.r_[grid[(behind / (behind + ahead)).argsort().argsort()], ends]
        wanted, pull = centres[:, 1].copy(), np.where(self._chances >= CUT_OFF, 0.3 + self._chances, 0)
        pull += pull.T

        def cost(pair: list[int]) -> float:
            lengths = np.linalg.norm(centres[pair, None] - centres, axis=2) ** 1.5
            return float((pull[pair] * lengths).sum() + 0.25 * ((centres[pair, 1] - wanted[pair]) ** 2).sum())

        for first, second in list(combinations(range(size), 2)) * (4 if size <= 60 else 0):
            before = cost([first, second])
            centres[[first, second]] = centres[[second, first]]
            if cost([first, second]) >= before:
                centres[[first, second]] = centres[[second, first]]
        return np.asarray(centres * _CELL)


def _route(centres: Array, sizes: Array, source: int, target: int) -> tuple[str, Array]:
    """The gentlest curve that keeps clear of other boxes, as an SVG path, and its points with room for a label."""
    start, goal = centres[source], centres[target]
    side = (goal - start)[::-1] * [1, -1] / np.linalg.norm(goal - start)
    options = []
    for bend in _BENDS:
        points = start + _ALONG * (goal - start) + 2 * _ALONG * (1 - _ALONG) * (bend + 12) * side
        inside = (np.abs(points[:, None] - centres) < sizes / 2 + 3).all(2)
        astray = ((points[:, 0] < 8) | (points[:, 0] > centres[:, 0].max() + _BOX[0] * 0.7)).sum()
        crossed = inside.sum() - inside[:, [source, target]].sum()
        between = points[~inside[:, [source, target]].any(1)]
        options.append((crossed + astray + abs(bend) / 40, between))
    _, points = min(options, key=lambda option: option[0])
    clear = points[~(np.abs(points[:, None] - centres) < (sizes + _LABEL) / 2).all(2).any(1)]
    control = 2 * points[len(points) // 2] - (points[0] + points[-1]) / 2
    path = "M{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}".format(*points[0], *control, *points[-1])
    return path, clear if len(clear) else points


def _roomiest(places: Array, taken: list[Array]) -> Array:
    """The place nearest to the middle at which a label covers no other."""
    room = (np.abs(places[:, None] - taken) / _LABEL).max(2).min(1)
    return np.asarray(places[(np.minimum(room, 1) - 0.3 * np.abs(np.linspace(-0.9, 1.1, len(places)))).argmax()])
