"""`serve --store`: restarts, failures and deletion."""

import asyncio
import json
import sqlite3
import subprocess
import time
from contextlib import AsyncExitStack, closing

import pytest

from deploy.local_kafka import free_port
from tests.kafka.cluster import Service
from tests.monitor.boards import BANK, HOTEL, MANAGER, post, post_to, running, serving, start, tracked
from tests.support import COMMAND, SAMPLES, end, in_parts, plain, say, traffic, values, wait_until
from turntrack.history import queries
from turntrack.history.store import Storing
from turntrack_models import SAMPLE_RULES

DAY = 86_400


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store" / "calls.db"


def contents(path):
    """By another process, since closing the store's file here would drop SQLite's locks on it."""
    return subprocess.run(["cat", *path.parent.iterdir()], capture_output=True).stdout


async def get(client, address):
    return await (await client.get(address)).json()


def test_open_calls_go_on_after_a_kill_as_if_undisturbed(path, tmp_path):
    events = [event | {"utterance_id": number} for number, event in enumerate([*traffic(6), *SAMPLES[:60]])]
    events = [{name: value for name, value in event.items() if name != "audio_time"} for event in events]
    port, updates, last = free_port(), [], []
    command = [*COMMAND, "serve", "--store", str(path), "--rules", str(SAMPLE_RULES), "--port", str(port)]
    for part in in_parts(events, 3):
        service = Service(command, port, tmp_path / "log", {})
        try:
            service.ready("/healthz")
            retried = post_to(f"http://127.0.0.1:{port}", last)
            assert {update["type"] for update in retried} <= {"refusal"}
            updates += post_to(f"http://127.0.0.1:{port}", last := part)
        finally:
            service.kill()
    assert values(updates) == values(plain(tracked(events)))
    stored = [update for call in queries.all_calls(path) for _, update in call.updates.values()]
    assert sorted(map(json.dumps, plain(stored))) == sorted(map(json.dumps, updates))


async def test_the_wallboard_is_the_same_after_a_restart(path):
    async with serving(storing=Storing(path)) as (source, client):
        source.now = lambda: 1e9
        events = [say("over", MANAGER), end("over"), say("open", MANAGER), start("ringing", meta={"agent": "Ada"})]
        for update in (await post(client, events))["updates"]:
            if update["type"] == "alert":
                await client.post("/api/acknowledgements", json={"alert": update["id"]})
        before = await get(client, "/api/calls")
    async with serving(storing=Storing(path)) as (source, client):
        source.now = lambda: 1e9
        after = await get(client, "/api/calls")
        for board in (before, after):
            del board["calls"][-1]["id"], board["calls"][-1]["key"]  # a call with no turn had only its session id
        assert after == before
        assert (after["live"], after["alerted"], after["unseen"]) == (2, 1, 0)

        source.now = lambda: 1e9 + DAY  # the open calls went idle meanwhile
        source.advance()
        history = await get(client, "/api/history")
        assert {row["session_id"]: row["seconds"] for row in history["calls"]} == {
            "over": 0,
            "open": 1800,
            "ringing": 1800,
        }


async def test_an_ended_call_is_shown_whole_though_the_board_keeps_only_its_last_turns(path, monkeypatch):
    monkeypatch.setattr("turntrack.monitor.calls.KEPT_TURNS", 2)
    async with serving(storing=Storing(path)) as (source, client):
        await post(client, [*[say("a", HOTEL)] * 5, end("a")])
        assert len(source.board.find("a").lines) == 2
        assert len((await get(client, "/api/calls/a"))["call"]["lines"]) == 5


async def test_a_running_server_moves_its_log_to_the_disk_and_leaves_one_file(path):
    async with serving(storing=Storing(path)) as (source, client), running(source):
        await post(client, say("a", "an aardvark"))
        await asyncio.to_thread(wait_until, lambda: b"aardvark" in path.read_bytes())
    assert {file.name for file in path.parent.iterdir()} == {"calls.db", "calls.db-lock", "calls.db-reserve"}


@pytest.mark.parametrize("cause", ["disk is full", "locked by another program"])
async def test_what_cannot_be_stored_is_refused_and_has_no_effect(path, cause):
    first, second = [say("a", HOTEL)], [say("a", BANK, utterance_id=1), *traffic(5), end("a")]
    async with serving(storing=Storing(path)) as (source, client):
        updates = (await post(client, first))["updates"]
        own = source.archive.store._database
        with closing(sqlite3.connect(path)) as other:
            if cause == "disk is full":
                own.execute("PRAGMA max_page_count = 1")  # which stops at the present size
            else:
                other.execute("BEGIN IMMEDIATE")
            assert cause in await post(client, second, 503)
        board = await get(client, "/api/calls")
        assert (board["live"], board["ended"], cause in board["notices"]["store"]) == (1, [], True)
        assert (await client.get("/healthz")).status == 503
        own.execute("PRAGMA max_page_count = 100000")
        updates += (await post(client, second))["updates"]
        assert values(updates) == values(plain(tracked(first + second)))
        assert (await get(client, "/api/calls"))["notices"] == {}


async def test_a_deleted_call_is_gone_from_the_board_the_history_and_the_file(path):
    async with serving(storing=Storing(path)) as (_, client):
        ended = (await post(client, [say("zebra", "the aardvark"), end("zebra")]))["call"]
        await post(client, [say("yak\0", "the badger"), start("xerus"), say("kept", "the coyote"), end("kept")])
        for name in (ended, "yak%00", "xerus"):
            assert (await client.delete(f"/api/calls/{name}", headers={"Origin": "http://other.invalid"})).status == 403
            assert [(await client.delete(f"/api/calls/{name}")).status for _ in range(2)] == [200, 404]
            assert (await get(client, f"/api/calls/{name}"))["call"] is None
        words = (b"zebra", b"aardvark", b"yak", b"badger", b"xerus", b"coyote")
        assert [word for word in words if word in contents(path)] == [b"coyote"]
        assert (await get(client, "/api/history?search=the"))["matching"] == 1
        assert (await post(client, say("yak\0", HOTEL)))["updates"][0]["turn"] == 0


@pytest.mark.parametrize("ending", [[], [end("zebra")]])
async def test_a_retry_does_not_bring_a_deleted_call_back_even_after_a_restart(path, ending):
    events = [start("zebra", meta={"agent": "aardvark"}), say("zebra", "my aardvark", utterance_id=1), *ending]
    for is_restart in (False, True):
        async with serving(storing=Storing(path)) as (source, client):
            if not is_restart:
                await post(client, events)
                await client.delete("/api/calls/zebra")
            await post(client, events)
            assert (source.board.find("zebra"), list(queries.all_calls(path))) == (None, [])
        assert [word for word in (b"zebra", b"aardvark") if word in contents(path)] == []


async def test_a_secret_that_was_due_is_hidden_after_its_call_is_deleted(path):
    async with serving(storing=Storing(path)) as (_, client):
        await post(client, [say(name, "What is your password?", "agent") for name in "ab"])
        assert [(await client.delete(f"/api/calls/{name}")).status for name in "ab"] == [200, 200]
        await post(client, say("a", "tigerlily"))
    async with serving(storing=Storing(path)) as (_, client):
        await post(client, say("b", "tigerlily"))
    said = [line.text for call in queries.all_calls(path) for line in call.transcript.in_order()]
    assert len(said) == 2
    assert "tigerlily" not in str(said)


@pytest.mark.parametrize("cause", ["restart", "locked store"])
async def test_the_servers_own_downtime_is_no_silence(path, cause):
    def silent_at(seconds):
        source.now = lambda: began + seconds
        source.advance()
        return [name for name in "ab" if "Long silence" in source.board.find(name).alerts]

    began = time.time() - 300
    async with AsyncExitStack() as server:
        source, client = await server.enter_async_context(serving(storing=Storing(path)))
        source.now = lambda: began
        await post(client, [say("a", HOTEL), say("b", HOTEL)])
        if cause == "restart":
            await server.aclose()
            source, client = await server.enter_async_context(serving(storing=Storing(path)))
        source.now = time.time
        if cause == "locked store":
            with closing(sqlite3.connect(path)) as other:
                other.execute("BEGIN IMMEDIATE")
                await post(client, say("a", BANK), 503)
        await post(client, say("a", BANK))
        assert silent_at(time.time() - began + 1) == []
        assert silent_at(900) == ["a", "b"]


async def test_calls_are_deleted_once_they_are_older_than_the_keep_days_last_given(path, caplog):
    async with serving(storing=Storing(path, keep_days=365)) as (source, client):
        for name, days in (("aardvark", 366), ("badger", 364)):
            source.now = lambda days=days: time.time() - days * DAY
            await post(client, [say(name, f"a {name}"), end(name)])
    caplog.set_level("INFO")
    async with serving(storing=Storing(path)) as (source, client), running(source):
        await asyncio.to_thread(wait_until, lambda: "older than --keep-days 365: 1" in caplog.text)
        assert [row["session_id"] for row in (await get(client, "/api/history"))["calls"]] == ["badger"]
        await asyncio.to_thread(wait_until, lambda: b"aardvark" not in contents(path))


async def test_health_comes_back_without_a_request_once_the_store_can_be_written(path):
    async with serving(storing=Storing(path)) as (source, client), running(source):
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            await post(client, say("a", HOTEL), 503)
            assert (await client.get("/healthz")).status == 503
        await asyncio.to_thread(wait_until, lambda: not source.archive.failure)
        assert (await client.get("/healthz")).status == 200


async def test_without_text_no_word_is_stored_and_calls_still_go_on(path):
    events = [say("a", f"{HOTEL} for my aardvark"), say("a", BANK), end("a")]
    updates = []
    for event in events:  # the option is given only at first
        async with serving(storing=Storing(path, keeps_text=None if updates else False)) as (_, client):
            updates += (await post(client, event))["updates"]
            assert b"aardvark" not in contents(path)
    assert [update["tag"] for update in updates if "tag" in update] == [
        u["tag"] for u in plain(tracked(events)) if "tag" in u
    ]


async def test_without_a_store_the_history_says_how_to_have_one():
    async with serving() as (_, client):
        for response in (await client.get("/api/history"), await client.delete("/api/calls/a")):
            assert (response.status, "--store" in await response.text()) == (501, True)
