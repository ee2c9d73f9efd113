"""A new tracker is set against the last."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from turntrack.cli.learning import _review_step, _verdict
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.discovery.topics_file import topic_entry
from turntrack_training.reporting.subjects import NewSubject
from turntrack_training.upkeep.comparison import Move, compare
from turntrack_training.upkeep.news import news_of


def call(topics, author="person"):
    return Dialogue("", [Utterance("agent", "", [], f"B-{topic}", labelled_by=author) for topic in topics])


def reading(*calls, learned=False):
    tags = [[f"B-{topic}" for topic in topics] for topics in calls]
    unseen = [None] * len(tags) if learned else tags
    return SimpleNamespace(topics=sorted(set("".join(calls))), tags=tags, unseen_tags=unseen)


def test_a_rename_is_no_difference_and_no_error():
    comparison = compare(reading("AABB", "AAAA"), reading("XXBB", "XXNN"), [call("XXBB"), call("XXNN", "machine")])
    assert (comparison.added, comparison.dropped) == (["N"], {"A": "X"})
    assert comparison.moves == [Move("A", "N", 0.25, 1)]
    assert comparison.checked[:3] == (1, 1, 1)


@pytest.mark.parametrize(("spoilt", "is_chance"), [(2, True), (8, False)])
@pytest.mark.parametrize("learned", [False, True])
def test_a_worse_tracker_is_called_so(spoilt, is_chance, learned):
    new = reading(*["AAAA"] * spoilt, *["AABB"] * (10 - spoilt), learned=learned)
    verdict = _verdict(compare(reading(*["AABB"] * 10), new, [call("AABB")] * 10).checked)
    assert f"is worse: it has the right topic on {100 - 5 * spoilt}.0% of turns, and the last had 100.0%" in verdict
    assert ("chance" in verdict, "flatters" in verdict) == (is_chance, learned)


def test_a_tracker_is_judged_by_tags_that_did_not_learn_from_the_call():
    new = reading("AB")
    new.unseen_tags = [["B-A", "B-A"]]
    assert compare(reading("AB"), new, [call("AB")]).checked.is_worse


@pytest.mark.parametrize(("name", "reviewed"), [("calls.csv", "calls.csv"), ("calls.db", "turns.csv")])
def test_the_review_that_is_advised_can_be_run(tmp_path, monkeypatch, name, reviewed):
    monkeypatch.chdir(tmp_path)
    Path(name).touch()
    assert f"`turntrack review {reviewed}`" in _review_step(Path(name), Path("model"))


def test_an_offered_topic_fits_into_the_topics_file():
    subjects = [NewSubject("TOUR", ["tour", "rooms", "castle"], ["A\ntour\x1b"], [call("A")], 0.1)]
    (news,) = news_of(subjects, [], {"Tour": ["guide"], "HOTEL": ["room"]})
    assert (tomllib.loads(topic_entry(news.topic)), news.learned_as) == ({"TOUR_NEW": ["tour", "castle"]}, None)
