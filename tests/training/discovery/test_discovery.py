import pytest

from tests.support import TOPIC_WORDS, made_up, run, say, write_lines
from tests.training.labels.calls import calls, corpus_of, matched, topic_of
from tests.training.labels.encoders import tiny_encoder
from turntrack.core.errors import TurntrackError
from turntrack_training.discovery.names import name_for
from turntrack_training.discovery.proposal import propose
from turntrack_training.discovery.topics import discover
from turntrack_training.discovery.topics_file import read_phrases
from turntrack_training.labels import turns


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize(("reasons", "per_call"), [(1, "one"), (2, "several")])
def test_topics_are_found_by_the_method_that_suits_the_calls(tmp_path, reasons, per_call, count):
    events = calls(reasons=reasons)
    found = discover(corpus_of(events, tmp_path), tmp_path / "out.csv", count=count)
    assert found.per_call == per_call
    assert matched(found.rows, events) > 0.97
    assert {topic_of(row) for row in found.rows if "goodbye" in row["text"]} == {"CLOSE"}
    assert {topic_of(row) for row in found.rows if row["turn"] < 2} == {"OPEN"}
    for topic in found.topics:
        [words] = [words for words in TOPIC_WORDS.values() if set(topic.name.lower().split("_")) & set(words)]
        assert topic.share == pytest.approx(reasons / 3, abs=0.12)
        assert set(words) & set(topic.line.split())


def test_calls_without_greetings_get_no_opening(tmp_path):
    events = [say(e["session_id"], e["text"], e["speaker"], truth=e["tag"][2:]) for e in made_up(80)]
    assert matched(discover(corpus_of(events, tmp_path), tmp_path / "out.csv", count=3).rows, events) > 0.9


def test_a_step_of_many_topics_does_not_become_one(tmp_path):
    events = calls(reasons=1, spelling=True)
    found = discover(corpus_of(events, tmp_path), tmp_path / "out.csv")
    assert not {"alpha", "spell"} & {phrase for topic in found.topics for phrase in topic.phrases}
    assert matched(found.rows, events) > 0.9


def test_one_topic_for_each_call_can_be_demanded(tmp_path):
    found = discover(corpus_of(calls(), tmp_path), tmp_path / "out.csv", count=3, per_call="one")
    pairs = {(row["session_id"], topic_of(row)) for row in found.rows if topic_of(row) not in ("OPEN", "CLOSE")}
    assert len(pairs) == 90


def test_the_topics_file_gives_the_same_tags_until_it_is_edited_and_is_then_spared(tmp_path):
    corpus, out = corpus_of(calls(), tmp_path), tmp_path / "out.jsonl.gz"
    found = discover(corpus, out)
    assert found.topics_file == tmp_path / "out.topics.toml"
    assert [row["tag"] for row in propose(out, found.topics_file, out).rows] == [row["tag"] for row in found.rows]
    assert discover(corpus, out).rows == found.rows

    edited = found.topics_file.read_text().replace(f"\n{found.topics[0].name} =", "\nRENAMED =")
    found.topics_file.write_text(edited)
    with pytest.raises(TurntrackError, match="has been edited"):
        discover(corpus, out)
    assert found.topics_file.read_text() == edited
    assert "RENAMED" in map(topic_of, propose(corpus, found.topics_file, out).rows)


def test_a_topic_takes_the_name_that_a_person_gave_it(tmp_path):
    events = [event | {"topic": event["truth"]} if place < 60 else event for place, event in enumerate(calls())]
    found = discover(corpus_of(events, tmp_path), tmp_path / "out.csv")
    assert {topic.name for topic in found.topics} == set(TOPIC_WORDS)


def test_a_large_corpus_is_tagged_in_parts_and_keeps_its_order(tmp_path, monkeypatch):
    monkeypatch.setattr(turns, "PART_TURNS", 800)
    events = calls(180)
    assert matched(discover(corpus_of(events, tmp_path), tmp_path / "out.csv").rows, events) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("reasons", [1, 2])
def test_an_encoder_joins_either_method(tmp_path, reasons):
    events, encoder = calls(reasons=reasons), tiny_encoder(tmp_path / "encoder")
    found = discover(corpus_of(events, tmp_path), tmp_path / "out.csv", count=3, encoder=encoder)
    assert matched(found.rows, events) > 0.95


def copies(events, times):
    return [event | {"session_id": f"{event['session_id']}-{copy}"} for copy in range(times) for event in events]


def test_duplicated_calls_are_tagged_alike_and_counted_once(tmp_path, caplog):
    once = discover(corpus_of(calls(), tmp_path), tmp_path / "once.csv")
    twice = discover(corpus_of(copies(calls(), 2), tmp_path), tmp_path / "twice.csv")
    assert [row["tag"] for row in twice.rows] == [row["tag"] for row in once.rows] * 2
    assert "90 of the 180 calls repeat another" in caplog.text


@pytest.mark.parametrize(
    ("events", "options", "message"),
    [
        (calls(5), {}, "too few calls"),
        (copies(calls(3), 40), {}, "3 that differ"),
        (calls(30), {"count": 12}, "at least 60"),
        ([say(call, f"{call}") for call in range(50)], {}, "too few"),
        (calls(reasons=1, topics=["BANK"]), {}, "about one topic"),
        (calls(), {"count": 1}, "--count takes 2"),
        (calls(), {"per_call": "two"}, "one or several"),
        (calls(), {"encoder": "hf:/no/such/folder"}, "cannot load the encoder"),
    ],
)
def test_what_cannot_be_believed_is_refused_and_nothing_is_written(tmp_path, events, options, message):
    with pytest.raises(TurntrackError, match=message):
        discover(corpus_of(events, tmp_path), tmp_path / "out.csv", **options)
    assert [file.name for file in tmp_path.iterdir()] == ["calls.jsonl"]


def test_a_name_is_never_one_that_is_taken_or_reserved():
    assert name_for(["card", "can't find my card"], ["Card"]) == "CANT_FIND_MY_CARD"
    assert name_for(["close", "my account"], []) == "MY_ACCOUNT"
    assert name_for(["o"], []) == "O_2"


@pytest.mark.slow
def test_the_command_prints_each_topic_and_its_method(tmp_path):
    done = run("discover", write_lines(tmp_path / "calls.jsonl", calls()), "--out", tmp_path / "proposed.csv")
    names = read_phrases(tmp_path / "proposed.topics.toml")
    assert len(names) == 3 and all(name in done.stdout for name in names)
    assert "several topics for each call" in done.stdout
