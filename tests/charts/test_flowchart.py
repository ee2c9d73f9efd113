import re
from itertools import product
from xml.etree import ElementTree

from turntrack.charts.flowchart import FlowChart
from turntrack.models.bundle import Bundle, State, StatePart

NAMES = ['say "hi" <b>\x01', "end]"]
STATES = [State(name=name, words=[], speaker="agent", share=0.5) for name in NAMES]
CHART = FlowChart(StatePart(speakers=[], window=1, states=STATES, transitions=[[0, 95, 5], [0, 0, 95], [100, 0, 0]]))


def test_the_cut_off_hides_rare_edges():
    edges = [edge for edge in ElementTree.fromstring(CHART.svg(0.1)) if edge.get("class") == "edge"]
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
    assert len(boxes) == 22 and len(labels) > 50
    for label, (x, y, box) in product(labels, boxes):
        beside = abs(float(label.get("x")) - x) - float(box.get("width")) / 2
        above = abs(float(label.get("y")) - 4 - y) - float(box.get("height")) / 2
        assert beside >= 12 or above >= 5
