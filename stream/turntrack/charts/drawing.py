"""Boxes and arrows as SVG, on the ways that graphlay finds around the boxes."""

import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import graphlay
import numpy as np

from turntrack.charts.route import Cell
from turntrack.models.waves import Array

_BOX, _PILL, _LABEL = (180, 60), (76, 30), (34, 15)
_CELL = (246, 110)
_MARGIN, _CORNER = 20, 14
_OUTER_LANES = 50  # pixels on either side
_LINE_CHARS = 23
_LABEL_STEP = 8  # pixels between the places that are tried
_ROUTING = {"spacing": {"reroute_node_gap": 40}, "routing": {"lane_gap": 4}}
_STYLE = """
.flow { font: 13px system-ui, sans-serif; }
.flow text { fill: var(--ink, #1b2430); text-anchor: middle; }
.flow rect { fill: var(--panel, #fff); stroke: var(--soft, #566170); }
.flow .agent rect { fill: var(--agent, #e3edfb); }
.flow .customer rect { fill: var(--customer, #fdf0dc); }
.flow .main rect { stroke: var(--ink, #1b2430); stroke-width: 2.5; }
.flow .note { font-size: 12px; fill: var(--soft, #566170); }
.flow .edge path { fill: none; stroke: var(--soft, #566170); stroke-width: 1.2; marker-end: url(#arrow); }
.flow .edge.main path { stroke: var(--ink, #1b2430); stroke-width: 4; }
.flow .edge text { paint-order: stroke; stroke: var(--panel, #fff); stroke-width: 5px; }
.flow .edge.main text { fill: var(--ink, #1b2430); font-weight: 700; }
.flow marker path { fill: var(--ink, #1b2430); }
"""


class Box(NamedTuple):
    name: str
    lines: list[str]
    note: str  # the start and the end have none
    classes: str
    cell: Cell

    @property
    def centre(self) -> Array:
        return np.multiply(self.cell, _CELL)

    @property
    def size(self) -> tuple[int, int]:
        return _BOX if self.note else _PILL


class Arrow(NamedTuple):
    source: int
    target: int
    chance: float
    is_main: bool

    def is_shown(self, cut_off: float) -> bool:
        return self.is_main or self.chance >= cut_off


def wrapped(text: str) -> list[str]:
    """The two lines that fit into a box."""
    is_wide = any(unicodedata.east_asian_width(character) == "W" for character in text)
    return textwrap.wrap(text, _LINE_CHARS // 2 if is_wide else _LINE_CHARS, max_lines=2, placeholder="…")


def draw(boxes: Mapping[int, Box], first_view: Sequence[Arrow], faint: Sequence[Arrow], cut_off: float) -> str:
    """The arrows come with the most important first. Those of the first view take no detour for the faint ones."""
    arrows = [*first_view, *faint]
    corners = np.array([box.centre + side * np.array(box.size) / 2 for box in boxes.values() for side in (-1, 1)])
    ways = _close_by(_ways(boxes, first_view) + _ways(boxes, arrows)[len(first_view) :], corners[:, 0])
    drawn = np.vstack([*corners, *ways])
    origin = drawn.min(0) - _MARGIN
    width, height = drawn.max(0) + _MARGIN - origin

    root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "class": "flow", "role": "group"})
    root.attrib |= {"viewBox": f"0 0 {width:.0f} {height:.0f}", "aria-label": "Flow chart of the states"}
    SubElement(root, "style").text = _STYLE
    head = {"id": "arrow", "viewBox": "0 0 9 9", "refX": "7", "refY": "4.5", "orient": "auto"}
    head |= {"markerUnits": "userSpaceOnUse", "markerWidth": "11", "markerHeight": "11"}
    SubElement(SubElement(root, "marker", head), "path", d="M0 0L9 4.5L0 9z")
    labels = list(_label_places(ways, len(first_view), list(boxes.values())))
    for arrow, way, label in reversed(list(zip(arrows, ways, labels, strict=True))):  # the main route lies on top
        edge = _edge(arrow, way - origin, None if label is None else label - origin, cut_off)
        SubElement(edge, "title").text = f"{boxes[arrow.source].name} → {boxes[arrow.target].name}: {arrow.chance:.0%}"
        root.append(edge)
    root.extend(_node(node, box, box.centre - origin) for node, box in boxes.items())
    return tostring(root, "unicode")


def _ways(boxes: Mapping[int, Box], arrows: Sequence[Arrow]) -> list[Array]:
    """For each arrow, its corners as [corner, axis]."""
    graph = graphlay.Graph()
    for node, box in boxes.items():
        x, y = box.centre.tolist()
        graph.node(node, width=box.size[0], height=box.size[1], position={"x": x, "y": y})
    for arrow in arrows:
        graph.edge(arrow.source, arrow.target, weight=100 if arrow.is_main else arrow.chance)
    routed = graphlay.reroute(graph, preset="process_map", options=_ROUTING)
    return [np.array([[point["x"], point["y"]] for point in edge["points"]]) for edge in routed.edges]


def _close_by(ways: list[Array], sides: Array) -> list[Array]:
    """The ways, with the lanes left and right of all boxes pressed together. They may be as wide as the rest."""
    left, right = sides.min(), sides.max()
    lanes = np.concatenate([sides, *(way[:, 0] for way in ways)])
    wide = [min(lanes.min(), left - _OUTER_LANES), left, right, max(lanes.max(), right + _OUTER_LANES)]
    narrow = [left - _OUTER_LANES, left, right, right + _OUTER_LANES]
    return [np.c_[np.interp(way[:, 0], wide, narrow), way[:, 1]] for way in ways]


def _label_places(ways: Sequence[Array], first_view: int, boxes: Sequence[Box]) -> Iterator[Array | None]:
    """For each way a place that is clear of the boxes and the earlier labels, or None if it has no such place.

    Of those, it takes the one that fewest ways of the first view cross, so that it is plain whose label it is.
    """
    taken = np.array([[*box.centre, *box.size] for box in boxes])
    legs = [np.hstack([(way[1:] + way[:-1]) / 2, np.abs(np.diff(way, axis=0))]) for way in ways[:first_view]]
    aside = np.array([_LABEL[0] / 2, 0])
    for number, way in enumerate(ways):
        on_way = _steps_along(way)
        places = np.vstack([on_way, on_way + aside, on_way - aside])
        is_hidden = _touched(places, taken) > 0
        crossings = _touched(places, np.vstack([np.empty((0, 4)), *legs[:number], *legs[number + 1 :]]))
        is_aside = np.arange(len(places)) >= len(on_way)
        off_middle = np.linalg.norm(places - on_way[len(on_way) // 2], axis=1)
        best = np.lexsort((off_middle, is_aside, crossings, is_hidden))[0]  # the last key counts first
        if is_hidden[best]:
            yield None
        else:
            taken = np.vstack([taken, [*places[best], *_LABEL]])
            yield places[best]


def _steps_along(way: Array) -> Array:
    distances = np.r_[0, np.linalg.norm(np.diff(way, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, distances[-1], 2 * int(distances[-1] / _LABEL_STEP / 2) + 3)  # one is the middle
    return np.stack([np.interp(steps, distances, axis) for axis in way.T], 1)


def _touched(places: Array, shapes: Array) -> Array:
    """[place]: how many of the shapes a label there would touch. A shape is a centre and a size."""
    x, y, width, height = shapes.T
    across = np.abs(places[:, :1] - x) < (width + _LABEL[0]) / 2
    down = np.abs(places[:, 1:] - y) < (height + _LABEL[1]) / 2
    return np.asarray((across & down).sum(1))


def _edge(arrow: Arrow, way: Array, label: Array | None, cut_off: float) -> Element:
    edge = Element("g", {"class": "edge main" if arrow.is_main else "edge", "data-chance": f"{arrow.chance:.4f}"})
    edge.attrib |= {"data-from": str(arrow.source), "data-to": str(arrow.target)}
    if not arrow.is_shown(cut_off):
        edge.set("display", "none")
    SubElement(edge, "path", d=_rounded(list(way)))
    if label is not None:
        x, y = label
        SubElement(edge, "text", {"class": "note", "x": f"{x:.0f}", "y": f"{y + 4:.0f}"}).text = f"{arrow.chance:.0%}"
    return edge


def _rounded(points: list[Array]) -> str:
    """An SVG path through the points, with its corners rounded."""

    def towards(corner: Array, other: Array) -> Array:
        distance = max(float(np.linalg.norm(other - corner)), 1.0)
        return np.asarray(corner + (other - corner) * min(0.5, _CORNER / distance))

    path = "M{:.0f} {:.0f}".format(*points[0])
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        bend = *towards(corner, before), *corner, *towards(corner, after)
        path += "L{:.0f} {:.0f}Q{:.0f} {:.0f} {:.0f} {:.0f}".format(*bend)
    return path + "L{:.0f} {:.0f}".format(*points[-1])


def _node(node: int, box: Box, centre: Array) -> Element:
    group = Element("g", {"class": box.classes, "data-state": str(node)})
    group.set("transform", "translate({:.0f} {:.0f})".format(*centre))
    SubElement(group, "title").text = box.name
    width, height = box.size
    outline = {"x": -width // 2, "y": -height // 2, "width": width, "height": height, "rx": 9 if box.note else 15}
    SubElement(group, "rect", {name: str(value) for name, value in outline.items()})
    first = 4 - 7 * len(box.lines) if box.note else 4
    for row, line in enumerate(box.lines):
        SubElement(group, "text", y=str(first + 15 * row)).text = line
    if box.note:
        SubElement(group, "text", {"class": "note", "y": "22"}).text = box.note
    return group
