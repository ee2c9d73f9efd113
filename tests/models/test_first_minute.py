"""What a newcomer types into the demo, with the shipped bundle."""

from itertools import cycle

import pytest

from tests.support import end, say
from turntrack import TopicUpdate, Tracker
from turntrack.core.outline import UNFAMILIAR
from turntrack.core.transcript import Transcript
from turntrack.rows.shapes import turn_rows

GREETING = ["Hi", "Hello, how can I help?"]
ROUTER = [
    "My broadband router is broken",
    "Have you tried turning it off and on again?",
    "Yes, the lights keep blinking and the wifi drops",
    "I will send an engineer to check the cable",
]


@pytest.fixture(scope="module")
def tracker():
    return Tracker()


def typed(tracker, call, lines):
    events = [say(call, line, speaker) for line, speaker in zip(lines, cycle(["customer", "agent"]))]
    return tracker.track([*events, end(call)])


@pytest.mark.parametrize("opening", [[], GREETING])
@pytest.mark.parametrize(
    ("reason", "topic"),
    [
        ("I lost my bank card", "BANK"),
        ("I need to see a doctor", "DOCTOR"),
        ("What's the weather tomorrow?", "WEATHER"),
    ],
)
def test_taking_a_name_does_not_overturn_the_reason(tracker, opening, reason, topic):
    for question in ("May I have your name, please?", "Could you give me your name, please?", "What is your name?"):
        for name in ("John Smith", "Priya", "My name is Angela"):
            updates = typed(tracker, f"{len(opening)} {reason} {question} {name}", [*opening, reason, question, name])
            assert [line.topic for line in Transcript.of(updates).in_order()][len(opening) :] == [topic] * 3


def test_a_plainly_new_subject_is_unfamiliar_at_once(tracker):
    turns = [update for update in typed(tracker, "plain", [*GREETING, ROUTER[0]]) if isinstance(update, TopicUpdate)]
    assert turns[1].unfamiliar < 0.5 <= turns[2].unfamiliar


def test_a_state_s_name_is_shown_only_where_it_fits(tracker):
    asking = typed(tracker, "fit", ["I need a taxi to the station", "May I have your name, please?"])
    odd = typed(tracker, "no fit", ["I need a taxi to the station", "Purple elephants juggle on the moon"])
    assert Transcript.of(asking).last_placed.sure_name.startswith("agent asks")
    assert Transcript.of(odd).last_placed.sure_name is None
    assert [row["name"] is None for row in turn_rows(odd[:-1], odd[-1])] == [False, True]


def test_an_unfamiliar_stretch_begins_where_its_subject_was_named(tracker):
    updates = typed(tracker, "router", [*GREETING, "Something is wrong with mine", *ROUTER[1:]])
    turns = [update for update in updates if isinstance(update, TopicUpdate)]
    assert turns[2].unfamiliar < 0.5 <= turns[3].unfamiliar
    assert [turn.unfamiliar_since for turn in turns] == [None, None, None, None, 2, None]
    assert [line.subject for line in Transcript.of(updates).in_order()] == ["OPEN"] * 2 + [UNFAMILIAR] * 4
    assert (updates[-1].main_topic, updates[-1].topics, updates[-1].unfamiliar) == (None, [], 0.6667)


def test_the_turns_before_an_unfamiliar_subject_keep_their_topic(tracker):
    lines = ["What is my balance?", "Your balance is 400 credit.", "My boiler is leaking", *ROUTER[1:]]
    subjects = [line.subject for line in Transcript.of(typed(tracker, "boiler", lines)).in_order()]
    assert subjects == ["BANK"] * 2 + [UNFAMILIAR] * 4
