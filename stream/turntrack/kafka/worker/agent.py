"""The worker: recovers its partitions, and delivers what the processor makes in the order that loses nothing."""

import asyncio
import logging
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from turntrack.core.errors import TurntrackError
from turntrack.intake.feeds import Feed
from turntrack.kafka.client.aiokafka_internals import ReadPosition, Writer
from turntrack.kafka.client.connection import Connection, retrying
from turntrack.kafka.client.rights import naming_missing_rights
from turntrack.kafka.client.topics import INPUT, check_compaction, ensure_topics
from turntrack.kafka.worker import fencing, losses
from turntrack.kafka.worker.changelog import Changelog
from turntrack.kafka.worker.faust_internals import App
from turntrack.kafka.worker.health import Health
from turntrack.kafka.worker.outputs import Outputs
from turntrack.kafka.worker.processor import Processor, Work
from turntrack.kafka.worker.watermarks import Watermarks, lag_of
from turntrack.runtime.serving import serve
from turntrack.step import Step

log = logging.getLogger(__name__)
GRACE_SECONDS = 10.0  # after an outage, for producers to come back before calls are judged idle
STOP_SECONDS = 20.0
WATCH_SECONDS = 2.0
SPEAKERS_AFTER = 200  # records, by which every speaker that a rule names should have spoken


class Worker:
    """The handler behind the Faust agent.

    Updates are sent at once, and no poll waits for the broker. Only a checkpoint does: it has the broker confirm the
    updates, then the sessions that they changed, and then commits the offsets. A crash before the sessions are saved
    repeats updates, with the same ids and values. After that, their stamps skip the input when it is read again.
    """

    def __init__(
        self,
        connection: Connection,
        processor: Processor,
        producer: AIOKafkaProducer,
        health: Health,
        partitions: int,
        saver: AIOKafkaProducer,
    ) -> None:
        """A producer has one request under way at a time, so the changelog has its own, the `saver`."""
        self._connection, self._processor, self._producer, self._health = connection, processor, producer, health
        self._partitions, self._saver = partitions, saver
        self._outputs = Outputs(connection, producer, self._on_confirmed, self.on_failure)
        self._changelog = Changelog(connection, self._saver, processor.tables)
        self._watermarks = Watermarks(min(GRACE_SECONDS, processor.step.least_patience))
        self._records, self.is_recovering = 0, False
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        health.open_sessions.set_function(lambda: sum(len(table.open) for table in processor.tables.values()))

    @property
    def next_writer(self) -> Writer:
        return fencing.next_writer(self._saver)

    async def on_assigned(self, partitions: list[int], earlier: Mapping[int, list[Writer]] | None = None) -> None:
        began, self.is_recovering = time.monotonic(), True
        self._health.progress("recovering")
        await self.before_commit()  # while the tables that it belongs to are still ours
        while self._changelog.fenced:  # such a table is behind its successor's work, or ahead of the changelog
            self._processor.tables.pop(self._changelog.fenced.pop(), None)
        while partitions and partitions[-1] >= self._partitions:
            await retrying(self._mend_topics)
        ends = await fencing.take_over(self._connection, self._saver, earlier or {})
        self._processor.assign(partitions)
        self._changelog.note_ends(ends)
        self._watermarks.clear()
        await self._restore(partitions)
        self.is_recovering = False
        sessions = sum(len(table.open) for table in self._processor.tables.values())
        details = {"partitions": partitions, "sessions": sessions, "seconds": round(time.monotonic() - began, 2)}
        log.info("recovered", extra={"details": details})

    async def on_records(self, records: list[Any]) -> None:
        self._outputs.send(self._processor.process(records, time.time()))
        await self._outputs.keep_up()
        await self._changelog.keep_up()
        if self._records < SPEAKERS_AFTER <= self._records + len(records):
            alerts = self._processor.step.alerts
            for message in alerts.unheard(alerts.speakers):
                log.warning("%s", message)
        self._records += len(records)

    async def on_deleted(self, partition: int, lost: range) -> None:
        self._outputs.send([losses.deleted_input(self._connection.topic(INPUT), partition, lost)])
        self._health.lost_offsets.inc(len(lost))

    async def on_survey(self, positions: Mapping[int, ReadPosition | None]) -> None:
        now = time.time()
        self._health.note_lags({partition: lag_of(read, now) for partition, read in positions.items()})
        await self._mend_changelog()
        read_until = self._watermarks.read_until(positions, now)
        self._outputs.send(self._processor.sweep(partition, moment) for partition, moment in read_until.items())

    async def before_commit(self) -> bool:
        await self._outputs.confirmed()
        return await self._changelog.save()

    async def before_stop(self) -> None:
        await self._changelog.check()
        await self._mend_changelog()

    async def watch_topics(self) -> None:
        """Beside the live work, notice a changelog that has been deleted and an input that has gained partitions."""
        source, cluster = self._connection.topic(INPUT), self._producer.client.cluster
        self._producer.client.add_topic(source)
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            has_changelog = await self._changelog.check()
            if not has_changelog or len(cluster.partitions_for_topic(source) or ()) > self._partitions:
                with suppress(KafkaError, TimeoutError):  # the broker may be away
                    await self._mend_topics()

    def on_failure(self, error: BaseException) -> None:
        def fail() -> None:
            if not self.failure.done():
                self.failure.set_exception(error)

        self.failure.get_loop().call_soon_threadsafe(fail)

    def _on_confirmed(self, works: Sequence[Work]) -> None:
        for work in works:
            self._changelog.note(work.partition, work.changes)
        self._health.note_work(works)

    async def _mend_topics(self) -> None:
        partitions = await ensure_topics(self._connection)
        if partitions > self._partitions:
            log.warning("the input now has %d partitions: an open call whose key has moved starts anew", partitions)
        self._partitions, self._processor.needs_key = partitions, partitions > 1

    async def _mend_changelog(self) -> None:
        await self._changelog.confirm()
        if contested := sorted(self._changelog.contested & self._processor.tables.keys()):
            await self._restore(contested)

    async def _restore(self, partitions: list[int]) -> None:
        await self._outputs.confirmed()  # a repair writes the tables as they are
        await self._changelog.restore(partitions, lambda: self._health.progress("recovering"))
        for partition in partitions:
            faults = self._processor.tables[partition].faults
            self._outputs.send([losses.unreadable_sessions(self._connection.changelog, partition, faults.values())])
            faults.clear()
        await self._outputs.confirmed()
        await self._changelog.repair(partitions)


async def run_worker(
    connection: Connection, step: Step, feed: Feed, host: str, port: int | None, stop: asyncio.Event
) -> None:
    """Run until `stop` is set. After an error, the process must end: the tables may be ahead of Kafka."""
    health = Health(stall_seconds=connection.delivery_timeout + 60)
    async with serve(health.app(), host, port):
        with naming_missing_rights(connection.prefix), tempfile.TemporaryDirectory() as scratch:
            connecting = asyncio.create_task(_connect(connection, health))
            while not connecting.done() and not stop.is_set():
                await asyncio.wait([connecting], timeout=0.2)
            if connecting.cancel():
                return
            producer, saver, partitions = connecting.result()
            processor = Processor(step, feed, needs_key=partitions > 1)
            worker = Worker(connection, processor, producer, health, partitions, saver)
            app = App(connection, connection.topic(INPUT), worker, Path(scratch))
            starting, watching = asyncio.create_task(app.start()), asyncio.create_task(worker.watch_topics())
            log.info("started", extra={"details": {"models": [part.id for part in step.manifest.parts]}})
            while not stop.is_set():
                await asyncio.wait([worker.failure], timeout=0.1)
                for task in (worker.failure, starting, watching):
                    if task.done():
                        task.result()
                app.check()
                if health.is_stalled:
                    raise TurntrackError("the worker has made no progress for minutes: is the broker up?")
            health.progress("stopping")
            watching.cancel()
            stopping = asyncio.create_task(_stop(app, worker, producer, saver))
            await asyncio.wait([stopping, worker.failure], timeout=STOP_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if stopping.done():
                stopping.result()
            else:  # as without a broker. Nothing is lost, since what is not committed is read again
                log.warning("could not finish and leave the group, so the partitions move when its session times out")


async def _stop(app: App, worker: Worker, *producers: AIOKafkaProducer) -> None:
    """A recovery is broken off: nobody could have its partitions until it ended, and then they would recover again."""
    if not worker.is_recovering:
        await app.guarded(worker.before_stop())
    await app.stop()
    await asyncio.gather(*(producer.stop() for producer in producers))


async def _connect(connection: Connection, health: Health) -> tuple[AIOKafkaProducer, AIOKafkaProducer, int]:
    """Gives two started producers, and the topics' number of partitions."""
    reaching = asyncio.create_task(connection.reach(patient=True))
    while not reaching.done():
        health.progress("waiting for the broker")
        await asyncio.wait([reaching], timeout=0.2)
    reaching.result()
    health.progress("starting")
    try:
        async with asyncio.timeout(connection.delivery_timeout):
            partitions = await retrying(lambda: ensure_topics(connection))
            await retrying(lambda: check_compaction(connection))
            producer, saver = connection.producer(), connection.producer()
            await asyncio.gather(retrying(producer.start), retrying(saver.start))
    except TimeoutError:
        raise TurntrackError(f"the broker at {connection.broker} has stopped answering") from None
    return producer, saver, partitions
