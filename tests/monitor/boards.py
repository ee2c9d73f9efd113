"""Boards, servers and the events that the monitor's tests share."""

import asyncio
import json
import urllib.request
from contextlib import asynccontextmanager

from aiohttp.test_utils import TestClient, TestServer

from turntrack import Tracker
from turntrack.core.updates import TopicUpdate
from turntrack.history.queries import Wanted
from turntrack.intake.feeds import Feed
from turntrack.monitor.board import Board
from turntrack.monitor.local import LocalSource
from turntrack.step import Settings
from turntrack_models import SAMPLE_RULES

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
HOTEL, BANK = "I would like to book a hotel room", "What is the balance of my bank account?"
MANAGER, LEAVING = "Get me a manager", "Fix it or I will switch banks"
DOCTOR = "I need an appointment with my doctor"


def start(session, **fields):
    return {"session_id": session, "type": "start", **fields}


def topic_update(turn, tag, **fields):
    return TopicUpdate(f"c.topic.{turn}", "a", turn, "customer", tag, tag[2:] or None, 1.0, 0, "model", **fields)


def tracked(events):
    return Tracker(rules=SAMPLE_RULES).track(events)


def board_of(updates):
    board = Board()
    for update in updates:
        board.apply(update, 0)
    return board


def overview(board, **wanted):
    return board.overview(Wanted(**wanted), 100, 0)


def shown(board, **wanted):
    return [row["session_id"] for row in overview(board, **wanted)["calls"]]


@asynccontextmanager
async def serving(token=None, feed=None, max_calls=100, storing=None, **settings):
    source = LocalSource(Settings(rules=SAMPLE_RULES, **settings), feed or Feed(), max_calls, storing)
    async with TestClient(TestServer(source.app(token))) as client:
        yield source, client
    if source.archive:
        source.archive.store.close()


@asynccontextmanager
async def running(source):
    """With its clock and its store's chores."""
    stop = asyncio.Event()
    task = asyncio.create_task(source.run_until(stop))
    try:
        yield
    finally:
        stop.set()
        await task


async def post(client, events, status=200, **options):
    response = await client.post("/api/events", json=events, **options)
    assert response.status == status
    return await response.json() if status == 200 else await response.text()


def post_to(address, events):
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{address}/api/events", json.dumps(events).encode(), headers)
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)["updates"]
