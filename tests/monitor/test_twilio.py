"""Twilio's callbacks, signed by its own library."""

import json
import time
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer, make_mocked_request
from twilio.request_validator import RequestValidator

from tests.monitor.boards import running, serving
from turntrack.history.store import Storing
from turntrack.intake.calls import HANGUP_SECONDS
from turntrack.intake.feeds import Feed
from turntrack.monitor.local import LocalSource
from turntrack.runtime.twilio import FORM, TwilioSignatures
from turntrack.step import Settings

TWILIO = RequestValidator("auth-token")
WORDS = "Perdí mi maleta & 1+1=2"
SAID = {"CallSid": "CA1", "TranscriptionEvent": "transcription-content", "SequenceId": "2", "Final": "true"}
SAID |= {"Track": "inbound_track", "TranscriptionData": json.dumps({"transcript": WORDS}, ensure_ascii=False), "To": ""}
HUNG_UP = {"CallSid": "CA1", "CallStatus": "completed"}


@asynccontextmanager
async def checking(public_url=None):
    source = LocalSource(Settings(), Feed("twilio"), signatures=TwilioSignatures("auth-token", public_url))
    async with TestClient(TestServer(source.app("wallboard-token"))) as client:
        yield source, client


def signed(url, fields, validator=TWILIO):
    return {"X-Twilio-Signature": validator.compute_signature(str(url), fields)}


async def test_forms_make_a_call_from_its_start_to_its_status_callback():
    async with serving(feed=Feed("twilio")) as (source, client):
        forms = [{"CallSid": "CA1", "TranscriptionEvent": "transcription-started"}, SAID | {"Final": "false"}]
        for form in (*forms, SAID, SAID, HUNG_UP):
            assert (await client.post("/api/events", data=form)).status == 200
        source.now = lambda: time.time() + HANGUP_SECONDS
        source.advance()
        call = source.board.find("CA1")
        assert ([line.text for line in call.lines.values()], call.reason) == ([WORDS], "end")
        assert (await client.post("/api/events", data=b"CallSid=%ff", headers={"Content-Type": FORM})).status == 400
        assert (await client.post("/api/events", data=SAID, headers={"Origin": "http://example.com"})).status == 403


async def test_words_that_lag_the_hang_up_join_their_call_even_across_a_restart(tmp_path):
    storing, late = Storing(tmp_path / "calls.db"), SAID | {"SequenceId": "3"}
    async with serving(feed=Feed("twilio"), storing=storing) as (source, client):
        source.now = lambda: 1000
        for form in (SAID, HUNG_UP):
            await client.post("/api/events", data=form)
    async with serving(feed=Feed("twilio"), storing=storing) as (source, client):
        source.now = lambda: 1009
        source.advance()
        await client.post("/api/events", data=late)
        assert source.board.find("CA1").ended is None
        source.now = lambda: 1010
        source.advance()
        (row,) = (await (await client.get("/api/history")).json())["calls"]
        assert (len(source.board.find("CA1").lines), row["ended"], row["seconds"]) == (2, "end", 9)


async def test_a_stop_without_a_store_cuts_the_wait_short():
    async with serving(feed=Feed("twilio")) as (source, client), running(source):
        for form in (SAID, HUNG_UP):
            await client.post("/api/events", data=form)
    assert source.board.find("CA1").reason == "end"


@pytest.mark.parametrize(
    ("public_url", "host", "told"),
    [
        (None, "calls.example.com", "https://calls.example.com"),
        (None, "calls.example.com", "https://calls.example.com:443"),
        (None, "calls.example.com:8600", "http://calls.example.com:8600"),
        ("https://example.com/turntrack/", "internal:8600", "https://example.com/turntrack"),
    ],
)
async def test_a_signature_stands_in_for_the_token_behind_a_proxy_too(public_url, host, told):
    async with checking(public_url) as (source, client):
        headers = signed(f"{told}/api/events?site=a%20b", SAID) | {"Host": host}
        assert (await client.post("/api/events?site=a%20b", data=SAID, headers=headers)).status == 200
        assert source.board.find("CA1").lines[0].text == WORDS
        assert (await client.get("/api/calls", headers=headers)).status == 401


async def test_without_the_right_signature_nothing_is_applied():
    async with checking() as (source, client):
        url = client.make_url("/api/events")
        for headers in (
            {"Authorization": "Bearer wallboard-token"},
            {"X-Twilio-Signature": "é"},
            signed(url, SAID, RequestValidator("another-token")),
            signed(url, SAID | {"Track": "outbound_track"}),
            signed(f"{url}?other=1", SAID),
        ):
            assert (await client.post("/api/events", data=SAID, headers=headers)).status == 403
        assert (await client.post("/api/events", json=SAID, headers=signed(url, {}))).status == 403
        assert not source.board.live


async def test_json_is_signed_through_its_hash():
    async with checking() as (_, client):
        path = f"/api/events?bodySHA256={TWILIO.compute_hash(json.dumps(SAID))}"
        headers = signed(client.make_url(path), {})
        assert (await client.post(path, json=SAID | {"CallSid": "CA2"}, headers=headers)).status == 403
        assert (await client.post(path, json=SAID, headers=headers)).status == 200


def test_a_handshake_is_signed_by_its_address_alone():
    def check(told):
        headers = signed(told, {}) | {"Host": "example.com"}
        TwilioSignatures("auth-token").check_address(make_mocked_request("GET", "/audio", headers))

    check("wss://example.com/audio")
    check("wss://example.com/audio/")
    with pytest.raises(web.HTTPForbidden):
        check("wss://example.com/other")
