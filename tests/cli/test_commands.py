import json
import re

import jsonschema
import pytest
from typer.testing import CliRunner

from deploy.local_kafka import free_port
from tests.support import ROOT, SAMPLES, plain, run, say, write_lines
from turntrack import Tracker
from turntrack.cli.commands import app
from turntrack.cli.data import SCHEMAS
from turntrack_models import SAMPLE_CALLS, SAMPLE_RULES


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("track missing.csv", "does not exist"),
        ("track CALLS --model .", "not a bundle"),
        ("track CALLS --model . --processes 2", "not a bundle"),
        ("track missing.csv --processes 2", "does not exist"),
        ("track CALLS --rules missing.toml", "missing.toml"),
        ("track CALLS --mask (", "not a regular expression"),
        ("track CALLS --feed morse", "no feed 'morse'"),
        ("track CALLS --speaker bot", "NAME=VALUE"),
        ("track CALLS --out updates.doc", "end the name in"),
        ("worker --broker nowhere", "HOST:PORT"),
        ("worker --broker UNUSED --model .", "not a bundle"),
        ("monitor --broker UNUSED --host 0.0.0.0", "TURNTRACK_TOKEN"),
        pytest.param("train topics CALLS --out m --arch gpt", "no architecture 'gpt'", marks=pytest.mark.slow),
        ("train states CALLS --out m --states 1", "from 2 to"),
        ("report CALLS --out report.pdf", "must end in .html"),
        ("states --rename 0=Hello", "shipped bundle"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, cause):
    stand_ins = {"CALLS": SAMPLE_CALLS, "UNUSED": f"127.0.0.1:{free_port()}"}
    done = run(*(stand_ins.get(word, word) for word in arguments.split()), status=1, cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert cause in line


def sections(*command):
    """What each heading of a command's help lists."""
    parts = re.split(r"^(\w[\w ]*):\n", CliRunner().invoke(app, [*command, "--help"]).output, flags=re.MULTILINE)
    return {
        heading: re.findall(r"^  (\S+)", text, re.MULTILINE)
        for heading, text in zip(parts[1::2], parts[2::2], strict=True)
    }


def test_help_lists_every_command_once_under_its_job():
    jobs = sections()
    assert jobs.pop("Options") == ["--help"]
    names = [name for names in jobs.values() for name in names]
    assert len(names) == len(set(names)) > 20
    assert "worker" in jobs["Run it on Kafka"]
    for name in names:
        assert "Options" in sections(name)


def test_a_slip_in_a_command_gets_a_suggestion():
    done = CliRunner().invoke(app, ["trak"])
    assert done.exit_code == 2
    assert "No such command 'trak'" in done.output
    assert "'track'" in done.output or not hasattr(app, "suggest_commands")  # older Typers have no suggestions


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [
        (["--help"], {"numpy", "onnxruntime", "pydantic", "asyncio"}),
        (["track", SAMPLE_CALLS], {"aiohttp", "aiokafka", "sklearn", "torch", "turntrack.cli.live"}),
    ],
    ids=["help", "track"],
)
def test_a_command_imports_only_what_it_needs(arguments, spared):
    log = run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert imported & spared == set()


@pytest.mark.parametrize("command", ["learn", "worker", "train topics"])
def test_a_long_command_lists_its_own_options_first(command):
    found = sections(*command.split())
    assert next(heading for heading in found if heading != "Arguments") == "Options"
    assert "--feed" in found["Reading the input"]
    assert "--privacy" in found["Speakers and masking"]


def test_check_counts_one_file_as_it_counts_it_beside_another(tmp_path):
    turns = [
        say("a", "my PIN is 4821", "kim@example.com", tag="B-BANK"),
        say("a", " ", "bob@example.com", tag="I-BANK"),
    ]
    first, second = write_lines(tmp_path / "a.jsonl", turns), write_lines(tmp_path / "b.jsonl", [say("b", "hi")])
    alone, beside = (json.loads(run("check", first, "--json", *more).stdout) for more in ([], ["--dev", second]))
    assert alone["files"]["train"] == beside["files"]["train"]
    assert alone["files"]["train"]["speakers"] == {"[EMAIL]": 1, "[EMAIL] 2": 1}


def test_a_terminal_that_is_not_utf_8_gets_escapes(tmp_path):
    file = write_lines(tmp_path / "a.jsonl", [say("a", "hi", tag="B-Café")])
    assert "Caf\\xe9" in run("check", file, env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_published_schemas_are_those_of_the_code(name):
    assert (ROOT / "docs" / "schemas" / f"{name}.json").read_text() == run("schema", name).stdout


def test_events_and_updates_fit_their_schemas():
    validators = {
        path.stem: jsonschema.Draft202012Validator(json.loads(path.read_text()))
        for path in (ROOT / "docs" / "schemas").iterdir()
    }
    for event in SAMPLES:
        validators["event"].validate(event)
    for update in plain(Tracker(rules=SAMPLE_RULES).track(SAMPLES)):
        validators[update["type"]].validate(update)
    assert not validators["event"].is_valid({"session_id": "a"})
