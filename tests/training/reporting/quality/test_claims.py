"""What the report opens with, and that its sentences agree with the calls."""

import random
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support import end, made_up, say, write_lines
from turntrack_training import report

RULES = """
[[rule]]
name = "Said please"
when = "said"
phrases = ["please"]
severity = "info"

[[rule]]
name = "No identity check"
when = "missed"
severity = "critical"
phrases = ["date of birth"]
before = { phrases = ["your balance is"] }
"""
REFUSALS = [
    f"done {words} we refuse the refund" for words in ("ready", "booked", "confirmed", "ready done", "booked done")
]


def calls():
    """Ann skips the check and hands the call to Bob. All of Cy's calls go badly, and so do those with a refusal."""
    rng = random.Random(0)
    for call in range(320):
        name, agent = f"s{call}-0", ("Ann", "Bob", "Cy", "Dee", "Eve")[call % 5]
        said = made_up(1, seed=call, topics=1, topic_words=2)
        if is_refused := rng.random() < 0.15:
            said[-1]["text"] = f"{rng.choice(REFUSALS)} {call}"
        said += [say(name, "Your date of birth please", "agent")] * (agent != "Ann")
        said += [say(name, "Your balance is forty", "agent")]
        yield from (event | {"agent": agent} for event in said)
        if agent == "Ann":
            yield say(name, "Hello, I have taken over", "agent", agent="Bob")
        yield end(name, rating=1 if agent == "Cy" or is_refused or rng.random() < 0.05 else 5)


@pytest.fixture(scope="module")
def file(small_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    (rules := folder / "rules.toml").write_text(RULES)
    events = write_lines(folder / "calls.jsonl", calls())
    report(events, folder / "r.html", model=small_bundle, rules=rules, outcome="rating")
    return folder / "r.html"


@pytest.fixture
def opened(page, file):
    page.goto(file.as_uri())
    return page


def test_it_opens_with_the_critical_check_and_its_calls(opened):
    findings = opened.locator("#findings li")
    assert 3 <= findings.count() <= 5
    expect(findings.last).to_be_in_viewport(ratio=1)
    expect(findings.first).to_contain_text(
        "The critical check “No identity check” was missed in 64 of 320 calls (20.0%)"
    )
    expect(findings.last).to_contain_text("it is the main topic of")
    expect(opened.locator("#scorecard .score > b bdi")).to_have_text(["No identity check", "Said please"])

    example = findings.first.locator("small bdi").inner_text().split(", ")[0]
    findings.first.get_by_role("button").press("Enter")
    expect(opened.locator("dialog summary").first).to_contain_text(re.compile(f"{example} .*agent Ann, then Bob"))
    expect(opened.locator("dialog .marked").first).to_contain_text("Your balance is forty")


def test_the_findings_are_on_the_first_printed_page(opened, need):
    need(shutil.which("pdftotext"), "pdftotext")
    first = subprocess.run(["pdftotext", "-l", "1", "-", "-"], input=opened.pdf(), capture_output=True, check=True)
    for sentence in opened.locator("#findings li > span").all_inner_texts():
        assert sentence.split()[-1] in first.stdout.decode() and " ".join(sentence.split()[:3]) in first.stdout.decode()


def test_a_missed_check_counts_against_the_agent_of_its_time(opened):
    row = opened.locator("#scorecard .score").first
    expect(row.locator(".outliers li")).to_contain_text(["More often for agent Ann: 64 of 64 calls"])
    row.locator("summary").press("Enter")
    expect(row.locator("tr", has_text="Bob")).to_contain_text("0 of 128")


def test_an_agent_whose_calls_all_go_badly_is_named(opened):
    expect(opened.locator("#findings")).to_contain_text("for agent Cy: in 64 of 64 calls (100.0%)")
    expect(opened.locator("#outcome .outliers li").first).to_contain_text("More often for agent Cy: 64 of 64 calls")


def test_a_link_quotes_the_line_that_goes_badly_and_gives_plain_counts(page, small_bundle, tmp_path):
    """Half of the calls reach the last step. In some, that step is a refusal, which no two word alike."""
    rng, events, bad = random.Random(1), [], [0, 0]
    for call in range(400):
        said = made_up(1, seed=call, topics=1, topic_words=2)[: 3 + call % 2]
        if is_refused := call % 2 and rng.random() < 0.5:
            said[-1]["text"] += f" {rng.choice(REFUSALS)}"
        is_bad = is_refused or rng.random() < 0.1
        bad[call % 2] += is_bad
        events += [*said, end(f"s{call}-0", solved="no" if is_bad else "yes")]
    report(write_lines(tmp_path / "calls.jsonl", events), tmp_path / "r.html", model=small_bundle, outcome="solved")
    page.goto((tmp_path / "r.html").as_uri())
    link = page.locator("#outcome .leading .link").first
    expect(link.locator("q")).to_contain_text("we refuse the refund")
    expect(link.locator(".of")).to_have_text(f"{bad[1]} of 200 calls{bad[0]} of the other 200")
    link.get_by_role("button").first.press("Enter")
    expect(page.locator("dialog .marked").first).to_contain_text("we refuse the refund")


def test_a_check_on_guessed_roles_says_so(small_bundle, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(RULES + 'speaker = "agent"\n')
    events = [say(call, "Your balance is forty", "agent", meta={"roles_guessed": call < 2}) for call in range(5)]
    report(write_lines(tmp_path / "calls.jsonl", events), tmp_path / "r.html", model=small_bundle, rules=rules)
    assert "in 2 of them it was a guess who spoke" in (tmp_path / "r.html").read_text()
