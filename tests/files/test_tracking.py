import csv
import json
import subprocess
from datetime import UTC, datetime
from typing import get_args

import pyarrow.parquet
import pytest

from tests.support import COMMAND, end, plain, read_lines, run, say, traffic, values, write_lines
from turntrack import Tracker, tracker
from turntrack.core.updates import Update
from turntrack.files.job import track_source
from turntrack.files.source import Source
from turntrack.files.writers import UPDATE_COLUMNS
from turntrack.step import Settings


@pytest.mark.slow
def test_any_number_of_processes_gives_the_api_s_updates_in_one_order(tmp_path):
    events = traffic(800, 15)[:-50]  # more than one block, with some calls left open
    file, api = write_lines(tmp_path / "calls.jsonl", events), Tracker()
    alone = run("track", file).stdout
    assert run("track", file, "--processes", 3).stdout == alone
    assert values(read_lines(alone)) == values(plain(api.track(events) + api.close()))


def test_a_pipe_is_answered_line_by_line():
    with subprocess.Popen(
        [*COMMAND, "track", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        print(json.dumps(say("a", "hello")), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["text"] == "hello"
        process.stdin.close()
        assert json.loads(process.stdout.readlines()[-1])["reason"] == "end-of-input"


def test_an_error_ends_several_processes_while_the_pipe_is_open(tmp_path):
    command = [*COMMAND, "track", "-", "--processes", "2", "--model", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        print(json.dumps(say("a", "hello")), file=process.stdin, flush=True)
        assert process.wait(60) == 1
        assert len(process.stderr.readlines()) == 1


def test_a_bad_line_is_named_and_the_rest_is_tracked(tmp_path):
    done = run("track", write_lines(tmp_path / "a.jsonl", [{"text": "x"}, say("a", "hi")]), status=1)
    assert "a.jsonl, line 1:" in done.stderr
    assert [update["type"] for update in read_lines(done.stdout)] == ["topic", "state", "session"]


def test_csv_and_parquet_hold_the_updates_and_a_formula_stays_text(tmp_path):
    file = write_lines(tmp_path / "a.jsonl", [say("@a", "=1+1")])
    for name in ("out.csv", "out.parquet"):
        run("track", file, "--out", tmp_path / name)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert (rows[0]["session_id"], rows[0]["text"], table[0]["text"]) == ("'@a", "'=1+1", "=1+1")
    assert (
        [row["id"] for row in rows]
        == [row["id"] for row in table]
        == [u["id"] for u in read_lines(run("track", file).stdout)]
    )


def test_a_table_has_every_field_of_every_update_and_parquet_its_own_types(tmp_path):
    assert {name for kind in get_args(Update) for name in kind.__struct_fields__} <= UPDATE_COLUMNS.keys()
    turn = say("a", "My sofa came with a torn arm and I am furious.", "customer", timestamp="2027-01-15T10:00:00+01:00")
    run("track", write_lines(tmp_path / "a.jsonl", [turn]), "--out", tmp_path / "out.parquet")
    first, *_, summary = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert first["timestamp"] == summary["start"] == datetime(2027, 1, 15, 9, tzinfo=UTC)
    assert json.loads(summary["note"])["reason"]["text"] == turn["text"]
    assert (summary["turns"], summary["upset_share"]) == (1, 1.0) and "upset" in json.loads(first["signals"])


def test_an_interrupted_job_leaves_the_earlier_output(tmp_path):
    out = tmp_path / "out.jsonl"
    out.write_text("earlier")
    command = [*COMMAND, "track", "-", "--out", out]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        print(json.dumps(say("a", "hello")), "{", sep="\n", file=process.stdin, flush=True)
        assert "line 2" in process.stderr.readline()
        process.terminate()
        assert process.wait() != 0
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.jsonl", "earlier")]


def test_turns_that_inherit_a_wide_meta_are_tracked_a_few_at_a_time(tmp_path):
    start = {"session_id": "a", "type": "start", "meta": {f"key{n}": n for n in range(400)}}
    source = Source(write_lines(tmp_path / "a.jsonl", [start, *[say("a", "hi")] * 600]))
    turns = [lines.count(b'"type":"topic"') for lines, _ in track_source(source, Settings())]
    assert sum(turns) == 600 and max(turns) <= 512


def test_ended_calls_leave_memory(monkeypatch):
    monkeypatch.setattr(tracker, "REMEMBERED_RECORDS", 10)
    api = Tracker()
    for call in range(100):
        api.track([say(call, "hi"), end(call)])
    assert len(api._calls.sessions) < 10


@pytest.mark.parametrize("processes", [1, 2])
def test_split_calls_and_unheard_speakers_are_told_once(tmp_path, caplog, processes):
    slow = [say(call, "hi", speaker, timestamp=7200 * n) for call, speaker in ("ax", "dy") for n in range(3)]
    source = Source(write_lines(tmp_path / "a.jsonl", slow))
    rules = tmp_path / "rules.toml"
    rules.write_text(
        "".join(f'[[rule]]\nname = "{who}"\nwhen = "said"\nphrases = ["a"]\nspeaker = "{who}"\n' for who in "xyz")
    )
    list(track_source(source, Settings(rules=rules), processes))
    split, unheard = caplog.messages
    assert split.startswith("2 calls were split") and "--idle-seconds inf" in split
    assert "listens to 'z'" in unheard
    caplog.clear()
    list(track_source(source, Settings(idle_seconds=float("inf")), processes))
    assert caplog.messages == []


def test_a_closed_pipe_ends_the_job_quietly(tmp_path):
    command = [*COMMAND, "track", write_lines(tmp_path / "a.jsonl", traffic(200))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
