"""`--speaker auto`, on model-written calls."""

import json

import pytest
from typer.testing import CliRunner

from tests.files.support import as_lines, events_of, problems_of, saved, written
from turntrack import TurntrackError
from turntrack.cli.commands import app
from turntrack.files.source import Source
from turntrack.intake.preparation import Preparer
from turntrack_training import read_corpus
from turntrack_training.roles import fit

ENGLISH = [
    ("customer", "hi um i need to move my appointment"),
    ("agent", "sure could i have your name please"),
    ("customer", "it's under roe i'd like friday if you can"),
    ("agent", "that is booked for you is there anything else i can help you with"),
]
MANDARIN = [("customer", "你好，请帮我找一家便宜的酒店。"), ("agent", "为您推荐湖边宾馆，它的评分很高。")]


def rows(call, names, turns=ENGLISH, **more):
    sides = dict(zip(("agent", "customer"), names, strict=True))
    return [{"session_id": call, "speaker": sides[role], "text": text, **more} for role, text in turns]


def speakers_of(path, **options):
    return [event.speaker for event in events_of(path, auto_roles=True, **options)]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize("turns", [ENGLISH, ENGLISH[1:], MANDARIN])
def test_each_call_gets_its_own_roles(tmp_path, caplog, name, turns):
    caplog.set_level("INFO")
    file = written(tmp_path, name, rows("a", [0, 1], turns) + rows("b", [1, 0], turns))
    assert speakers_of(file) == [role for role, _ in turns] * 2
    assert caplog.messages == ["--speaker auto gave the roles in 2 calls, and was unsure of 0"]


def test_an_id_that_comes_back_after_a_silence_is_numbered_afresh(tmp_path):
    file = saved(tmp_path, "a.jsonl", as_lines(rows("a", "AB", timestamp=0) + rows("a", "BA", timestamp=9000)))
    assert speakers_of(file) == [role for role, _ in ENGLISH] * 2


def test_a_call_in_another_language_is_named_as_unsure(tmp_path, caplog):
    finnish = [("customer", "Korttini on kadonnut."), ("agent", "Suljen sen heti.")]
    assert set(speakers_of(written(tmp_path, "a.csv", rows("a", "AB") + rows("b", "AB", finnish)))[4:]) == {
        "agent",
        "customer",
    }
    assert "in 2 calls, and was unsure of 1: b." in caplog.text


def test_named_roles_stay_and_a_third_speaker_goes_by_what_is_said(tmp_path):
    extra = [("Lee", "How may I help you today?"), ("unknown", "Hello?"), ("Ivy", "I need a taxi.")]
    records = rows("a", ["Kim", "Caller"]) + [{"session_id": "a", "speaker": who, "text": text} for who, text in extra]
    found = speakers_of(written(tmp_path, "a.csv", records), speakers={"Ivy": "supervisor"})
    assert found == ["Caller", "agent", "Caller", "agent", "agent", "unknown", "Ivy"]


def test_labels_and_bad_records_keep_their_places(tmp_path):
    good = as_lines(rows("a", "AB", tag="Visit"))
    (call,) = read_corpus(Source(saved(tmp_path, "a.jsonl", good), auto_roles=True))
    assert [(turn.speaker, turn.topic) for turn in call.utterances] == [(role, "Visit") for role, _ in ENGLISH]
    (problem,) = problems_of(saved(tmp_path, "a.jsonl", good + "{broken\n" + good), auto_roles=True)
    assert "line 5" in problem


def test_the_option_brings_the_customer_s_alerts_and_is_not_for_live_calls(tmp_path):
    file = saved(tmp_path, "a.jsonl", as_lines(rows("a", [0, 1]) + rows("b", [1, 0])))
    rule = '[[rule]]\nname = "r"\nwhen = "said"\nphrases = ["appointment"]\nspeaker = "customer"'
    options = ["--speaker", "auto", "--rules", str(saved(tmp_path, "r.toml", rule))]
    CliRunner().invoke(app, ["track", str(file), "--out", str(tmp_path / "out.jsonl"), *options])
    updates = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [update["session_id"] for update in updates if update["type"] == "alert"] == ["a", "b"]
    refusal = CliRunner().invoke(app, ["serve", *options]).exception
    assert isinstance(refusal, TurntrackError) and "for files" in str(refusal)


def test_the_weights_favour_what_each_side_says():
    weights = fit((role, f"{text} {n}") for n in range(30) for role, text in ENGLISH)
    assert weights["your name"] > 0 > weights["my appointment"]


def test_a_number_that_is_hidden_already_still_names_its_speaker():
    assert list(map(Preparer().role, ["4477****123", "+15550100100"])) == ["4477****123", "[PHONE]"]
