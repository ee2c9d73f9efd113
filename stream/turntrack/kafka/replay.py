"""Sends recorded events to the input topic."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable

import msgspec
from aiokafka.errors import KafkaError

from turntrack.core.errors import TurntrackError
from turntrack.core.events import Event
from turntrack.kafka.connection import Connection
from turntrack.kafka.topics import INPUT, ensure_topics


async def replay(connection: Connection, timed: Iterable[tuple[float, Event]]) -> None:
    """Send each event so many seconds from now, and return once the broker has them all."""
    await connection.reach(patient=False)
    topic = connection.topic(INPUT)
    await ensure_topics(connection, [topic])
    producer = connection.producer()
    await producer.start()
    began, receipts = time.monotonic(), deque[asyncio.Future[object]]()
    try:
        for seconds, event in timed:
            if (wait := began + seconds - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            receipts.append(await producer.send(topic, msgspec.json.encode(event), str(event.session_id).encode()))
            while receipts and receipts[0].done():
                receipts.popleft().result()
        await asyncio.wait_for(asyncio.gather(*receipts), connection.delivery_timeout)
    except (KafkaError, TimeoutError) as error:
        raise TurntrackError(f"the broker did not take every event for {topic}: {type(error).__name__}") from None
    await producer.stop()  # not after an error, when it would wait for the broker for ever
