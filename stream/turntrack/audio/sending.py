"""Holds a listener's events until Kafka or `serve` has taken them."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import islice

import aiohttp
import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.core.events import Event

log = logging.getLogger(__name__)
MOST_EVENTS = 100_000  # that wait while the receiver is away
_EVENTS_AT_ONCE, _RETRY_SECONDS = 200, 1
Send = Callable[[Sequence[Event]], Awaitable[None]]  # returns once the receiver has them, however long that takes


class Outbox:
    def __init__(self, send: Send) -> None:
        self._send, self.waiting, self.dropped = send, deque[Event](), 0
        self._has_events, self.is_empty = asyncio.Event(), asyncio.Event()
        self.is_empty.set()

    def put(self, event: Event) -> None:
        if len(self.waiting) >= MOST_EVENTS:
            self.dropped += 1
            log.error("an event is dropped, as %d already wait for the receiver", MOST_EVENTS)
            return
        self.waiting.append(event)
        self._has_events.set()
        self.is_empty.clear()

    async def run(self) -> None:
        while await self._has_events.wait():
            events = list(islice(self.waiting, _EVENTS_AT_ONCE))
            await self._send(events)
            for _ in events:
                self.waiting.popleft()
            if not self.waiting:
                self._has_events.clear()
                self.is_empty.set()


@asynccontextmanager
async def sending_to_server(url: str, token: str | None) -> AsyncIterator[Send]:
    """A repeated utterance does no harm, since it has an id."""
    if not url.startswith(("http://", "https://")):
        raise TurntrackError("--to takes the address of `turntrack serve`, such as http://127.0.0.1:8600")
    address = url.rstrip("/").removesuffix("/api/events") + "/api/events"
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    async def post(events: Sequence[Event]) -> bool:
        try:
            async with client.post(address, data=msgspec.json.encode(events), allow_redirects=False) as reply:
                await reply.read()
        except (aiohttp.ClientError, TimeoutError):
            return False
        if 300 <= reply.status < 500 and reply.status not in (408, 429):
            raise TurntrackError(f"the server at --to answered HTTP {reply.status}: check it and TURNTRACK_TOKEN")
        return reply.status < 300

    async def send(events: Sequence[Event]) -> None:
        while not await post(events):
            log.warning("the server at --to does not take events, so they wait")
            await asyncio.sleep(_RETRY_SECONDS)

    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(total=30)) as client:
        await post([])  # a wrong token shows now, and not in the first call
        yield send
