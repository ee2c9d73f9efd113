"""A bundle with lag heads and no word chain, as commit 2445aa7 trained it, and what that commit said with it."""

from pathlib import Path

import pytest

from tests.support import plain, read_lines
from turntrack import Tracker

FOLDER = Path(__file__).parent / "lag-heads-1"
ADDED_FIELDS = {"topics", "keywords", "reason", "note", "confidence"}


def test_it_gives_the_stored_updates():
    events, stored = (read_lines((FOLDER / name).read_text()) for name in ("events.jsonl", "updates.jsonl"))
    stored[-1]["main_topic"] = "BANK"  # that commit counted the unfamiliar turns for RIDE,
    del stored[-1]["keywords"]  # and took "you" and "my" for keywords
    updates = plain(Tracker(FOLDER / "bundle").track(events))
    for update, old in zip(updates, stored, strict=True):
        assert update.keys() - old.keys() <= ADDED_FIELDS
        for name in old.keys() - {"id"}:
            assert update[name] == (pytest.approx(old[name], abs=2e-3) if type(old[name]) is float else old[name])
    assert updates[-1]["topics"] == ["BANK", "RIDE"]
