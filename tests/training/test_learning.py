import csv
import random
import shutil
import tomllib
from contextlib import closing
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import turntrack_training
from tests.monitor.boards import tracked
from tests.support import made_up, run, say, write_lines
from tests.training.discovery.shop import chats
from turntrack import Tracker, TurntrackError
from turntrack.cli.commands import app
from turntrack.history.store import Store
from turntrack.models.bundle import Bundle
from turntrack_training import learn, learning, read_corpus
from turntrack_training.topics import architectures


@pytest.fixture
def brief(monkeypatch):
    row = architectures.ARCHITECTURES["default"]
    monkeypatch.setitem(architectures.ARCHITECTURES, "default", replace(row, epochs=1))


@pytest.fixture
def raw(tmp_path):
    rows = [row | {"tag": None, "act": None} for row in made_up(60, topics=1, topic_words=4)]
    return write_lines(tmp_path / "calls.jsonl", rows)


def review(labels, calls, renames):
    """As a person would who renames a topic and accepts some calls."""
    with labels.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row["tag"] = row["tag"][:2] + renames.get(row["tag"][2:], row["tag"][2:])
        if row["session_id"] in calls:
            row |= {"labelled_by": "person", "checked": "sample"}
    with labels.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.slow
def test_learn_goes_from_raw_calls_to_a_report_and_then_keeps_names_and_ids(raw, tmp_path, brief):
    out = tmp_path / "model"
    first = learn(raw, out, count=3)
    assert first.scores["measure"] == "agreement"
    assert "greement" in first.report.read_text(encoding="utf-8")
    names = [topic.name for topic in first.found.topics]
    assert set(names) <= set(Bundle(out).topic_part().topics)
    Bundle(out).rename_states({"0": "Opening"})

    topics = out / "labels.topics.toml"
    phrases = tomllib.loads(topics.read_text(encoding="utf-8"))
    topics.write_text("".join(f"{name.replace(names[0], 'FIRST')} = {phrases[name]}\n" for name in phrases))
    assert "FIRST" in [topic.name for topic in learn(raw, out).found.topics]

    review(first.labels, {f"s0-{call}" for call in range(6)}, {names[1]: "SECOND"})
    again = learn(raw, out)
    assert (again.found, again.scores["measure"], again.scores["calls"]) == (None, "accuracy", 6)
    assert {"FIRST", "SECOND", names[2]} <= set(Bundle(out).topic_part().topics)
    assert not set(names[:2]) & set(Bundle(out).topic_part().topics)
    assert Bundle(out).state_part().names[0] == "Opening"
    assert sum(call.checked == "sample" for call in read_corpus(first.labels)) == 6


@pytest.mark.slow
def test_a_stores_calls_get_topics_of_their_own_and_the_ready_signals_on_two_cores(tmp_path, brief, monkeypatch):
    monkeypatch.setattr(learning, "_TURNS_FOR_TWO_CORES", 0)
    with closing(Store(tmp_path / "calls.db")) as store:
        store.write((1.0, update) for update in tracked(chats([["PARCEL"], ["PASSWORD"]], 40)))
    learn(store.path, tmp_path / "model")
    bundle = Bundle(shutil.copytree(tmp_path / "model" / "bundle", tmp_path / "server"))
    assert set(bundle.topic_part().topics) - {"OPEN", "CLOSE"} == {"NOT_RECEIVED_MY_PARCEL", "RESET_MY_PASSWORD"}
    assert {file.name for file in bundle.folder.iterdir()} == {"manifest.json", *bundle.manifest.file_names}
    topic, state = Tracker(bundle.folder).track(say("a", "This is ridiculous, I am furious"))
    assert "upset" in topic.signals and state.name in bundle.state_part().names


@pytest.mark.slow
def test_learn_starts_from_a_list_of_names_unless_the_calls_have_labels(tmp_path, brief):
    (reasons := tmp_path / "reasons.txt").write_text("Late delivery\nLogin trouble\n")
    file = write_lines(tmp_path / "calls.jsonl", chats([["PARCEL"], ["PASSWORD"]], 40))
    found = learn(file, tmp_path / "model", topics=reasons).found
    assert {topic.name: topic.share for topic in found.topics} == {"Late delivery": 0.5, "Login trouble": 0.5}
    assert "Late delivery" in Bundle(tmp_path / "model").topic_part().topics
    with pytest.raises(TurntrackError, match="labels of their own"):
        learn(write_lines(file, made_up(20)), tmp_path / "other", topics=reasons)


@pytest.mark.slow
def test_too_few_calls_get_a_message_and_no_model(tmp_path):
    file = write_lines(tmp_path / "calls.jsonl", [row | {"tag": None} for row in made_up(5)])
    assert "too few calls" in run("learn", file, "--out", tmp_path / "model", status=1).stderr
    assert list((tmp_path / "model").iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(("epochs", "can_be_learned"), [(6, True), (1, False)])
def test_a_tracker_is_recommended_only_if_it_scores_well(tmp_path, monkeypatch, epochs, can_be_learned):
    row = architectures.ARCHITECTURES["default"]
    monkeypatch.setitem(architectures.ARCHITECTURES, "default", replace(row, epochs=epochs))
    rng, rows = random.Random(0), made_up(80)
    if not can_be_learned:
        rows = [row | {"tag": f"B-{rng.choice('XYZ')}"} for row in rows]
    file = write_lines(tmp_path / "calls.jsonl", rows)
    advice = CliRunner().invoke(app, ["learn", str(file), "--out", str(tmp_path / "model")]).stdout
    assert ("To use it" in advice, "Do not rely" in advice) == (can_be_learned, not can_be_learned)


def test_the_python_api_discovers_proposes_and_reports(raw, small_bundle, tmp_path):
    found = turntrack_training.discover(raw, tmp_path / "a.csv", count=3)
    proposed = turntrack_training.propose(raw, found.topics_file, tmp_path / "b.csv")
    assert [row["tag"] for row in proposed.rows] == [row["tag"] for row in found.rows]
    turntrack_training.report(tmp_path / "b.csv", tmp_path / "report.html", model=small_bundle)
    assert "greement" in (tmp_path / "report.html").read_text(encoding="utf-8")
