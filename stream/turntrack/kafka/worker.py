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

from turntrack.core.errors import TurntrackError
from turntrack.intake.feeds import Feed
from turntrack.kafka.changelog import Changelog
from turntrack.kafka.connection import Connection
from turntrack.kafka.delivery import deliver
from turntrack.kafka.faust_internals import App, outlasting_outages
from turntrack.kafka.health import Health
from turntrack.kafka.processor import Processor, Work
from turntrack.kafka.topics import INPUT, ensure_topics
from turntrack.runtime.serving import serve
from turntrack.step import Step

log = logging.getLogger(__name__)
GRACE_SECONDS = 10.0  # after an outage, for producers to come back before calls are judged idle
STOP_SECONDS = 20.0
SPEAKERS_AFTER = 200  # records, by which every speaker that a rule names should have spoken


class Worker:
    """The handler behind the Faust agent."""

    def __init__(
        self, connection: Connection, processor: Processor, producer: AIOKafkaProducer, health: Health, partitions: int
    ) -> None:
        self._connection, self._processor, self._producer, self._health = connection, processor, producer, health
        self._partitions = partitions
        self._changelog = Changelog(connection, producer, processor.tables)
        self._in_touch_since: dict[int, float] = {}
        self._records = 0
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        health.open_sessions.set_function(lambda: sum(len(table.open) for table in processor.tables.values()))

    async def on_assigned(self, partitions: list[int]) -> None:
        if partitions and partitions[-1] >= self._partitions:
            raise TurntrackError("the input topic has gained partitions: give the other topics as many, and restart")
        began = time.monotonic()
        self._health.progress("recovering")
        await self._changelog.save()  # while the tables that it belongs to are still ours
        self._processor.assign(partitions)
        self._in_touch_since.clear()
        await self._restore(partitions)
        sessions = sum(len(table.open) for table in self._processor.tables.values())
        details = {"partitions": partitions, "sessions": sessions, "seconds": round(time.monotonic() - began, 2)}
        log.info("recovered", extra={"details": details})

    async def on_records(self, records: list[Any]) -> None:
        await self._deliver(self._processor.process(records, time.time()))
        self._health.note_poll(records)
        if self._records < SPEAKERS_AFTER <= self._records + len(records):
            alerts = self._processor.step.alerts
            for message in alerts.unheard(alerts.speakers):
                log.warning("%s", message)
        self._records += len(records)

    async def on_survey(self, lags: Mapping[int, int | None]) -> None:
        self._health.note_lags(lags)
        if contested := sorted(self._changelog.contested & self._processor.tables.keys()):
            await self._restore(contested)
        now, grace = time.time(), min(GRACE_SECONDS, self._processor.step.least_patience)
        self._in_touch_since = {p: self._in_touch_since.get(p, now) for p, lag in lags.items() if lag is not None}
        # A call is idle only if nothing of it is waiting to be read.
        caught_up = [p for p, since in self._in_touch_since.items() if lags[p] == 0 and now - since >= grace]
        await self._deliver([self._processor.sweep(partition, now) for partition in caught_up])

    async def before_commit(self) -> None:
        await self._changelog.save()

    def on_failure(self, error: BaseException) -> None:
        def fail() -> None:
            if not self.failure.done():
                self.failure.set_exception(error)

        self.failure.get_loop().call_soon_threadsafe(fail)

    async def _deliver(self, works: Sequence[Work]) -> None:
        """Outputs now, and the changelog before the next commit, each confirmed by the broker.

        A crash before the changelog has them repeats outputs, with the same ids and values. After that, the
        sessions' stamps skip the input when it is read again.
        """
        connection = self._connection
        outputs = {(connection.topic(name), w.partition): sent for w in works for name, sent in w.outputs.items()}
        await deliver(self._producer, outputs, connection.delivery_timeout)
        for work in works:
            self._changelog.note(work.partition, work.changes)
        self._health.note_work(works)

    async def _restore(self, partitions: list[int]) -> None:
        await self._changelog.restore(partitions, lambda: self._health.progress("recovering"))


async def run_worker(
    connection: Connection, step: Step, feed: Feed, host: str, port: int | None, stop: asyncio.Event
) -> None:
    """Run until `stop` is set. After an error, the process must end: the tables may be ahead of Kafka."""
    health = Health(stall_seconds=connection.delivery_timeout + 60)
    async with serve(health.app(), host, port):
        reaching = asyncio.create_task(connection.reach(patient=True))
        while not reaching.done() and not stop.is_set():
            health.progress("waiting for the broker")
            await asyncio.wait([reaching], timeout=0.2)
        if reaching.cancel():
            return
        reaching.result()
        health.progress("starting")
        partitions = await ensure_topics(connection)
        producer = outlasting_outages(connection.producer())
        await producer.start()
        worker = Worker(connection, Processor(step, feed, needs_key=partitions > 1), producer, health, partitions)
        with tempfile.TemporaryDirectory() as scratch:
            app = App(connection, connection.topic(INPUT), worker, Path(scratch))
            starting = asyncio.create_task(app.start())
            log.info("started", extra={"details": {"models": [part.id for part in step.manifest.parts]}})
            while not stop.is_set():
                await asyncio.wait([worker.failure], timeout=0.1)
                for task in (worker.failure, starting):
                    if task.done():
                        task.result()
                app.check()
                if health.is_stalled:
                    raise TurntrackError("the worker has made no progress for minutes: is the broker up?")
            health.progress("stopping")
            with suppress(TimeoutError):  # without a broker there is nothing to finish, and nothing is lost
                async with asyncio.timeout(STOP_SECONDS):
                    await app.stop()
                    await producer.stop()
            log.info("stopped")
