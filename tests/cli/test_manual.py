"""Runs the manual's `sh` and `python` examples, page by page. `test_guides` runs the guides' `console` ones."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from typer.testing import CliRunner

from deploy.local_kafka import free_port
from tests.support import ROOT
from turntrack import Tracker, settled_tags
from turntrack.cli.commands import app

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PLAIN_COMMANDS = re.compile(r"(?:turntrack [^&|<>$*\\\n]+\n)+")
STOP_SERVICES = "trap 'for job in $(jobs -p); do kill $job; wait $job || exit 1; done' EXIT\n"


def in_a_shell(examples, request):
    script = "set -e\n" + STOP_SERVICES
    for language, code in examples:
        script += f"python - <<'END'\n{code}END\n" if language == "python" else code
    if "127.0.0.1:9092" in script:
        script = script.replace("127.0.0.1:9092", request.getfixturevalue("cluster").broker.address)
        script = re.sub(r"--port \d+", lambda _: f"--port {free_port()}", script)
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "TURNTRACK_PREFIX": "manual"}
    done = subprocess.run(["bash", "-c", script], env=os.environ | env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def in_this_process(examples):
    """Spares each command the import of PyTorch."""
    for language, code in examples:
        if language == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            done = CliRunner().invoke(app, shlex.split(line, comments=True)[1:], catch_exceptions=False)
            assert done.exit_code == 0, done.output


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(sh|python)", p.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, request, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = []
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(code)
        elif language in ("sh", "python"):
            examples.append((language, code))
    if all(PLAIN_COMMANDS.fullmatch(code) for language, code in examples if language == "sh"):
        in_this_process(examples)
    else:
        in_a_shell(examples, request)


def test_the_events_and_updates_shown_fit_their_schemas():
    blocks = [code for page in PAGES for language, _, code in BLOCK.findall(page.read_text()) if language == "json"]
    records = [json.loads(line) for code in blocks for line in code.splitlines()]
    assert len(records) > 5
    for record in records:
        schema = ROOT / "docs" / "schemas" / f"{record['type'] if 'id' in record else 'event'}.json"
        jsonschema.validate(record, json.loads(schema.read_text()))


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """The (file, anchor) of each link that stays in the repository."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / (target or page.name)).resolve(), anchor) for target, anchor in found]


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name} has no heading for #{anchor}"


def test_the_readme_leads_to_every_page():
    indexes = PAGES[0], ROOT / "docs" / "figures.md"
    assert set(PAGES[1:]) - {file for index in indexes for file, _ in links(index)} == set()


def test_the_pages_that_the_code_names_exist():
    sources = [file for folder in ("stream", "training") for file in (ROOT / folder).rglob("*.py")]
    named = {name for file in sources for name in re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", file.read_text())}
    assert named
    for page, anchor in named:
        assert (ROOT / page).exists()
        assert not anchor or anchor in anchors(ROOT / page)


def test_the_first_call_gives_what_its_page_shows():
    page = (ROOT / "docs" / "guides" / "try-it.md").read_text()
    events = [json.loads(line) for line in BLOCK.search(page)[3].splitlines()]
    tracker = Tracker()
    updates = tracker.track(events)
    turns = zip(events, updates[::2], settled_tags(updates), updates[1::2], strict=True)
    for number, (event, topic, settled, state) in enumerate(turns):
        assert f"| {number} | {event['text']} | `{topic.tag}` | `{settled}` | {state.name} |" in page
    assert "thanks" in updates[4].signals
    assert f'"{tracker.close()[-1].note.reason.text}"' in page
