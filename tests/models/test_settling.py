import itertools

import msgspec
import numpy as np
import pytest

from tests.core.segments import segments_of
from tests.support import ROOT, SPOKEN, end, say, traffic
from turntrack import Summary, TopicUpdate, Tracker
from turntrack.core.events import Event
from turntrack.core.reading import revise, settled_tags
from turntrack.models.settling import best_paths
from turntrack.step import Arrival, Settings, Step
from turntrack_models import SAMPLE_RULES

FIRST_RELEASE = ROOT / "tests/stored/format-1/bundle"


def is_well_formed(tags):
    return all(tag[0] != "I" or tag[2:] == before[2:] for before, tag in itertools.pairwise(["O", *tags]))


def assert_settles(updates):
    """The contract, for one call's updates. Gives the number of revisions."""
    tags, topic_updates = {}, [update for update in updates if isinstance(update, TopicUpdate)]
    for update in topic_updates:
        assert all(update.turn - 8 <= revision.turn <= update.turn for revision in update.revised or ())
        revise(tags, update)
        once = dict(tags)
        revise(tags, update)
        assert tags == once
        assert is_well_formed(list(tags.values()))
    assert updates[-1].settled_segments == segments_of(settled_tags(updates), [u.speaker for u in topic_updates])
    return sum(len(update.revised or ()) for update in topic_updates)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_the_best_of_all_well_formed_paths(seed):
    scores = np.random.default_rng(seed).random((6, 4, 6), np.float32) ** 3
    begin, inside = scores.reshape(2, 3, 4, 6).swapaxes(1, 2)
    beginnings, does_stay = best_paths(scores)
    paths = [
        path
        for path in itertools.product(itertools.product(range(3), (False, True)), repeat=4)
        if all(not stays or topic == before for (before, _), (topic, stays) in itertools.pairwise([(1, 0), *path]))
    ]
    for window in range(6):
        chances = np.stack([begin[..., window], inside[..., window]], 2)
        best = max(
            paths, key=lambda path: np.prod([chances[i, topic, +stays] for i, (topic, stays) in enumerate(path)])
        )
        before = 1
        for place, (topic, stays) in enumerate(best):
            assert does_stay[before, place, window] == stays
            assert stays or beginnings[place, window] == topic
            before = topic


@pytest.mark.parametrize("model", [None, FIRST_RELEASE])
def test_the_reading_is_well_formed_after_every_update_and_the_summary_agrees(model):
    updates = Tracker(model).track(sorted(traffic(30, 30), key=lambda event: event["session_id"]))
    calls = itertools.groupby(updates, lambda update: update.session_id)
    assert sum(assert_settles(list(call)) for _, call in calls) > 10


def test_the_reply_settles_what_a_turn_was_about():
    events = [
        say("a", "I need a taxi to the airport"),
        say("a", "Your ride is booked. Is there anything else?", "agent"),
        say("a", "Yes, one more thing about Friday"),
        say("a", "It will be sunny all day on Friday, with temperatures of around 20 degrees celsius.", "agent"),
        end("a"),
    ]
    updates = Tracker().track(events)
    assert updates[4].tag != "B-WEATHER"
    assert settled_tags(updates) == ["B-RIDE", "I-RIDE", "B-WEATHER", "I-WEATHER"]


def test_a_call_goes_on_settling_under_another_bundle():
    arrivals = [Arrival("a", Event("a", speaker=e["speaker"], text=e["text"]), None, 0) for e in SPOKEN[:30]]
    arrivals.append(Arrival("a", Event("a", "end"), None, 0))
    sessions, updates = {}, []
    for model, part in ((FIRST_RELEASE, arrivals[:5]), (None, arrivals[5:19]), (FIRST_RELEASE, arrivals[19:])):
        updates += itertools.chain(*Step(Settings(model)).run(part, sessions))
    assert_settles(updates)


def test_the_main_topic_has_most_turns_and_is_no_opening_or_closing():
    familiar = [u for u in Tracker().track(traffic(20, 14)) if isinstance(u, Summary) and not u.unfamiliar]
    assert len(familiar) >= 5
    for summary in familiar:
        topics = [s.topic for s in summary.settled_segments for _ in range(s.start, s.end + 1)]
        reasons = [topic for topic in topics if topic not in ("OPEN", "CLOSE")]
        assert summary.main_topic == max(reasons, key=reasons.count)
    assert Tracker().track([say("a", "Hello"), end("a")])[-1].main_topic is None


@pytest.mark.parametrize(
    ("field", "times", "seconds"),
    [
        ("timestamp", ["2026-01-01T00:00:10Z", 1767225605, 1767225679000], 74.0),
        ("audio_time", [500, 560, 5, 40, 70], 125.0),  # the stream reconnected
        ("audio_time", [10, 100, 50, 101], 91.0),  # one result was late
        ("audio_time", [None, None], None),
        ("timestamp", [1767225605, None], None),
    ],
)
def test_a_call_s_seconds(field, times, seconds):
    assert Tracker().track([*(say("a", "hi", **{field: time}) for time in times), end("a")])[-1].seconds == seconds


def test_the_customer_s_share_of_words_needs_roles():
    def share(*speakers):
        events = [say("a", text, speaker) for text, speaker in zip(("one two three", "four"), speakers, strict=True)]
        return Tracker().track([*events, end("a")])[-1].customer_share

    assert (share("caller", "agent"), share("spk_0", "spk_1")) == (0.75, None)


def test_an_ordinary_call_s_record_stays_small():
    step, sessions = Step(Settings(rules=SAMPLE_RULES)), {}
    for number, event in enumerate(SPOKEN[:80]):
        spoken = Event("a", "utterance", event["speaker"], event["text"], number, timestamp=1767225600 + number)
        step.run([Arrival("a", spoken, spoken.seconds, 0)], sessions)
        assert len(msgspec.msgpack.encode(sessions["a"])) < 6500
