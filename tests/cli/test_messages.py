"""Whatever is wrong with a file, no message quotes what it holds: any cell may be a card number."""

import json

import pytest
from typer.testing import CliRunner

from turntrack import TurntrackError
from turntrack.cli.commands import app

SECRET = "4000 0566 5566 5556 tigerlily"
ROW = {"session_id": "a", "speaker": "customer", "text": "hello"}
FIELDS = ["timestamp", "audio_time", "turn", "type", "final", "meta", "confidence", "labelled_by", "checked"]
RULE = '[[rule]]\nname = "r"\nwhen = "said"\nphrases = ["x"]\nspeaker = "nobody"\n'


def table(*rows):
    return "".join(",".join(row) + "\n" for row in rows)


FILES = {
    **{f"{field}.csv": table([*ROW, field], [*ROW.values(), SECRET]) for field in (*FIELDS, "date", "start_ms")},
    **{f"{field}.jsonl": json.dumps(ROW | {field: SECRET}) for field in FIELDS},
    **{f"{field}-list.jsonl": json.dumps(ROW | {field: [SECRET]}) for field in ROW},
    "speaker.csv": table(ROW, ["a", "4000 0566 5566 5556", "hello"]),
    "no-header.csv": table(["a", "customer", SECRET], ["a", "agent", "thanks"]),
    "half-a-header.csv": table(["a", "text", SECRET], ["a", "agent", "thanks"]),
    "ragged.csv": table(ROW, [*ROW.values(), SECRET]),
    "quotes.csv": table(ROW, ["a", "customer", f'"{SECRET}']),
    "broken.jsonl": json.dumps(ROW) + f'\n{{"text": "{SECRET}\n',
    "broken.json": f'[{{"text": "{SECRET}" x}}]',
    "key.jsonl": json.dumps(ROW | {"meta": {SECRET: "x" * 10_000}}),
    "unknown.json": json.dumps({SECRET: 1}),
    "messages.jsonl": json.dumps({"messages": [{"role": "user", "content": "hi", "timestamp": SECRET}]}),
    "cue.vtt": f"WEBVTT\n\n{SECRET} --> 00:00:02.000\nhello\n",
    "cue.srt": f"1\n00:00:01,000 --> {SECRET}\nhello\n",
    "label.txt": f"Agent: hello\nCustomer: hi\n{SECRET}: ok\n",
    "prose.txt": SECRET,
}


@pytest.mark.parametrize("command", ["track --rules rules.toml --out out.csv", "check"], ids=["track", "check"])
@pytest.mark.parametrize("name", FILES)
def test_no_message_quotes_the_file(name, command, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(FILES[name])
    (tmp_path / "rules.toml").write_text(RULE)
    done = CliRunner().invoke(app, [*command.split(), name])
    assert isinstance(done.exception, TurntrackError | SystemExit | None)
    told = f"{done.exception} {done.output} {caplog.text}"
    assert "0566" not in told
    assert "tigerlily" not in told
