"""Rules about topics, on readings that are given outright."""

import pytest

from tests.support import end, say
from turntrack import Alert, Tracker
from turntrack.alerts.evaluation import Alerts
from turntrack.alerts.kinds import Entered, Loop, Missed, Stuck
from turntrack.core.events import Event
from turntrack.core.session import Recent, Session, Turn
from turntrack.step import Arrival, Settings, Step


def fired(rule, readings):
    """Each reading has a letter for each turn so far: a capital if it is clear, small if vague, and ? if unfamiliar."""
    alerts, session, found = Alerts([rule], str), Session("a", "a"), []
    for number, reading in enumerate(readings):
        topics = list(reading.upper().replace("?", "A"))
        tags = [f"{'BI'[topics[place - 1 : place] == [topic]]}-{topic}" for place, topic in enumerate(topics)]
        likelihoods = [0.4 if mark.islower() else 0.99 for mark in reading]
        unfamiliar = int("".join("01"[mark == "?"] for mark in reading[-9:]), 2)
        speaker, session.turns = ("customer", "agent")[number % 2], number + 1
        turn = Turn(session, number, speaker, "", [], [], session.window, time=10.0 * number)
        turn.recent = Recent(tags[-9:], topics[-9:], likelihoods[-9:], unfamiliar, final=int(number >= 8))
        session.window = [*session.window, (speaker, "")]
        alerts.track([turn])
        found += turn.updates
    return [alert.turn for alert in found + alerts.at_end(session, None)]


def growing(reading):
    return [reading[:size] for size in range(1, len(reading) + 1)]


@pytest.mark.parametrize(
    ("options", "readings", "turns"),
    [
        ({}, ["A"], [0]),
        ({}, ["a", "BB"], []),
        ({}, ["a", "AA"], [1]),
        ({}, ["?", "??"], []),
        ({"confidence": 0}, ["a", "BB"], [0]),
        ({"confidence": 0}, ["?"], [0]),
        ({"speaker": "customer"}, ["b", "AA"], [1]),  # the agent's reply shows what the customer meant
        ({"speaker": "customer"}, ["B", "BA"], []),
    ],
)
def test_entered(options, readings, turns):
    assert fired(Entered(name="r", when="entered", topic="A", **options), readings) == turns


@pytest.mark.parametrize(
    ("options", "readings", "turns"),
    [
        ({"turns": 12}, growing("B" + "A" * 14), [12]),
        ({"turns": 4}, growing("AAbAA"), [4]),
        ({"turns": 4}, growing("AA?AA"), []),
        ({"turns": 4}, [*growing("AAB"), "AAAA"], [3]),
        ({"turns": 4}, [*growing("AAA"), "AABB"], []),
        ({"seconds": 120}, growing("BB" + "A" * 14), [14]),
        ({"seconds": 25}, growing("aaAA"), [3]),  # the clock runs from the topic's first turn
        ({"seconds": 25}, growing("aaaaa"), []),
        ({"seconds": 25}, growing("abaAA"), []),
    ],
)
def test_stuck(options, readings, turns):
    assert fired(Stuck(name="r", when="stuck", topic="A", **options), readings) == turns


@pytest.mark.parametrize(
    ("options", "reading", "turns"),
    [
        ({}, "AABBAABBAA", [8]),
        ({}, "AAAAAABBBBBBAAAAAACCCCCCAA", [24]),
        ({}, "AABAABAAAAAAAAAAAA", []),
        ({}, "AAbbAAbbAA", []),
        ({"confidence": 0}, "AAbAAbAA", [6]),
    ],
)
def test_loop(options, reading, turns):
    assert fired(Loop(name="r", when="loop", topic="*", **options), growing(reading)) == turns


@pytest.mark.parametrize(
    ("readings", "turns"),
    [(growing("A" + "B" * 12), []), (growing("BBA"), []), (growing("BBa"), [2]), (["A", "BB"], [1])],
)
def test_missed(readings, turns):
    assert fired(Missed(name="r", when="missed", topic="A"), readings) == turns


def alerts_of(tmp_path, rule, events):
    (tmp_path / "rules.toml").write_text(f'[[rule]]\nname = "r"\n{rule}'.replace("; ", "\n"))
    tracker = Tracker(rules=tmp_path / "rules.toml")
    return [update.turn for update in tracker.track(events) + tracker.close() if isinstance(update, Alert)]


def test_with_the_shipped_bundle_a_vague_turn_enters_nothing_and_a_clear_one_alerts_at_once(tmp_path):
    assert alerts_of(tmp_path, 'when = "entered"; topic = "*"', [say("a", "I want to speak to a manager")]) == []
    assert alerts_of(tmp_path, 'when = "entered"; topic = "DOCTOR"', [say("a", "I need to see a doctor")]) == [0]


def test_a_new_subject_raises_unfamiliar(tmp_path):
    strange = ["my router keeps dropping the wifi", "have you rebooted the modem", "yes and the firmware is fresh"]
    known = ["I need a taxi to the airport", "Where should the driver pick you up?", "At the main station"]
    assert alerts_of(tmp_path, 'when = "unfamiliar"', [say("a", text) for text in strange]) == [2]
    assert alerts_of(tmp_path, 'when = "unfamiliar"; turns = 1', [say("a", text) for text in known]) == []


def test_stuck_survives_an_audio_time_that_starts_again(tmp_path):
    events = [
        say("a", "What is the balance of my bank account?", audio_time=500),
        say("a", "Could I get your account number, please?", "agent", audio_time=560),
        say("a", "I have forgotten my account number", audio_time=5),
        say("a", "What is your mother's maiden name?", "agent", audio_time=40),
        say("a", "It is Smith", audio_time=70),
    ]
    assert alerts_of(tmp_path, 'when = "stuck"; topic = "BANK"; seconds = 100', events) == [4]


def test_a_speaker_who_never_speaks_is_reported(tmp_path, caplog):
    rule = 'when = "said"; phrases = ["hi"]; speaker = "customer"'
    alerts_of(tmp_path, rule, [say("a", "hi", "Caller"), end("a")])
    assert caplog.text == ""
    alerts_of(tmp_path, rule, [say("a", "hi", "spk_0"), say("a", "hi", "spk_1")])
    assert "'spk_0', 'spk_1': map one with --speaker NAME=customer" in caplog.text


def test_open_turns_still_count_when_the_bundle_changes(tmp_path):
    (tmp_path / "rules.toml").write_text('[[rule]]\nname = "r"\nwhen = "stuck"\ntopic = "*"\nturns = 12')
    step, sessions = Step(Settings(rules=tmp_path / "rules.toml")), {}
    arrival = Arrival("a", Event("a", speaker="customer", text="I need a taxi and a driver"), None, 0)
    results = step.run([arrival] * 6, sessions)
    sessions["a"].settling.evidence.model = "another"
    results += step.run([arrival] * 10, sessions)
    assert [update.turn for updates in results for update in updates if isinstance(update, Alert)] == [11]
