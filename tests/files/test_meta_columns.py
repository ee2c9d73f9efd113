"""A file's other columns as its calls' `meta`."""

import csv
import io
import json

import pytest
from typer.testing import CliRunner

from tests.files.support import HELLO, LOST, as_lines, events_of, saved
from turntrack.cli.commands import app

TURN = {"session_id": "a", "speaker": "agent", "text": HELLO}
EXPORTED = {"Call ID": "a", "Role": "agent", "Message": HELLO}
WHOLE = {"id": "a", "transcript": f"Agent: {HELLO}\nCustomer: {LOST}"}


def as_table(records):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]))
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


@pytest.mark.parametrize("base", [TURN, EXPORTED, WHOLE])
@pytest.mark.parametrize(("name", "write"), [("a.csv", as_table), ("a.jsonl", as_lines)])
@pytest.mark.parametrize(
    ("others", "named", "meta"),
    [
        ({"agent": "Kim", "queue": "cards", "phone": "555 0100"}, [], {"agent": "Kim", "queue": "cards"}),
        ({"Agent ID": "17", "Agent Name": "Kim", "Skill": "cards"}, [], {"agent": "Kim", "queue": "cards"}),
        ({"Meta.site": "Leeds", "meta.agent": "Kim", "agent_id": "17"}, [], {"site": "Leeds", "agent": "Kim"}),
        ({"Home Site": "Leeds", "phone": "555 0100"}, ["home_site", "absent"], {"home_site": "Leeds"}),
        ({"agent": "", "queue": "what somebody said " * 10}, [], None),
    ],
)
def test_usual_named_and_our_own_columns_are_meta(tmp_path, base, name, write, others, named, meta):
    assert events_of(saved(tmp_path, name, write([base | others])), meta_columns=named)[0].meta == meta


def test_a_files_own_meta_and_the_users_choices_come_first(tmp_path):
    own = TURN | {"agent": "Kim", "queue": "cards", "meta": json.dumps({"agent": "Lee"})}
    assert events_of(saved(tmp_path, "a.csv", as_table([own])))[0].meta == {"agent": "Lee", "queue": "cards"}
    row = {"session_id": "a", "agent": "Kim", "text": HELLO, "queue": "cards", "line": "loans"}
    (event,) = events_of(saved(tmp_path, "b.csv", as_table([row])), fields={"speaker": "agent", "meta.queue": "line"})
    assert (event.speaker, event.meta) == ("Kim", {"queue": "loans"})


def test_an_agents_profile_is_not_a_name(tmp_path):
    record = TURN | {"agent": {"name": "Kim", "email": "kim@example.com"}}
    assert events_of(saved(tmp_path, "a.jsonl", as_lines([record])))[0].meta is None


@pytest.mark.parametrize("name", ["turns.csv", "turns.jsonl"])
def test_our_rows_read_back_with_their_meta(tmp_path, name):
    meta = {"agent": "Kim", "home site": "=Leeds"}
    calls = saved(tmp_path, "calls.jsonl", as_lines([TURN | {"meta": meta}]))
    result = CliRunner().invoke(app, ["track", str(calls), "--rows", "turns", "--out", str(tmp_path / name)])
    assert result.exit_code == 0, result.output
    assert events_of(tmp_path / name)[0].meta == meta
