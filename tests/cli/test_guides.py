"""Runs the guides' `console` examples, with made-up calls in place of the reader's own files."""

import csv
import os
import re
import shlex
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from deploy.local_kafka import free_port
from tests.cli.test_manual import BLOCK
from tests.processes import COMMAND, start
from tests.support import ROOT, made_up, wait_until
from turntrack.cli.commands import app
from turntrack_models import DEFAULT_BUNDLE

NEEDS_A_DOWNLOAD = re.compile(r"turntrack (?:transcribe|listen)|hf:|--llm")
SERVERS = ("serve", "review", "demo")


def commands_of(page):
    blocks = [code for language, _, code in BLOCK.findall(page.read_text()) if language == "console"]
    lines = "".join(code for code in blocks if not NEEDS_A_DOWNLOAD.search(code)).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines]
    return [words for words in commands if words and words[0] not in ("pip", "make")]


GUIDES = [page for page in sorted((ROOT / "docs" / "guides").glob("*.md")) if commands_of(page)]


def stand_in_for_the_readers_files(arguments, seed):
    if arguments[1:] and arguments[1].endswith(".csv") and not Path(arguments[1]).exists():
        with Path(arguments[1]).open("w", newline="") as file:
            writer = csv.DictWriter(file, ["session_id", "speaker", "text"], extrasaction="ignore")
            writer.writeheader()
            writer.writerows(made_up(40, seed, topics=1, topic_words=4))
    if "--model" in arguments and not (model := Path(arguments[arguments.index("--model") + 1])).exists():
        shutil.copytree(DEFAULT_BUNDLE, model)


@contextmanager
def serving(arguments, port):
    def is_listening():
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    with (log := Path(f"{port}.log")).open("w") as output:
        env = os.environ | {"TURNTRACK_PORT": str(port), "BROWSER": "true"}
        server = start([*COMMAND, *arguments], output, output, env, Path.cwd())
    try:
        wait_until(is_listening)
        yield
    finally:
        server.terminate()
    assert server.wait(60) == 0, log.read_text()


def test_the_guides_that_need_the_readers_files_are_found():
    assert {"learn.md", "watch.md"} <= {page.name for page in GUIDES}


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_console_examples_run(page, tmp_path, monkeypatch, need):
    monkeypatch.chdir(tmp_path)
    for _, title, code in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(code)
    with ExitStack() as background:
        port = free_port()
        for number, (program, *arguments) in enumerate(commands_of(page)):
            if program != "turntrack":
                need(shutil.which(program), program)
                arguments = [word.replace("127.0.0.1:8600", f"127.0.0.1:{port}") for word in arguments]
                subprocess.run([program, *arguments, *["--fail"] * (program == "curl")], check=True, timeout=60)
                continue
            stand_in_for_the_readers_files(arguments, seed=number)
            if arguments[-1] == "&":
                background.enter_context(serving(arguments[:-1], port))
            elif arguments[0] in SERVERS:
                with serving(arguments, free_port()):
                    pass
            else:
                done = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert done.exit_code == 0, done.output
