import random

import pytest
from aiohttp.test_utils import TestClient, TestServer

from tests.support import SAMPLES
from turntrack import Tracker
from turntrack.monitor import board
from turntrack.monitor.board import Board, Filter
from turntrack.monitor.demo import Demo
from turntrack.monitor.web import make_app
from turntrack_models import SAMPLE_RULES

UPDATES = Tracker(rules=SAMPLE_RULES).track([e for e in SAMPLES if "text" in e or e["session_id"] == "lost-card"])


def board_of(updates):
    found = Board()
    for update in updates:
        found.apply(update, 0)
    return found


def shown(found, **wanted):
    return [row["session_id"] for row in found.overview(Filter(**wanted), 100, 0)["calls"]]


def test_repeats_and_any_order_give_the_same_calls():
    jumbled, ordered = board_of(random.Random(0).sample(UPDATES * 2, 2 * len(UPDATES))), board_of(UPDATES)
    assert (len(ordered.live), len(ordered.ended)) == (11, 1)
    assert (jumbled.live, jumbled.ended) == (ordered.live, ordered.ended)


def test_the_worst_come_first_and_filters_narrow_them():
    found = board_of(UPDATES)
    assert shown(found)[:2] == ["late-driver", "closing-account"]
    assert shown(found, queue="Health") == shown(found, search="FEVER") == ["doctor-visit"]
    assert shown(found, queue="Guests", search="desk 5") == ["hotel-towels"]


def test_a_repeat_does_not_reopen_a_call_that_has_left_the_board(monkeypatch):
    monkeypatch.setattr(board, "KEPT_ENDED", 1)
    found = board_of(Tracker().track(SAMPLES) * 2)
    assert not found.live
    assert len(found.ended) <= 2


@pytest.fixture
async def client(request):
    demo = Demo(1)
    async with TestClient(TestServer(make_app(demo, demo.step.manifest, request.param))) as client:
        yield client


@pytest.mark.parametrize("client", ["secret"], indirect=True)
async def test_a_token_guards_every_route_and_leaves_the_address(client):
    for path in ("/", "/api/calls", "/api/calls/a", "/api/model", "/?token=wrong"):
        assert (await client.get(path)).status == 401
    assert (await client.get("/api/calls", headers={"Authorization": "Bearer secret"})).status == 200
    assert str((await client.get("/?token=secret&queue=a")).url.relative()) == "/?queue=a"
    assert (await client.get("/api/calls")).status == 200


@pytest.mark.parametrize("client", [None], indirect=True)
async def test_without_a_token_only_loopback_names_are_answered(client):
    assert (await client.get("/api/calls", headers={"Host": "localhost:1"})).status == 200
    assert (await client.get("/api/calls", headers={"Host": "other.invalid"})).status == 403
