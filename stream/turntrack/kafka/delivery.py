"""Sends records in whole batches, and waits until the broker has them."""

import asyncio
from collections.abc import Mapping, Sequence

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, KafkaTimeoutError

from turntrack.core.errors import TurntrackError

Headers = Sequence[tuple[str, bytes]]
Outgoing = tuple[bytes | None, bytes | None, Headers]  # key, value, headers
Outbox = Mapping[tuple[str, int], Sequence[Outgoing]]  # by topic and partition


async def deliver(producer: AIOKafkaProducer, outbox: Outbox, timeout: float) -> list[int]:
    """For each partition in the outbox, the offset after its last record."""
    try:
        async with asyncio.timeout(timeout):
            return await asyncio.gather(*(_send(producer, *place, records) for place, records in outbox.items()))
    except TimeoutError:
        names = ", ".join(sorted({topic for topic, _ in outbox}))
        raise TurntrackError(f"the broker did not take records for {names} within {timeout:g} s") from None


async def _send(producer: AIOKafkaProducer, topic: str, partition: int, records: Sequence[Outgoing]) -> int:
    sent = end = 0
    while sent < len(records):
        batch = producer.create_batch()
        for key, value, headers in records[sent:]:
            if batch.append(key=key, value=value, timestamp=None, headers=list(headers)) is None:
                break
        try:
            receipt = await (await producer.send_batch(batch, topic, partition=partition))
        except KafkaTimeoutError:
            continue
        except KafkaError as error:
            raise TurntrackError(f"the broker refused records for {topic}: {type(error).__name__}") from None
        sent += batch.record_count()
        end = receipt.offset + batch.record_count()
    return end
