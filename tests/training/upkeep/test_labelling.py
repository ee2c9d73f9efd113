"""The label file of `learn` keeps up with new calls and with the topics file, and loses no work."""

import json
from hashlib import sha256

import pytest

from tests.training.labels.calls import PHRASES, calls, corpus_of
from tests.training.labels.test_label_file import edit, table
from turntrack import TurntrackError
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.review.decisions import Review
from turntrack_training.upkeep.labelling import Choices, has_own_labels, labelled


class Folder:
    def __init__(self, path):
        self.labels, self.topics = path / "labels.csv", path / "labels.topics.toml"
        self.corpus = corpus_of(calls(30), path)

    def list(self, phrases):
        self.topics.write_text("".join(f"{name} = {json.dumps(each)}\n" for name, each in phrases.items()))

    def label(self, start=0, end=20):
        return labelled(self.corpus[start:end], self.labels, None, Choices())

    def review(self):
        return Review(LabelFile(self.labels), 3)

    def names(self):
        """What the label file calls each true topic."""
        found = {}
        for row, event in zip(table(self.labels), calls(30), strict=False):
            if event["truth"] in PHRASES:
                found.setdefault(event["truth"], set()).add(row["tag"][2:])
        return {truth: "|".join(sorted(names)) for truth, names in found.items()}


@pytest.fixture
def folder(tmp_path):
    """After a first run on 20 calls, and a review of three."""
    folder = Folder(tmp_path)
    folder.list(PHRASES)
    folder.label()
    review = folder.review()
    for _ in range(3):
        review.accept()
    return folder


def test_new_calls_join_once_and_the_old_ones_stay(folder):
    accuracy = folder.review().accuracy()
    edit(folder.labels, lambda row: {"note": "mine", "text": row["text"].replace("hello there", "hello")})
    second = folder.label(15, 30)
    assert (second.new_calls, len(second.calls), len(second.others)) == (10, 15, 15)
    assert all(said.tag for call in second.calls for said in call.utterances)
    assert folder.names() == {name: name for name in PHRASES}
    assert [(row["note"], row["text"]) for row in table(folder.labels)[::12]] == [("mine", "hello")] * 20 + [
        ("", "hello there")
    ] * 10
    assert (folder.review().accuracy(), len(folder.review().calls)) == (accuracy, 30)
    assert folder.label(0, 30)[2:] == (None, 0)


def test_a_comment_in_the_topics_file_changes_nothing(folder):
    before = folder.labels.read_bytes()
    folder.topics.write_text(f"# a comment\n{folder.topics.read_text()}")
    assert (folder.label().found, folder.labels.read_bytes()) == (None, before)


@pytest.mark.parametrize("is_of_earlier_release", [False, True])
def test_a_reviews_names_hold_for_new_calls(folder, is_of_earlier_release):
    if is_of_earlier_release:
        folder.labels.with_name(".applied-topics").write_text(sha256(folder.topics.read_bytes()).hexdigest())
    review = folder.review()
    review.rename("HOTEL", "Travel")
    review.rename("RIDE", "Travel")
    for end in (25, 30):
        folder.label(0, end)
        assert folder.names() == {"BANK": "BANK", "HOTEL": "Travel", "RIDE": "Travel"}


@pytest.mark.parametrize(
    "names",
    [
        {"BANK": "MONEY", "HOTEL": "HOTEL", "RIDE": "RIDE"},
        {"BANK": "BANK", "HOTEL": "RIDE", "RIDE": "HOTEL"},
        {"BANK": "BANK", "HOTEL": "HOTEL", "RIDE": "HOTEL"},
    ],
)
def test_checked_calls_follow_the_topics_files_names(folder, names):
    phrases = {}
    for old, new in names.items():
        phrases.setdefault(new, []).extend(PHRASES[old])
    folder.list(phrases)
    folder.label()
    assert (folder.names(), folder.review().accuracy().share) == (names, 1)


@pytest.mark.parametrize("into", ["BANK", "O"])
def test_a_new_name_for_a_merged_topic_leaves_the_one_that_took_it_in(folder, into):
    folder.review().rename("HOTEL", into)
    LabelFile(folder.labels).write_decisions()
    checked = [row for row in table(folder.labels) if row["checked"]]
    assert checked
    folder.list({name.replace("HOTEL", "STAY"): each for name, each in PHRASES.items()})
    folder.label()
    assert [row for row in table(folder.labels) if row["checked"]] == checked
    assert any(row["tag"] == "B-STAY" for row in table(folder.labels))


def test_a_reviews_name_holds_for_a_topic_that_was_only_named(tmp_path):
    folder = Folder(tmp_path)
    folder.list({"BANK": [], "HOTEL": [], "RIDE": "a taxi"})
    folder.label()
    folder.review().rename("HOTEL", "Stay")
    folder.label(0, 30)
    assert folder.names() == {"BANK": "BANK", "HOTEL": "Stay", "RIDE": "RIDE"}


def test_a_topic_that_is_added_is_not_taken_for_one_that_was_renamed(folder):
    folder.list(PHRASES | {"PETS": ["parrot"]})
    folder.label()
    for said in folder.corpus[29].utterances[2:10]:
        said.text, said.tokens = "my parrot", ["my", "parrot"]
    assert folder.label(0, 30).calls[29].utterances[5].topic == "PETS"


def test_ids_without_their_zeros_are_refused_and_not_taken_for_new_calls(tmp_path):
    folder = Folder(tmp_path)
    for number, call in enumerate(folder.corpus):
        call.id = f"{number:04}"
    folder.list(PHRASES)
    folder.label()
    edit(folder.labels, lambda row: {"session_id": int(row["session_id"])})
    with pytest.raises(TurntrackError, match=r"session_id 0000 of the input is 0 in .*leading zeros"):
        folder.label()


def test_the_label_file_itself_with_new_calls_is_not_taken_for_the_users_own_labels(folder):
    given = [*folder.label().calls, *folder.corpus[20:]]
    assert not has_own_labels(given, folder.labels)
    given[0].utterances[0].tag = "B-OTHER"
    assert has_own_labels(given, folder.labels)


def test_a_trackers_tags_displace_neither_discovery_nor_the_label_file(folder):
    for said in (said for call in folder.corpus for said in call.utterances):
        said.tag, said.labelled_by = "B-STALE", "model 5eac623ee42f"
    assert not has_own_labels(folder.corpus, folder.labels.with_name("none.csv"))
    assert not has_own_labels(folder.corpus, folder.labels)
    assert folder.label(0, 30).new_calls == 10
    assert "STALE" not in folder.labels.read_text()
