import itertools
import math

import msgspec
import pytest

from tests.support import SPOKEN, end, plain, say, traffic, values
from turntrack import InvalidEvent, Tracker
from turntrack.core.events import Event
from turntrack.core.packing import pack, unpack
from turntrack.core.parts import StoredType
from turntrack.step import Arrival, Settings, Step
from turntrack_models import SAMPLE_RULES


def of_type(kind, updates):
    return [update for update in plain(updates) if update["type"] == kind]


@pytest.mark.parametrize("size", [1, 2, 7, 64])
def test_batch_size_changes_nothing(size):
    events = [event | {"timestamp": number / 2} for number, event in enumerate(traffic(25, 20))]
    tracker = Tracker(rules=SAMPLE_RULES)
    batched = [u for start in range(0, len(events), size) for u in tracker.track(events[start : start + size])]
    assert batched == Tracker(rules=SAMPLE_RULES).track(events)


def test_interleaving_changes_not_even_the_carried_bits():
    def carried(events):
        sessions = {}
        Step(Settings()).run([Arrival(e["session_id"], Event(**e), None, 0) for e in events if "text" in e], sessions)
        return sessions

    events = traffic(25, 20)
    together = carried(events)
    for name in ("call-0", "call-7", "call-24"):
        assert carried([event for event in events if event["session_id"] == name]) == {name: together[name]}
    apart = sorted(events, key=lambda event: event["session_id"])
    assert values(plain(Tracker().track(events))) == values(plain(Tracker().track(apart)))


def test_tags_are_well_formed_and_the_summary_agrees_with_them():
    updates = Tracker().track(sorted(traffic(40, 30), key=lambda event: event["session_id"]))
    calls = itertools.groupby(of_type("topic", updates), lambda update: update["session_id"])
    for (_, call), summary in zip(calls, of_type("session", updates), strict=True):
        tags = [update["tag"] for update in call]
        assert all(tag[0] != "I" or tag[2:] == before[2:] for before, tag in itertools.pairwise(["O", *tags]))
        rebuilt = ["O"] * 30
        for segment in summary["segments"]:
            for turn in range(segment["start"], segment["end"] + 1):
                rebuilt[turn] = f"{'B' if turn == segment['start'] else 'I'}-{segment['topic']}"
        assert rebuilt == tags
        assert sum(stay["turns"] for stay in summary["path"]) == 30


def test_the_shipped_bundle_follows_the_sample_calls():
    updates = of_type("topic", Tracker().track(SPOKEN))
    assert sum(update["topic"] == event["tag"][2:] for update, event in zip(updates, SPOKEN, strict=True)) > 0.85 * len(
        SPOKEN
    )


def test_partials_and_repeated_ids_are_dropped_and_repeated_words_are_not():
    events = [say("a", "ye", final=False, utterance_id=1), *(say("a", "yes", utterance_id=n) for n in (1, 1, 2))]
    assert [(u["turn"], u["utterance_id"]) for u in of_type("topic", Tracker().track(events))] == [(0, 1), (1, 2)]


def test_a_late_turn_is_tracked_and_marked():
    stamps = ["2026-01-01T00:00:10Z", 1767225605, 1767225611000]
    updates = of_type("topic", Tracker().track([say("a", "hi", timestamp=stamp) for stamp in stamps]))
    assert [(u["timestamp"], u.get("out_of_order")) for u in updates] == list(
        zip(stamps, [None, True, None], strict=True)
    )


def test_an_end_closes_the_id_for_ten_minutes():
    events = [say("a", "hi", timestamp=0), end("a", timestamp=10), end("a", timestamp=11)]
    updates = plain(Tracker().track([*events, say("a", "late", timestamp=600), say("a", "new", timestamp=700)]))
    assert [update["type"] for update in updates] == ["topic", "state", "session", "refusal", "topic", "state"]
    assert updates[4]["turn"] == 0
    assert updates[4]["id"] != updates[0]["id"]


def test_a_hold_ends_no_call_and_a_long_idle_time_does():
    updates = plain(Tracker().track([say("a", "hi", timestamp=seconds) for seconds in (0, 900, 5000)]))
    assert [u.get("reason", u.get("turn")) for u in updates if u["type"] != "state"] == [0, 1, "idle", 0]


def test_speakers_map_in_any_case_and_an_unknown_one_still_gets_updates():
    events = [say("a", "hello", speaker) for speaker in ("ＣALLER:", "Inbound_Track", "interpreter")]
    updates = of_type("state", Tracker(speakers={"inbound_track": "agent"}).track(events))
    assert [update["speaker"] for update in updates] == ["customer", "agent", "interpreter"]


def test_text_can_be_kept_back():
    tracker = Tracker(send_text=False)
    assert "zebra" not in str(tracker.track(say("a", "zebra zebra")) + tracker.close())


def test_a_bad_event_in_a_batch_applies_none_of_it():
    tracker = Tracker()
    with pytest.raises(InvalidEvent, match="session_id"):
        tracker.track([say("a", "hello"), {"text": "hello"}])
    assert tracker.close() == []


@pytest.mark.slow
def test_a_call_of_ten_thousand_turns_stays_finite_and_bounded():
    step, sessions = Step(Settings(rules=SAMPLE_RULES)), {}
    spoken = itertools.islice(itertools.cycle(SPOKEN), 10_000)
    events = (Event("a", "utterance", e["speaker"], f"{e['text']} w{n}", n) for n, e in enumerate(spoken))
    arrivals = [Arrival("a", event, None, 0) for event in events]
    step.run(arrivals[:20], sessions)
    assert len(pack(sessions["a"])) < 4800
    topic, state = step.run(arrivals[20:], sessions)[-1]
    whole, settling, note = (len(pack(x)) for x in (sessions["a"], sessions["a"].settling, sessions["a"].parts["note"]))
    assert whole - settling - note < 8192 and settling < 3072 and note < 2048
    assert 0 < topic.confidence <= 1
    assert math.isfinite(state.surprise)
    assert sum(state.posterior) == pytest.approx(1, abs=1e-4)
    assert step.end(sessions["a"], "end")[0][-1].cut == ["keywords", "path", "promises", "segments", "settled_segments"]


class Questions(msgspec.Struct):
    asked: int = 0


class CountQuestions:
    stored = StoredType(Questions)

    def track(self, turns):
        for turn in turns:
            self.stored.within(turn.session.parts, "questions").asked += "?" in turn.text

    def sum_up(self, session, summary):
        summary.meta = {"questions": self.stored.within(session.parts, "questions").asked}


def test_a_new_part_needs_only_its_place_in_the_list():
    step, sessions = Step(Settings()), {}
    step.parts.append(CountQuestions())
    for event in (say("a", "Hello?"), say("a", "Hello."), say("a", "Is anyone there?"), end("a")):
        (updates,) = step.run([Arrival("a", Event(**event), None, 0)], sessions)
        sessions["a"] = unpack(pack(sessions["a"]))
    assert updates[-1].meta == {"questions": 2}


def test_storing_the_sessions_after_every_event_changes_nothing():
    secret = [say("call-0", "What is your PIN?", "agent"), say("call-0", "4 7 1 1")]
    events = [Event(**event) for event in secret + traffic(4, 40)]
    arrivals = [Arrival(event.session_id, event, 20.0 * number, number) for number, event in enumerate(events)]
    step, sessions, results = Step(Settings(rules=SAMPLE_RULES)), {}, []
    for arrival in arrivals:
        results += step.run([arrival], sessions)
        sessions = {name: unpack(pack(session)) for name, session in sessions.items()}
    assert results == step.run(arrivals, {})
    assert results[1][0].text == "[NUMBER]"


def test_speakers_whose_names_are_masked_stay_apart_through_a_restart():
    step, sessions, updates = Step(Settings()), {}, []
    for speaker, text in [("kim", "Hello"), ("bob", "Hi"), ("kim", "What is your password?"), ("bob", "tigerlily")]:
        event = Event("a", speaker=f"{speaker}@example.com", text=text)
        updates.append(step.run([Arrival("a", event, None, 0)], sessions)[0][0])
        sessions["a"] = unpack(record := pack(sessions["a"]))
    assert [update.speaker for update in updates] == ["[EMAIL]", "[EMAIL] 2"] * 2
    assert updates[-1].text == "[PASSWORD]"
    assert b"example" not in record
