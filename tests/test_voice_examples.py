"""The examples for voice agents, driven by their libraries' own objects. `make voice` installs those."""

import asyncio
import itertools
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from examples.sender import Sender
from turntrack.intake.feeds import Feed
from turntrack.monitor.local import LocalSource
from turntrack.step import Settings

SAID = [("agent", "Hello, how can I help?"), ("customer", "I lost my bank card")]


@pytest.fixture
async def source(monkeypatch):
    source = LocalSource(Settings(), Feed())
    async with TestServer(source.app("a-token"), host="127.0.0.1") as server:
        monkeypatch.setenv("TURNTRACK_URL", f"http://127.0.0.1:{server.port}")
        monkeypatch.setenv("TURNTRACK_TOKEN", "a-token")
        yield source


def assert_has_the_call(source):
    call = source.board.find("call-1")
    assert ([(line.speaker, line.text) for line in call.transcript.in_order()], call.reason) == (SAID, "end")


async def test_the_sender_tries_again_in_order_and_no_turn_counts_twice(monkeypatch):
    source, tries = LocalSource(Settings(), Feed()), itertools.count()

    @web.middleware
    async def unsteady(request, handler):
        number = next(tries)
        response = None if number == 0 else await handler(request)  # the second is applied, and its answer is lost
        return web.Response(status=503) if number < 2 else response

    app = source.app(None)
    app.middlewares.append(unsteady)
    async with TestServer(app, host="127.0.0.1") as server:
        monkeypatch.setenv("TURNTRACK_URL", f"http://127.0.0.1:{server.port}")
        sender = Sender("call-1")
        for speaker, text in SAID:
            sender.say(speaker, text)
        await sender.end()
        assert_has_the_call(source)


async def test_a_livekit_agent(source):
    agents = pytest.importorskip("livekit.agents", reason="run make voice")
    from examples.livekit_agent import track

    at_shutdown, session = [], agents.AgentSession(vad=None)
    track(SimpleNamespace(job=SimpleNamespace(id="call-1"), add_shutdown_callback=at_shutdown.append), session)
    for item in (
        agents.ChatMessage(role="system", content=["You are a helper."]),
        agents.llm.AgentHandoff(new_agent_id="billing"),
        agents.ChatMessage(role="assistant", content=[SAID[0][1]]),
        agents.ChatMessage(role="user", content=[SAID[1][1]]),
    ):
        session.emit("conversation_item_added", agents.ConversationItemAddedEvent(item=item))
    await at_shutdown[0]()
    assert_has_the_call(source)


async def test_a_pipecat_pipeline(source):
    frames = pytest.importorskip("pipecat.frames.frames", reason="run make voice")
    from pipecat.pipeline.pipeline import Pipeline
    from pipecat.pipeline.worker import PipelineWorker
    from pipecat.processors.aggregators.llm_context import LLMContext
    from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
    from pipecat.turns.user_turn_strategies import ExternalUserTurnStrategies
    from pipecat.workers.runner import WorkerRunner

    from examples.pipecat_pipeline import track

    params = LLMUserAggregatorParams(user_turn_strategies=ExternalUserTurnStrategies())
    aggregators = LLMContextAggregatorPair(LLMContext(), user_params=params)
    worker = PipelineWorker(Pipeline([aggregators.user(), aggregators.assistant()]))
    track("call-1", aggregators, worker)

    async def speak(turns, *spoken):
        await worker.queue_frames(spoken)
        while len(getattr(source.board.find("call-1"), "lines", ())) < turns:
            await asyncio.sleep(0.02)

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    async with asyncio.timeout(30), asyncio.TaskGroup() as tasks:
        tasks.create_task(runner.run())
        reply = frames.LLMFullResponseStartFrame(), frames.LLMTextFrame(SAID[0][1]), frames.LLMFullResponseEndFrame()
        await speak(1, *reply)
        heard = frames.TranscriptionFrame(SAID[1][1], "caller", "2026-01-01T09:00:00Z")
        await speak(2, frames.UserStartedSpeakingFrame(), heard, frames.UserStoppedSpeakingFrame())
        await worker.queue_frame(frames.EndFrame())
    assert_has_the_call(source)
