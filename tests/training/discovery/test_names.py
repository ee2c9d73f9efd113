"""Topics get names from their callers, and can be found from names alone."""

import pytest

from tests.llm.server import server as server
from tests.training.discovery.shop import chats
from tests.training.labels.calls import corpus_of, matched, topic_of
from turntrack import TurntrackError
from turntrack.llm.client import LanguageModel
from turntrack_training import discover, propose
from turntrack_training.discovery.topics_file import adopt_topics, read_phrases

THREE = [["PARCEL"], ["PASSWORD"], ["BOOKING"]]
NAMES = {"NOT_RECEIVED_MY_PARCEL", "RESET_MY_PASSWORD", "BOOK_A_ROOM"}


@pytest.mark.parametrize("noise", [False, True])
def test_a_name_is_a_whole_phrase_of_the_callers_and_no_notice_or_script_makes_a_topic(tmp_path, noise):
    events = chats(THREE, noise=noise)
    found = discover(corpus_of(events, tmp_path), tmp_path / "out.csv")
    assert {topic.name for topic in found.topics} == NAMES
    assert matched(found.rows, events) > 0.95
    assert "upload" not in found.topics_file.read_text()


@pytest.mark.parametrize("subjects", [[["BOOKING", "PAYING"]], [["BOOKING", "PAYING"], ["PARCEL", "PASSWORD"]]])
def test_a_topic_that_always_follows_another_stays_apart_if_it_means_something_else(tmp_path, subjects):
    events = chats(subjects)
    found = discover(corpus_of(events, tmp_path), tmp_path / "out.csv")
    assert len(found.topics) == 2 * len(subjects)
    pairs = [pair for pair in zip(found.rows, events, strict=True) if pair[1]["truth"] not in ("OPEN", "CLOSE")]
    assert matched(*zip(*pairs, strict=True)) > 0.95


def test_a_language_model_names_what_it_can_and_is_said_to_have(tmp_path, server):
    server.reply = lambda text: "Missing delivery" if "parcel" in text else "<script>" if "hotel" in text else 500
    events = [event | {"text": event["text"].replace("courier", "courier x@example.com")} for event in chats(THREE)]
    found = discover(corpus_of(events, tmp_path), tmp_path / "out.csv", llm=LanguageModel(server.url, "tiny"))
    named_by = {topic.name: topic.named_by for topic in found.topics}
    assert named_by == {"MISSING_DELIVERY": "model-written by tiny", "RESET_MY_PASSWORD": None, "BOOK_A_ROOM": None}
    assert found.topics_file.read_text().count("model-written by tiny") == 1
    assert "example.com" not in "".join(server.asked)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("topics.toml", 'Shipping = []\nSignIn = ""\nSTAY = "The caller wants accommodation."'),
        ("topics.toml", 'Shipping = ["parcel", "courier"]\nSignIn = []\nSTAY = "accommodation"'),
        ("reasons.txt", "# Our reasons\nShipping\n\n- SignIn\nSTAY: the caller wants accommodation\n"),
    ],
)
def test_a_name_or_a_sentence_is_enough_though_no_caller_uses_its_words(tmp_path, name, text):
    (file := tmp_path / name).write_text(text)
    events, names = chats(THREE), {"PARCEL": "Shipping", "PASSWORD": "SignIn", "BOOKING": "STAY"}
    rows = propose(corpus_of(events, tmp_path), file, tmp_path / "out.csv").rows
    assert list(map(topic_of, rows)) == [names.get(event["truth"], event["truth"]) for event in events]


def test_an_unlisted_subject_goes_neither_to_a_named_topic_nor_to_one_that_nobody_raises(tmp_path, caplog):
    events, topics = chats(THREE), {"LOST_PARCEL": [], "HOTEL_BOOKING": [], "DENTIST": []}
    rows = propose(corpus_of(events, tmp_path), topics, tmp_path / "out.csv").rows
    assert {topic_of(row) for row, event in zip(rows, events, strict=True) if event["truth"] == "PASSWORD"} == {"O"}
    assert "no turn is about DENTIST" in caplog.text


def test_with_few_calls_the_words_of_a_name_are_its_phrases(tmp_path):
    events = chats(THREE, 6)
    rows = propose(corpus_of(events, tmp_path), {"PARCEL": [], "PASSWORD": []}, tmp_path / "out.csv").rows
    assert [topic_of(row) for row in rows[2::10]] == ["PARCEL", "PASSWORD", "O"] * 2


def test_a_list_replaces_a_topics_file_only_if_nobody_has_edited_that(tmp_path):
    source, kept = tmp_path / "reasons.txt", tmp_path / "labels.topics.toml"
    for text in ("Returns", 'Returns\nLate "express" parcel: it has not come'):
        source.write_text(text)
        adopt_topics(source, kept)
        assert read_phrases(kept) == read_phrases(source)
    kept.write_text(edited := kept.read_text().replace("Returns =", "Refunds ="))
    with pytest.raises(TurntrackError, match="has been edited"):
        adopt_topics(source, kept)
    assert kept.read_text() == edited


def test_a_table_is_not_taken_for_a_list_of_names(tmp_path):
    (file := tmp_path / "reasons.csv").write_text("name,code\nReturns,1")
    with pytest.raises(TurntrackError, match="a name on each line"):
        read_phrases(file)
