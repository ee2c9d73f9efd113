"""Writes the tables' changes to Kafka behind the live work, and reads them back."""

import asyncio
from collections.abc import Callable, Iterable, Mapping

from aiokafka import AIOKafkaProducer, TopicPartition

from turntrack.kafka.connection import Connection, read_to_end, started
from turntrack.kafka.delivery import Outgoing, deliver
from turntrack.kafka.table import Table


class Changelog:
    def __init__(self, connection: Connection, producer: AIOKafkaProducer, tables: Mapping[int, Table]) -> None:
        self._connection, self._producer, self._tables = connection, producer, tables
        self._unsaved: dict[int, dict[bytes | None, Outgoing]] = {}  # the last change of each session
        self._saving: asyncio.Task[None] | None = None
        self.contested: set[int] = set()  # partitions that another worker has written to

    def note(self, partition: int, changes: Iterable[Outgoing]) -> None:
        for change in changes:
            self._unsaved.setdefault(partition, {})[change[0]] = change

    async def save(self) -> None:
        """Return once the broker has every change noted so far. After one failure, every call fails."""
        self._saving = asyncio.create_task(self._save(self._saving))
        await asyncio.shield(self._saving)  # or a cancelled caller would lose the changes under way

    async def _save(self, previous: asyncio.Task[None] | None) -> None:
        if previous:
            await previous
        unsaved, self._unsaved = self._unsaved, {}
        outbox = {(self._connection.changelog, p): list(changes.values()) for p, changes in unsaved.items()}
        ends = await deliver(self._producer, outbox, self._connection.delivery_timeout)
        for (partition, changes), end in zip(unsaved.items(), ends, strict=True):
            table = self._tables[partition]
            if table.position + len(changes) == end:
                table.position = end
            else:
                self.contested.add(partition)

    async def restore(self, partitions: list[int], on_progress: Callable[[], None]) -> None:
        """Read what the tables lack, and write again what a stale record has overwritten."""
        await self.save()
        self.contested -= set(partitions)
        tables, places = self._tables, [TopicPartition(self._connection.changelog, p) for p in partitions]
        if not places:
            return
        async with started(self._connection.consumer(max_partition_fetch_bytes=2 << 20)) as consumer:
            consumer.assign(places)
            ends = await consumer.end_offsets(places)
            for place in places:
                consumer.seek(place, tables[place.partition].position)
            async for entries in read_to_end(consumer, ends):
                tables[entries[0].partition].restore(entries)
                on_progress()
            for place in places:
                tables[place.partition].position = await consumer.position(place)
        for partition in partitions:
            self.note(partition, tables[partition].repairs())
        await self.save()
