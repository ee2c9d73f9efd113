"""`turntrack listen`: live calls from a WebSocket to events. It keeps no audio."""

import asyncio
import logging
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from turntrack.audio.protocols import ROLES, MediaStream
from turntrack.audio.recognisers import USUAL_SECONDS, Recogniser, RecogniserFailed
from turntrack.audio.sending import MOST_EVENTS, Outbox, Send
from turntrack.audio.sound import RATE, Samples
from turntrack.audio.speech import Speech, SpeechFinder
from turntrack.core.errors import InvalidEvent
from turntrack.core.events import MAX_EVENT_BYTES, MAX_TEXT_CHARS, validate
from turntrack.intake.speakers import Roles
from turntrack.runtime.access import guard
from turntrack.runtime.logs import log_as_json
from turntrack.runtime.serving import serve, stop_on_signals
from turntrack.runtime.twilio import TwilioSignatures

log = logging.getLogger(__name__)
KEYS = "[NUMBER]"  # stands for a run of keypad digits
_PAUSE, _LONGEST_UTTERANCE = 0.5, 15
_STEP = RATE // 8  # samples that are gathered before speech is looked for
_BUSY, _SPEAKING = 0.6, 0.8  # the share of the threads' time that calls may take, and of a call that is speech
_BEHIND_SECONDS = 3  # an utterance that has waited this long shows that the listener is behind
_WAITING_UTTERANCES = 30  # of one call; beyond these its socket is not read
_QUIET_SECONDS, _DEAD_SECONDS, _PARTING_SECONDS = 1, 30, 20


@dataclass(frozen=True)
class Listening:
    recogniser: Recogniser
    language: str | None
    speakers: Mapping[str, str]
    max_calls: int | None
    token: str | None
    signatures: TwilioSignatures | None


class Listener:
    def __init__(self, settings: Listening, outbox: Outbox) -> None:
        self.settings, self.outbox = settings, outbox
        self.roles = Roles(ROLES | dict(settings.speakers))
        recogniser = settings.recogniser
        self.capacity = settings.max_calls or max(
            1, int(recogniser.threads * _BUSY * USUAL_SECONDS / _SPEAKING / recogniser.cost())
        )
        self.calls: dict[web.WebSocketResponse, asyncio.Event] = {}  # each is set once its end has gone to the outbox
        self.is_stopping = False
        self._pool = ThreadPoolExecutor(recogniser.threads)
        self._waiting_since: list[float] = []
        self._registry = CollectorRegistry()
        options: dict[str, Any] = {"namespace": "turntrack", "registry": self._registry}
        self._refused = Counter("refused_calls", "Calls that were turned away", **options)
        self._failed = Counter("lost_utterances", "Utterances that the recogniser failed on", **options)
        self._delay = Histogram("recognition_seconds", "From an utterance's end to its words", **options)
        for name, meaning, value in [
            ("open_calls", "Calls in progress", lambda: len(self.calls)),
            ("call_capacity", "Calls that this listener can carry", lambda: self.capacity),
            ("behind_seconds", "How long the oldest utterance has waited for its words", lambda: self._behind),
            ("waiting_events", "Events that the receiver has yet to take", lambda: len(outbox.waiting)),
            ("dropped_events", "Events that found the outbox full", lambda: outbox.dropped),
        ]:
            Gauge(name, meaning, **options).set_function(value)

    @property
    def _behind(self) -> float:
        return time.monotonic() - min(self._waiting_since, default=time.monotonic())

    def _refusal(self) -> str | None:
        reasons = {
            "it is stopping": self.is_stopping,
            f"it carries {self.capacity} calls already": len(self.calls) >= self.capacity,
            "recognition is behind": self._behind > _BEHIND_SECONDS,
            "too many events wait for the receiver": len(self.outbox.waiting) > MOST_EVENTS / 2,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def app(self) -> web.Application:
        by_token, signatures = guard(self.settings.token), self.settings.signatures

        @web.middleware
        async def access(request: web.Request, handler: Handler) -> web.StreamResponse:
            if request.path == "/readyz":
                return await handler(request)
            is_call = "path" in request.match_info
            if signatures and is_call and (signatures.is_signed(request) or not self.settings.token):
                signatures.check_address(request)
                return await handler(request)
            return await by_token(request, handler)

        async def health(request: web.Request) -> web.Response:
            refusal = self._refusal() if request.path == "/readyz" else None
            return web.json_response({"status": refusal or "ok"}, status=503 if refusal else 200)

        async def metrics(_: web.Request) -> web.Response:
            return web.Response(body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

        app = web.Application(middlewares=[access])
        app.add_routes([web.get("/healthz", health), web.get("/readyz", health), web.get("/metrics", metrics)])
        app.add_routes([web.get("/{path:.*}", self._take_call)])
        return app

    async def _take_call(self, request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(heartbeat=_DEAD_SECONDS, max_msg_size=MAX_EVENT_BYTES, compress=False)
        if not socket.can_prepare(request):
            raise web.HTTPBadRequest(text="This address takes a call's audio by WebSocket.")
        if reason := self._refusal():
            self._refused.inc()
            log.warning("a call is refused, as %s", reason, extra={"is_news": True})
            raise web.HTTPServiceUnavailable(text=f"This listener takes no call now, as {reason}.")
        self.calls[socket] = asyncio.Event()
        try:
            await socket.prepare(request)
            await _Call(self, MediaStream(request.query)).follow(socket)
        finally:
            self.calls.pop(socket).set()
        return socket

    def note_waiting(self) -> float:
        """Starts the clock on an utterance that has just ended."""
        self._waiting_since.append(time.monotonic())
        return self._waiting_since[-1]

    async def recognise(self, samples: Samples, language: str | None, since: float) -> tuple[str, str | None]:
        try:
            return await asyncio.wrap_future(self._pool.submit(self.settings.recogniser.utterance, samples, language))
        except RecogniserFailed as error:
            self._failed.inc()
            log.error("an utterance is lost: %s", error)
            return "", language
        finally:
            self._waiting_since.remove(since)
            self._delay.observe(waited := time.monotonic() - since)
            if waited > _BEHIND_SECONDS:
                log.warning("recognition is %.0f s behind, and new calls are refused until it catches up", waited)

    async def hang_up(self) -> None:
        """End every call, and wait until the receiver has their last words."""
        self.is_stopping, calls = True, dict(self.calls)
        await asyncio.gather(*(socket.close(code=WSCloseCode.GOING_AWAY) for socket in calls))
        for has_ended in [*calls.values(), self.outbox.is_empty]:
            await has_ended.wait()


class _Call:
    """One task reads the socket and finds the utterances. Another recognises them in order, and sends the events."""

    def __init__(self, listener: Listener, stream: MediaStream) -> None:
        self._listener, self._stream = listener, stream
        self._finder: SpeechFinder | None = None
        self._gathered: dict[int, list[Samples]] = {}
        self._queue: asyncio.Queue[tuple[Speech, float] | str | None] = asyncio.Queue(_WAITING_UTTERANCES)
        # A second socket may go on with a call, so its utterances must not look like repeats of the first one's.
        self._ids = map(f"{uuid.uuid4().hex[:8]}-{{}}".format, count())

    async def follow(self, socket: web.WebSocketResponse) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send_turns())
            try:
                await self._read(socket)
            except InvalidEvent as error:
                log.warning("a call is closed: %s", error, extra={"is_news": True})
                await socket.close(code=WSCloseCode.UNSUPPORTED_DATA, message=str(error).encode()[:120])
            await self._find_speech(is_last=True)
            await self._queue.put(None)
        if self._finder:
            self._send(type="end")

    async def _read(self, socket: web.WebSocketResponse) -> None:
        stream, opened = self._stream, time.monotonic()
        while not stream.has_stopped:
            try:
                message = await socket.receive(_QUIET_SECONDS)
            except TimeoutError:
                if not stream.tracks and time.monotonic() - opened > _DEAD_SECONDS:
                    raise InvalidEvent(f"no audio came within {_DEAD_SECONDS} s") from None
                await self._find_speech(is_last=True)
                continue
            if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                return
            for track, samples in stream.read(message.data).items():
                self._gathered.setdefault(track, []).append(samples)
            if stream.tracks and not self._finder:
                self._send(type="start", meta=stream.meta or None)
                self._finder = SpeechFinder(len(stream.tracks), _PAUSE, _LONGEST_UTTERANCE)
            if stream.has_keys and self._finder:
                stream.has_keys = False
                await self._queue.put(KEYS)
            if any(sum(map(len, parts)) >= _STEP for parts in self._gathered.values()):
                await self._find_speech()

    async def _find_speech(self, is_last: bool = False) -> None:
        sounds, self._gathered = {track: np.concatenate(parts) for track, parts in self._gathered.items()}, {}
        for speech in self._finder.hear(sounds, is_last) if self._finder else ():
            await self._queue.put((speech, self._listener.note_waiting()))

    async def _send_turns(self) -> None:
        language, last = self._listener.settings.language, None
        while heard := await self._queue.get():
            if isinstance(heard, str):
                if last != KEYS:
                    self._send(speaker=self._role(0), text=KEYS, utterance_id=next(self._ids))
                last = KEYS
                continue
            speech, since = heard
            text, language = await self._listener.recognise(speech.samples, language, since)
            if text:
                last, said = text, {"speaker": self._role(speech.channel), "text": text[:MAX_TEXT_CHARS]}
                self._send(**said, utterance_id=next(self._ids), audio_time=round(speech.start, 2))

    def _role(self, track: int) -> str:
        name = self._stream.tracks[track]
        return self._listener.roles.of(name) or name

    def _send(self, **fields: Any) -> None:
        self._listener.outbox.put(validate({"session_id": self._stream.session_id, **fields}))


async def run_listener(settings: Listening, sending: AbstractAsyncContextManager[Send], host: str, port: int) -> None:
    log_as_json()
    async with sending as send:
        listener, stop = Listener(settings, Outbox(send)), stop_on_signals()
        sender = asyncio.create_task(listener.outbox.run())
        sender.add_done_callback(lambda _: stop.ask("the receiver refused events"))
        async with serve(listener.app(), host, port) as bound:
            log.info("listening at ws://%s:%s/, for up to %d calls at once", host, bound, listener.capacity)
            await stop.wait()
            with suppress(TimeoutError):
                await asyncio.wait_for(listener.hang_up(), 0 if sender.done() else _PARTING_SECONDS)
        if lost := len(listener.outbox.waiting):
            log.error("%d events are lost, as the receiver did not take them before the stop", lost)
        sender.cancel()
        with suppress(asyncio.CancelledError):
            await sender
    stop.log_done()
