"""Takes the events that are posted to `serve`. A long list is tracked in batches, between which others get a turn."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Iterator, Sequence, Set
from contextlib import asynccontextmanager, nullcontext
from itertools import chain
from typing import Protocol

import msgspec
from aiohttp import web

from turntrack.core.errors import InvalidEvent
from turntrack.core.events import Event
from turntrack.core.updates import Update, call_of
from turntrack.history.database import StoreError
from turntrack.intake.feeds import Feed
from turntrack.monitor.web import as_json, require_json
from turntrack.runtime.serving import give_way
from turntrack.runtime.twilio import FORM, TwilioSignatures, form_as_json
from turntrack.runtime.uploads import SMALL_BYTES, STALL_SECONDS, Uploads

MAX_REQUEST_BYTES = 4 << 20
BATCH_EVENTS = 250
_BATCH_CHARS = 32_768
_JSON_LINES = ("application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines")


class EventTaker(Protocol):
    @property
    def open_calls(self) -> Set[str]:
        """Their session ids."""

    def now(self) -> float: ...

    async def take(self, events: Sequence[Event], moment: float) -> list[Update]: ...


class Posting:
    def __init__(
        self, source: EventTaker, feed: Feed, max_calls: int, signatures: TwilioSignatures | None = None
    ) -> None:
        self._source, self._feed, self._max_calls = source, feed, max_calls
        self.signatures = signatures
        self.busy: set[str] = set()  # the session ids of the requests under way
        self._freed = asyncio.Condition()
        self._uploads = Uploads(MAX_REQUEST_BYTES)
        self._large = asyncio.Lock()  # as events, a body takes ten times its size

    async def handle(self, request: web.Request) -> web.StreamResponse:
        """Takes one event, a list or JSON Lines, which are checked whole before any is applied."""
        is_form = self._feed.shape == "twilio" and request.content_type == FORM
        if not is_form and request.content_type not in _JSON_LINES:
            require_json(request)
        if self.signatures:
            self.signatures.require_header(request)
        async with self._uploads.body(request) as body:
            if self.signatures:
                self.signatures.check(request, body)
            async with self._large if len(body) > SMALL_BYTES else nullcontext():
                reply = await self._track(await self._decode(form_as_json(body) if is_form else body))
            return await reply.send(request)

    async def _decode(self, body: bytes) -> list[Event]:
        if body.lstrip().startswith(b"["):
            try:
                records = [bytes(record) for record in msgspec.json.decode(body, type=list[msgspec.Raw])]
            except (ValueError, RecursionError):
                raise web.HTTPBadRequest(text="the list of events is not JSON") from None
        elif _is_json_lines(body):
            records = [line for line in body.splitlines() if line.strip()]
        else:
            return self._events_of(body, "")
        events = []
        for number, record in enumerate(records, 1):
            events += self._events_of(record, f"event {number} of {len(records)}: ")
            if number % (10 * BATCH_EVENTS) == 0:
                await give_way()
        return events

    def _events_of(self, record: bytes, place: str) -> list[Event]:
        try:
            return self._feed.decode(record)
        except InvalidEvent as error:
            raise web.HTTPBadRequest(text=f"{place}{error}") from None

    async def _track(self, events: list[Event]) -> "_Reply":
        reply, applied = _Reply(), 0
        async with self._reserving(events):
            moment = self._source.now()
            for batch in _batches(events):
                if applied:
                    await give_way()
                try:
                    reply.add(await self._source.take(batch, moment))
                except StoreError as error:
                    fate = f"Only the first {applied:,} events were" if applied else "Nothing was"
                    raise web.HTTPServiceUnavailable(text=f"{fate} applied, since {error}") from None
                applied += len(batch)
        return reply

    @asynccontextmanager
    async def _reserving(self, events: list[Event]) -> AsyncIterator[None]:
        """A request has its calls to itself, so that no other's turns come between its own."""
        named = {str(event.session_id) for event in events}
        async with self._freed:
            await self._freed.wait_for(lambda: named.isdisjoint(self.busy))
            self._check_room(named, {str(event.session_id) for event in events if event.type == "end"})
            self.busy |= named
        try:
            yield
        finally:
            self.busy -= named
            async with self._freed:
                self._freed.notify_all()

    def _check_room(self, named: set[str], ending: set[str]) -> None:
        open_calls = self._source.open_calls
        growth = len(named - ending - open_calls) - len(ending & open_calls)
        if growth > 0 and len(open_calls) + len(self.busy - open_calls) + growth > self._max_calls:
            raise web.HTTPTooManyRequests(
                text=f"at most {self._max_calls:,} calls may be open: end some, or raise --max-calls"
            )


def _is_json_lines(body: bytes) -> bool:
    """One event may be spread over several lines too, but then its first line is not whole."""
    first, _, rest = body.strip().partition(b"\n")
    try:
        return bool(rest and msgspec.json.decode(first, type=msgspec.Raw))
    except (ValueError, RecursionError):
        return False


def _batches(events: list[Event]) -> Iterator[list[Event]]:
    batch: list[Event] = []
    chars = 0
    for event in events:
        if len(batch) == BATCH_EVENTS or chars >= _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
        batch.append(event)
        chars += len(event.text or "")
    yield batch


class _Reply:
    """All but the last batch's updates wait compressed, since they can be hundreds of times the request's size."""

    def __init__(self) -> None:
        self._call: str | None = None
        self._earlier: list[bytes] = []
        self._last: list[Update] = []

    def add(self, updates: list[Update]) -> None:
        if updates:
            if self._last:
                self._earlier.append(zlib.compress(_as_items(self._last) + b",", 1))
            self._call, self._last = self._call or call_of(updates[0]), updates

    async def send(self, request: web.Request) -> web.StreamResponse:
        if not self._earlier:
            return as_json({"call": self._call, "updates": self._last})
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        head = b'{"call":%b,"updates":[' % msgspec.json.encode(self._call)
        try:
            await response.prepare(request)
            for piece in chain([head], map(zlib.decompress, self._earlier), [_as_items(self._last) + b"]}"]):
                await asyncio.wait_for(response.write(piece), STALL_SECONDS)
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()
        return response


def _as_items(updates: list[Update]) -> bytes:
    """A JSON list without its brackets."""
    return msgspec.json.encode(updates)[1:-1]
