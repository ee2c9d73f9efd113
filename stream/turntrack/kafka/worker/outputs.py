"""Sends updates to Kafka behind the live work, so that the next poll need not wait for the broker."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from aiokafka import AIOKafkaProducer

from turntrack.kafka.client.connection import Connection
from turntrack.kafka.client.delivery import Outgoing, deliver
from turntrack.kafka.worker.processor import Work

MAX_WAITING = 1000  # input records, whose updates wait behind those that the broker has yet to confirm


class Outputs:
    """One delivery is under way at a time, which keeps the order. The work that comes meanwhile makes up the next."""

    def __init__(
        self,
        connection: Connection,
        producer: AIOKafkaProducer,
        on_confirmed: Callable[[Sequence[Work]], None],
        on_failure: Callable[[BaseException], None],
    ) -> None:
        self._connection, self._producer = connection, producer
        self._on_confirmed, self._on_failure = on_confirmed, on_failure
        self._waiting: list[Work] = []
        self._last: asyncio.Task[None] | None = None  # the delivery that ends with the newest work

    def send(self, works: Iterable[Work]) -> None:
        for work in works:
            if not self._waiting:
                self._last = asyncio.create_task(self._deliver(self._last))
            self._waiting.append(work)

    async def keep_up(self) -> None:
        """Hold the input back while the broker is slow or away, or unsent updates would fill memory."""
        if sum(work.records for work in self._waiting) > MAX_WAITING:
            await self.confirmed()

    async def confirmed(self) -> None:
        """Wait until the broker has all that was sent so far. After one failure, every call fails."""
        if self._last:
            await asyncio.shield(self._last)

    async def _deliver(self, previous: asyncio.Task[None] | None) -> None:
        if previous:
            await previous
        works, self._waiting = self._waiting, []
        outbox: defaultdict[tuple[str, int], list[Outgoing]] = defaultdict(list)
        for work in works:
            for name, records in work.outputs.items():
                outbox[self._connection.topic(name), work.partition] += records
        try:
            await deliver(self._producer, outbox, self._connection.delivery_timeout)
            self._on_confirmed(works)
        except Exception as error:
            self._on_failure(error)
            raise
