"""Sends events to the input topic: recorded ones, or those that a listener has just heard."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress

import msgspec
from aiokafka.partitioner import DefaultPartitioner

from turntrack.core.events import Event
from turntrack.kafka.client.connection import Connection
from turntrack.kafka.client.delivery import Outgoing, deliver
from turntrack.kafka.client.rights import naming_missing_rights
from turntrack.kafka.client.topics import INPUT, ensure_topics

_EVENTS_AT_ONCE = 5000
_STOP_SECONDS = 2.0  # a producer that still holds records would wait for the broker for ever


@asynccontextmanager
async def sending_events(
    connection: Connection, patient: bool
) -> AsyncIterator[Callable[[Sequence[Event]], Awaitable[None]]]:
    """Yields a function that returns once the broker has the events. Await one call of it at a time.

    A `patient` sender waits through an outage of any length.
    """
    await connection.reach(patient)
    topic = connection.topic(INPUT)
    partitions, choose = list(range(await ensure_topics(connection, [topic]))), DefaultPartitioner()
    producer = connection.producer()

    async def send(events: Sequence[Event]) -> None:
        outbox: defaultdict[tuple[str, int], list[Outgoing]] = defaultdict(list)
        for event in events:
            key = str(event.session_id).encode()
            outbox[topic, choose(key, partitions, partitions)].append((key, msgspec.json.encode(event), ()))
        await deliver(producer, outbox, None if patient else connection.delivery_timeout)

    try:
        with naming_missing_rights(connection.prefix):
            await producer.start()
        yield send
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(producer.stop(), _STOP_SECONDS)


async def replay(connection: Connection, timed: Iterable[tuple[float, Event]]) -> None:
    """Send each event so many seconds from now, and return once the broker has them all."""
    async with sending_events(connection, patient=False) as send:
        began, due = time.monotonic(), list[Event]()
        for seconds, event in timed:
            if began + seconds > time.monotonic() or len(due) == _EVENTS_AT_ONCE:
                await send(due)
                due.clear()
                await asyncio.sleep(began + seconds - time.monotonic())
            due.append(event)
        await send(due)
