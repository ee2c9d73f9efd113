"""A bundle of 0.4.0, with a sentence encoder and remembered options, and a session record that has a note."""

from itertools import chain
from pathlib import Path

from tests.stored.test_formats import assert_still_says
from tests.support import read_lines
from turntrack import Tracker
from turntrack.core.events import Event
from turntrack.kafka.worker import records
from turntrack.step import Arrival, Settings, Step

FOLDER = Path(__file__).parent / "meanings-1"
EVENTS, UPDATES = (read_lines((FOLDER / name).read_text()) for name in ("events.jsonl", "updates.jsonl"))
NEW_FLOATS = "unfamiliar", "fit"


def test_it_gives_the_stored_updates_with_its_own_masks_and_roles():
    updates = Tracker(FOLDER / "bundle").track(EVENTS)
    assert_still_says(updates, UPDATES, NEW_FLOATS)
    assert updates[2].text.endswith("[MASKED]") and {update.speaker for update in updates[:4]} == {"customer", "agent"}


def test_a_stored_session_goes_on_and_keeps_its_note():
    session = records.session_of((FOLDER / "session.bin").read_bytes())  # after the first five events
    arrivals = [Arrival("call", Event(**event), event.get("timestamp"), 0) for event in EVENTS[5:]]
    updates = list(chain(*Step(Settings(FOLDER / "bundle")).run(arrivals, {"call": session})))
    assert_still_says(updates, UPDATES[10:], NEW_FLOATS)
    assert updates[-1].note.reason.turn < 5
