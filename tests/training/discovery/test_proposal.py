import numpy as np
import pytest

from tests.support import TOPIC_WORDS, made_up, write_lines
from tests.training.labels.calls import PHRASES, calls, corpus_of, topic_of
from turntrack import Tracker
from turntrack.core.errors import TurntrackError
from turntrack_training import read_corpus, train_topics
from turntrack_training.discovery.proposal import propose
from turntrack_training.discovery.topics_file import read_phrases
from turntrack_training.labels.file.label_file import LabelFile


@pytest.mark.slow
def test_proposed_tags_spread_beyond_the_phrases_and_can_be_trained_on(tmp_path):
    phrases = {topic: words[:2] for topic, words in TOPIC_WORDS.items()}
    unlabelled = write_lines(tmp_path / "calls.jsonl", [row | {"tag": None} for row in made_up(80)])
    rows, truth = propose(unlabelled, phrases, tmp_path / "out.csv").rows, made_up(80)
    assert np.mean([row["tag"] == event["tag"] for row, event in zip(rows, truth, strict=True)]) > 0.9
    assert {row["labelled_by"] for row in rows} == {"machine"}
    train_topics(write_lines(tmp_path / "proposed.jsonl", rows), tmp_path / "out", epochs=5)
    assert Tracker(tmp_path / "out").track(truth[0])[0].tag == truth[0]["tag"]


@pytest.mark.parametrize("listed", [["BANK"], ["BANK", "RIDE"], list(PHRASES)])
def test_openings_closings_and_unlisted_subjects_stay_out_of_the_topics(tmp_path, listed):
    events = calls()
    found = propose(corpus_of(events, tmp_path), {name: PHRASES[name] for name in listed}, tmp_path / "out.csv")
    truth = [event["truth"] if event["truth"] in (*listed, "OPEN", "CLOSE") else "O" for event in events]
    assert np.mean(np.array(truth) == [topic_of(row) for row in found.rows]) > 0.97
    for topic in found.topics:
        true_calls = {event["session_id"] for event in events if event["truth"] == topic.name}
        assert topic.share == pytest.approx(len(true_calls) / 90, abs=0.03)


def test_one_topic_does_not_take_everything_even_in_a_few_calls(tmp_path):
    events = calls(9, reasons=1)
    rows = propose(corpus_of(events, tmp_path), {"BANK": PHRASES["BANK"]}, tmp_path / "out.csv").rows
    assert [topic_of(row) == "BANK" for row in rows] == [event["truth"] == "BANK" for event in events]


def test_merged_topics_share_their_turns(tmp_path):
    events, merged = calls(), {"TRAVEL": PHRASES["HOTEL"] + PHRASES["RIDE"], "BANK": PHRASES["BANK"]}
    rows = propose(corpus_of(events, tmp_path), merged, tmp_path / "out.csv").rows
    travel = [topic_of(row) for row, event in zip(rows, events, strict=True) if event["truth"] in ("HOTEL", "RIDE")]
    assert travel.count("TRAVEL") > 0.97 * len(travel)


def test_a_turn_that_could_belong_to_either_neighbour_is_the_least_confident(tmp_path):
    events = calls()
    events.insert(6, events[6] | {"text": "hm"})
    rows = propose(corpus_of(events, tmp_path), PHRASES, tmp_path / "out.csv").rows
    assert rows[6]["confidence"] < np.quantile([row["confidence"] for row in rows], 0.05)


def test_an_aside_in_the_middle_of_a_topic_keeps_the_topic_but_is_doubted(tmp_path):
    events = calls(reasons=1)
    other = next(topic for topic in TOPIC_WORDS if topic != events[3]["truth"])
    events.insert(4, events[3] | {"text": TOPIC_WORDS[other][-1]})
    rows = propose(corpus_of(events, tmp_path), PHRASES, tmp_path / "out.csv").rows
    assert topic_of(rows[4]) == events[3]["truth"]
    assert rows[4]["confidence"] < 0.85 < rows[3]["confidence"]


@pytest.mark.parametrize(("closed_calls", "is_doubted"), [(89, True), (0, False)])
def test_an_end_without_a_closing_is_doubted_only_where_calls_usually_have_one(tmp_path, closed_calls, is_doubted):
    closed = {f"call-{number}" for number in range(closed_calls)}
    events = [event for event in calls() if event["truth"] != "CLOSE" or event["session_id"] in closed]
    last = propose(corpus_of(events, tmp_path), PHRASES, tmp_path / "out.csv").rows[-1]
    assert topic_of(last) == events[-1]["truth"]
    assert (last["confidence"] < 0.8) == is_doubted


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_times_meta_and_a_persons_labels_survive_a_second_run(tmp_path, name):
    extra = {"timestamp": "2024-05-01T10:00:00Z", "audio_time": 2.5, "meta": {"queue": "cards"}}
    corpus, out = corpus_of([event | extra for event in calls(10)], tmp_path), tmp_path / name
    rows = propose(corpus, PHRASES, out).rows
    rows[3] |= {"tag": "B-REFUND", "labelled_by": "person", "checked": "sample"}
    LabelFile(out).write(rows)
    for source in (corpus, out):
        propose(source, PHRASES, out)
        first = read_corpus(out)[0]
        assert [(said.tag, said.labelled_by) for said in first.utterances if said.by_person] == [("B-REFUND", "person")]
        assert first.checked == "sample"
        assert {name: getattr(first.utterances[5], name) for name in extra} == extra


def test_a_file_is_not_replaced_if_work_in_it_would_be_lost(tmp_path):
    corpus = corpus_of(calls(10), tmp_path)
    others = write_lines(tmp_path / "others.jsonl", made_up(2))
    (tmp_path / "broken.jsonl").write_text("{")
    for name, message in (("others", "would be lost"), ("calls", "not a label file"), ("broken", "mend it")):
        before = (file := others.with_stem(name)).read_bytes()
        with pytest.raises(TurntrackError, match=message):
            propose(corpus, PHRASES, file)
        assert file.read_bytes() == before


def test_a_file_that_changed_meanwhile_is_left(tmp_path):
    file = LabelFile(tmp_path / "out.jsonl")
    file.path.write_text("a review has begun")
    with pytest.raises(TurntrackError, match="changed meanwhile"):
        file.write([])
    assert file.path.read_text() == "a review has begun"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('A = ["Check-in"]\nB = ["check in"]', "under both A and B"),
        ('A = ["rooms"]\nB = ["room"]', "under both A and B"),
        ('A = ["x"]\nA = ["y"]', "in one list"),
        ('a = ["x"]\nA = ["y"]', "in one list"),
        ("A = 3", "needs a list"),
        ('" " = ["room"]', "cannot be the name"),
        ("", "0 topics"),
    ],
)
def test_a_faulty_topics_file_is_explained(tmp_path, text, message):
    (file := tmp_path / "topics.toml").write_text(text)
    with pytest.raises(TurntrackError, match=message):
        read_phrases(file)
