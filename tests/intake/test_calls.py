import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.main import get_command

from tests.support import end, read_lines, run, say, write_lines
from turntrack import Tracker
from turntrack.cli.commands import app
from turntrack.core.events import Event
from turntrack.core.updates import Summary
from turntrack.intake.calls import CallReader, with_own_ids
from turntrack_training.corpus import read_corpus

DAY = 86_400
RETURNING = [say("a", "my card", timestamp=time) for time in (0, 30, 3 * DAY, 3 * DAY + 20)]
TRACKER = Tracker()


def lengths(corpus):
    return [(len(dialogue.utterances), dialogue.seconds) for dialogue in corpus]


def test_an_id_that_comes_back_is_a_second_call_and_the_reader_says_so(tmp_path, caplog):
    file = write_lines(tmp_path / "calls.jsonl", RETURNING)
    with caplog.at_level(logging.WARNING):
        assert lengths(read_corpus(file, idle_seconds=float("inf"))) == [(4, 3 * DAY + 20)]
        assert caplog.text == ""
        assert lengths(read_corpus(file)) == [(2, 30), (2, 20)]
    assert "1 call was split at a silence of over 30 minutes" in caplog.text


def test_an_utterance_just_after_its_calls_end_is_left_out(tmp_path, caplog):
    events = [say("a", "hello", timestamp=0), end("a", timestamp=9), say("a", "late", timestamp=60)]
    assert lengths(read_corpus(write_lines(tmp_path / "calls.jsonl", events))) == [(1, 9)]
    assert "left out 1 utterance" in caplog.text


def test_a_label_files_calls_stay_as_they_were_written(tmp_path):
    rows = [row | {"turn": turn, "tag": "BANK", "labelled_by": "machine"} for turn, row in enumerate(RETURNING)]
    assert lengths(read_corpus(write_lines(tmp_path / "labels.jsonl", rows))) == [(4, 3 * DAY + 20)]
    assert len(read_corpus(write_lines(tmp_path / "ended.jsonl", [rows[0], end("a"), rows[1]]))) == 2


@pytest.mark.slow
def test_the_rows_of_turns_read_back_as_the_calls_that_track_found(tmp_path):
    rows = run("track", write_lines(tmp_path / "calls.jsonl", RETURNING), "--rows", "turns").stdout
    assert lengths(read_corpus(write_lines(tmp_path / "rows.jsonl", read_lines(rows)))) == [(2, 30), (2, 20)]


def test_a_recording_is_played_with_an_id_for_each_call():
    events = [Event(**event) for event in [*RETURNING, end("a")]]
    assert [event.session_id for event in with_own_ids(events, 1800)] == ["a", "a", "a#2", "a#2", "a#2"]


STEP = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from(["utterance"] * 4 + ["start", "end"]),
    st.sampled_from([None, -20, 5, 599, 601, 1800, 1801]),
    st.sampled_from([None, 1, 2]),
    st.sampled_from([None, {"queue": 1}, {"agent": 2}]),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(STEP, max_size=25))
def test_a_reader_finds_the_calls_that_the_step_does(steps):
    events, now = [], 1000
    for name, kind, pause, utterance_id, meta in steps:
        now += pause or 0
        fields = {"type": kind, "timestamp": None if pause is None else now, "utterance_id": utterance_id, "meta": meta}
        events.append(say(name, "hello", **fields))
    summaries = [update for update in TRACKER.track(events) + TRACKER.close() if isinstance(update, Summary)]

    reader = CallReader()
    calls = {reader.read(event, event.seconds) for event in (Event(**fields) for fields in events)} - {None}
    found = [(call.session.id, call.session.turns, call.seconds, call.meta) for call in calls]
    assert sorted(found, key=str) == sorted(((s.session_id, s.turns, s.seconds, s.meta) for s in summaries), key=str)


def commands(group):
    for command in (group.get_command(None, name) for name in group.list_commands(None)):
        yield from commands(command) if hasattr(command, "commands") else [command]


@pytest.mark.parametrize("command", list(commands(get_command(app))), ids=lambda command: command.name)
def test_every_command_that_reads_dialogues_takes_an_idle_time(command):
    options = {name for parameter in command.params for name in parameter.opts}
    assert ("--idle-seconds" in options) == ("--feed" in options)
