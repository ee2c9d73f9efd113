"""A store of every format must open in every later release. Each has the events of `format-1` as two calls: `ended`
has them all, and `call` the first five."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.monitor.boards import running, serving
from tests.stored.test_formats import EVENTS, FOLDER, UPDATES, assert_still_says
from turntrack.core.events import Event
from turntrack.files.source import Source, read_events
from turntrack.history import database
from turntrack.history.queries import Wanted
from turntrack.history.store import Store, Storing
from turntrack.intake.feeds import Feed
from turntrack.monitor.archive import page_of_history
from turntrack.monitor.local import LocalSource
from turntrack.step import Settings

OPEN_CALL_BEGAN = 1_790_001_000


@pytest.fixture(params=range(1, database.FORMAT + 1))
def version(request):
    return request.param


@pytest.fixture
def path(tmp_path, version):
    return Path(shutil.copy(FOLDER.with_name(f"store-{version}") / "calls.db", tmp_path))


def test_each_format_has_an_example(path, version):
    with closing(sqlite3.connect(path)) as example:
        assert example.execute("PRAGMA user_version").fetchone() == (version,)


def test_its_calls_are_read_and_found(path):
    said = [update["text"] for update in UPDATES if "text" in update]
    assert [event.text for event in read_events(Source(path))[0]] == [*said, None, *said[:5]]
    with closing(Store(path)) as store:
        while store.reindex():
            pass
        assert [(receiver, alert.session_id) for receiver, alert, _ in store.undelivered()] == [("receiver", "ended")]
        assert (len(store.deleted()), store.positions()) == (1, {"dialogue.topics:0": 1_790_000_200})
    for search in ("taxis 出租", '"monday cheap monday"', "ales"):
        (row,) = page_of_history(path, Wanted(search, queue="sales"))["calls"]
        assert (row["session_id"], row["seconds"]) == ("ended", 200)
    assert sum(alert["acknowledged"] for alert in row["alerts"]) == 1


async def test_a_server_finds_its_old_call_and_keeps_it_until_it_is_given_keep_days(path):
    async def matching(client):
        return (await (await client.get("/api/history?search=ended+taxis")).json())["matching"]

    for keep_days, calls in ((None, 1), (None, 1), (30, 0)):
        async with serving(storing=Storing(path, keep_days)) as (source, client), running(source):
            async with asyncio.timeout(30):
                while await matching(client) != calls:
                    await asyncio.sleep(0.05)
            await source.archive.expire()
            assert await matching(client) == calls


def test_its_open_call_goes_on(path):
    source = LocalSource(Settings(FOLDER / "bundle", FOLDER / "rules.toml"), Feed(), storing=Storing(path))
    with closing(source.archive.store):
        batches = [source.track([Event(**event)], OPEN_CALL_BEGAN + event["timestamp"]) for event in EVENTS[5:]]
    turns = [update for batch in batches for update in batch if hasattr(update, "speaker")]
    assert_still_says(turns, [update for update in UPDATES if "speaker" in update and update["turn"] >= 5])
    assert len(source.board.find("call").lines) == 12
