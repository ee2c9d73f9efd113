import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import end, in_parts, plain, run, say, write_lines
from tests.training.signals.calls import calls
from turntrack import Tracker
from turntrack.core.events import Event
from turntrack.kafka.worker import records
from turntrack.models.bundle import Bundle, Manifest
from turntrack.models.signals import SignalModel
from turntrack.step import Arrival, Settings, Step

UPSET, CHECK = "livid about this shambles", "could you verify your postcode"


def signals(bundle, *turns):
    """Of each turn, given as a speaker and a text."""
    updates = Tracker(bundle).track([say("call", text, speaker) for speaker, text in turns])
    return [list(update.signals or ()) for update in updates[::2]]


def test_the_first_update_has_a_turns_signals_and_the_summary_the_calls(bundle):
    events = [say("a", f"{CHECK}?", "agent"), say("a", "monday"), say("a", UPSET), end("a")]
    check, _, calm, _, upset, state, summary = plain(Tracker(bundle).track(events))
    assert check["signals"].keys() == {"identity_check"} and 0.5 <= upset["signals"]["upset"] <= 1
    assert "signals" not in calm and "signals" not in state
    assert summary["signals"] == ["identity_check", "upset"]


def test_without_a_topic_model_the_state_update_has_them(bundle, tmp_path):
    for file in bundle.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    manifest = Manifest(**dict(Bundle(bundle).manifest) | {"topics": None})
    (tmp_path / "manifest.json").write_text(manifest.model_dump_json())
    (update,) = plain(Tracker(tmp_path).track([say("a", UPSET)]))
    assert (update["type"], list(update["signals"])) == ("state", ["upset"])


def test_a_signal_belongs_to_its_speaker_and_an_empty_turn_has_none(bundle):
    assert signals(bundle, ("agent", f"{UPSET}."), ("customer", f"{CHECK}?"), ("customer", "")) == [[], [], []]


def test_what_is_unlike_a_signal_does_not_have_it(bundle):
    assert signals(bundle, ("agent", "I won't need your date of birth")) == [[]]


def test_a_sentence_that_is_split_over_events_has_its_signal_once(bundle):
    first, second = ("agent", "could you"), ("agent", "verify")
    aside, reply = ("customer", "uh huh"), ("customer", "what do you want from me now")
    assert signals(bundle, first) == signals(bundle, second) == [[]]
    assert signals(bundle, first, second, ("agent", "first name")) == [[], ["identity_check"], []]
    assert signals(bundle, first, aside, second) == [[], [], ["identity_check"]]
    assert signals(bundle, first, reply, second) == [[], [], []]
    assert signals(bundle, ("agent", "could you?"), second) == [[], []]


@pytest.mark.parametrize("parts", [7, 200])
def test_signals_do_not_depend_on_the_batch(bundle, parts):
    events, tracker = calls(12, seed=1), Tracker(bundle)
    whole = [update.signals for update in Tracker(bundle).track(events)]
    assert any(whole)
    assert [update.signals for part in in_parts(events, parts) for update in tracker.track(part)] == whole


@settings(max_examples=30)
@given(st.lists(st.lists(st.sampled_from(f"{UPSET} {CHECK} zzz ?".split()), max_size=9).map(" ".join), min_size=1))
def test_log_odds_are_the_same_to_the_last_bit_in_any_company(bundle, texts):
    model = SignalModel(Bundle(bundle))
    alone = [model.log_odds([text])[0].tolist() for text in texts]
    assert model.log_odds(texts).tolist() == alone


def test_a_calls_signals_outlast_its_stored_record(bundle):
    step, sessions = Step(Settings(bundle)), {}
    step.run([Arrival("a", Event(session_id="a", speaker="customer", text=UPSET), None, 0)], sessions)
    assert step.end(records.session_of(records.pack(records.Stamp(0, 0, 0, 0), sessions["a"])), "end")[0][
        -1
    ].signals == ["upset"]


@pytest.mark.parametrize(
    ("kind", "expected"), [("turns", ["identity_check", "", "upset"]), ("calls", ["identity_check;upset"])]
)
def test_rows_have_signals(bundle, tmp_path, kind, expected):
    events = write_lines(tmp_path / "in.jsonl", [say("a", f"{CHECK}?", "agent"), say("a", "monday."), say("a", UPSET)])
    run("track", events, "--model", bundle, "--rows", kind, "--out", tmp_path / "rows.csv")
    rows = csv.DictReader((tmp_path / "rows.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["signals"] for row in rows] == expected
