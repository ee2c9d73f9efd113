import pytest

from tests.support import ROOT, end, plain, say
from turntrack import TopicUpdate, Tracker
from turntrack.core.events import Event
from turntrack.core.packing import pack, unpack
from turntrack.core.updates import Note, Quote
from turntrack.models.reason import reason_turn
from turntrack.models.summary.note import MAX_PROMISES, QUOTE_CHARS
from turntrack.rows.shapes import call_row
from turntrack.step import Arrival, Settings, Step

SOFA, ANGRY = "My sofa came with a torn arm.", "This is ridiculous, I am furious."
PROMISE, SOLVED = "I will call you back tomorrow morning.", "That fixed it, it works now."
OPENING = [say("a", "Hello"), say("a", "Good morning, how can I help?", "agent"), say("a", SOFA)]


@pytest.fixture(scope="module")
def tracker():
    return Tracker()


def summary_of(tracker, events):
    return (tracker.track(events) + tracker.close())[-1]


@pytest.mark.parametrize(
    "preliminary",
    [
        "hii good mrng sir",
        "Hello, how are you today? I hope that you can help me, please.",
        "Hi there, my name is Gloria Jackson.",
        "Hello, this is Priya Nair. I have a quick question.",
        "Visitor uploaded: photo.jpg URL: https://example.com/photo.jpg Type: image/jpeg Size: 4096",
        "[EMAIL] [NUMBER]",
        "Hola, buenos días",
        "你好",
    ],
)
def test_what_comes_before_the_reason_is_passed_over(preliminary):
    assert reason_turn([("customer", preliminary), ("agent", "Your parcel has left the depot")]) is None


@pytest.mark.parametrize(
    "reason",
    ["boarding pass", "I want pizza", "Hi, I'm Ann and my boiler leaks", "Meine Karte ist weg", "我想找一家餐馆"],
)
def test_a_reason_may_be_short_and_in_any_language(reason):
    assert reason_turn([("customer", "Hi"), ("agent", "Hello!"), ("customer", reason)]) == 2


def test_the_details_that_were_asked_for_are_no_reason():
    call = [("agent", "May I have your address?"), ("customer", "My address is twelve Mill Lane")]
    assert reason_turn([*call, ("agent", "Thanks. How can I help?"), ("customer", "A refund, please")]) == 3


def test_the_reason_goes_out_once_as_it_is_said(tracker):
    updates = tracker.track([*OPENING, say("a", "And one leg is loose as well")]) + tracker.close()
    assert [u.reason for u in updates if isinstance(u, TopicUpdate)] == [None, None, Quote(2, SOFA), None]
    assert updates[-1].note == Note(Quote(2, SOFA))


def test_a_call_with_nothing_to_note_has_no_note(tracker):
    assert "note" not in plain([summary_of(tracker, OPENING[:2])])[0]


@pytest.mark.parametrize(("last", "ending"), [("Fine", "promised"), (SOLVED, "resolved"), (ANGRY, "upset")])
def test_the_last_telling_signal_is_the_ending(tracker, last, ending):
    summary = summary_of(tracker, [*OPENING, say("a", ANGRY), say("a", PROMISE, "agent"), say("a", last)])
    assert summary.note == Note(Quote(2, SOFA), [Quote(4, PROMISE)], ending)
    row = call_row(summary)
    assert (row["why"], row["promises"], row["ending"]) == (SOFA, PROMISE, ending)
    assert row["upset_share"] == (0.5 if last == ANGRY else 0.25)


def test_the_note_is_masked_and_bounded(tracker):
    reason = say("a", "My card 4111 1111 1111 1111 was charged twice. " + "It is a long story. " * 200)
    summary = summary_of(tracker, [reason, *[say("a", PROMISE, "agent"), say("a", "Fine.")] * 20])
    assert summary.note.reason.text.startswith("My card [CARD] was") and summary.note.reason.text.endswith("…")
    assert len(summary.note.reason.text) <= QUOTE_CHARS
    assert [promise.turn for promise in summary.note.promises] == list(range(1, 40, 2))[-MAX_PROMISES:]
    assert "promises" in summary.cut


@pytest.mark.parametrize("began_with_text", [False, True])
def test_no_text_leaves_only_the_turns(began_with_text):
    events = [Event(**event) for event in [*OPENING, say("a", PROMISE, "agent"), end("a")]]
    *turns, last = (Arrival("a", event, None, 0) for event in events)
    sessions = {}
    Step(Settings(send_text=began_with_text)).run(turns, sessions)
    summary = Step(Settings(send_text=False)).run([last], {"a": unpack(pack(sessions["a"]))})[0][-1]
    assert plain([summary])[0]["note"] == {"reason": {"turn": 2}, "promises": [{"turn": 3}], "ending": "promised"}


def test_a_call_that_began_under_an_earlier_release_gets_no_reason_from_its_middle():
    session = unpack((ROOT / "tests/stored/sessions-1/settling.bin").read_bytes()[29:])
    arrivals = [Arrival("a", Event(**event), None, 0) for event in (OPENING[2], end("a"))]
    assert Step(Settings()).run(arrivals, {"a": session})[-1][-1].note is None


def test_a_bundle_without_signals_gives_a_reason_and_claims_no_calm():
    summary = summary_of(Tracker(ROOT / "tests/stored/format-1/bundle"), [*OPENING, say("a", ANGRY)])
    assert (summary.note, summary.upset_share) == (Note(Quote(2, SOFA)), None)


def test_the_confidence_is_that_of_the_main_topic(tracker):
    clear = summary_of(tracker, [say("a", "I need a taxi to the airport"), say("a", "Your ride is booked", "agent")])
    assert clear.main_topic == "RIDE" and 0.8 < clear.confidence <= 1
    assert summary_of(tracker, OPENING[:1]).confidence is None
