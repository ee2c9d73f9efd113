import json
import logging
import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.support import run, say, write_lines
from tests.training.labels.encoders import tiny_encoder
from tests.training.signals.calls import ANGER, SIGNALS, calls
from turntrack import Tracker, TurntrackError
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import Bundle
from turntrack_models import SAMPLE_CALLS, SAMPLE_SIGNALS
from turntrack_training import learning
from turntrack_training.corpus import read_corpus, utterances_of
from turntrack_training.encoder.choice import shipped_encoder
from turntrack_training.signals.file import Taught
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.ready import READY_SIGNALS
from turntrack_training.signals.served import as_served, matches_in, signals_of
from turntrack_training.signals.training import train_from, train_signals
from turntrack_training.upkeep.previous import restore


def test_five_examples_find_their_like_in_other_calls(bundle, tmp_path):
    fresh = read_corpus(write_lines(tmp_path / "fresh.jsonl", calls(30, seed=1)))
    taught = {"upset", "identity_check"}
    truth = [taught & {said.act} for said in utterances_of(fresh)]
    assert [taught & set(found or ()) for found in signals_of(fresh, Bundle(bundle))] == truth


def test_many_examples_that_are_unlike_each_other_do_not_make_every_turn_a_match(tmp_path):
    corpus = read_corpus(SAMPLE_CALLS)
    examples = (Path(__file__).with_name("upset.txt")).read_text().splitlines()
    signals = {"upset": Taught(speaker="customer", examples=examples)}
    upset, *_ = train_from(Lessons(corpus, signals, Preparer(), None, 0), signals, tmp_path)
    assert len(examples) > 15 and upset.share < 0.1


def test_the_manifest_has_each_signals_role_and_share_and_calls_it_unchecked(bundle):
    upset, check, *_ = Bundle(bundle).signal_part().signals
    assert (upset.speaker, upset.share, upset.label) == (
        "customer",
        pytest.approx(1 / 3, abs=1e-3),
        "upset (unchecked)",
    )
    assert (check.speaker, check.share, check.trust) == ("agent", 0.5, "unchecked")


def test_the_encoder_finds_words_that_neither_the_examples_nor_the_calls_have(corpus):
    examples = ["my parcel has not arrived", "the parcel is late", "where is my parcel", "no parcel has come"]
    taught = Taught(speaker="customer", examples=examples)
    for encoder, expected in (shipped_encoder(), [True, False]), (None, [False, False]):
        lessons = Lessons(corpus, {"late": taught}, Preparer(), encoder, 0)
        model = as_served(*lessons.detectors({"late": taught}))
        for said in "package never delivered", "where is my package":
            assert (model.log_odds([said, "sunny weather"])[:, 0] >= 0).tolist() == expected


def test_a_signal_that_most_turns_have_is_learned_from_both_lists(corpus):
    said = [said for said in utterances_of(corpus) if said.speaker == "customer"]
    calm, upset = ([one.text for one in said if (one.act == "upset") == kind] for kind in (False, True))
    signals = {"calm": Taught(speaker="customer", examples=calm[:10], unlike=upset[:10])}
    matches = matches_in(corpus, as_served(*Lessons(corpus, signals, Preparer(), None, 0).detectors(signals)))["calm"]
    assert len(matches) > 0.9 * len(calm) and not {match.text for match in matches} & set(upset)


def test_the_command_starts_from_the_shipped_bundle(tmp_path):
    run("samples", tmp_path)
    done = run("train", "signals", "calls.jsonl", "--signals", "signals.toml", "--out", "mine", cwd=tmp_path)
    assert "copy of the shipped one" in done.stderr
    assert done.stdout.count("unchecked") == len(READY_SIGNALS)
    assert Bundle(tmp_path / "mine").manifest.topics == Bundle().manifest.topics


@pytest.mark.slow
def test_learn_takes_signals_and_an_encoder_and_restore_takes_them_back(
    corpus, small_bundle, path, tmp_path, monkeypatch
):
    monkeypatch.setattr(learning, "train_topics", lambda *_, **__: {})  # the bundle has both, and they are slow
    monkeypatch.setattr(learning, "train_states", lambda _, folder, **__: shutil.copytree(small_bundle, folder))
    out = shutil.copytree(small_bundle, tmp_path / "out")
    learned = learning.learn(corpus, out, signals=path, encoder=tiny_encoder(tmp_path / "encoder", ANGER))
    assert "upset" in Tracker(out).track([say("a", "furious about this shambles")])[0].signals
    assert "identity_check" in learned.report.read_text(encoding="utf-8")
    restore(out)
    assert Bundle(out).manifest.signals is None and not list(out.glob("signals-*"))


def test_the_starter_signals_tell_a_thing_from_talk_of_it(tmp_path):
    train_signals(SAMPLE_CALLS, tmp_path, signals=SAMPLE_SIGNALS)
    for speaker, text, expected in [
        ("customer", "Thieves, I am livid", ["upset"]),
        ("customer", "Let me speak to your supervisor", ["asks_for_person"]),
        ("agent", "Could you confirm your date of birth for me?", ["identity_check"]),
        ("agent", "I won't bother asking for your date of birth", []),
    ]:
        assert list(Tracker(tmp_path).track([say("a", text, speaker)])[0].signals or ()) == expected
    praise = say("a", "Tell your manager that you have been wonderful")
    assert not {"asks_for_person", "upset"} & set(Tracker(tmp_path).track([praise])[0].signals or ())


def test_examples_of_what_nobody_said_do_not_match_by_their_small_words():
    examples = ["My dog is ill", "My cat is sick", "The rabbit is not eating", "Our hamster is limping"]
    taught = Taught(speaker="customer", examples=examples)
    assert not Lessons(read_corpus(SAMPLE_CALLS), {"pet": taught}, Preparer(), None, 0).matches(taught, "pet")


@pytest.mark.parametrize(
    ("table", "warning"),
    [
        ('examples = ["Calls are recorded", "We record our calls"]', "signal other: none was found"),
        ('examples = ["Calls are recorded", "We record our calls"]', "signal other: 2 examples are few"),
        (
            'examples = ["Call 07700 900123", "Pay by card"]\nunlike = ["Call 07700 900456", "Call 07700 900789"]',
            "signal other: its examples may contradict one another",
        ),
    ],
)
def test_training_warns_of_what_is_amiss(corpus, path, tmp_path, caplog, table, warning):
    path.write_text(f"{SIGNALS}[other]\n{table}")
    with caplog.at_level(logging.WARNING):
        train_signals(corpus, tmp_path, signals=path)
    assert warning in caplog.text and "signal upset" not in caplog.text and "signal identity" not in caplog.text


def test_a_speaker_whom_the_calls_lack_is_refused_before_anything_is_written(corpus, path, tmp_path):
    path.write_text(SIGNALS.replace('"agent"', '"agnet"'))
    with pytest.raises(TurntrackError, match="0 by 'agnet', and their speakers are agent, customer"):
        train_signals(corpus, tmp_path / "out", signals=path)
    assert not list((tmp_path / "out").iterdir())


def test_training_again_replaces_the_signals_and_names_those_that_go(corpus, path, tmp_path, caplog):
    path.write_text(SIGNALS.replace("identity_check", "asks_for_proof"))
    train_signals(corpus, tmp_path, signals=path)
    path.write_text(SIGNALS.partition("# Required")[0])
    train_signals(corpus, tmp_path, signals=path)
    part = Bundle(tmp_path).signal_part()
    assert part.names == list(READY_SIGNALS) and "loses asks_for_proof" in caplog.text
    assert {file.name for file in tmp_path.glob("signals-*")} <= {file.name for file in part.files.values()}


def test_secrets_and_names_in_examples_stay_out_of_the_bundle(corpus, path, tmp_path):
    path.write_text(SIGNALS.replace("fuming about", "Jennifer is fuming about 4111 1111 1111 1111 and"))
    train_signals(corpus, tmp_path, signals=path)
    terms = next(tmp_path.glob("*.terms.json")).read_text()
    assert "fuming" in terms and "jennifer" not in terms and "1111" not in terms


def test_what_one_caller_said_in_a_reviewed_turn_stays_out_of_the_bundle(path, tmp_path):
    here, elsewhere = "furious about this shambles and my leukaemia", "livid about these thieves and my psoriasis"
    path.write_text(SIGNALS.replace('"fuming about', f'"{here}", "{elsewhere}", "fuming about'))
    train_signals(write_lines(tmp_path / "calls.jsonl", [*calls(), say("one", here)]), tmp_path, signals=path)
    terms = next(tmp_path.glob("*.terms.json")).read_text()
    assert "shambles" in terms and "leukaemia" not in terms and "psoriasis" not in terms


def test_the_detector_takes_a_byte_for_each_term_and_signal(bundle):
    read = partial(Bundle(bundle).read, Bundle(bundle).signal_part())
    terms = sum(map(len, json.loads(read("terms.json")).values()))
    assert len(read("detector.onnx")) < 3000 + terms * 3
