import asyncio
import random
import subprocess
import threading
from contextlib import AsyncExitStack

import pytest
from playwright.sync_api import expect

from tests.support import COMMAND, made_up, write_lines
from tests.training.review.browsing import address_from
from tests.training.signals.calls import SIGNALS, calls
from turntrack.files.source import Source
from turntrack.files.writers import writing_rows
from turntrack.runtime import serving
from turntrack_training.corpus import read_corpus
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.rows import LABEL_COLUMNS
from turntrack_training.review.decisions import Review
from turntrack_training.review.server import make_app
from turntrack_training.review.web import ReviewServer


@pytest.fixture
def rows():
    """Twelve calls of two topics with four turns each, as `propose` would write them."""
    rng = random.Random(0)
    return [
        row | {"turn": place % 8, "confidence": round(rng.uniform(0.9, 1), 3), "labelled_by": "machine"}
        for place, row in enumerate(made_up(12))
    ]


@pytest.fixture
def write(tmp_path):
    def write(rows, name="proposed.csv"):
        with writing_rows(tmp_path / name, LABEL_COLUMNS) as put:
            put([{column: row.get(column) for column in LABEL_COLUMNS} for row in rows])
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return read_corpus(write_lines(tmp_path_factory.mktemp("signals") / "calls.jsonl", calls()))


@pytest.fixture
def signals(tmp_path):
    (tmp_path / "signals.toml").write_text(SIGNALS)
    return tmp_path / "signals.toml"


def open_review(path, sample=3, **options):
    return Review(LabelFile(Source(path, **options), skim=True), sample)


@pytest.fixture
def start():
    return open_review


@pytest.fixture
def serve(tmp_path):
    """Starts the real command. Gives its process and the address that it prints."""
    processes = []

    def serve(path, *options, port=0, sample=2):
        command = [*COMMAND, "review", path, "--no-browser", "--sample", str(sample), "--port", str(port), *options]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
        processes.append(process)
        return process, address_from(process)

    yield serve
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def visit(page):
    """Opens a review in the browser, whose clock the test moves. The server runs in a thread, to start at once."""
    loop, servers = asyncio.new_event_loop(), AsyncExitStack()
    (thread := threading.Thread(target=loop.run_forever)).start()
    page.add_init_script("performance.now = () => 0")

    def visit(path=None, sample=2, server=None):
        server = server or ReviewServer(open_review(path, sample), "turntrack learn")
        listening = servers.enter_async_context(serving.serve(make_app(server, "secret"), "127.0.0.1", 0))
        page.goto(f"http://127.0.0.1:{asyncio.run_coroutine_threadsafe(listening, loop).result()}/?token=secret")
        expect(page.locator("#saved")).to_contain_text("at once")
        return server

    yield visit
    asyncio.run_coroutine_threadsafe(servers.aclose(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
