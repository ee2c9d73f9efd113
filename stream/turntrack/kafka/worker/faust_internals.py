"""Every use of Faust's private names. Written against the pinned version, and listed in kafka/PATCHES.md.

Stock Faust passes events on one at a time, commits past errors, and drops what it has queued when partitions move.
This consumer hands the agent a whole poll as one event, polls again only when the agent is done with it, and commits
only what the agent has finished.
"""

import asyncio
import dataclasses
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Protocol, TypeVar

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError
from faust.transport.drivers import aiokafka as driver

from turntrack.kafka.client.aiokafka_internals import ReadPosition, Writer, group_error, read_positions
from turntrack.kafka.client.connection import Connection
from turntrack.kafka.client.polling import Poller
from turntrack.kafka.client.rights import DENIALS
from turntrack.kafka.worker import offsets

WRITTEN_FOR = {"faust-streaming": "0.15.3", "aiokafka": "0.14.0"}
POLL_RECORDS = 4000
SURVEY_SECONDS = 0.5
COMMIT_SECONDS = 0.5  # a crash repeats the updates of about so long
_Result = TypeVar("_Result")
_ClientCall = Callable[[AIOKafkaConsumer], Coroutine[Any, Any, Any]]
log = logging.getLogger(__name__)
log.setLevel(logging.WARNING)  # Faust's services log each start and stop under their subclass's module


class Poll(NamedTuple):
    records: list[Any]
    epoch: int


class Handler(Protocol):
    """`before_commit` may come at any time. The others come one at a time."""

    @property
    def next_writer(self) -> Writer:
        """Who will write the changelog after the next assignment."""

    async def on_assigned(self, partitions: list[int], earlier: Mapping[int, list[Writer]]) -> None:
        """`earlier` has those who may still be writing to each partition."""

    async def on_records(self, records: list[Any]) -> None: ...

    async def on_deleted(self, partition: int, lost: range) -> None:
        """These offsets were deleted before they were read."""

    async def on_survey(self, positions: Mapping[int, ReadPosition | None]) -> None:
        """Every record polled so far is done."""

    async def before_commit(self) -> bool:
        """Make all that is done so far safe to commit. False if it must be done again."""

    def on_failure(self, error: BaseException) -> None: ...


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        """Faust's own reads aborted transactions, and can send a SASL password without TLS."""
        connection: Connection = self.app.connection  # type: ignore[attr-defined]
        return connection.consumer(
            group_id=connection.prefix,
            auto_offset_reset="none",  # a reset would pass over deleted input in silence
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
        self.lease = offsets.Lease()
        self._prepared_epoch = -1
        self._surveyed = 0.0
        self._poller = Poller(SURVEY_SECONDS)

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _with_client(self, call: _ClientCall) -> Any:
        thread: Any = self._thread
        # Faust's own queue for that thread starts three tasks for each call.
        running = asyncio.run_coroutine_threadsafe(call(thread._ensure_consumer()), thread.thread_loop)
        return await asyncio.wrap_future(running)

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
        try:
            fetched = await self._with_client(self._poller.poll)
        except (OffsetOutOfRangeError, NoOffsetForPartitionError) as error:
            if epoch == app.epoch:
                await app.guarded(self._pass_deleted(error.args[0]))
            return {}
        except KafkaError as error:
            await app.halt(error)
        if not fetched or epoch != app.epoch:
            return {}
        app.wants_more.clear()
        self._read_offset.clear()  # or Faust would drop a poll that seems to go back
        partition, records = next(iter(fetched.items()))
        poll = Poll([record for records in fetched.values() for record in records], epoch)
        return {partition: [dataclasses.replace(records[-1], value=poll, key=None, headers=())]}

    async def _prepare(self, epoch: int) -> None:
        """Start from the committed offsets: polls may have been dropped on the way here."""
        self.lease, writer = offsets.Lease(), self.app.handler.next_writer
        if claimed := await self._if_answered(lambda client: offsets.claim(client, writer)):
            lease, earlier = claimed
            await self.app.handler.on_assigned(sorted(earlier), earlier)
            self.lease, self._prepared_epoch = lease, epoch

    async def _pass_deleted(self, positions: Mapping[TopicPartition, int]) -> None:
        """Say what is lost before passing over it. A position past the end is in a topic that has been made anew."""
        starts = await self._if_answered(lambda client: client.beginning_offsets(list(positions)))
        for place, start in (starts or {}).items():
            if lost := range(positions[place], start):
                await self.app.handler.on_deleted(place.partition, lost)
            else:
                log.warning("%s, partition %d, has shrunk, and is read from its start", place.topic, place.partition)
        if starts:
            await self._if_answered(lambda client: offsets.seek(client, starts))

    async def _if_answered(self, call: _ClientCall) -> Any:
        """None if partitions have moved again, or the broker is away."""
        try:
            return await self._with_client(call)
        except offsets.PASSING_ERRORS as error:
            if isinstance(error, DENIALS):
                raise
            await asyncio.sleep(0.2)
            return None

    async def _survey(self, epoch: int) -> None:
        self._surveyed = time.monotonic()
        found = await self._with_client(_read_positions)
        if epoch == self.app.epoch:
            # Also past a transaction's marker, or its deletion would later look like a loss.
            self.lease.finish({partition: read.position for partition, read in found.items() if read})
            await self.app.handler.on_survey(found)

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        lease = self.lease
        finished = lease.uncommitted()
        if not await self.app.or_halt(self.app.handler.before_commit()):
            self.app.start_again()
            return False
        try:
            if finished:
                await self._with_client(lambda client: lease.commit(client, finished))
        except offsets.PASSING_ERRORS as error:  # harmless: what is read again is known by its stamp
            if isinstance(error, DENIALS):
                await self.app.halt(error)
            log.warning("could not commit offsets: %s", type(error).__name__)
            return False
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


async def _read_positions(client: AIOKafkaConsumer) -> dict[int, ReadPosition | None]:
    return read_positions(client)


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
            consumer.lease.finish({record.partition: record.offset + 1 for record in poll.records})
            if poll.epoch == self.epoch:
                self.wants_more.set()

    async def guarded(self, work: Awaitable[None]) -> None:
        async with self._turn:
            await self.or_halt(work)

    async def or_halt(self, work: Awaitable[_Result]) -> _Result:
        try:
            return await work
        except Exception as error:
            await self.halt(error)

    async def halt(self, error: BaseException) -> NoReturn:
        """Faust would log an error, restart the agent and go on. After one, the caller must never continue."""
        self.handler.on_failure(error)
        while True:
            await asyncio.Event().wait()

    async def crash(self, reason: BaseException) -> None:
        self.handler.on_failure(reason)

    def on_rebalance_start(self) -> None:
        self.start_again()
        super().on_rebalance_start()

    def on_rebalance_end(self) -> None:
        self.start_again()
        super().on_rebalance_end()

    def start_again(self) -> None:
        """From the committed offsets."""
        self.epoch += 1
        self.loop.call_soon_threadsafe(self.wants_more.set)  # a rebalance starts on the consumer's thread

    def check(self) -> None:
        """Pass on a crash of any of Faust's services, or a refusal from the group."""
        if self._crash_reason:
            raise self._crash_reason
        consumer: Any = self.consumer
        if (client := consumer._thread._consumer) and (error := group_error(client)):
            raise error
