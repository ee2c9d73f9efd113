"""The scorecard and the outcome's links, from a file to the browser."""

import random
from collections import defaultdict

import pytest
from playwright.sync_api import expect

import turntrack_training
from tests.signalled import CHECK, UPSET
from tests.support import SAMPLES, end, made_up, run, say, write_lines
from tests.training.reporting.tables import MONDAY
from turntrack import Alert, Tracker, TurntrackError
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import Bundle
from turntrack_models import SAMPLE_RULES
from turntrack_training.corpus import read_corpus
from turntrack_training.reporting.calls import CallTable
from turntrack_training.reporting.page import report as write_report
from turntrack_training.reporting.quality.checks import checks_of
from turntrack_training.reporting.replay import Replay

LAX = "<b>Cy</b>"
RULES = """
[[rule]]
name = "Balance before the check"
when = "missed"
severity = "critical"
message = "Check who is calling first"
signal = "identity_check"
before = { phrases = ["your balance is"] }

[[rule]]
name = "Wanted a refund"
when = "said"
phrases = ["refund"]
meta = { queue = "Shop" }
"""
TIMED_RULES = """
[[rule]]
name = "Late notice"
when = "missed"
phrases = ["recorded"]
seconds = 20
speaker = "Kim"
"""


def calls_with_ratings():
    """Every other call gives a balance. One agent mostly skips the check, and an upset caller rates the call low."""
    rng, events = random.Random(0), []
    for call in range(306):
        name, agent = f"s{100 + call}-0", "Dee" if call < 6 else ("Ana", "Ben", LAX)[call % 3]
        said = made_up(1, seed=100 + call, topics=1, topic_words=2)
        if call % 2:
            said += [say(name, CHECK, "agent")] * (rng.random() < (0.3 if agent == LAX else 0.9))
            said += [say(name, "Your balance is forty", "agent")]
        said += [say(name, UPSET)] * (is_upset := rng.random() < 0.2)
        began = MONDAY + 86400 * (call % 20)
        events += [
            event | {"timestamp": began + 10 * n, "agent": agent, "queue": "Desk"} for n, event in enumerate(said)
        ]
        events.append(end(name, CSAT=rng.choice([1, 1, 2, 4] if is_upset else [2, 3, 4, 4, 4, 5, 5, 5, 5, 5])))
    return events


@pytest.fixture(scope="module")
def folder(signal_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("quality")
    (folder / "rules.toml").write_text(RULES)
    calls = write_lines(folder / "calls.jsonl", calls_with_ratings())
    run(
        "report",
        calls,
        "--model",
        signal_bundle,
        "--rules",
        "rules.toml",
        "--outcome",
        "csat",
        "--out",
        "r.html",
        cwd=folder,
    )
    return folder


@pytest.fixture
def report(page, folder):
    page.goto((folder / "r.html").as_uri())
    return page


def test_the_scorecard_names_the_lax_agent_and_opens_calls_at_the_alert(report):
    rows = report.locator("#scorecard .score")
    names = ["Balance before the check (unchecked)", "upset (unchecked)", "identity_check (unchecked)"]
    expect(rows.locator("> b bdi")).to_contain_text(names)
    unused = rows.filter(has_text="Wanted a refund")
    expect(rows.first.locator("> .of")).to_contain_text("of 153")
    expect(rows.first).to_contain_text("Check who is calling first")
    expect(unused).to_contain_text("It applies to none of these calls")
    expect(unused).to_be_hidden()
    expect(rows.first.locator(".outliers li")).to_contain_text([f"More often for agent {LAX}"])
    assert rows.first.locator(".outliers li").count() == 1 and rows.nth(1).locator(".outliers li").count() == 0

    rows.first.locator("summary").click()
    expect(rows.first.locator("tr:first-child th:first-child")).to_have_text(["agent", "queue", "main topic", "week"])
    expect(rows.first.locator("table").first.locator("tr:has(.few) th")).to_have_text(["Dee"])
    rows.first.locator("tr", has_text=LAX).get_by_role("button").first.click()
    expect(report.locator("dialog .marked").first).to_contain_text("Your balance is forty")
    expect(report.locator("dialog summary").first).to_contain_text(f"agent {LAX}")


def test_the_outcome_goes_with_the_planted_signal_and_is_no_proof(report):
    part = report.locator("#outcome")
    expect(part.locator(".leading .link > b bdi")).to_have_text(["upset (unchecked)"])
    expect(part).to_contain_text("A result of 3 or less counts as bad")
    expect(part).to_contain_text("no proof of cause")
    part.locator(".leading").get_by_role("button").first.click()
    expect(report.locator("dialog .marked").first).to_contain_text(UPSET)


@pytest.mark.parametrize("width", [360, 1280])
def test_both_parts_fit_the_window(report, width):
    report.set_viewport_size({"width": width, "height": 800})
    report.locator("#scorecard details, #outcome details").evaluate_all("(all) => all.forEach((d) => (d.open = true))")
    assert report.evaluate("document.documentElement.scrollWidth") <= width


def test_the_scorecard_counts_the_calls_that_the_tracker_alerts_on(tmp_path):
    """Also by the times of start and end events, and with roles that a second pass would swap back."""
    speakers = {"Kim": "customer", "agent": "customer", "customer": "agent"}
    events = list(SAMPLES)
    for name, began, ended in (("prompt", 10, 40), ("late", 0, 90)):
        events += [{"session_id": name, "type": "start", "audio_time": began}]
        events += [say(name, "This is recorded", "Kim", audio_time=25), end(name, audio_time=ended)]
    (rules := tmp_path / "rules.toml").write_text(SAMPLE_RULES.read_text() + TIMED_RULES)
    live = defaultdict(set)
    for update in Tracker(rules=rules, speakers=speakers).track(events):
        if isinstance(update, Alert):
            live[update.rule].add(update.session_id)

    prepare = Preparer(speakers)
    calls = CallTable(read_corpus(write_lines(tmp_path / "calls.jsonl", events), prepare))
    checks = [check for check in checks_of(calls, Replay(calls.corpus, Bundle(), rules, prepare)) if check.severity]
    fired = {check.name: {calls.corpus[call].id for call in check.has.nonzero()[0]} for check in checks}
    assert {name: ids for name, ids in fired.items() if ids} == live
    assert {"late"} == live["Late notice"] & {"late", "prompt"} <= live["Long silence"]
    applied = {check.name: check.applies.sum() for check in checks}
    assert (applied["Stuck"], applied["Balance before the identity check"]) == (3, 1)


def test_a_few_rated_calls_give_no_links(tmp_path, small_bundle):
    calls = write_lines(tmp_path / "calls.jsonl", [event | {"solved": "no"} for event in made_up(5)])
    write_report(calls, tmp_path / "r.html", model=small_bundle, outcome="solved")
    assert "too few to look for links" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("r.html", {"rules": SAMPLE_RULES}, "has no signal 'asks_for_person'"),
        ("r.html", {"bad_outcomes": ["1"]}, "goes with --outcome"),
        ("r.svg", {"outcome": "rating"}, "must end in .html"),
    ],
)
def test_what_cannot_be_judged_is_refused(tmp_path, small_bundle, corpus_file, out, options, cause):
    with pytest.raises(TurntrackError, match=cause):
        write_report(corpus_file, tmp_path / out, model=small_bundle, **options)


def test_learn_keeps_its_work_if_a_rule_names_no_topic_of_its_own_and_reports_on_ready_signals(tmp_path, page):
    events, cross = [], "This is ridiculous, I am furious with you"
    for call in range(60):
        said, is_upset = made_up(1, seed=call, topics=1, topic_words=2), call % 3 == 0
        name = said[0]["session_id"]
        said += [say(name, cross if is_upset else "That is all that I wanted to know")]
        said += [say(name, "Is there anything else I can help you with?", "agent")] * (call % 4 > 0)
        events += [*said, end(name, rating=1 if is_upset else 5)]
    calls, rules, out = write_lines(tmp_path / "calls.jsonl", events), tmp_path / "rules.toml", tmp_path / "model"

    rules.write_text('[[rule]]\nname = "Went there"\nwhen = "entered"\ntopic = "MOON"')
    with pytest.raises(TurntrackError, match="no call has `csat`"):
        turntrack_training.learn(calls, out, outcome="csat")
    assert not out.exists()
    with pytest.raises(TurntrackError, match=r"has the new bundle.* no topic 'MOON'"):
        turntrack_training.learn(calls, out, rules=rules, outcome="rating")
    assert "no proof of cause" in (out / "report.html").read_text()

    rules.write_text('[[rule]]\nname = "No offer"\nwhen = "missed"\nsignal = "offers_more_help"\nseverity = "critical"')
    run("learn", calls, "--out", out, "--rules", rules, "--outcome", "rating")
    page.goto((out / "report.html").as_uri())
    missed, link = (page.locator("#findings li").nth(place) for place in range(2))
    expect(missed).to_contain_text("“No offer (unchecked)” was missed in 15 of 60 calls")
    expect(link).to_contain_text("upset (unchecked)” ended badly more often: 20 of 20 calls")
    link.get_by_role("button").press("Enter")
    expect(page.locator("dialog .marked").first).to_contain_text(cross)
