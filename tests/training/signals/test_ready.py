import logging
import shutil

import pytest

from signals.lines import FOLDER, read_lines
from tests.support import say, write_lines
from tests.training.encoder.test_encoder import GERMAN
from turntrack import Tracker, TurntrackError
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import Bundle
from turntrack.models.signals import READY
from turntrack_models import READY_DETECTOR, SAMPLE_CALLS, SAMPLE_SIGNALS
from turntrack_training.corpus import read_corpus
from turntrack_training.encoder.choice import shipped_encoder
from turntrack_training.signals.file import Taught
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.ready import READY_SIGNALS
from turntrack_training.signals.training import train_signals

SAYINGS = {
    "upset": "I have explained this to you over and over and I am sick of it",
    "asks_for_person": "Could I have a word with your supervisor?",
    "threatens_to_leave": "If the price stays like that I'll move to a different supplier",
    "thanks": "Lovely, thanks for all your help",
    "resolved": "Oh good, the printer is working again",
    "repeat_contact": "I phoned you about this on Thursday",
    "identity_check": "Happy to look at the bill. For security, what is your date of birth? Take your time.",
    "recording_notice": "just so you know we record these calls for training",
    "offers_more_help": "The table is booked for eight. Can I help you with anything else this evening?",
    "apology": "I do apologise for the long wait",
    "promise": "We will send you a new kettle on Monday",
}
MISSED, MISTAKEN = "My soup is lukewarm", "The traffic is ridiculous and I am furious with myself"  # by `upset`
NEAR_MISSES = [
    ("customer", "Yes, I am"),
    ("customer", "Hi, I'd like to book a double room for two nights"),
    ("customer", "I'm leaving on Friday, so I need to cancel the taxi"),
    ("customer", "I work as a manager in a hotel"),
    ("customer", "Wednesday works for me"),
    ("agent", "I won't bother asking for your date of birth"),
    ("agent", "I'll just look that up, one moment"),
    ("agent", "You will get a short survey when this chat ends"),
    ("agent", "This is ridiculous, I am furious"),
    *(("customer", text) for text in GERMAN),
]


def found(bundle, text, speaker="customer"):
    return set(Tracker(bundle).track([say("a", text, speaker)])[0].signals or ())


def trained(text, calls, folder):
    (folder / "signals.toml").write_text(text)
    return {signal.name: signal for signal in train_signals(calls, folder, signals=folder / "signals.toml")}


@pytest.mark.parametrize("name", READY_SIGNALS)
def test_the_shipped_bundle_finds_each_ready_signal(name):
    assert name in found(None, SAYINGS[name], READY_SIGNALS[name])


@pytest.mark.parametrize(("speaker", "text"), NEAR_MISSES)
def test_a_near_miss_has_no_signal(speaker, text):
    assert not found(None, text, speaker)


def test_praise_for_a_manager_to_hear_raises_no_alarm():
    assert not found(None, "Tell your manager that you have been wonderful") & {"asks_for_person", "upset"}


def test_the_shipped_bundle_has_the_detector_that_training_adds():
    assert Bundle().read(Bundle().signal_part(), READY) == READY_DETECTOR.read_bytes()


def test_the_starter_file_changes_no_signal_until_it_is_edited(tmp_path):
    train_signals(SAMPLE_CALLS, tmp_path, signals=SAMPLE_SIGNALS)
    assert Bundle(tmp_path).signal_part().id == Bundle().signal_part().id


def test_a_signal_of_the_same_name_replaces_the_ready_one(bundle):
    assert "upset" not in found(bundle, SAYINGS["upset"]) and "thanks" in found(bundle, SAYINGS["thanks"])
    assert {signal.name for signal in Bundle(bundle).signal_part().signals if not signal.ready} == {
        "upset",
        "identity_check",
    }


def test_extending_a_signal_mends_both_kinds_of_mistake_and_keeps_the_rest(tmp_path):
    assert "upset" not in found(None, MISSED) and "upset" in found(None, MISTAKEN)
    table = f'[upset]\nextends = true\nspeaker = "customer"\nexamples = ["{MISSED}"]\nunlike = ["{MISTAKEN}"]'
    assert trained(table, SAMPLE_CALLS, tmp_path)["upset"].ready
    assert "upset" in found(tmp_path, MISSED) and "upset" not in found(tmp_path, MISTAKEN)
    assert all(name in found(tmp_path, text, READY_SIGNALS[name]) for name, text in SAYINGS.items())
    assert not any(found(tmp_path, text, speaker) for speaker, text in NEAR_MISSES)


def test_true_answers_about_doubtful_turns_do_not_make_a_ready_signal_worse(tmp_path):
    lines = [line for line in read_lines(FOLDER / "test" / "written.txt") if line.speaker == "customer"]
    lines = [line for line in lines if line.signals <= {"upset", "thanks", "resolved"}]
    truth = {line.text: "upset" in line.signals for line in lines} | {MISSED: True, MISTAKEN: False}
    corpus = read_corpus(write_lines(tmp_path / "calls.jsonl", [say(str(n), text) for n, text in enumerate(truth)]))
    taught = Taught(speaker="customer", extends=True)
    lessons = Lessons(corpus, {"upset": taught}, Preparer(), shipped_encoder(), 0)
    before = dict(zip(truth, lessons.judge(taught, "upset", truth), strict=True))
    for text in [MISSED, MISTAKEN, *sorted(truth, key=lambda text: abs(before[text]))[:20]]:
        (taught.examples if truth[text] else taught.unlike).append(text)
    rest = [text for text in truth if text not in taught.examples + taught.unlike]
    after = dict(zip(truth, lessons.judge(taught, "upset", truth), strict=True))
    mistakes = [sum((scores[text] >= 0) != truth[text] for text in rest) for scores in (before, after)]
    assert before != after and mistakes[1] <= mistakes[0]


def test_only_a_ready_signal_can_be_extended(tmp_path):
    with pytest.raises(TurntrackError, match="signal angry has extends = true, but is none of upset, asks_for_person"):
        trained("[angry]\nextends = true", SAMPLE_CALLS, tmp_path)


def test_training_without_a_file_keeps_what_the_bundle_was_taught(bundle, corpus, tmp_path):
    shutil.copytree(bundle, tmp_path, dirs_exist_ok=True)
    train_signals(corpus, tmp_path)
    assert Bundle(tmp_path).signal_part() == Bundle(bundle).signal_part()


def test_calls_in_another_language_get_their_own_signals_and_no_ready_ones(tmp_path, caplog):
    rows = [say(str(call), text) for call in range(9) for text in GERMAN]
    calls = write_lines(tmp_path / "calls.jsonl", rows)
    with caplog.at_level(logging.WARNING):
        assert train_signals(calls, tmp_path) == []
    assert "for English calls only" in caplog.text
    assert list(trained('[karte]\nexamples = ["Meine Karte ist weg", "Karte weg"]', calls, tmp_path)) == ["karte"]
    assert [found(tmp_path, text) for text in GERMAN] == [set(), {"karte"}, set(), set()]
