"""What a review of signals asks, and what it concludes from the answers."""

import random
from collections import Counter

import numpy as np
import pytest

from tests.support import say, write_lines
from tests.training.signals.calls import ANGER, SIGNALS, calls
from turntrack import TurntrackError
from turntrack_training.corpus import read_corpus
from turntrack_training.signals.file import read_signals
from turntrack_training.signals.review.lines import COMMON_LINES, TEACHING_ANSWERS
from turntrack_training.signals.review.questions import SignalReview
from turntrack_training.signals.review.recall import Unmatched
from turntrack_training.signals.training import train_signals

SCRIPT = "thanks for calling, so that I can help may I take the account details"


def answer_truly(review, most=1000):
    """Until the stage ends. Gives the questions."""
    stage, asked = review.stage, []
    while review.question and review.stage == stage and len(asked) < most:
        asked.append(review.question)
        call, turn, _ = review.question.about
        review.answer(review.corpus[call].utterances[turn].act == review.name)
    return asked


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """In most calls the agent checks who is calling with a line of the firm's own, which no example is like."""
    names = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jo"]
    openings = [f"{hello} {name}" for hello in ("Hello", "Morning", "Hi", "Afternoon", "Evening") for name in names]
    rows = [say(f"s0-{call}", f"{text}, {SCRIPT}", "agent", act="identity_check") for call, text in enumerate(openings)]
    return read_corpus(write_lines(tmp_path_factory.mktemp("scripted") / "calls.jsonl", rows + calls()))


def test_answers_teach_and_then_measure_and_the_bundle_has_both_figures(corpus, signals, tmp_path):
    review = SignalReview(signals, corpus, 15)
    answer_truly(review)
    taught = read_signals(signals)["upset"]
    assert review.stage == "precision" and len(taught.examples + taught.unlike) == 5 + TEACHING_ANSWERS
    assert all(text.split()[0] in ANGER for text in taught.examples) and taught.unlike

    review.open("identity_check")
    review.go_on()
    review.answer(False)
    answer_truly(review)
    assert review.measured("identity_check")[1] is None
    answer_truly(review)
    assert review.stage == "result" and len(read_signals(signals)["identity_check"].examples) == 5
    upset, check, *_ = train_signals(corpus, tmp_path / "model", signals=signals)
    assert upset.label == "upset (unchecked)"
    assert (check.precision, check.recall) == review.measured("identity_check")
    assert check.trust.startswith("precision 93% (") and check.recall.share > 0.85


def test_teaching_asks_about_a_line_of_the_script_once_and_then_finds_all_its_variants(scripted, signals):
    review = SignalReview(signals, scripted, 15)
    review.open("identity_check")
    assert not any(SCRIPT in match.text for match in review.sampler("identity_check").matches)
    asked = answer_truly(review, COMMON_LINES)
    assert [question.why for question in asked if SCRIPT in question.about.text][:1] == ["common"]
    assert sum(SCRIPT in question.about.text for question in asked if question.why == "common") == 1
    assert sum(SCRIPT in match.text for match in review.sampler("identity_check").matches) >= 45


def test_recall_shows_a_missed_script_line_and_the_sample_can_teach_it(scripted, signals):
    review = SignalReview(signals, scripted, 30)
    review.open("identity_check")
    review.go_on()
    answer_truly(review)
    answer_truly(review)
    precision, recall = review.measured("identity_check")
    assert precision.share == 1 and recall.low < 30 / 80 < recall.high < 0.8

    review.draw_again()
    assert (review.stage, review.measured("identity_check")) == ("precision", (None, None))
    answer_truly(review)
    answer_truly(review)
    assert review.measured("identity_check")[1].share > 0.85


def test_the_interval_of_the_recall_holds_for_detectors_good_and_bad():
    rng, held = np.random.default_rng(0), []
    for trial, separation in enumerate(np.linspace(0.5, 4, 30)):
        has_signal = rng.random(2000) < 0.06
        log_odds = rng.normal(has_signal * separation) - 2
        missed, right = has_signal[log_odds < 0], has_signal[log_odds >= 0]
        lines = Unmatched(Counter(map(str, range(len(missed)))), log_odds[log_odds < 0], len(right))
        known = {}
        while len(known) < 30:
            line = lines.draw(str(trial), known)
            known[line] = missed[int(line)]
        drawn = list(map(int, known))
        sample = random.Random(trial).sample(right.tolist(), 30)
        recall = lines.recall(sample, log_odds[log_odds < 0][drawn], missed[drawn], known)
        held.append(recall.low <= right.sum() / has_signal.sum() <= recall.high)
        assert recall.high - recall.low < 0.75
    assert sum(held) >= 27


def test_a_sample_speaks_only_for_the_matches_that_it_was_drawn_from(corpus, signals, tmp_path, caplog):
    review = SignalReview(signals, corpus, 10)
    review.go_on()
    answer_truly(review, 6)
    again = SignalReview(signals, corpus, 10)
    assert (again.stage, again.question) == ("precision", review.question)

    taught, sampler = read_signals(signals)["upset"], again.sampler("upset")
    same, wider, twice = (
        sampler.measure(taught.model_copy(update={"sample_from": taught.sample_from / times}))[0]
        for times in (1, 1.1, 2)
    )
    assert same.share == wider.share == 1 and wider.low < same.low and twice is None

    signals.write_text(SIGNALS.replace('speaker = "caller"', 'speaker = "agent"'))
    assert train_signals(corpus, tmp_path / "model", signals=signals)[0].precision is None
    assert "it is unchecked" in caplog.text


def test_a_turn_may_be_skipped_in_teaching_and_not_in_the_sample(corpus, signals):
    review = SignalReview(signals, corpus, 10)
    asked = review.question
    review.skip()
    assert review.question != asked
    review.undo()
    assert review.question == asked
    review.go_on()
    with pytest.raises(TurntrackError, match="cannot be skipped"):
        review.skip()


def test_answers_are_masked(signals, tmp_path):
    rows = [row | {"text": f"{row['text']} my card is 4111 1111 1111 1111"} for row in calls(12)]
    review = SignalReview(signals, read_corpus(write_lines(tmp_path / "calls.jsonl", rows)), 10)
    review.answer(True)
    assert "[CARD]" in read_signals(signals)["upset"].examples[-1] and "4111 1" not in review.file.log.path.read_text()
