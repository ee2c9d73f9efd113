from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from tests.training.reporting.tables import call, read
from turntrack_training.chain import Layout
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.reporting import changes, reasons
from turntrack_training.reporting.correction import corrected_shares, correction
from turntrack_training.reporting.scoring import scoring
from turntrack_training.reporting.unusual import oddness


class Learned:
    """A record of training: by session id, the tags from cross-validation, or None."""

    def __init__(self, calls=None, is_recorded=True):
        self.calls, self.is_recorded = calls or {}, is_recorded

    def unseen_tags(self, dialogue, tags):
        return self.calls.get(dialogue.id, tags)

    def has_learned(self, dialogue):
        return dialogue.id in self.calls


def test_calls_time_and_turns_for_each_topic():
    corpus = [call("OPEN A A B CLOSE"), call("B A A B", gap=30), call("A CLOSE", gap=50), call("OPEN CLOSE")]
    calls, topics = read(corpus)
    a, b, _ = reasons.volumes(topics, np.arange(4))
    assert (a.topic, a.share, a.calls.tolist(), a.as_main.tolist()) == ("A", 0.75, [0, 1, 2], [0, 2])
    assert (a.seconds.median, a.seconds.high, a.seconds.long_calls.tolist()) == (50, 58, [1])
    assert (b.turns.median, b.as_main.tolist()) == (1.5, [1])
    moves, returns, several, _ = reasons.sequences(calls, topics)
    assert [(move.source, move.target, move.calls.tolist()) for move in moves] == [("A", "B", [0, 1]), ("B", "A", [1])]
    assert [(move.source, move.share) for move in returns] == [("B", 0.5)] and several.tolist() == [0, 1]


def test_unfamiliar_takes_the_place_of_a_topic_for_a_segment_or_a_run():
    chances = [0.4, 0.5, 0, 0.9, 0, 0, 0.9, 0.9, 0.9, 0, 0]
    _, topics = read([call("A A B B B B B B B B B")], unfamiliar=chances)
    assert "".join(topic[0] for topic in topics.shown) == "UUBBBBUUUBB"


def test_a_rise_is_found_and_chance_is_not():
    rng = np.random.default_rng(0)
    for rise in [0] * 10 + [0.3]:
        days = rng.integers(21, size=400).tolist()
        corpus = [
            call("NEW" if rng.random() < 0.05 + rise * (day > 13) else rng.choice(list("ABCD")), day) for day in days
        ]
        calls, topics = read(corpus)
        trend = changes.trend(calls, topics, np.arange(400))
        risen = {
            topics.names[change.column]
            for comparison in trend.comparisons
            for change in comparison.changes
            if not rise or change.share > change.other_share
        }
        assert risen == ({"NEW"} if rise else set())
    assert (trend.unit, len(trend.periods)) == ("day", 21)


def test_a_long_span_goes_by_weeks_and_one_day_has_no_trend():
    calls, topics = read([call("A", day) for day in (2, 2, 6, 40)])
    periods = changes.trend(calls, topics, np.arange(4)).periods
    assert periods[0].start == date(2025, 3, 3) and [len(period.calls) for period in periods] == [3, 0, 0, 0, 0, 1]
    assert changes.trend(calls, topics, np.arange(2)) is None


def test_calls_without_a_topic_have_a_bar_and_a_trend():
    corpus = [call("O O" if day > 6 and i < 6 else "OPEN A O", day) for day in range(14) for i in range(20)]
    calls, topics = read(corpus)
    _, none = reasons.volumes(topics, np.arange(280))
    assert (none.topic, len(none.calls), none.turns.median) == ("No topic", 42, 2)
    (comparison,) = changes.trend(calls, topics, np.arange(280), since=date(2025, 3, 10)).comparisons
    assert (len(comparison.earlier), len(comparison.later)) == (140, 140)
    assert {topics.names[change.column]: change.share for change in comparison.changes} == {"A": 0.7, "No topic": 0.3}


@pytest.mark.parametrize("checked", [30, 100])
@pytest.mark.parametrize(("missed", "claimed"), [(0, 0), (0.1, 0), (0.3, 0.02), (0.02, 0.1)])
def test_intervals_cover_the_truth_and_have_width(checked, missed, claimed):
    rng = np.random.default_rng(0)
    truth = rng.random((2000, 3)) < [0.03, 0.2, 0.5]
    said = np.where(truth, rng.random(truth.shape) > missed, rng.random(truth.shape) < claimed)
    samples = (rng.choice(2000, checked, replace=False) for _ in range(150))
    _, low, high = np.array([corrected_shares(said, sample, truth[sample]) for sample in samples]).T
    assert ((truth.mean(0) >= low.T) & (truth.mean(0) <= high.T)).mean() >= 0.88
    assert (high - low).min() > 0.01 and (high - low).mean() < 1.5 / checked**0.5


def test_a_correction_uses_only_errors_on_calls_that_training_did_not_see():
    sample = [replace(call(topic), id=f"s{i}", checked="sample") for i, topic in enumerate("A" * 15 + "b" * 5)]
    rest = [Dialogue("r", [Utterance("customer", "hi", ["hi"])])] * 80
    calls, topics = read(sample + rest, ["A"] * 15 + ["B"] * 5 + ["A"] * 80)
    assert correction(calls, topics, Learned()).estimates["B"].share == pytest.approx(0.05)
    cross_validated = Learned({dialogue.id: ["B-A"] for dialogue in sample})  # it never finds B by itself
    assert correction(calls, topics, cross_validated).estimates["B"].share == pytest.approx(0.25)
    for record in (Learned(dict.fromkeys(dialogue.id for dialogue in sample)), Learned(is_recorded=False)):
        assert correction(calls, topics, record)[1:3] == (20, {})


def test_only_a_persons_unseen_labels_give_accuracy():
    labelled = call("A A RARE")
    machine = replace(labelled, utterances=[replace(turn, labelled_by="machine") for turn in labelled.utterances])
    cases = {
        "accuracy": ([machine, labelled], Learned()),
        "agreement": ([machine], Learned()),
        "fit": ([labelled], Learned({labelled.id: None})),
        "unrecorded": ([labelled], Learned(is_recorded=False)),
    }
    for measure, (corpus, record) in cases.items():
        found = scoring(*read(corpus, ["A B A"] * len(corpus)), record)
        assert (found.measure, found.were_hard, len(found.calls)) == (measure, False, 1)
    assert scoring(*read([machine]), Learned({machine.id: None})).measure == "fit"
    rows = {
        row.topic: (len(row.turns), len(row.right), [(said, len(turns)) for said, turns in row.confusions])
        for row in found.topics
    }
    assert rows == {"A": (2, 1, [("B", 1)]), "RARE": (1, 0, [("A", 1)]), "B": (0, 0, [])}
    assert scoring(*read([replace(labelled, checked="doubt")]), Learned()).were_hard


def test_length_does_not_decide_which_calls_are_unusual():
    rng = np.random.default_rng(0)
    layout = Layout(rng.integers(4, 60, 3000))
    surprises = rng.exponential(1.5, len(layout.owner)) + rng.normal(0, 0.3, 3000)[layout.owner]
    oddest = layout.lengths[np.argsort(-oddness(surprises, layout))[:100]]
    assert 22 < np.median(oddest) < 40
