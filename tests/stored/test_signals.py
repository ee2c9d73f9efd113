"""A signals file and a bundle with signals, as first stored, open in every later release. Never change the examples."""

import shutil
from pathlib import Path

import pytest

from tests.support import say
from turntrack import Tracker
from turntrack.models.bundle import Bundle
from turntrack_models import SAMPLE_CALLS
from turntrack_training.signals import file
from turntrack_training.signals.training import train_signals

FOLDER = Path(__file__).parent / "signals-1"


def test_a_stored_signals_file_opens_whole():
    assert f"format = {file.FORMAT}" in (FOLDER / "signals.toml").read_text()
    signals = file.read_signals(FOLDER / "signals.toml")
    check, upset = signals["identity_check"], signals["very upset"]
    assert (check.speaker, len(check.examples), check.unlike) == ("agent", 5, ["I won't need your date of birth"])
    assert (check.sample_from, len(check.sample_right), len(check.sample_wrong)) == (0.0943, 4, 1)
    assert (upset.speaker, len(upset.examples), upset.unlike) == (None, 2, [])


def test_a_stored_bundle_gives_the_stored_signals(tmp_path):
    check, upset = Bundle(opened("signals-1", tmp_path)).signal_part().signals
    assert (check.label, check.trust) == ("identity_check", "precision 80% (22 to 98%), recall not measured")
    assert (upset.label, upset.trust) == ("very upset (unchecked)", "unchecked")
    turns = [say("a", "Please verify your postcode.", "agent"), say("a", "No."), say("a", "Livid about this shambles")]
    found = [update.signals for update in Tracker(tmp_path).track(turns)[::2]]
    assert found == [
        pytest.approx({"identity_check": 0.905}, abs=2e-3),
        None,
        pytest.approx({"very upset": 0.958}, abs=2e-3),
    ]


def opened(example, folder):
    for each in FOLDER.with_name("format-1"), FOLDER.with_name(example):  # the other two models are the first's
        shutil.copytree(each / "bundle", folder, dirs_exist_ok=True)
    return folder


def test_a_stored_bundle_with_ready_signals_an_extension_and_an_encoder_gives_the_stored_signals(tmp_path):
    turns = [say("a", "Please confirm your postcode.", "agent"), say("a", "Livid about this shambles.")]
    updates = Tracker(opened("signals-2", tmp_path)).track([*turns, say("a", "Thanks.")])
    stored = [{"asks_for_proof": 0.836}, {"upset": 0.675}, {"thanks": 0.881}]
    assert [update.signals for update in updates[::2]] == [pytest.approx(each, abs=2e-3) for each in stored]
    assert file.read_signals(FOLDER.with_name("signals-2") / "signals.toml")["upset"].extends


def test_a_stored_bundle_gains_the_ready_signals_and_keeps_its_own(tmp_path):
    check, *others = train_signals(SAMPLE_CALLS, opened("signals-1", tmp_path))
    assert check.precision.share == 0.8 and not check.ready and len(others) == 11
    (update, _) = Tracker(tmp_path).track([say("a", "Livid about this shambles. Get me your manager.")])
    assert {"very upset", "asks_for_person"} <= update.signals.keys()
