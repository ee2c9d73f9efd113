"""The sample, the accuracy and the order of calls are honest, and every decision can be taken back."""

import random

import pytest
from scipy.stats import chisquare

from turntrack import TurntrackError
from turntrack_training.corpus import read_corpus
from turntrack_training.labels.file.calls import Call
from turntrack_training.review.choosing import shuffled


def ids(calls):
    return [call.id for call in calls]


def shown_tags(review):
    return [turn.tag for turn in review.shown.turns]


def test_each_place_in_an_export_is_as_likely_to_be_drawn():
    times_drawn = [0] * 20
    for export in range(500):
        calls = [Call(f"{export}-{place}") for place in range(20)]
        for call in shuffled(calls)[:3]:
            times_drawn[calls.index(call)] += 1
    assert chisquare(times_drawn).pvalue > 0.01


def test_the_sample_outlasts_a_restart_a_sort_and_other_confidences(rows, write, start):
    review = start(write(rows), sample=5)
    drawn = ids(review.sample)
    review.accept()
    review.accept()
    again = start(review.file.path, sample=5)
    assert (ids(again.sample), again.shown.id) == (drawn, drawn[2])

    random.Random(1).shuffle(rows)
    assert ids(start(write([row | {"confidence": 0.5} for row in rows], "sorted.tsv"), sample=5).sample) == drawn


def test_only_a_call_after_the_sample_can_be_skipped(rows, write, start):
    review = start(write(rows), sample=1)
    with pytest.raises(TurntrackError, match="cannot be skipped"):
        review.skip()
    review.accept()
    skipped = review.shown
    review.skip()
    while review.shown:
        review.accept()
    assert [call for call in review.calls if not call.checked] == [skipped]


def test_accuracy_is_the_samples_alone_and_outlasts_a_restart(rows, write, start):
    review = start(write(rows), sample=2)
    assert review.accuracy() is None
    review.accept()
    perfect = review.accuracy()
    assert (perfect.share, perfect.high) == (1, pytest.approx(1))
    assert perfect.low < 0.5

    review.retag(["O", "O", "O", "O", *shown_tags(review)[4:]])
    assert review.accuracy() == perfect  # not accepted yet
    review.accept()
    measured = review.accuracy()
    assert (measured.share, measured.calls, measured.turns) == (0.75, 2, 16)
    review.retag(["O"] * 8)
    review.accept()
    assert review.accuracy() == start(review.file.path, sample=2).accuracy() == measured
    assert sorted(call.checked for call in read_corpus(review.file.path) if call.checked) == ["doubt", *["sample"] * 2]


def test_a_larger_sample_draws_doubtful_calls_too(rows, write, start):
    review = start(write(rows), sample=1)
    review.accept()
    review.retag(["O"] * 8)
    review.accept()
    review = start(review.file.path, sample=30)
    while review.shown:
        review.accept()
    assert review.accuracy().share == 11 / 12
    assert start(review.file.path, sample=1).accuracy().calls == 12


def test_a_sample_whose_machine_tags_are_gone_gives_no_accuracy(rows, write, start):
    for row in rows[:8]:
        row |= {"labelled_by": "person", "checked": "sample"}
    assert start(write(rows), sample=1).accuracy() is None


def test_the_users_own_calls_are_not_offered(rows, write, start):
    for row in rows[8:]:
        row["labelled_by"] = None
    assert ids(start(write(rows)).calls) == [rows[0]["session_id"]]


def test_renaming_and_merging_are_no_errors_and_check_no_call(rows, write, start):
    review = start(write(rows), sample=12)
    for _ in range(6):
        review.accept()
    review.rename("HOTEL", "Stay")
    review.rename("RIDE", " stay ")
    corpus = read_corpus(review.file.path)
    assert sorted(review.topics) == ["BANK", "Stay"]
    assert start(review.file.path).accuracy().share == 1
    assert sum(any(u.by_person for u in call.utterances) for call in corpus) == 6
    assert ["B-Stay", *["I-Stay"] * 7] in [[u.tag for u in call.utterances] for call in corpus]

    review.rename("Stay", "O")
    assert {u.topic for call in read_corpus(review.file.path) for u in call.utterances} == {"BANK", None}


def test_doubt_comes_first_but_not_length_copies_or_one_topic_alone(write, start):
    def call(name, topic, confidence, turns=8, words=None, **labels):
        row = {"session_id": name, "speaker": "agent", "text": words or name, "tag": topic, "labelled_by": "machine"}
        return [row | {"confidence": confidence} | labels] * turns

    rows = [
        *call("drawn", "BANK", 1, labelled_by="person", checked="sample"),
        *call("long and sure", "HOTEL", 0.95, turns=200),
        *call("hotel", "HOTEL", 0.3),
        *call("copy", "HOTEL", 0.31, words="hotel"),
        *call("second hotel", "HOTEL", 0.4),
        *call("ride", "RIDE", 0.6),
    ]
    review, order = start(write(rows), sample=1), []
    while review.shown:
        order.append(review.shown.id)
        review.accept()
    assert order == ["hotel", "ride", "second hotel", "long and sure"]


def test_a_correction_that_was_not_accepted_is_offered_again(rows, write, start):
    review = start(write(rows), sample=1)
    review.accept()
    review.retag(["O"] * 8)
    again = start(review.file.path, sample=1)
    assert (again.shown.id, shown_tags(again)) == (review.shown.id, ["O"] * 8)


def test_undo_takes_back_any_run_of_decisions(rows, write, start):
    def state():
        return read_corpus(review.file.path), review.shown, list(review.topics), review.accuracy()

    review, rng = start(write(rows, "proposed.parquet")), random.Random(0)
    review.accept()
    decisions = [
        lambda step: review.accept(),
        lambda step: review.retag([f"B-NEW{step}", *["O"] * 7]),
        lambda step: review.rename(rng.choice(review.topics), f"NAME{step}"),
        lambda step: review.rename(*rng.sample(review.topics, 2)),
    ]
    states = []
    for step in range(20):
        states.append(state())
        decisions[step % 4](step)
    while states:
        review.undo()
        assert state() == states.pop()


def test_an_earlier_call_can_be_corrected_after_a_restart(rows, write, start):
    review = start(write(rows))
    review.accept()
    review.accept()
    review = start(review.file.path)
    review.go_back()
    review.go_back()
    assert review.shown is review.sample[0]
    review.retag(["O"] * 8)
    review.accept()
    assert (review.accuracy().share, review.shown) == (0.5, review.sample[2])


@pytest.mark.parametrize("first", ["I-BANK", "BANK", "B-", "B-=1+1", "B-a;b", "B-a\x00", "B-" + "a" * 61, None])
def test_bad_tags_and_names_change_nothing(rows, write, start, first):
    review = start(write(rows))
    before = read_corpus(review.file.path)
    with pytest.raises(TurntrackError, match=r"BIO tag|topic's name"):
        review.retag([first, *["O"] * 7] if first else [])
    assert (read_corpus(review.file.path), len(review.topics)) == (before, 3)
