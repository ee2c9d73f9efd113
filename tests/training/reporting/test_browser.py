"""How the report looks and works in a browser, by mouse, by keyboard and in print."""

import re
import shutil
import subprocess
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.support import TOPIC_WORDS, made_up, traffic, write_lines
from tests.training.reporting.tables import MONDAY
from turntrack_training.reporting.page import report as write_report

BOXES = "(parts) => parts.map((part) => part.getBoundingClientRect().toJSON()).filter((box) => box.width)"


def dated(events, day, agent, gap=10):
    return [
        event | {"timestamp": MONDAY + 86400 * day + gap * turn, "agent": agent} for turn, event in enumerate(events)
    ]


@pytest.fixture(scope="module")
def reports(small_bundle, tmp_path_factory):
    """Three weeks of calls, and a long one whose last turns alone are on RIDE, which the file calls LATE."""
    folder, events = tmp_path_factory.mktemp("reports"), []
    for call in range(126):
        agent = "Dee" if call < 4 else ("Ana", "Ben", "Cy")[call % 3]
        events += dated(made_up(1, seed=100 + call, topic_words=2), call % 21, agent, 16 if agent == "Ben" else 10)
    others = made_up(40, seed=9, topic_words=2)
    long_call = [event for event in others if "RIDE" not in event["tag"]][:118] * 2
    long_call += [event | {"tag": "B-LATE"} for event in others if "RIDE" in event["tag"]][:4]
    events += dated([event | {"session_id": "long"} for event in long_call], 1, "Ana")
    write_report(write_lines(folder / "calls.jsonl", events), folder / "small.html", model=small_bundle)
    write_report(write_lines(folder / "samples.jsonl", traffic(60, 30)), folder / "shipped.html")
    return folder


@pytest.fixture
def report(page, reports):
    page.goto((reports / "small.html").as_uri())
    return page


def lies_within(inner, outer):
    return all(inner[a] >= outer[a] - 1 and inner[b] <= outer[b] + 1 for a, b in (("left", "right"), ("top", "bottom")))


@pytest.mark.parametrize("width", [1280, 1920])
def test_the_chart_fits_and_can_be_read(page, reports, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto((reports / "shipped.html").as_uri())
    (frame,), nodes = (page.locator(parts).evaluate_all(BOXES) for parts in (".chart", ".node"))
    assert len(nodes) > 15 and all(lies_within(node, frame) for node in nodes)
    left, right = min(n["left"] for n in nodes) - frame["left"], frame["right"] - max(n["right"] for n in nodes)
    assert abs(left - right) < 120
    sizes = "(texts) => texts.map((text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
    assert min(page.locator(".node text").evaluate_all(sizes)) >= 12


def test_no_labels_overlap_at_the_lowest_cut_off(page, reports):
    page.goto((reports / "shipped.html").as_uri())
    page.fill("#cut-off", "0.02")
    labels = page.locator(".edge text").evaluate_all(BOXES)
    assert len(labels) > 30
    for one, other in combinations(labels, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert min(across, down) < 1


def test_a_states_name_words_examples_and_counts_follow_the_topic(report):
    rides = int(report.locator("#topics tr", has_text="RIDE").get_by_role("button").first.inner_text())
    report.select_option("#view", label="RIDE")
    report.locator(".node[data-state='3']").click()
    said = set(re.findall(r"\w+", report.inner_text("#state") + report.text_content(".chart")))
    assert said & set(TOPIC_WORDS["RIDE"]) and not said & {*TOPIC_WORDS["BANK"], *TOPIC_WORDS["HOTEL"]}
    expect(report.locator("#state")).to_contain_text(f"of the turns on RIDE, in {rides} calls")
    report.locator("#state [data-examples]").click()
    assert all("RIDE" in heading for heading in report.locator("dialog .marked small").all_text_contents())


def test_a_confusion_opens_at_its_turns_with_both_labels_and_the_calls_facts(report):
    report.locator("#scores tbody", has_text=re.compile(r"^\s*LATE")).locator(".confusions button").first.click()
    expect(report.locator("dialog summary")).to_contain_text("4 Mar 2025 · lasts 39:50 · 240 turns · agent Ana")
    marked = report.locator("dialog .marked")
    expect(marked.first).to_contain_text(re.compile("file: LATE, model: [A-Z]+"))
    assert 1 <= marked.count() <= 4
    expect(marked.first).to_be_in_viewport(ratio=1)
    expect(report.locator("dialog summary")).to_be_in_viewport()


def test_each_example_opens_at_its_marked_turns(report):
    report.set_viewport_size({"width": 1280, "height": 420})
    report.locator("#sequences tr", has_text="BANK → HOTEL").get_by_role("button").first.click()
    first, second = report.locator("dialog details").all()[:2]
    expect(first.locator(".marked").first).to_be_in_viewport(ratio=1)
    second.locator("summary").click()
    expect(second.locator(".marked").first).to_be_in_viewport(ratio=1)


def test_scores_are_explained(page, small_bundle, tmp_path):
    events = [event | {"tag": "O"} if turn % 8 == 7 else event for turn, event in enumerate(made_up(5, seed=5))]
    write_report(write_lines(tmp_path / "calls.jsonl", events), tmp_path / "report.html", model=small_bundle)
    page.goto((tmp_path / "report.html").as_uri())
    for explanation in ("Recall is the share", "Precision is the share", "O stands for no topic"):
        expect(page.locator("#scores")).to_contain_text(explanation)


def test_the_median_and_the_90th_percentile_have_columns_of_their_own(report):
    headings = ["Median time", "90th percentile", "Median turns", "90th percentile"]
    assert [*filter(None, report.locator("#lengths tr").first.locator("th").all_inner_texts())][1:] == headings
    assert report.locator(".split .heading span").all_inner_texts()[3:] == headings
    cells = report.locator("#lengths td, .group > span").all_inner_texts()
    assert len(cells) > 30 and not any(re.search(r"\d\s+\d", cell) for cell in cells)


def test_the_slow_agent_is_named_alone_and_the_small_one_is_not_compared(report):
    lead = report.locator(".split > p")
    expect(lead).to_contain_text("Ben differs from the rest")
    expect(lead).to_contain_text("Too small to compare, with under 30 calls: Dee.")
    expect(report.locator(".split :is(.rose, .fell)")).to_have_text([re.compile("about 60% longer")])


@pytest.mark.parametrize(("form", "start"), [("DOT", "digraph flow {"), ("Mermaid", "flowchart TD")])
def test_the_charts_source_is_copied_by_keyboard(report, form, start):
    report.context.grant_permissions(["clipboard-read", "clipboard-write"])
    report.get_by_text(f"As {form}").focus()
    for key in ("Enter", "Tab", "Enter"):
        report.keyboard.press(key)
    expect(report.get_by_text("Copied.")).to_be_visible()
    assert report.evaluate("navigator.clipboard.readText()").startswith(start)


def test_the_trend_is_one_tab_stop_and_arrows_reach_each_column(report):
    expect(report.locator("#trend button").first).to_be_hidden()  # nothing changed, so the part is folded
    report.locator("#trend summary").press("Enter")
    assert report.locator("#trend button").count() > 60
    report.locator("#trend button").first.focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "Enter"):
        report.keyboard.press(key)
    topic = report.locator("#trend figcaption b").nth(1).inner_text()
    expect(report.locator("#caption")).to_contain_text(f"{topic}, 5 Mar 2025")
    report.keyboard.press("Escape")
    for key in ("Tab", "Shift+Tab", "Shift+Tab"):
        report.keyboard.press(key)
        assert report.locator("#trend button:focus").count() == report.locator("#trend [tabindex='0']:focus").count()
    expect(report.locator("#trend summary")).to_be_focused()


def test_escape_closes_the_examples_and_then_the_states_panel(report):
    node = report.locator(".node[data-state='1']")
    node.press("Enter")
    report.locator("#state [data-examples]").press("Enter")
    report.keyboard.press("Escape")
    expect(report.locator("dialog")).to_be_hidden()
    expect(report.locator("#state")).to_be_visible()
    report.keyboard.press("Escape")
    expect(report.locator("#state")).to_be_hidden()
    expect(node).to_be_focused()


def test_in_print_all_is_open_and_no_page_ends_in_a_heading(report, need):
    need(shutil.which("pdftotext"), "pdftotext")
    headings = {
        " ".join(text.split())
        for text in report.locator("section:not(.folded) :is(h2, h3, summary)").all_text_contents()
    }
    odd_turn = report.locator("#unusual .odd span").first.text_content()
    for height in range(200, 300, 20):
        pdf = report.pdf(width="210mm", height=f"{height}mm")
        text = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True).stdout
        pages = text.decode().split("\f")[:-1]
        assert headings & {" ".join(page.strip().splitlines()[-1].split()) for page in pages} == set()
    words = " ".join(text.decode().split())
    assert odd_turn[:20] in words.partition("most unusual calls")[2]
    assert words.partition("By agent")[2].count("Topic Calls Share") == 4
    assert report.locator(".printed[open]").count() == 0
