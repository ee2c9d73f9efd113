"""The monitor on Kafka. It reads every partition of the output topics, and joins no group."""

import asyncio
import logging
import time
from contextlib import nullcontext
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from turntrack.core.errors import TurntrackError
from turntrack.core.updates import Summary
from turntrack.history.store import Storing
from turntrack.intake.feeds import Feed
from turntrack.kafka.client.connection import Connection, assign_added_partitions, read_to_end, retrying, started
from turntrack.kafka.client.rights import naming_missing_rights
from turntrack.kafka.client.topics import INPUT, OUTPUTS, ensure_topics, partition_counts
from turntrack.kafka.notifying import AlertReader
from turntrack.models.bundle import Manifest
from turntrack.monitor.archive import Archive
from turntrack.monitor.board import Board
from turntrack.monitor.kafka.acknowledgements import Acknowledgements
from turntrack.monitor.kafka.inputs import InputWatcher, seek_to_times, timed_updates
from turntrack.monitor.kafka.recorder import record
from turntrack.monitor.notifications import Notifications
from turntrack.monitor.web import address_of, make_app
from turntrack.notify.notifier import Notifying
from turntrack.runtime.access import require_token
from turntrack.runtime.logs import log_as_json
from turntrack.runtime.serving import serve, stop_on_signals

log = logging.getLogger(__name__)
BROKER_SECONDS = 5.0
WORKER_SECONDS = 15.0
QUIET_SECONDS = 60.0
STOP_SECONDS = 15.0
_TIDY_SECONDS = 60.0


class KafkaSource:
    def __init__(
        self,
        connection: Connection,
        idle_seconds: float,
        feed: Feed | None = None,
        storing: Storing | None = None,
        notifying: Notifying | None = None,
    ) -> None:
        self.board = Board()
        self.archive = Archive(storing, self.board) if storing else None
        self.acknowledgements = Acknowledgements(connection, self.board, self.archive)
        self.notifications = Notifications(notifying, self.board) if notifying else None  # Kafka keeps what is owed
        self._input = InputWatcher(connection, feed or Feed(), self.board)
        self._connection = connection
        self._memory = max(2 * idle_seconds, 600)  # every open call has spoken within it
        self._phase: str | None = "Waiting for the broker"
        self._began = self._updated = time.time()

    def now(self) -> float:
        return time.time()

    def trouble(self) -> str | None:
        now, waiting_since = self.now(), self._input.waiting_since
        if self._phase:
            return self._phase
        if now - self._input.answered > BROKER_SECONDS:
            return f"The broker has not answered for {now - self._input.answered:.0f} s"
        if waiting_since and now - waiting_since > WORKER_SECONDS:
            return f"Utterances have waited {now - waiting_since:.0f} s for a worker"
        if now - self._updated > QUIET_SECONDS and any(call.lines for call in self.board.live.values()):
            return f"No update has come for {now - self._updated:.0f} s"
        return None

    async def follow(self) -> None:
        """A client cannot start while a broker is going away. All then begins again, which doubles nothing."""
        await retrying(self._follow)

    async def _follow(self) -> None:
        connection, self._phase = self._connection, "Waiting for the broker"
        await connection.reach(patient=True)
        names = list(map(connection.topic, [INPUT, *OUTPUTS.values()]))
        await ensure_topics(connection, names)
        async with started(AIOKafkaAdminClient(**connection.client_options())) as admin:
            counts = await partition_counts(admin, names)
        inputs, *each_output = ([TopicPartition(name, p) for p in range(counts.get(name, 1))] for name in names)
        outputs = [place for places in each_output for place in places]
        self._phase = "Catching up with the open calls"
        try:
            async with started(connection.consumer()) as consumer, asyncio.TaskGroup() as tasks:
                tasks.create_task(self.acknowledgements.follow())
                if self.archive:
                    tasks.create_task(record(connection, outputs, self.archive))
                if self.notifications:
                    notifier = self.notifications.notifier
                    for outbox in notifier.outboxes.values():
                        tasks.create_task(AlertReader(connection, notifier, outbox, self._began).run())
                ends = await seek_to_times(consumer, dict.fromkeys(outputs, self.now() - self._memory))
                await self._catch_up(consumer, ends)
                await self.acknowledgements.tried.wait()
                # The input only now, so that the starts of calls which have ended are known for what they are.
                tasks.create_task(self._input.read(inputs, self._memory))
                tasks.create_task(self._input.probe(each_output[0]))
                tasks.create_task(self._tidy())
                self._phase, self._input.answered = None, self.now()
                while True:
                    for records in (await consumer.getmany(timeout_ms=500, max_records=2000)).values():
                        self._apply(records)
                    await assign_added_partitions(consumer)
                    await asyncio.sleep(0)  # under a backlog, getmany never waits
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _catch_up(self, consumer: AIOKafkaConsumer, ends: dict[TopicPartition, int]) -> None:
        """Summaries first, so that the turns of calls which have ended take no memory."""
        summaries = {
            place: end for place, end in ends.items() if place.topic == self._connection.topic(OUTPUTS[Summary])
        }
        for goal in (summaries, ends):
            async for records in read_to_end(consumer, goal):
                self._apply(records)
                await asyncio.sleep(0)

    def _apply(self, records: list[Any]) -> None:
        for moment, update in timed_updates(records):
            self.board.apply(update, moment)
        self._updated = self.now()

    async def _tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            # By the broker's last answer, so that an outage empties no wall.
            self.board.forget_before(self._input.answered - self._memory)


async def run_monitor(
    connection: Connection,
    manifest: Manifest,
    host: str,
    port: int,
    token: str | None,
    idle_seconds: float,
    feed: Feed | None = None,
    storing: Storing | None = None,
    notifying: Notifying | None = None,
) -> None:
    require_token(host, token)
    source, stop = KafkaSource(connection, idle_seconds, feed, storing, notifying), stop_on_signals()
    app = make_app(source, manifest, token, keep=source.acknowledgements.keep, archive=source.archive)
    upkeep = source.archive.kept_up(2 * idle_seconds) if source.archive else nullcontext()
    async with upkeep, serve(app, host, port) as bound:
        log_as_json()
        log.info("the monitor is at %s", address_of(host, bound))
        async with source.notifications.running(address_of(host, bound)) if source.notifications else nullcontext():
            following, stopping = asyncio.create_task(source.follow()), asyncio.create_task(stop.wait())
            await asyncio.wait([following, stopping], return_when=asyncio.FIRST_COMPLETED)
            following.cancel()
            await asyncio.wait([following], timeout=STOP_SECONDS)  # to commit what has been notified
        if not stop.is_set():
            try:
                with naming_missing_rights(connection.prefix):
                    following.result()
            except KafkaError as error:
                raise TurntrackError(f"cannot read the output topics: {type(error).__name__}") from None
    stop.log_done()
