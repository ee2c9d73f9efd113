import re
from itertools import combinations, pairwise, product
from xml.etree import ElementTree

import numpy as np
import pytest

from turntrack.charts.flowchart import FlowChart
from turntrack.models.bundle import Bundle, State, StatePart

NAMES = ['say "hi" <b>\x01', "end]"]
STATES = [State(name=name, words=[], speaker="agent", share=0.5) for name in NAMES]
CHART = FlowChart(StatePart(speakers=[], window=1, states=STATES, transitions=[[0, 95, 5], [0, 0, 95], [100, 0, 0]]))


def test_the_cut_off_hides_rare_edges():
    edges = ElementTree.fromstring(CHART.svg(0.1)).findall("{*}g[@data-chance]")
    assert {(edge.get("data-from"), edge.get("data-to")): edge.get("display") for edge in edges} == {
        ("2", "0"): None,
        ("0", "1"): None,
        ("0", "3"): "none",
        ("1", "3"): None,
    }
    assert [CHART.dot(cut_off).count("->") for cut_off in (0.01, 0.1)] == [4, 3]


def test_names_stay_text_in_each_format():
    assert 'say "hi" <b> ' in ElementTree.fromstring(CHART.svg()).itertext()
    assert r'n0 [label="say \"hi\" <b> "];' in CHART.dot()
    assert 'n0["say #34;hi#34; #60;b#62; "]\n  n1["end#93;"]' in CHART.mermaid()


def test_no_box_hides_a_digit_of_an_arrows_label():
    root = ElementTree.fromstring(FlowChart(Bundle(None).manifest.states).svg(cut_off=0))
    boxes = [
        (*map(float, re.findall(r"\d+", node.get("transform"))), node.find("{*}rect"))
        for node in root.findall("{*}g[@data-state]")
    ]
    labels = root.findall("{*}g[@data-chance]/{*}text")
    assert len(boxes) == 28 and len(labels) > 50
    for label, (x, y, box) in product(labels, boxes):
        beside = abs(float(label.get("x")) - x) - float(box.get("width")) / 2
        above = abs(float(label.get("y")) - 4 - y) - float(box.get("height")) / 2
        assert beside >= 12 or above >= 5


def test_no_label_lies_on_another_at_any_cut_off():
    labels = ElementTree.fromstring(FlowChart(Bundle(None).manifest.states).svg(0)).findall("{*}g[@data-to]/{*}text")
    for one, other in combinations(labels, 2):
        assert any(abs(float(one.get(axis)) - float(other.get(axis))) >= gap for axis, gap in (("x", 32), ("y", 14)))


def chart_of(calls, states):
    """From calls as lists of states."""
    counts = np.zeros((states + 1, states + 1))
    for call in calls:
        np.add.at(counts, ([states, *call], [*call, states]), 1)
    named = [State(name=f"s{state}", words=[], speaker="agent", share=1 / states) for state in range(states)]
    return FlowChart(StatePart(speakers=[], window=1, states=named, transitions=counts.tolist()))


def test_the_main_route_is_the_usual_call_and_not_the_likeliest_short_cut():
    detours = [[0, *range(1, step), 7, *range(step, 7)] for step in range(1, 7)]
    chart = chart_of([[0, 6]] * 4 + [list(range(7))] * 3 + detours, 8)
    assert chart.route == [8, *range(7), 9]
    assert chart.dot(1.0).count("->") == chart.dot(1.0).count("penwidth") == 8
    assert chart.mermaid(1.0).endswith("linkStyle 0,1,2,3,4,5,6,7 stroke-width:4px\n")


def test_the_main_route_of_long_calls_takes_no_rare_step():
    assert chart_of([[*[0, 1] * 50, 2, 3, 1]] * 9, 4).route == [4, 0, 1, 5]


@pytest.mark.parametrize("seed", range(20))
def test_no_thin_arrow_is_likelier_than_the_bold_ones_beside_it(seed):
    rng = np.random.default_rng(seed)
    chart = chart_of([rng.choice(6, rng.integers(1, 9), p=rng.dirichlet([1] * 6)) for _ in range(9)], 6)
    arrows = re.findall(r'n(\d+) -> n(\d+) \[label="(.*?)"(, penwidth)?', chart.dot(0))
    for node in map(str, chart.route[:-1]):
        leaving = [(chance, bool(bold)) for source, target, chance, bold in arrows if source == node != target]
        assert max(leaving)[1]


def test_the_shipped_flow_has_a_bold_route_and_few_other_arrows():
    chart = FlowChart(Bundle(None).manifest.states)
    shown = [edge for edge in ElementTree.fromstring(chart.svg()) if edge.get("data-to") and not edge.get("display")]
    bold = [(int(edge.get("data-from")), int(edge.get("data-to"))) for edge in shown if "main" in edge.get("class")]
    assert set(bold) >= set(pairwise(chart.route)) and (chart.route[0], chart.route[-1]) == (26, 27)
    assert len(shown) - len(bold) < 20


def test_no_arrow_passes_under_a_box():
    root = ElementTree.fromstring(FlowChart(Bundle(None).manifest.states).svg(cut_off=0))
    nodes = root.findall("{*}g[@data-state]")
    centres = np.array([re.findall(r"\d+", node.get("transform")) for node in nodes], float)
    sizes = np.array([[node.find("{*}rect").get(side) for side in ("width", "height")] for node in nodes], float)
    for path in root.findall("{*}g[@data-chance]/{*}path"):
        corners = np.array(re.findall(r"-?\d+", path.get("d")), float).reshape(-1, 2)
        points = np.concatenate([np.linspace(begin, end, 30) for begin, end in pairwise(corners)])
        assert not (np.abs(points[:, None] - centres) < sizes / 2 - 2).all(2).any()


def test_unused_states_are_left_out():
    chart = chart_of([[3, 5]] * 50, 20)
    drawn = [node.get("data-state") for node in ElementTree.fromstring(chart.svg()).findall("{*}g[@data-state]")]
    assert drawn == ["3", "5", "20", "21"] and len(chart.unused) == 18
    assert '"s0"' not in chart.dot() + chart.mermaid()


@pytest.mark.parametrize(("states", "calls"), [(1, 1), (2, 0), (3, 2), (7, 5), (12, 40), (40, 30)])
def test_any_flow_is_drawn_with_no_box_on_another(states, calls):
    rng = np.random.default_rng(states)
    chart = chart_of([rng.integers(states, size=rng.integers(1, 9)) for _ in range(calls)], states)
    places = np.array(re.findall(r"translate\((\d+) (\d+)\)", chart.svg()), float)
    assert np.ptp(places[:, 0]) < 800
    assert len(places) == states + 2 - len(chart.unused)
    assert (np.abs(places[:, None] - places) < [180, 60]).all(2).sum() == len(places)
