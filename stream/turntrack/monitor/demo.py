"""The one-process server with traffic of its own: recorded calls on a loop, and turns typed into the page."""

import heapq
import itertools
import threading
import time
import webbrowser
from collections import deque
from collections.abc import Sequence

import msgspec

from turntrack.core.events import Event
from turntrack.intake.feeds import Feed
from turntrack.intake.pacing import schedule
from turntrack.monitor.local import LocalSource
from turntrack.runtime.serving import serve, stop_on_signals
from turntrack.step import Settings
from turntrack_models import SAMPLE_CALLS, SAMPLE_RULES

CALLS_AT_ONCE = 20
_STAGGER_SECONDS = 7.0
_PAUSE_SECONDS = 15.0
_HEAD_START = 100.0  # so that the page opens on calls under way


class Demo(LocalSource):
    """Its clock runs `speed` times as fast as ours. By default it plays the sample calls under the sample rules."""

    timed = False  # a pause for typing is no silence

    def __init__(self, speed: float, events: Sequence[Event] | None = None, settings: Settings | None = None) -> None:
        super().__init__(settings or Settings(rules=SAMPLE_RULES), Feed())
        self._memory *= max(1, speed)
        self._speed, self._began = speed, time.monotonic()
        self._numbers = itertools.count()
        self._plays = itertools.count(1)
        self._planned: list[tuple[float, int, Event]] = []
        self._playing: dict[str, list[Event]] = {}
        self._waiting = deque(_scripts(_samples() if events is None else events))
        for index in range(min(len(self._waiting), CALLS_AT_ONCE)):
            self._plan(index * _STAGGER_SECONDS)

    def now(self) -> float:
        return _HEAD_START + self._speed * (time.monotonic() - self._began)

    def _plan(self, start: float) -> None:
        """Play the next recording from this moment, under a name of its own."""
        script = self._waiting.popleft()
        name = f"{script[0].session_id}-{next(self._plays)}"
        self._playing[name] = script
        for seconds, event in schedule(script, 1):
            renamed = msgspec.structs.replace(event, session_id=name)
            heapq.heappush(self._planned, (start + seconds, next(self._numbers), renamed))

    def advance(self) -> None:
        now = self.now()
        while self._planned and self._planned[0][0] <= now:
            moment, _, event = heapq.heappop(self._planned)
            self.track([event], moment)
            if event.type == "end":
                self._waiting.append(self._playing.pop(str(event.session_id)))
                self._plan(moment + _PAUSE_SECONDS)
        super().advance()


def _samples() -> list[Event]:
    return [event for line in SAMPLE_CALLS.read_bytes().splitlines() for event in Feed().decode(line)]


def _scripts(events: Sequence[Event]) -> list[list[Event]]:
    """Each call's events, with exactly one end, which comes last."""
    scripts: list[list[Event]] = []
    unended: dict[str, list[Event]] = {}
    for event in events:
        name = str(event.session_id)
        unended.setdefault(name, []).append(event)
        if event.type == "end":
            scripts.append(unended.pop(name))
    return scripts + [[*script, Event(name, "end")] for name, script in unended.items()]


async def run_demo(
    port: int, browser: bool, speed: float, events: Sequence[Event] | None = None, settings: Settings | None = None
) -> None:
    demo, stop = Demo(speed, events, settings), stop_on_signals()
    demo.advance()
    async with serve(demo.app(token=None, demo=True), "127.0.0.1", port) as bound:
        address = f"http://127.0.0.1:{bound}/"
        print(
            f"{'The sample' if events is None else 'Your'} calls are live at {address} (Ctrl-C stops them)", flush=True
        )
        if browser:  # a terminal's browser would block
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        await demo.run_until(stop)
