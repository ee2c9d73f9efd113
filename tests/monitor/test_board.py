import random

import pytest

from tests.core.segments import segments_of
from tests.monitor.boards import BANK, DOCTOR, HOTEL, LEAVING, MANAGER, board_of, overview, shown, topic_update, tracked
from tests.support import SAMPLES, end, say, traffic
from turntrack.core.events import Event
from turntrack.core.reading import settled_tags
from turntrack.core.updates import Alert, Revision, Summary
from turntrack.history.queries import Wanted
from turntrack.monitor import board, calls
from turntrack.monitor.board import Board

UPDATES = tracked([e for e in SAMPLES if "text" in e or e["session_id"] == "lost-card"])


def jumbled(updates, seed=0):
    return random.Random(seed).sample(updates * 2, 2 * len(updates))


def test_repeats_and_any_order_give_the_same_calls():
    mixed, ordered = board_of(jumbled(UPDATES)), board_of(UPDATES)
    assert (len(ordered.live), len(ordered.ended)) == (11, 1)
    assert (mixed.live, mixed.ended) == (ordered.live, ordered.ended)


def test_calls_show_the_settled_reading_whatever_the_order():
    updates = tracked(traffic(20))
    assert any(getattr(update, "revised", None) for update in updates)
    for call in board_of(jumbled(updates)).ended.values():
        tags = settled_tags(update for update in updates if update.session_id == call.session_id)
        lines = call.detail(0)["lines"]
        assert [line.tag for line in lines] == tags
        for segment in segments_of(tags, [""] * len(tags)):
            inside = lines[segment.start : segment.end + 1]
            assert {(line.segment, line.topic) for line in inside} == {(segment.segment, segment.topic)}


@pytest.mark.parametrize("seed", range(5))
def test_the_latest_revision_stands_and_the_summary_has_the_last_word(seed):
    updates = [
        topic_update(0, "B-BANK"),
        topic_update(1, "B-RIDE", revised=[Revision(0, "B-RIDE"), Revision(1, "I-RIDE")]),
        topic_update(2, "B-HOTEL", revised=[Revision(1, "B-HOTEL"), Revision(2, "I-HOTEL")]),
        Summary("c.session", "a", "end", 3, [], [], [], [], [], revised=[Revision(2, "B-BANK")]),
    ]
    assert overview(board_of(jumbled(updates[:3], seed)))["calls"][0]["strip"] == [("RIDE", 1), ("HOTEL", 2)]
    (row,) = overview(board_of(jumbled(updates, seed)))["ended"]
    assert (row["topic"], row["strip"]) == ("BANK", [("RIDE", 1), ("HOTEL", 1), ("BANK", 1)])


def test_from_one_half_a_turn_shows_as_unfamiliar():
    turns = [("B-BANK", None), ("I-BANK", 0.49), ("I-BANK", 0.5), ("B-RIDE", 0.9)]
    found = board_of(topic_update(turn, tag, unfamiliar=chance) for turn, (tag, chance) in enumerate(turns))
    assert overview(found)["calls"][0]["strip"] == [("BANK", 2), ("Unfamiliar", 2)]
    assert overview(found)["topics"] == [("Unfamiliar", 1)]
    assert (shown(found, topic="Unfamiliar"), shown(found, topic="RIDE")) == (["a"], [])


def test_the_worst_come_first_and_filters_narrow_them():
    found = board_of(UPDATES)
    assert shown(found)[:2] == ["late-driver", "closing-account"]
    assert shown(found, queue="Health") == shown(found, search="FEVER") == ["doctor-visit"]
    assert shown(found, queue="Guests", search="desk 5") == ["hotel-towels"]


def test_an_acknowledged_call_sinks_until_a_new_alert_comes():
    updates = tracked([say("quiet", HOTEL), say("angry", MANAGER), say("ill", DOCTOR), say("angry", LEAVING)])
    first, *_, second = (update for update in updates if isinstance(update, Alert))
    found = Board()
    found.acknowledge(first.id, 1)  # another monitor may be ahead of this one
    for update in updates:
        if update is not second:
            found.apply(update, 0)
    assert shown(found) == ["ill", "angry", "quiet"]
    found.apply(second, 5)
    assert shown(found) == ["angry", "ill", "quiet"]
    assert [alert["id"] for alert in found.unseen_critical("", 5)] == [second.id]
    assert [alert["seconds"] for alert in found.find("angry").row(12)["alerts"]] == [12, 7]
    assert found.spent_acknowledgements(before=100) == []
    found.forget_before(100)
    assert found.spent_acknowledgements(before=100) == [first.id]


def test_an_ended_call_with_a_critical_alert_outstays_later_ones_for_ten_minutes(monkeypatch):
    monkeypatch.setattr(board, "KEPT_ENDED", 1)
    later = [event for name in "abcd" for event in (say(name, HOTEL), end(name))]
    found = board_of(tracked([say("angry", MANAGER), end("angry"), *later]))
    assert overview(found)["ended"][0]["session_id"] == "angry"
    for now, count in ((599, 1), (600, 0)):
        assert len(found.unseen_critical("", now)) == found.overview(Wanted(), 9, now)["critical"] == count


def test_a_start_event_lists_a_call_once_and_revives_none():
    found = Board()
    found.note(Event("a", "start", meta={"agent": "Ada"}), 1)
    (listed,) = overview(found)["calls"]
    for update in tracked([say("a", BANK)]):
        found.apply(update, 2)
    (spoken,) = found.overview(Wanted(), 100, 11)["calls"]
    assert (spoken["key"], spoken["agent"], spoken["seconds"], spoken["topic"]) == (listed["key"], "Ada", 10, "BANK")

    found = board_of(tracked([say("ended", BANK), end("ended")]))
    found.note(Event("never-began", "end"), 0)
    for name in ("ended", "never-began"):
        found.note(Event(name, "start"), 599)
    assert shown(found) == []
    found.note(Event("ended", "start"), 601)
    assert shown(found) == ["ended"]


def test_a_long_call_keeps_its_last_turns_and_is_found_by_those(monkeypatch):
    monkeypatch.setattr(calls, "KEPT_TURNS", 2)
    found = board_of(tracked([say("a", word) for word in ("aardvark", "badger", "coyote")]))
    assert [line.text for line in found.find("a").detail(0)["lines"]] == ["badger", "coyote"]
    assert (shown(found, search="aardvark"), shown(found, search="badger")) == ([], ["a"])


def test_a_repeat_does_not_reopen_a_call_that_has_left_the_board(monkeypatch):
    monkeypatch.setattr(board, "KEPT_ENDED", 1)
    found = board_of(tracked(SAMPLES) * 2)
    assert not found.live
    assert sum(not call.awaits_supervisor(0) for call in found.ended.values()) <= 2
