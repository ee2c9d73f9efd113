"""Polls a consumer at a pace that leaves the processor time to spare."""

import asyncio
import time
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

GAP_SECONDS = 0.003
_FEW_RECORDS = 20  # a poll with more may be part of a backlog, which is fetched ahead of the work


class Poller:
    """A poll of one record costs nearly as much as a poll of ten, so a few hundred a second would fill a core.

    Work would then queue at every stage. So after a small poll, nothing is fetched for a moment. The partitions are
    paused for that, since the consumer would otherwise fetch at once, and let the next record grow old in its buffer.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout_ms = int(1000 * timeout)
        self._next_fetch = 0.0

    async def poll(self, consumer: AIOKafkaConsumer) -> dict[TopicPartition, list[Any]]:
        if consumer.paused():
            await asyncio.sleep(self._next_fetch - time.monotonic())
            consumer.resume(*consumer.paused())  # asked again, since partitions may have moved
        fetched: dict[TopicPartition, list[Any]] = await consumer.getmany(timeout_ms=self._timeout_ms)
        if 0 < sum(map(len, fetched.values())) <= _FEW_RECORDS:
            consumer.pause(*consumer.assignment())
            self._next_fetch = time.monotonic() + GAP_SECONDS
        return fetched
