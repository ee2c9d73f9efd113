"""The shipped bundle on everyday calls, in words that it did not learn from."""

from itertools import cycle

import pytest

from tests.support import end, say
from turntrack import StateUpdate, Tracker
from turntrack.core.reading import fits
from turntrack.models.bundle import Bundle

NAME = ["Certainly. What name shall I put?", "Okafor"]
CROSS = ["Sorry, our system is slow today.", "You lot are hopeless", "I do apologise.", "I am sick of waiting"]


@pytest.fixture(scope="module")
def typed():
    tracker = Tracker()

    def updates(lines):
        events = [say(str(lines), line, speaker) for line, speaker in zip(lines, cycle(["customer", "agent"]))]
        return tracker.track([*events, end(str(lines))])

    return updates


@pytest.mark.parametrize("rest", [NAME, CROSS])
@pytest.mark.parametrize(
    ("reason", "topic"),
    [
        ("Hi, I'd like to book a double room for two nights", "HOTEL"),
        ("I need a cab to the station", "RIDE"),
        ("Will it be raining in Boston?", "WEATHER"),
        ("My washing machine leaks and the drum will not spin", None),
    ],
)
def test_unfamiliar_means_another_subject_and_not_other_words_or_anger(typed, reason, topic, rest):
    assert typed([reason, *rest])[-1].main_topic == topic


def test_each_state_has_one_speaker_whom_its_name_gives():
    assert all(state.name.startswith(state.speaker) for state in Bundle().state_part().states)
    assert {state.speaker for state in Bundle().state_part().states} == {"agent", "customer"}


def test_a_states_name_is_a_fact_only_for_a_turn_that_fits_it(typed):
    def reply(line):
        return [u for u in typed(["I'd like to check my bank balance.", line]) if isinstance(u, StateUpdate)][1]

    asking = reply("What name is it under?")
    assert asking.name.startswith("agent asks for details") and fits(asking.fit)
    assert not fits(reply("Our offices were painted green last spring.").fit)


def test_rules_may_still_use_the_states_earlier_names():
    states = Bundle().state_part().states
    assert {"opens a request", "says it is unavailable", "says goodbye"} <= {n for s in states for n in s.former_names}
