import asyncio
from contextlib import ExitStack

import aiohttp
import numpy as np
import pytest
from twilio.request_validator import RequestValidator

from benchmarks.speaking import RATE
from deploy.local_kafka import free_port
from examples.play import messages, mu_law_tracks, play
from tests.audio.conftest import CALL
from tests.kafka.cluster import Service
from tests.notify.receiver import Receiver
from tests.processes import COMMAND
from tests.support import wait_until

RULE = '[[rule]]\nname = "Wants a manager"\nwhen = "said"\nphrases = ["manager"]\nspeaker = "customer"\n'
SPEAKERS = [speaker for speaker, _ in CALL]


@pytest.fixture
def start(tmp_path):
    def start(name, *options, port=None, **env):
        port = port or free_port()
        command = [*COMMAND, name, "--port", str(port), *map(str, options)]
        service = Service(command, port, tmp_path / f"{name}.log", env)
        services.callback(service.kill)
        service.url = f"ws://127.0.0.1:{port}/media"
        return service.ready("/healthz")

    with ExitStack() as services:
        yield start


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def listener(start, server, receiver):
    return start("listen", "--to", receiver.url, "--recogniser", server.url, "--max-calls", 1)


def ended(receiver):
    """The events, once a call has ended."""

    def events():
        return [event for body in receiver.bodies for event in body]

    wait_until(lambda: any(event.get("type") == "end" for event in events()))
    return events()


def test_a_recording_becomes_an_alert_by_way_of_a_broker_and_a_worker(pipeline, call, whisper):
    pipeline.rules.write_text(RULE)
    pipeline.worker().ready()
    listener = pipeline.start("listen", "--recogniser", whisper).ready("/readyz")
    asyncio.run(play(call.file, f"ws://127.0.0.1:{listener.port}/", call="CA1", speed=4))
    (summary,) = pipeline.wait_for("sessions", 1)
    turns = pipeline.wait_for("topics", len(CALL))
    assert (summary["session_id"], summary["alerts"], summary["turns"]) == ("CA1", ["Wants a manager"], len(CALL))
    assert [turn["speaker"] for turn in turns] == SPEAKERS and "[NUMBER]" in turns[3]["text"]
    assert [turn["audio_time"] for turn in turns] == pytest.approx(call.times[:, 0], abs=0.5)
    assert listener.metric("turntrack_call_capacity") >= 1 and "manager" not in listener.log
    listener.stop()


async def test_pcm_in_any_pieces_hides_keys_and_a_dropped_socket_ends_after_the_last_words(listener, receiver, call):
    sound = (call.sound[:, : int(call.times[1, 1] * RATE)].T * 32767).astype("<i2").tobytes()
    facts = {"callSid": "J1", "sampleRate": RATE, "mixType": "stereo", "from": "+15551234567", "queue": "Cards"}
    async with aiohttp.ClientSession() as client:
        socket = await client.ws_connect(listener.url)
        await socket.send_json(facts)
        for place in range(0, len(sound), 4001):
            await socket.send_bytes(sound[place : place + 4001])
        for key in "4821":
            await socket.send_json({"event": "dtmf", "dtmf": key})
    events = ended(receiver)
    assert events[0] == {"session_id": "J1", "type": "start", "meta": {"queue": "Cards"}}
    said = [(event["speaker"], event["text"]) for event in events[1:-1]]
    assert said == [("agent", "some words"), ("customer", "[NUMBER]"), ("customer", "some words")]
    assert events[-1] == {"session_id": "J1", "type": "end"}


async def test_a_track_that_sends_nothing_in_silence_keeps_its_times(listener, receiver, call):
    async with aiohttp.ClientSession() as client, client.ws_connect(listener.url) as socket:
        for second, message in messages("CA2", mu_law_tracks(call.file)):
            is_silent = np.abs(call.sound[1, int(second * RATE) - 160 : int(second * RATE)]).sum() == 0
            if not (message.get("media", {}).get("track") == "outbound" and is_silent):
                await socket.send_json(message)
    turns = ended(receiver)[1:-1]
    assert [turn["speaker"] for turn in turns] == SPEAKERS
    assert [turn["audio_time"] for turn in turns] == pytest.approx(call.times[:, 0], abs=0.5)


async def test_a_full_listener_refuses_a_call_and_a_bad_message_closes_only_its_own(listener):
    async with aiohttp.ClientSession() as client:
        first = await client.ws_connect(listener.url)
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await client.ws_connect(listener.url)
        assert (listener.get("/readyz")[0], listener.get("/healthz")[0]) == (503, 200)
        assert listener.metric("turntrack_refused_calls_total") == 1 and "a call is refused" in listener.log

        await first.send_json({"event": "start", "start": {"callSid": "x" * 999}})
        assert (await first.receive()).data == aiohttp.WSCloseCode.UNSUPPORTED_DATA
    wait_until(lambda: listener.get("/readyz")[0] == 200)


async def test_a_listener_that_falls_behind_says_so_and_takes_no_call(start, server, receiver, call):
    listener = start("listen", "--to", receiver.url, "--recogniser", server.url, "--max-calls", 9)
    server.may_answer.clear()
    playing = asyncio.create_task(play(call.file, listener.url, speed=100))
    await asyncio.to_thread(wait_until, lambda: "behind" in listener.get("/readyz")[1])
    server.may_answer.set()
    await playing
    assert len(ended(receiver)) == len(CALL) + 2 and "s behind" in listener.log


def test_turns_wait_for_a_server_that_is_away(start, server, call):
    port = free_port()
    listener = start("listen", "--to", f"http://127.0.0.1:{port}", "--recogniser", server.url)
    asyncio.run(play(call.file, listener.url, call="late", speed=100))
    wait_until(lambda: listener.metric("turntrack_waiting_events") == len(CALL) + 2)
    wall = start("serve", port=port)
    wait_until(lambda: listener.metric("turntrack_waiting_events") == 0)
    assert wall.get("/api/calls/late")[1].count("some words") >= len(CALL)


async def test_a_stop_ends_the_open_calls(listener, receiver, call):
    async with aiohttp.ClientSession() as client, client.ws_connect(f"{listener.url}?session_id=open") as socket:
        await socket.send_bytes((call.sound[1, : 3 * RATE] * 32767).astype("<i2").tobytes())
        wait_until(lambda: len(receiver.bodies) > 1)
        await asyncio.gather(socket.receive(), asyncio.to_thread(listener.stop))
    assert [event.get("type") for event in ended(receiver)] == ["start", None, "end"]


@pytest.mark.slow
async def test_a_call_needs_the_token_or_twilios_signature(start, server, receiver):
    options = "--to", receiver.url, "--recogniser", server.url, "--public-url", "wss://calls.example.com"
    listener = start("listen", *options, "--max-calls", 9, TURNTRACK_TOKEN="ours", TURNTRACK_TWILIO_TOKEN="theirs")

    def signed(token):
        return {"X-Twilio-Signature": RequestValidator(token).compute_signature("wss://calls.example.com/media", {})}

    async def status(headers):
        try:
            await (await client.ws_connect(listener.url, headers=headers)).close()
        except aiohttp.WSServerHandshakeError as error:
            return error.status
        return 101

    bearer, basic = {"Authorization": "Bearer ours"}, {"Authorization": "Basic YW55Om91cnM="}
    async with aiohttp.ClientSession() as client:
        assert [await status(headers) for headers in (signed("theirs"), bearer, basic)] == [101] * 3
        refused = {}, signed("wrong"), bearer | {"Origin": "http://example.com"}
        assert [await status(headers) for headers in refused] == [401, 403, 403]
    assert listener.get("/metrics")[0] == 401
