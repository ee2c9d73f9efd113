"""A bundle of 0.4.0, with a sentence encoder and remembered options, and a session record that has a note."""

from itertools import chain
from pathlib import Path

import pytest

from tests.support import plain, read_lines
from turntrack import Tracker
from turntrack.core.events import Event
from turntrack.kafka.worker import records
from turntrack.step import Arrival, Settings, Step

FOLDER = Path(__file__).parent / "meanings-1"
EVENTS, UPDATES = (read_lines((FOLDER / name).read_text()) for name in ("events.jsonl", "updates.jsonl"))
INEXACT = "confidence", "posterior", "surprise", "unfamiliar", "fit"  # their last digits depend on the processor


def assert_still_says(updates, stored):
    for update, old in zip(plain(updates), stored, strict=True):
        for name in old.keys() - {"id"}:
            assert update[name] == (pytest.approx(old[name], abs=2e-3) if name in INEXACT else old[name])


def test_it_gives_the_stored_updates_with_its_own_masks_and_roles():
    updates = Tracker(FOLDER / "bundle").track(EVENTS)
    assert_still_says(updates, UPDATES)
    assert updates[2].text.endswith("[MASKED]") and {update.speaker for update in updates[:4]} == {"customer", "agent"}


def test_a_stored_session_goes_on_and_keeps_its_note():
    session = records.session_of((FOLDER / "session.bin").read_bytes())  # after the first five events
    arrivals = [Arrival("call", Event(**event), event.get("timestamp"), 0) for event in EVENTS[5:]]
    updates = list(chain(*Step(Settings(FOLDER / "bundle")).run(arrivals, {"call": session})))
    assert_still_says(updates, UPDATES[10:])
    assert updates[-1].note.reason.turn < 5
