"""A vendor's end event starts a wait of ten seconds, for the recogniser's last words."""

import json
import time

import pytest

from tests.support import end, plain, say
from turntrack import Tracker
from turntrack.core.packing import pack, unpack
from turntrack.intake.calls import deleted
from turntrack.intake.feeds import Feed
from turntrack.step import Arrival, Settings, Step

NOON = 1_800_000_000
RULES = """
[[rule]]
name = "No offer"
when = "missed"
phrases = ["anything else"]

[[rule]]
name = "Silence"
when = "silence"
seconds = 5
"""


def vapi(seconds, **message):
    return {"message": {"call": {"id": "v"}, "timestamp": 1000 * (NOON + seconds), **message}}


def said(seconds, text, role="assistant"):
    return vapi(seconds, type="transcript", role=role, transcript=text)


def hang_up(seconds):
    return vapi(seconds, type="status-update", status="ended")


def arrivals(*records):
    events = [event for record in records for event in Feed("vapi").decode(json.dumps(record).encode())]
    return [Arrival("v", event, event.seconds, event.seconds) for event in events]


def kinds(updates):
    return [update["type"] for update in plain(updates) if update["type"] != "state"]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    (path := tmp_path_factory.mktemp("hangups") / "rules.toml").write_text(RULES)
    return path


@pytest.fixture(scope="module")
def step(rules):
    return Step(Settings(rules=rules))


@pytest.fixture
def tracker(rules):
    return Tracker(feed="vapi", rules=rules)


def test_last_words_join_their_call_and_close_cuts_the_wait_short(tracker):
    updates = tracker.track([said(0, "Hello"), hang_up(2), said(9, "Is there anything else?")])
    assert kinds(updates) == ["topic", "topic"]
    (summary,) = tracker.close()
    assert (summary.reason, summary.turns, summary.alerts) == ("end", 2, [])


def test_a_second_end_event_does_not_lengthen_the_wait(tracker):
    updates = tracker.track([said(0, "Hello"), hang_up(2), vapi(11, type="end-of-call-report"), said(13, "Late")])
    assert kinds(updates + tracker.close()) == ["topic", "refusal", "alert", "session"]


def test_the_wait_ends_by_the_host_s_clock(tracker, monkeypatch):
    tracker.track([said(0, "Anything else?"), hang_up(2)])
    assert tracker.track([]) == []
    later = time.monotonic() + 10
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert kinds(tracker.track([])) == ["session"]
    assert kinds(tracker.track([said(3, "Late")]) + tracker.close()) == ["refusal"]


def test_a_hang_up_that_overtakes_all_of_the_words_loses_none(tracker):
    updates = tracker.track([hang_up(5), said(4, "Anything else?")]) + tracker.close()
    assert kinds(updates) == ["topic", "session"]
    assert updates[-1].reason == "end"


def test_the_wait_is_kept_in_the_record(step):
    sessions = {}
    step.run(arrivals(said(0, "Hello"), hang_up(2)), sessions)
    sessions["v"] = unpack(pack(sessions["v"]))
    assert step.patience(sessions["v"]) == 10
    step.run(arrivals(said(6, "Anything else?")), sessions)
    session = unpack(pack(sessions["v"]))
    assert step.patience(session) == 6
    assert step.wait(session, 5.9) == ([], session)
    updates, record = step.wait(session, 6)
    assert (kinds(updates), updates[-1].reason, record.ended) == (["session"], "end", "end")


def test_our_own_end_event_is_immediate():
    assert kinds(Tracker().track([say("a", "Hello"), end("a")])) == ["topic", "session"]


def test_time_for_which_nothing_listened_is_no_silence(step):
    sessions = {}
    step.run(arrivals(said(0, "Hello")), sessions)
    step.resume(sessions["v"], NOON + 100)
    assert (step.wait(sessions["v"], 104)[0], step.patience(sessions["v"])) == ([], 105)
    assert [alert.rule for alert in step.wait(sessions["v"], 105)[0]] == ["Silence"]


def test_a_deleted_call_keeps_no_words_but_knows_that_a_secret_is_due(step):
    sessions = {}
    step.run(arrivals(said(0, "My zebra has escaped", "user"), said(1, "What is your password?")), sessions)
    record = pack(deleted(sessions["v"]))
    assert b"zebra" not in record
    (updates,) = step.run(arrivals(said(3, "tigerlily", "user")), {"v": unpack(record)})
    assert (updates[0].turn, updates[0].text) == (0, "[PASSWORD]")


@pytest.mark.parametrize("wording", ["User's Keypad Entry: {}", "The caller pressed {}."])
def test_a_card_that_a_feed_reports_key_by_key_is_hidden(tracker, wording):
    keys = [said(1 + place / 4, wording.format(key), "user") for place, key in enumerate("4111111111111111")]
    updates = plain(tracker.track([said(0, "Please key in your card number."), *keys]))
    assert len(shown := [update["text"] for update in updates if "text" in update]) == 17
    assert not any(map(str.isdigit, "".join(shown)))
