"""Every use of Faust's and aiokafka's private names. Written against the pinned versions, which a test guards.

Stock Faust passes events on one at a time, commits past errors, and drops what it has queued when partitions move.
This consumer hands the agent a whole poll as one event, polls again only when the agent is done with it, and commits
only what the agent has finished.
"""

import asyncio
import dataclasses
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import faust
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver

from turntrack.kafka.connection import Connection

WRITTEN_FOR = {"faust-streaming": "0.15.3", "aiokafka": "0.14.0"}
POLL_RECORDS = 2000
SURVEY_SECONDS = 0.5
COMMIT_SECONDS = 0.5  # a crash repeats the updates of about so long
_FRESH_SECONDS = 5.0
log = logging.getLogger(__name__)
log.setLevel(logging.WARNING)  # Faust's services log each start and stop under their subclass's module


def outlasting_outages(producer: AIOKafkaProducer) -> AIOKafkaProducer:
    """aiokafka fails a batch that has had no leader for 40 s, and spends its sequence number. Our timeout decides."""
    producer._message_accumulator._batch_ttl = float("inf")
    return producer


class Poll(NamedTuple):
    records: list[Any]
    epoch: int


class Handler(Protocol):
    """`before_commit` may come at any time. The others come one at a time."""

    async def on_assigned(self, partitions: list[int]) -> None: ...

    async def on_records(self, records: list[Any]) -> None: ...

    async def on_survey(self, lags: Mapping[int, int | None]) -> None:
        """Every record polled so far is done. A lag is None where the broker has not answered lately."""

    async def before_commit(self) -> None:
        """Make all that is done so far safe to commit."""

    def on_failure(self, error: BaseException) -> None: ...


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        """Faust's own reads aborted transactions, and can send a SASL password without TLS."""
        connection: Connection = self.app.connection  # type: ignore[attr-defined]
        return connection.consumer(
            group_id=connection.prefix,
            max_poll_records=POLL_RECORDS,
            session_timeout_ms=int(connection.session_timeout * 1000),
            heartbeat_interval_ms=int(connection.session_timeout * 100),
            rebalance_timeout_ms=60_000,
            max_poll_interval_ms=3_600_000,  # a long recovery polls nothing; the worker has its own watchdog
        )

    def close(self) -> None:
        """Faust would close the client from another thread, and so never leave the group."""


class _Consumer(driver.Consumer):
    app: "App"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.finished: dict[TopicPartition, int] = {}  # offsets to commit
        self._prepared_epoch = -1
        self._surveyed = 0.0

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _with_client(self, call: Callable[[AIOKafkaConsumer], Awaitable[Any]]) -> Any:
        thread: Any = self._thread
        return await thread.call_thread(call, thread._ensure_consumer())

    async def _wait_next_records(self, timeout: float) -> Any:
        return await self._poll(), None

    async def _poll(self) -> Any:
        app = self.app
        await app.wants_more.wait()
        epoch = app.epoch
        if app.rebalancing or not self.flow_active:
            await asyncio.sleep(0.02)
            return {}
        if epoch != self._prepared_epoch:
            await app.guarded(self._prepare(epoch))
            return {}
        if time.monotonic() - self._surveyed >= SURVEY_SECONDS:
            await app.guarded(self._survey(epoch))
        fetched = await self._getmany(None, SURVEY_SECONDS)
        if not fetched or epoch != app.epoch:
            return {}
        app.wants_more.clear()
        self._read_offset.clear()  # or Faust would drop a poll that seems to go back
        partition, records = next(iter(fetched.items()))
        poll = Poll([record for records in fetched.values() for record in records], epoch)
        return {partition: [dataclasses.replace(records[-1], value=poll, key=None, headers=())]}

    async def _prepare(self, epoch: int) -> None:
        """Start from the committed offsets: polls may have been dropped on the way here."""
        self.finished.clear()
        try:
            partitions = await self._with_client(_rewind)
        except (KafkaError, AssertionError):  # partitions moved again, or the broker is away
            await asyncio.sleep(0.2)
            return
        await self.app.handler.on_assigned(partitions)
        self._prepared_epoch = epoch

    async def _survey(self, epoch: int) -> None:
        self._surveyed = time.monotonic()
        lags = await self._with_client(_lags)
        if epoch == self.app.epoch:
            await self.app.handler.on_survey(lags)

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        offsets = dict(self.finished)
        await self.app.or_halt(self.app.handler.before_commit())
        try:
            if offsets:
                await self._with_client(lambda client: asyncio.wait_for(client.commit(offsets), 5))
        except (KafkaError, TimeoutError) as error:  # harmless: what is read again is known by its stamp
            log.warning("could not commit offsets: %s", type(error).__name__)
            return False
        self.finished = {place: offset for place, offset in self.finished.items() if offsets.get(place) != offset}
        return True

    def ack(self, message: Any) -> bool:
        message.acked = True
        self._unacked_messages.discard(message)
        if self._waiting_for_ack and not self._waiting_for_ack.done():
            self._waiting_for_ack.set_result(None)
        return True

    async def perform_seek(self) -> None:
        """Left to `_prepare`, when no poll is under way."""

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust's warnings about stalls misread whole polls."""


async def _rewind(client: AIOKafkaConsumer) -> list[int]:
    partitions = client.assignment()
    committed = await client.seek_to_committed() if partitions else {}
    if fresh := [partition for partition in partitions if (committed.get(partition) or 0) <= 0]:
        await client.seek_to_beginning(*fresh)
    return sorted(partition.partition for partition in partitions)


async def _lags(client: AIOKafkaConsumer) -> dict[int, int | None]:
    """From the last fetches, with no request: one would wait behind the broker's long poll."""
    lags: dict[int, int | None] = {}
    assignment = client._subscription.subscription.assignment
    for partition in assignment.tps if assignment else ():
        state = assignment.state_value(partition)
        fresh = state.has_valid_position and time.time() - (state.timestamp or 0) / 1000 < _FRESH_SECONDS
        backlog = state.has_valid_position and state.lso is not None and max(0, state.lso - state.position)
        lags[partition.partition] = backlog if fresh or backlog else None
    return lags


class _Transport(driver.Transport):
    Consumer = _Consumer


class App(faust.App):
    """A Faust app with one agent, which passes the input topic's polls to `handler`."""

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc,valid-type]
        enable_kafka_producer = False  # Faust's cannot be made idempotent without transactions
        enable_web = False  # it would serve tables to anyone

    def __init__(self, connection: Connection, topic: str, handler: Handler, scratch: Path) -> None:
        super().__init__(
            connection.prefix,
            broker=[f"kafka://{server}" for server in connection.servers],
            datadir=scratch,
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            broker_commit_interval=COMMIT_SECONDS,
            loop=asyncio.get_running_loop(),
        )
        self.connection, self.handler = connection, handler
        self.epoch = 0  # grows whenever partitions may have moved
        self.wants_more = asyncio.Event()
        self.wants_more.set()
        self._turn = asyncio.Lock()
        self.transport = _Transport(self.conf.broker_consumer, self)
        self.agent(self.topic(topic, key_serializer="raw", value_serializer="raw"), name="track")(self._track)

    async def _track(self, stream: Any) -> None:
        async for event in stream.noack().events():
            await self.guarded(self._apply(event.message.value))
            self.consumer.ack(event.message)

    async def _apply(self, poll: Poll) -> None:
        if poll.epoch == self.epoch:  # an older poll will be read again
            await self.handler.on_records(poll.records)
            consumer: Any = self.consumer
            last = {record.partition: record for record in poll.records}
            consumer.finished |= {TopicPartition(r.topic, r.partition): r.offset + 1 for r in last.values()}
            if poll.epoch == self.epoch:
                self.wants_more.set()

    async def guarded(self, work: Awaitable[None]) -> None:
        async with self._turn:
            await self.or_halt(work)

    async def or_halt(self, work: Awaitable[None]) -> None:
        """Faust would log an error, restart the agent and go on. After one, the caller must never continue."""
        try:
            await work
        except Exception as error:
            self.handler.on_failure(error)
            await asyncio.Event().wait()

    async def crash(self, reason: BaseException) -> None:
        self.handler.on_failure(reason)

    def on_rebalance_start(self) -> None:
        self._new_epoch()
        super().on_rebalance_start()

    def on_rebalance_end(self) -> None:
        self._new_epoch()
        super().on_rebalance_end()

    def _new_epoch(self) -> None:
        self.epoch += 1
        self.loop.call_soon_threadsafe(self.wants_more.set)  # a rebalance starts on the consumer's thread

    def check(self) -> None:
        """Pass on a crash of any of Faust's services."""
        if self._crash_reason:
            raise self._crash_reason
