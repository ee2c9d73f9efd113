"""What users have stored must open in every later release. Add examples here, and never change one."""

import json
from itertools import chain
from pathlib import Path

import msgspec
import pytest

from tests.core.segments import segments_of
from tests.support import plain, read_lines
from turntrack import TopicUpdate, Tracker, TurntrackError
from turntrack.alerts import rules
from turntrack.core.events import Event
from turntrack.core.reading import settled_tags
from turntrack.core.session import Session
from turntrack.kafka.worker import records
from turntrack.models import bundle
from turntrack.step import Arrival, Settings, Step
from turntrack_training import evaluate

FOLDER = Path(__file__).parent / "format-1"
EVENTS = read_lines((FOLDER / "events.jsonl").read_text(encoding="utf-8"))
UPDATES = read_lines((FOLDER / "updates.jsonl").read_text(encoding="utf-8"))
RECORD = (FOLDER / "session.bin").read_bytes()  # after the first five events


def assert_still_says(updates, stored, also_inexact=()):
    """Fields may be added. Floats may differ in their last digits between processors."""
    for update, old in zip(plain(updates), stored, strict=True):
        for name in old.keys() - {"id"}:
            inexact = name in ("confidence", "posterior", "surprise", *also_inexact)
            assert update[name] == (pytest.approx(old[name], abs=2e-3) if inexact else old[name])


def test_each_current_format_has_an_example():
    assert json.loads((FOLDER / "bundle" / bundle.MANIFEST).read_text())["format"] == bundle.FORMAT
    assert RECORD[0] == records.FORMAT
    assert f"format = {rules.FORMAT}" in (FOLDER / "rules.toml").read_text()


def test_a_stored_bundle_and_rules_give_the_stored_updates():
    corrected = UPDATES[-1] | {"keywords": ["出租车"]}  # the first release cut the word into pairs of characters
    updates = Tracker(FOLDER / "bundle", rules=FOLDER / "rules.toml").track(EVENTS)
    assert_still_says(updates, [*UPDATES[:-1], corrected])
    assert evaluate(FOLDER / "events.jsonl", FOLDER / "bundle")["states"]["nll_per_word"] < 5


def test_a_stored_session_goes_on():
    assert records.stamp_of(RECORD) == (1_800_000_000_000, 4, 0, 1_800_000_000.5)
    arrivals = [Arrival("call", Event(**event), event["timestamp"], 0) for event in EVENTS[5:]]
    results = Step(Settings(FOLDER / "bundle", FOLDER / "rules.toml")).run(
        arrivals, {"call": records.session_of(RECORD)}
    )
    later = [update for update in UPDATES if update.get("turn", 5) >= 5]
    assert_still_says([update for updates in results for update in updates], later)


def test_a_stored_session_settles_from_where_it_stood():
    arrivals = [Arrival("call", Event(**event), event["timestamp"], 0) for event in EVENTS[5:]]
    results = Step(Settings(FOLDER / "bundle")).run(arrivals, {"call": records.session_of(RECORD)})
    summary, whole = results[-1][-1], Tracker(FOLDER / "bundle").track(EVENTS)[-1]
    sent = [msgspec.convert(update, TopicUpdate) for update in UPDATES if update["type"] == "topic"]
    tags = settled_tags([*sent[:5], *chain(*results)])
    assert summary.settled_segments == segments_of(tags, [update.speaker for update in sent])
    assert (summary.seconds, summary.customer_share) == (None, None)  # its first five turns were never counted
    assert whole.seconds == EVENTS[-1]["timestamp"] - EVENTS[0]["timestamp"]


def test_a_stored_session_with_open_tags_and_totals_ends_as_an_unbroken_call():
    session = records.session_of((FOLDER.parent / "sessions-1" / "settling.bin").read_bytes())
    assert len(session.settling.open_tags) == 5
    arrivals = [Arrival("call", Event(**event), event["timestamp"], 0) for event in EVENTS[5:]]
    summary = Step(Settings(FOLDER / "bundle", FOLDER / "rules.toml")).run(arrivals, {"call": session})[-1][-1]
    (unbroken,) = plain(Tracker(FOLDER / "bundle", rules=FOLDER / "rules.toml").track(EVENTS)[-1:])
    del unbroken["note"]  # its reason was given before the record was written, and none was kept then
    assert_still_says([summary], [unbroken])


def test_either_release_can_go_on_from_what_masking_and_the_rules_of_the_other_have_noted():
    record = (FOLDER.parent / "sessions-1" / "asked.bin").read_bytes()
    asking = {"session_id": "call", "speaker": "agent", "text": "What is your PIN?", "timestamp": 50}
    answer = asking | {"speaker": "customer", "text": "4 7 1 1"}
    events = [*EVENTS[:5], asking, answer, *EVENTS[5:]]
    arrivals = [Arrival("call", Event(**event), event["timestamp"], 0) for event in events]
    step, sessions = Step(Settings(FOLDER / "bundle", FOLDER / "rules.toml")), {}
    step.run(arrivals[:6], sessions)

    # The earlier release reads a record by position, and passes over the fields that have been added.
    old, new = (
        dict(zip(Session.__struct_fields__, msgspec.msgpack.decode(packed[len(records.head(packed)) :]), strict=False))
        for packed in (record, records.pack(records.stamp_of(record), sessions["call"]))
    )
    old["time"] = float(old["time"])
    assert [type(new[name]) for name in old] == [type(value) for value in old.values()]
    del new["progress"]["followed"]  # which the earlier release passes over too
    assert old["masking"] and new["masking"] == old["masking"]
    old["progress"]["stuck:stuck"] = [None, 0, None]  # its other way to write that there is no stay
    assert new["progress"] == {key: pytest.approx(noted, abs=2e-3) for key, noted in old["progress"].items()}

    resumed = list(chain(*step.run(arrivals[6:], {"call": records.session_of(record)})))
    assert resumed[0].text == "[NUMBER]"
    unbroken = plain(list(chain(*step.run(arrivals[6:], sessions))))
    assert_still_says(resumed[:-1], unbroken[:-1])
    assert (resumed[-1].main_topic, resumed[-1].alerts) == (unbroken[-1]["main_topic"], unbroken[-1]["alerts"])


def test_a_stored_bundle_does_not_claim_to_tell_unfamiliar_turns(tmp_path):
    assert not any("unfamiliar" in update for update in plain(Tracker(FOLDER / "bundle").track(EVENTS)))
    (tmp_path / "rules.toml").write_text('[[rule]]\nname = "new"\nwhen = "unfamiliar"')
    with pytest.raises(TurntrackError, match="cannot tell unfamiliar"):
        Tracker(FOLDER / "bundle", rules=tmp_path / "rules.toml")


def test_a_record_of_a_later_format_stops_the_worker():
    with pytest.raises(TurntrackError, match="upgrade turntrack"):
        records.stamp_of(b"\x02" + RECORD[1:])
