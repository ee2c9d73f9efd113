"""A signals file and a bundle with signals, as first stored, open in every later release. Never change the examples."""

import shutil
from pathlib import Path

import pytest

from tests.support import say
from turntrack import Tracker
from turntrack.models.bundle import Bundle
from turntrack_training.signals import file

FOLDER = Path(__file__).parent / "signals-1"


def test_a_stored_signals_file_opens_whole():
    assert f"format = {file.FORMAT}" in (FOLDER / "signals.toml").read_text()
    signals = file.read_signals(FOLDER / "signals.toml")
    check, upset = signals["identity_check"], signals["very upset"]
    assert (check.speaker, len(check.examples), check.unlike) == ("agent", 5, ["I won't need your date of birth"])
    assert (check.sample_from, len(check.sample_right), len(check.sample_wrong)) == (0.0943, 4, 1)
    assert (upset.speaker, len(upset.examples), upset.unlike) == (None, 2, [])


def test_a_stored_bundle_gives_the_stored_signals(tmp_path):
    for folder in FOLDER.with_name("format-1"), FOLDER:  # its other two models are those of the first example
        shutil.copytree(folder / "bundle", tmp_path, dirs_exist_ok=True)
    check, upset = Bundle(tmp_path).signal_part().signals
    assert (check.label, check.trust) == ("identity_check", "precision 80% (22 to 98%), recall not measured")
    assert (upset.label, upset.trust) == ("very upset (unchecked)", "unchecked")
    turns = [say("a", "Please verify your postcode.", "agent"), say("a", "No."), say("a", "Livid about this shambles")]
    found = [update.signals for update in Tracker(tmp_path).track(turns)[::2]]
    assert found == [
        pytest.approx({"identity_check": 0.905}, abs=2e-3),
        None,
        pytest.approx({"very upset": 0.958}, abs=2e-3),
    ]
