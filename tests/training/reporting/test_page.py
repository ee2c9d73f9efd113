import json
import random
import re
import shutil
from itertools import groupby

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import SPOKEN, made_up, run, say, write_lines
from turntrack import Tracker
from turntrack.core.errors import TurntrackError
from turntrack.core.updates import Summary
from turntrack.models.bundle import Bundle
from turntrack_training.corpus import read_corpus
from turntrack_training.reporting import examples
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.page import report
from turntrack_training.reporting.replay import Replay

MARKUP = '</script><img src=x onerror="document.title=1"><b>bold</b>'


def text_of(file):
    """What a reader sees, without running the page."""
    markup = re.sub(r"<(script|style)\b.*?</\1>", "", file.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(re.sub(r"<[^>]*>", "", markup).split())


def test_the_report(page, small_bundle, tmp_path):
    backwards = [event | {"session_id": MARKUP, "text": f"{event['text']} zebra"} for event in made_up(1)[::-1]]
    events = [
        event | {"timestamp": 1e9 + 4000 * (i // 8) + i, "meta": {"team": MARKUP if i % 16 < 8 else "north"}}
        for i, event in enumerate(made_up(70, seed=1))
    ]
    file = write_lines(tmp_path / "calls.jsonl", [*events, *backwards, say("x" * 300, MARKUP, tag="B-" + MARKUP)])
    run("report", file, "--model", small_bundle, "--by", "team", "--out", tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())

    expect(page.locator("#trend")).to_contain_text("No topic rose or fell")
    expect(page.locator(".split")).to_contain_text(MARKUP)
    expect(page.locator("#unusual summary").first).to_contain_text(MARKUP)
    assert page.locator("#unusual details").first.locator(".odd").count() > 0
    expect(page.locator("#unusual .why").first).to_contain_text(
        re.compile(r"says “.*zebra”.*in \d+ of \d+ cases", re.S)
    )
    expect(page.locator("#scores tbody", has_text=MARKUP)).to_contain_text("Never predicted")

    page.locator("#topics tr", has_text="HOTEL").get_by_role("button").first.click()
    expect(page.locator("dialog .marked").first).to_contain_text("HOTEL")
    page.keyboard.press("Escape")

    for topic in ("RIDE", "any topic"):
        page.select_option("#view", label=topic)
        assert ("about RIDE" in page.inner_text("#drawing")) == (topic == "RIDE")
    counts = []
    for cut_off in ("0.02", "0.9"):
        page.fill("#cut-off", cut_off)
        counts.append(page.locator(".edge:not([display=none])").count())
        for listing in ("#dot", "#mermaid"):
            arrows = re.findall(r"n(\d+) -.*? n(\d+)", page.text_content(listing))
            assert sum(source != target for source, target in arrows) == counts[-1]
    assert counts[0] > counts[1] == page.locator(".edge.main").count()
    page.locator('.node[data-state="3"]').click()
    expect(page.locator("#state")).to_contain_text("confirmed")

    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("img").count() == 0


def test_the_report_reads_calls_as_the_tracker_sums_them_up(tmp_path):
    tracker, bundle = Tracker(), Bundle()
    summaries = [update for update in tracker.track(SPOKEN) + tracker.close() if isinstance(update, Summary)]
    calls = CallTable(read_corpus(write_lines(tmp_path / "calls.jsonl", SPOKEN)))
    topics = Topics.read(calls, bundle)
    path = np.array(Replay(calls.corpus, bundle).states)
    for call, summary in enumerate(summaries):
        stays = [(state, len(list(turns))) for state, turns in groupby(path[calls.turns_of(call)].tolist())]
        assert stays == [(stay.state, stay.turns) for stay in summary.path]
        assert topics.names[topics.main[call]] == (summary.main_topic or "Unfamiliar")
    assert len(summaries) == len(calls) > 1


def test_what_is_missing_is_named(small_bundle, tmp_path):
    file, out = (
        write_lines(tmp_path / "calls.jsonl", [say("a", "which card"), say("a", "need balance")]),
        tmp_path / "report.html",
    )
    report(file, out, model=small_bundle, by="site")
    for hint in ("A timestamp on each call would add", "The calls have no meta", "unchecked"):
        assert hint in text_of(out)
    for kind, hint in {"topics": "has no topic model", "states": "has no state model"}.items():
        folder = shutil.copytree(small_bundle, tmp_path / kind)
        manifest = json.loads((folder / "manifest.json").read_text())
        (folder / "manifest.json").write_text(json.dumps(manifest | {kind: None}))
        report(file, out, model=folder)
        assert hint in text_of(out)
    with pytest.raises(TurntrackError, match="must end in"):
        report(file, tmp_path / "report.pdf")


def test_machine_labels_give_agreement_and_a_checked_sample_gives_intervals(small_bundle, tmp_path):
    events, out = [event | {"labelled_by": "machine"} for event in made_up(40, seed=2)], tmp_path / "report.html"
    report(write_lines(tmp_path / "calls.jsonl", events), out, model=small_bundle)
    assert "This is agreement only" in text_of(out) and "ccuracy" not in text_of(out)
    events[:96] = [event | {"labelled_by": "person", "checked": "sample"} for event in events[:96]]
    report(write_lines(tmp_path / "calls.jsonl", events), out, model=small_bundle)
    assert "errors in 12 calls drawn at random" in text_of(out) and "in 12 calls that a person" in text_of(out)


def test_identical_calls_draw_only_the_states_that_they_use(tmp_path):
    events = [say(call, text) for call in range(30) for text in ("What is my balance?", "Thank you and goodbye.")]
    report(write_lines(tmp_path / "calls.jsonl", events), tmp_path / "report.html")
    assert "unused in these calls: 24 of the model's 26 states" in text_of(tmp_path / "report.html")


def test_a_files_own_labels_and_our_own_rows_are_not_called_a_persons(small_bundle, tmp_path):
    file, rows, out = write_lines(tmp_path / "calls.jsonl", made_up(9, seed=3)), tmp_path / "a.csv", tmp_path / "a.html"
    report(file, out, model=small_bundle)
    assert "s own labels" in text_of(out) and "person" not in text_of(out)
    run("track", file, "--model", small_bundle, "--rows", "turns", "--out", rows)
    report(rows, out, model=small_bundle)
    assert "this very model made those labels" in text_of(out)
    assert "ccuracy" not in text_of(out) and "person" not in text_of(out)


def test_a_bundles_warnings_come_before_any_figure(small_bundle, corpus_file, tmp_path):
    folder, out = shutil.copytree(small_bundle, tmp_path / "bundle"), tmp_path / "report.html"
    report(corpus_file, out, model=folder)
    assert "with care" not in text_of(out) and "does not fit" not in text_of(out)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["topics"]["warnings"] = ["<i>X</i> is shaky: try `--encoder`.", "Do not rely on this tracker."]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    report(corpus_file, out, model=folder)
    assert "with care &lt;i&gt;X&lt;/i&gt; is shaky: try --encoder. Do not rely on this tracker. 80 calls" in text_of(
        out
    )


@pytest.mark.parametrize("without", [None, "topics"])
def test_a_model_that_does_not_fit_says_so_first_and_draws_no_route(without, tmp_path, caplog):
    folder, out = shutil.copytree(Bundle().folder, tmp_path / "bundle"), tmp_path / "report.html"
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | ({without: None} if without else {})))
    lines = ["你好，我想找一家酒店。", "推荐您去北京饭店。", "请问电话是多少？", "好的，谢谢，再见。"]
    events = [say(call, text) for call in range(9) for text in lines]
    report(write_lines(tmp_path / "calls.jsonl", events), out, model=folder)
    opening = text_of(out).partition("9 calls")[0]
    assert "This model does not fit these calls" in opening and "turntrack learn FILE" in opening
    assert "<svg" not in out.read_text(encoding="utf-8") and "does not fit" in caplog.text


def test_free_conversation_is_not_given_a_usual_course(small_bundle, corpus_file, tmp_path):
    events = [event | {"session_id": i % 3} for i, event in enumerate(made_up(40, seed=6))]
    out = tmp_path / "report.html"
    random.Random(0).shuffle(events)
    report(write_lines(tmp_path / "calls.jsonl", events), out, model=small_bundle)
    assert "follow no usual course" in text_of(out) and "stray furthest" not in text_of(out)
    report(corpus_file, out, model=small_bundle)
    assert "usual course" not in text_of(out)


def test_single_messages_get_no_lengths_and_no_flow(small_bundle, tmp_path):
    events = [event | {"session_id": i, "agent": "Kim"} for i, event in enumerate(made_up(9, seed=4, topic_words=3))]
    report(write_lines(tmp_path / "calls.jsonl", events), tmp_path / "report.html", model=small_bundle)
    text = text_of(tmp_path / "report.html")
    assert "single messages" in text and "By agent" in text
    assert not re.search("(?i)median|How calls run|unusual|follow which", text)


@pytest.mark.parametrize(
    ("since", "stamp", "message"),
    [
        ("9/3/26", 1e9, "such as 2026-03-09"),
        ("2026-03-09", None, "needs dates"),
        ("2026-03-09", 1e9, "from 9 Sep 2001"),
    ],
)
def test_since_needs_calls_on_both_sides_of_a_date(since, stamp, message, tmp_path):
    file = write_lines(tmp_path / "calls.jsonl", [say("a", "hello", timestamp=stamp)])
    with pytest.raises(TurntrackError, match=message):
        report(file, tmp_path / "report.html", since=since)


def test_examples_stay_within_their_budget(corpus_file, monkeypatch):
    monkeypatch.setattr(examples, "WHOLE_BYTES", 2000)
    monkeypatch.setattr(examples, "MOST_BYTES", 4000)
    found = examples.Examples(CallTable(read_corpus(corpus_file)), None)
    for start in range(0, 80, 4):
        found.link("4", np.arange(start, start + 4), "some calls")
    data = found.data()
    assert all(chosen for *_, chosen in data["links"]) and len(json.dumps(data["calls"])) < 6500
    assert {len(call["lines"]) for call in data["calls"].values()} == {8, 4, 0}
