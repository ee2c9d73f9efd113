"""The monitor without Kafka: the sample calls on a loop, and turns typed into the page."""

import asyncio
import heapq
import itertools
import threading
import time
import webbrowser
from contextlib import suppress

import msgspec
from aiohttp import web

from turntrack.core.errors import InvalidEvent
from turntrack.core.events import Event
from turntrack.core.session import Session
from turntrack.core.updates import Refusal, Update, call_of
from turntrack.intake.feeds import Feed
from turntrack.intake.pacing import schedule
from turntrack.monitor.board import Board
from turntrack.monitor.web import as_json, make_app
from turntrack.runtime.serving import serve, stop_on_signals
from turntrack.step import Arrival, Settings, Step
from turntrack_models import SAMPLE_CALLS, SAMPLE_RULES

_STAGGER_SECONDS = 7.0
_PAUSE_SECONDS = 15.0
_HEAD_START = 100.0  # so that the page opens on calls under way


class Demo:
    """Its clock runs `speed` times as fast as ours."""

    def __init__(self, speed: float) -> None:
        self.board, self.step = Board(), Step(Settings(rules=SAMPLE_RULES))
        self._speed, self._began = speed, time.monotonic()
        self._sessions: dict[str, Session] = {}
        self._numbers = itertools.count()
        self._due: list[tuple[float, int, Event]] = []
        self._scripts: dict[str, list[Event]] = {}
        self._playing: dict[str, str] = {}
        self._call_numbers = itertools.count(1)
        for line in SAMPLE_CALLS.read_bytes().splitlines():
            (event,) = Feed().decode(line)
            self._scripts.setdefault(str(event.session_id), []).append(event)
        for index, script in enumerate(self._scripts):
            self._plan(script, index * _STAGGER_SECONDS)

    def now(self) -> float:
        return _HEAD_START + self._speed * (time.monotonic() - self._began)

    def trouble(self) -> None:
        return None

    def _plan(self, script: str, start: float) -> None:
        name = f"{script}-{next(self._call_numbers)}"
        self._playing[name] = script
        for seconds, event in schedule(self._scripts[script], 1):
            heapq.heappush(
                self._due, (start + seconds, next(self._numbers), msgspec.structs.replace(event, session_id=name))
            )

    def advance(self) -> None:
        now = self.now()
        while self._due and self._due[0][0] <= now:
            moment, _, event = heapq.heappop(self._due)
            self._track(event, moment)
            if event.type == "end":
                self._plan(self._playing.pop(str(event.session_id)), moment + _PAUSE_SECONDS)
        for name, session in list(self._sessions.items()):
            if session.ended:
                del self._sessions[name]
            elif name in self._playing:
                updates, self._sessions[name] = self.step.wait(session, now - (session.time or 0))
                self._show(updates, now)
        self.board.forget_before(now - 3600 * max(1, self._speed))

    def _track(self, event: Event, moment: float, timed: bool = True) -> list[Update]:
        arrival = Arrival(str(event.session_id), event, moment if timed else None, next(self._numbers))
        (updates,) = self.step.run([arrival], self._sessions)
        self._show(updates, moment)
        return updates

    def _show(self, updates: list[Update], moment: float) -> None:
        for update in updates:
            if not isinstance(update, Refusal):
                self.board.apply(update, moment)

    async def typed(self, request: web.Request) -> web.Response:
        """Takes an event. It is untimed, since a pause for typing is no silence."""
        if request.content_type != "application/json":  # which another site's form cannot send
            raise web.HTTPUnsupportedMediaType(text="Send the event as application/json.")
        try:
            events = Feed().decode(await request.read())
        except InvalidEvent as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        updates = [update for event in events for update in self._track(event, self.now(), timed=False)]
        return as_json({"call": call_of(updates[0]) if updates else None})


async def run_demo(port: int, browser: bool, speed: float) -> None:
    demo, stop = Demo(speed), stop_on_signals()
    demo.advance()
    app = make_app(demo, demo.step.manifest, demo=True)
    app.router.add_post("/api/events", demo.typed)
    async with serve(app, "127.0.0.1", port) as bound:
        address = f"http://127.0.0.1:{bound}/"
        print(f"The sample calls are live at {address} (Ctrl-C stops them)", flush=True)
        if browser:  # a terminal's browser would block
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        while not stop.is_set():
            demo.advance()
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), 0.1)
