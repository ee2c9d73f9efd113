"""Boxes and arrows as SVG, in the places that graphlay finds for them."""

import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import graphlay
import numpy as np

from turntrack.models.graphs import Array

_BOX, _PILL, _LABEL = (180, 60), (76, 30), (30, 14)
_MARGIN, _CORNER = 18, 14
_LINE_CHARS = 26
_LAYOUT = {
    "spacing": {"layer_gap": 46, "node_gap": 54, "dummy_gap": 12, "reroute_node_gap": 54, "edge_label_margin": 8},
    "routing": {"lane_gap": 4},
    "coords": {"branch_bands": False},
    "compaction": {"mode": "priority"},
}
_STYLE = """
.flow { font: 12.5px system-ui, sans-serif; }
.flow text { fill: var(--ink, #1b2430); text-anchor: middle; }
.flow rect { fill: var(--panel, #fff); stroke: var(--soft, #566170); }
.flow .agent rect { fill: var(--agent, #e3edfb); }
.flow .customer rect { fill: var(--customer, #fdf0dc); }
.flow .main rect { stroke: var(--ink, #1b2430); stroke-width: 2.5; }
.flow .note { font-size: 11px; fill: var(--soft, #566170); }
.flow .edge path { fill: none; stroke: var(--soft, #566170); stroke-width: 1.2; marker-end: url(#arrow); }
.flow .edge.main path { stroke: var(--ink, #1b2430); stroke-width: 4; }
.flow .edge text { paint-order: stroke; stroke: var(--panel, #fff); stroke-width: 5px; }
.flow .edge.main text { fill: var(--ink, #1b2430); font-weight: 700; }
.flow marker path { fill: var(--ink, #1b2430); }
"""
Shape = dict[str, Any]  # a node or an edge, as graphlay gives it


class Box(NamedTuple):
    name: str
    lines: list[str]
    note: str  # the start and the end have none
    classes: str
    row: int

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


def draw(boxes: Mapping[int, Box], shaping: Sequence[Arrow], others: Sequence[Arrow], cut_off: float) -> str:
    """The `shaping` arrows decide where the boxes stand. The `others` are led around the boxes afterwards."""
    layout = graphlay.layout(_graph(boxes, shaping), preset="process_map", options=_LAYOUT)
    centres = {node: shape["center"] for node, shape in zip(boxes, layout.nodes, strict=True)}
    rest = graphlay.reroute(_graph(boxes, [*others, *shaping], centres), preset="process_map", options=_LAYOUT)
    corners = np.array([_point(corner) for part in (layout, rest) for corner in part.bounds.values()])
    origin = corners.min(0) - _MARGIN
    width, height = corners.max(0) + _MARGIN - origin

    root = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "class": "flow", "role": "group"})
    root.attrib |= {"viewBox": f"0 0 {width:.0f} {height:.0f}", "aria-label": "Flow chart of the states"}
    SubElement(root, "style").text = _STYLE
    head = {"id": "arrow", "viewBox": "0 0 9 9", "refX": "7", "refY": "4.5", "orient": "auto"}
    head |= {"markerUnits": "userSpaceOnUse", "markerWidth": "11", "markerHeight": "11"}
    SubElement(SubElement(root, "marker", head), "path", d="M0 0L9 4.5L0 9z")
    places = np.array([_point(centres[node]) - origin for node in boxes])
    edges = zip([*others, *shaping], [*rest.edges[: len(others)], *layout.edges], strict=True)
    for arrow, shape in sorted(edges, key=lambda edge: edge[0].is_main):  # the main route lies on top
        points = [_point(point) - origin for point in shape["points"]]
        label = _point(shape["label_anchor"]) - origin if shape["label_anchor"] else _clear_of(places, points)
        root.append(_edge(arrow, points, label, cut_off))
    for (node, box), place in zip(boxes.items(), places, strict=True):
        root.append(_node(node, box, place))
    return tostring(root, "unicode")


def _graph(boxes: Mapping[int, Box], arrows: Sequence[Arrow], centres: Mapping[int, Shape] | None = None) -> Any:
    graph = graphlay.Graph()
    for node, box in boxes.items():
        place = {"position": centres[node]} if centres else {"rank": {"fixed": box.row}}
        graph.node(node, width=box.size[0], height=box.size[1], **place)
    label = dict(zip(("width", "height"), _LABEL, strict=True))
    for arrow in arrows:
        graph.edge(arrow.source, arrow.target, weight=100 if arrow.is_main else arrow.chance, label_size=label)
    return graph


def _point(point: Shape) -> Array:
    return np.array([point["x"], point["y"]])


def _edge(arrow: Arrow, points: list[Array], label: Array, cut_off: float) -> Element:
    edge = Element("g", {"class": "edge main" if arrow.is_main else "edge", "data-chance": f"{arrow.chance:.4f}"})
    edge.attrib |= {"data-from": str(arrow.source), "data-to": str(arrow.target)}
    if not arrow.is_shown(cut_off):
        edge.set("display", "none")
    SubElement(edge, "path", d=_rounded(points))
    x, y = label
    SubElement(edge, "text", {"class": "note", "x": f"{x:.0f}", "y": f"{y + 4:.0f}"}).text = f"{arrow.chance:.0%}"
    return edge


def _clear_of(boxes: Array, points: list[Array]) -> Array:
    """The place along an arrow that is farthest from any box. graphlay places no labels when it only routes."""
    along = np.concatenate([np.linspace(begin, end, 9) for begin, end in pairwise(points)])
    gaps = np.abs(along[:, None] - boxes) - np.add(_BOX, _LABEL) / 2  # [place, box, axis]
    return np.asarray(along[gaps.max(2).min(1).argmax()])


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
