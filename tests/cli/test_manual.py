"""Runs the manual's examples, page by page. A block that CI cannot run is marked `console`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from deploy.local_kafka import free_port
from tests.support import ROOT
from turntrack import Tracker, settled_tags

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
STOP_SERVICES = "trap 'for job in $(jobs -p); do kill $job; wait $job || exit 1; done' EXIT\n"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if re.search("```(sh|py)", p.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, request):
    script = "set -e\n" + STOP_SERVICES
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            (tmp_path / title).write_text(code)
        elif language == "python":
            script += f"python - <<'END'\n{code}END\n"
        elif language == "sh":
            script += code
    if "127.0.0.1:9092" in script:
        script = script.replace("127.0.0.1:9092", request.getfixturevalue("cluster").broker.address)
        script = re.sub(r"--port \d+", lambda _: f"--port {free_port()}", script)
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "TURNTRACK_PREFIX": page.stem}
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr


def test_the_events_and_updates_shown_fit_their_schemas():
    blocks = [code for page in PAGES for language, _, code in BLOCK.findall(page.read_text()) if language == "json"]
    records = [json.loads(line) for code in blocks for line in code.splitlines()]
    assert len(records) > 5
    for record in records:
        schema = ROOT / "docs" / "schemas" / f"{record['type'] if 'id' in record else 'event'}.json"
        jsonschema.validate(record, json.loads(schema.read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / (target or page.name)
        assert file.exists()
        assert not heading or f"# {heading.replace('-', ' ')}\n" in file.read_text().lower().replace("-", " ")


def test_the_first_call_gives_what_its_page_shows():
    page = (ROOT / "docs" / "first-call.md").read_text()
    events = [json.loads(line) for line in BLOCK.search(page)[3].splitlines()]
    updates = Tracker().track(events)
    turns = zip(events, updates[::2], settled_tags(updates), updates[1::2], strict=True)
    for number, (event, topic, settled, state) in enumerate(turns):
        assert f"| {number} | {event['text']} | `{topic.tag}` | `{settled}` | {state.name} |" in page
