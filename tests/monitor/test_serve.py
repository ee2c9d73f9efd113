"""The routes, and the one-process server behind them."""

import json

import pytest
from aiohttp import encode_basic_auth
from aiohttp.test_utils import TestClient, TestServer

from tests.monitor.boards import HOTEL, MANAGER, post, serving, start, tracked
from tests.support import end, plain, say, traffic, values
from turntrack.core.events import Event
from turntrack.history.store import Storing
from turntrack.intake.feeds import Feed
from turntrack.monitor.demo import CALLS_AT_ONCE, Demo
from turntrack.monitor.posting import MAX_REQUEST_BYTES
from turntrack.monitor.web import make_app


async def test_the_replies_hold_the_updates_that_the_tracker_gives():
    events = traffic(5)
    async with serving() as (_, client):
        replies = [await post(client, events[0]), await post(client, events[1:])]
        assert values([update for reply in replies for update in reply["updates"]]) == values(plain(tracked(events)))
        call = (await (await client.get(f"/api/calls/{replies[0]['call']}")).json())["call"]
        assert (call["session_id"], call["ended"], len(call["lines"])) == (events[0]["session_id"], "end", 12)
        assert [update["type"] for update in (await post(client, events[0]))["updates"]] == ["refusal"]


async def test_a_bad_request_says_why_and_applies_nothing():
    async with serving() as (source, client):
        reason = await post(client, [say("a", HOTEL), {"session_id": "a", "speaker": "agent"}], 400)
        assert reason == "event 2 of 2: an utterance needs `text`"
        assert "not a JSON object" in await post(client, [say("a", HOTEL), [say("b", HOTEL)]], 400)
        assert "larger than" in await post(client, [say("a", "x" * 600_000)], 400)
        headers = {"Content-Type": "application/json"}
        for body, status in ((b"[{", 400), (b"[" * 100_000, 400), (b"", 400), (b" " * (MAX_REQUEST_BYTES + 1), 413)):
            assert (await client.post("/api/events", data=body, headers=headers)).status == status
        assert (await client.post("/api/events", data=say("a", HOTEL))).status == 415
        assert not source.board.live


@pytest.mark.parametrize("kind", ["application/json", "application/x-ndjson", "application/jsonl"])
async def test_json_lines_are_taken_as_a_list_is(kind):
    events, headers = traffic(2), {"Content-Type": kind}
    lines = "\r\n".join(map(json.dumps, events)) + "\n\n"
    async with serving() as (source, client):
        refused = await client.post("/api/events", data=lines + '{"session', headers=headers)
        assert (refused.status, source.board.live) == (400, {})
        assert (await refused.text()).startswith("event 27 of 27: the event is not JSON")
        reply = await (await client.post("/api/events", data=lines, headers=headers)).json()
        assert values(reply["updates"]) == values(plain(tracked(events)))
        indented = await client.post("/api/events", data=json.dumps(say("a", HOTEL), indent=2), headers=headers)
        assert (await indented.json())["updates"][0]["text"] == HOTEL


async def test_alerted_is_read_as_true_or_false(tmp_path):
    async with serving(storing=Storing(tmp_path / "calls.db")) as (_, client):
        await post(client, [say("a", HOTEL), say("b", MANAGER), start("c"), say("d", MANAGER), end("c"), end("d")])
        for route in ("/api/calls", "/api/history"):
            for query, count in (("", 2), ("alerted=False", 2), ("alerted=0", 2), ("alerted", 1), ("alerted=true", 1)):
                assert (await (await client.get(f"{route}?{query}")).json())["matching"] == count
            assert (await client.get(f"{route}?alerted=perhaps")).status == 400


async def test_past_the_cap_open_calls_go_on_and_new_ones_wait():
    async with serving(max_calls=2) as (source, client):
        await post(client, [say("a", HOTEL), start("b")])
        assert "--max-calls" in await post(client, [say("a", HOTEL), say("c", HOTEL)], 429)
        assert (await post(client, say("a", HOTEL)))["updates"][0]["turn"] == 1
        await post(client, [end("b"), say("c", HOTEL)])
        assert sorted(call.session_id for call in source.board.live.values()) == ["a", "c"]


async def test_silence_alerts_and_ends_a_call_as_in_a_worker():
    async with serving(max_calls=1, idle_seconds=100) as (source, client):
        source.now = lambda: 1000
        await post(client, say("a", HOTEL))
        for now, ended in ((1050, None), (1100, "idle")):
            source.now = lambda now=now: now
            source.advance()
            call = source.board.find("a")
            assert "Long silence" in call.alerts
            assert call.reason == ended
        await post(client, say("b", HOTEL))


async def test_it_takes_the_workers_options():
    async with serving(feed=Feed(fields={"text": "said.words"}), send_text=False) as (_, client):
        reply = await post(client, {"session_id": "a", "speaker": "customer", "said": {"words": HOTEL}})
        assert reply["updates"][0]["topic"] == "HOTEL"
        assert "hotel room" not in str(reply) + await (await client.get("/api/calls/a")).text()


async def test_a_rule_whose_speaker_never_speaks_is_reported_once(caplog):
    async with serving() as (_, client):
        for _ in range(3):
            await post(client, [say("a", HOTEL, "channel 0")] * 150)
    assert sum("'Asked for a manager' listens to 'customer'" in message for message in caplog.messages) == 1


async def test_changes_are_refused_from_other_origins():
    async with serving() as (source, client):
        alert = (await post(client, say("a", MANAGER)))["updates"][-1]["id"]
        own = str(client.make_url("").origin())
        for origin, status in (("http://other.invalid", 403), ("null", 403), (own, 200)):
            assert not source.board.acknowledged
            await post(client, start("b"), status, headers={"Origin": origin})
            response = await client.post("/api/acknowledgements", json={"alert": alert}, headers={"Origin": origin})
            assert response.status == status
        assert list(source.board.acknowledged) == [alert]
        assert (await client.post("/api/acknowledgements", json={"alert": "x.alert.y"})).status == 404
        assert (await client.post("/api/acknowledgements", json=[alert])).status == 400


@pytest.mark.parametrize("written", ["a+b/c=", "a%2Bb%2Fc%3D"])
async def test_a_token_guards_every_route_and_leaves_the_address(written):
    async with serving(token="a+b/c=") as (_, client):
        for path in ("/", "/api/calls", "/api/calls/a", "/api/model", "/api/critical", "/?token=wrong"):
            assert (await client.get(path)).status == 401
        await post(client, start("a"), 401)
        for scheme, status in (("Bearer", 200), ("bearer", 200), ("BEARER ", 200), ("Basic", 401)):
            await post(client, start("a"), status, headers={"Authorization": f"{scheme} a+b/c="})
        for password, status in (("a+b/c=", 200), ("wrong", 401)):
            await post(client, start("a"), status, headers={"Authorization": encode_basic_auth("anyone", password)})
        for origin, status in (({}, 200), ({"Origin": "http://other.invalid"}, 403)):
            headers = {"Upgrade": "websocket"} | origin
            assert (await client.get(f"/?token={written}", headers=headers, allow_redirects=False)).status == status
        assert (await client.post(f"/api/events?token={written}", json=start("a"), allow_redirects=False)).status == 200
        assert str((await client.get(f"/?token={written}&queue=a")).url.relative()) == "/?queue=a"
        assert (await client.get("/api/calls")).status == 200


async def test_without_a_token_only_loopback_names_are_answered():
    demo = Demo(1)
    async with TestClient(TestServer(make_app(demo, demo.step.manifest))) as client:
        assert (await client.get("/api/calls", headers={"Host": "localhost:1"})).status == 200
        assert (await client.get("/api/calls", headers={"Host": "other.invalid"})).status == 403


def test_the_demo_plays_every_call_of_a_file_in_turn():
    demo = Demo(1, [Event(f"mine{number}", speaker="customer", text=HOTEL) for number in range(CALLS_AT_ONCE + 5)])
    demo.now = lambda: 300
    demo.advance()
    assert len({call.session_id.partition("-")[0] for call in demo.board.ended.values()}) == CALLS_AT_ONCE + 5
