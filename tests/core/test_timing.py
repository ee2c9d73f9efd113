"""A call may mix timestamps and audio times, and a sender may write 0 for no time."""

import pytest

from tests.support import end, say
from turntrack import Alert, Summary, Tracker

NOON = 1_800_000_000
RULES = """
[[rule]]
name = "Late notice"
when = "missed"
phrases = ["recorded"]
seconds = 60

[[rule]]
name = "Silence"
when = "silence"
seconds = 45
"""


@pytest.fixture(scope="module")
def tracker(tmp_path_factory):
    (rules := tmp_path_factory.mktemp("timing") / "rules.toml").write_text(RULES)
    return Tracker(rules=rules)


def tracked(tracker, *times):
    """The last turn takes the step that the rule asks for."""
    events = [*(say("a", "Hello", **time) for time in times[:-1]), say("a", "This is recorded", **times[-1])]
    return tracker.track([*events, end("a")]) + tracker.close()


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        ([{"audio_time": 1}, {"timestamp": NOON}, {"audio_time": 9}], 8),
        ([{"timestamp": NOON}, {"audio_time": 4}, {"timestamp": NOON + 10}], 10),
        ([{"timestamp": 0}, {"timestamp": NOON}, {"timestamp": NOON + 10}], 10),
        ([{"timestamp": NOON}, {"timestamp": 0}, {"timestamp": NOON + 10}], 10),
        ([{"timestamp": NOON}, {"timestamp": "1970-01-01T00:00:00Z"}, {"timestamp": NOON + 10}], 10),
        ([{"timestamp": NOON}, {"timestamp": NOON + 10}, {"timestamp": 0}], 10),
        ([{"timestamp": 0, "audio_time": 1}, {"timestamp": 0, "audio_time": 9}], 8),
    ],
)
def test_odd_times_split_no_call_and_raise_no_alert(tracker, times, seconds):
    updates = tracked(tracker, *times)
    (summary,) = (update for update in updates if isinstance(update, Summary))
    assert (summary.turns, summary.seconds, summary.alerts) == (len(times), seconds, [])
    assert summary.start in (None, NOON)
    assert not any(getattr(update, "out_of_order", False) for update in updates)


def test_a_true_silence_still_shows_among_odd_times(tracker):
    updates = tracked(tracker, {"timestamp": NOON}, {"timestamp": 0}, {"timestamp": NOON + 100})
    assert {update.rule for update in updates if isinstance(update, Alert)} == {"Silence", "Late notice"}


def test_an_id_that_comes_back_next_day_is_a_new_call_after_a_turn_with_only_audio_time(tracker):
    updates = tracked(tracker, {"timestamp": NOON}, {"audio_time": 5}, {"timestamp": NOON + 86_400})
    assert [update.turns for update in updates if isinstance(update, Summary)] == [2, 1]
