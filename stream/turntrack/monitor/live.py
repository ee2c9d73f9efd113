"""The monitor on Kafka. It reads every partition of the output topics, and joins no group."""

import asyncio
import logging
import time
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from turntrack.core.errors import TurntrackError
from turntrack.core.updates import Summary
from turntrack.kafka.connection import Connection, read_to_end, started
from turntrack.kafka.topics import INPUT, OUTPUTS, ensure_topics
from turntrack.models.bundle import Manifest
from turntrack.monitor.board import Board, Shown
from turntrack.monitor.web import is_loopback, make_app
from turntrack.runtime.serving import log_as_json, serve, stop_on_signals

log = logging.getLogger(__name__)
BROKER_SECONDS = 5.0
WORKER_SECONDS = 15.0
QUIET_SECONDS = 60.0
_decode = msgspec.json.Decoder(Shown).decode


class KafkaSource:
    def __init__(self, connection: Connection, idle_seconds: float) -> None:
        self.board = Board()
        self._connection = connection
        self._memory = max(2 * idle_seconds, 600)  # every open call has spoken within it
        self._phase: str | None = "Waiting for the broker"
        self._answered = self._updated = time.time()
        self._unanswered_input: float | None = None  # since when

    def now(self) -> float:
        return time.time()

    def trouble(self) -> str | None:
        now = self.now()
        if self._phase:
            return self._phase
        if now - self._answered > BROKER_SECONDS:
            return f"The broker has not answered for {now - self._answered:.0f} s"
        if self._unanswered_input and now - self._unanswered_input > WORKER_SECONDS:
            return f"Utterances have waited {now - self._unanswered_input:.0f} s for a worker"
        if self.board.live and now - self._updated > QUIET_SECONDS:
            return f"No update has come for {now - self._updated:.0f} s"
        return None

    async def follow(self) -> None:
        connection = self._connection
        await connection.reach(patient=True)
        partitions = range(await ensure_topics(connection, list(map(connection.topic, [INPUT, *OUTPUTS.values()]))))
        places = [TopicPartition(connection.topic(name), p) for name in OUTPUTS.values() for p in partitions]
        inputs = [TopicPartition(connection.topic(INPUT), p) for p in partitions]
        self._phase = "Catching up with the open calls"
        async with started(connection.consumer()) as consumer, started(connection.consumer()) as prober:
            await self._catch_up(consumer, places)
            self._phase, self._answered = None, self.now()
            watching = asyncio.create_task(self._watch(prober, inputs))
            try:
                while not watching.done():
                    for records in (await consumer.getmany(timeout_ms=500, max_records=5000)).values():
                        self._apply(records)
                    await asyncio.sleep(0)  # under a backlog, getmany never waits
                watching.result()
            finally:
                watching.cancel()

    async def _catch_up(self, consumer: AIOKafkaConsumer, places: list[TopicPartition]) -> None:
        """Summaries first, so that the turns of calls which have ended take no memory."""
        consumer.assign(places)
        ends = await consumer.end_offsets(places)
        since = dict.fromkeys(places, max(0, int(1000 * (self.now() - self._memory))))
        for place, found in (await consumer.offsets_for_times(since)).items():
            consumer.seek(place, found.offset if found else ends[place])
        summaries = {
            place: end for place, end in ends.items() if place.topic == self._connection.topic(OUTPUTS[Summary])
        }
        for goal in (summaries, ends):
            async for records in read_to_end(consumer, goal):
                self._apply(records)
                await asyncio.sleep(0)

    def _apply(self, records: list[Any]) -> None:
        for record in records:
            try:
                self.board.apply(_decode(record.value or b""), record.timestamp / 1000)
            except (ValueError, RecursionError):
                log.warning("%s, partition %d, offset %d: not an update", record.topic, record.partition, record.offset)
        self._updated, self._unanswered_input = self.now(), None

    async def _watch(self, prober: AIOKafkaConsumer, inputs: list[TopicPartition]) -> None:
        """Quiet output could mean no calls, no broker or no worker. The input's end offsets tell which."""
        known, asked, tidied = None, self.now(), self.now()
        while True:
            before, asked = asked, self.now()
            try:
                ends = await asyncio.wait_for(prober.end_offsets(inputs), BROKER_SECONDS)
            except (KafkaError, OSError):
                asked = before
            else:
                self._answered = self.now()
                if known not in (None, ends) and self._updated < before:
                    self._unanswered_input = self._unanswered_input or asked
                known = ends
                if asked - tidied > 60:
                    self.board.forget_before((tidied := asked) - self._memory)
            await asyncio.sleep(1)


async def run_monitor(
    connection: Connection, manifest: Manifest, host: str, port: int, token: str | None, idle_seconds: float
) -> None:
    if not token and not is_loopback(host):
        raise TurntrackError(f"the page shows transcripts, so on {host or 'every address'} it needs TURNTRACK_TOKEN")
    source, stop = KafkaSource(connection, idle_seconds), stop_on_signals()
    async with serve(make_app(source, manifest, token), host, port) as bound:
        log_as_json()
        log.info("the monitor is at http://%s:%s/", f"[{host}]" if ":" in host else host, bound)
        following, stopping = asyncio.create_task(source.follow()), asyncio.create_task(stop.wait())
        await asyncio.wait([following, stopping], return_when=asyncio.FIRST_COMPLETED)
        if not following.cancel():
            try:
                following.result()
            except KafkaError as error:
                raise TurntrackError(f"cannot read the output topics: {type(error).__name__}") from None
