"""Watches the input topic for what no update tells: calls without a turn yet, and an absent broker or worker."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from turntrack.core.errors import InvalidEvent
from turntrack.history.calls import Kept, Timed
from turntrack.intake.feeds import Feed
from turntrack.kafka.client.connection import Connection, assign_added_partitions, retrying, started, time_of
from turntrack.monitor.board import Board

log = logging.getLogger(__name__)
_PROBE_SECONDS = 1.0
_ANSWER_SECONDS = 3.0
_RETRY_SECONDS = 15.0
_decode = msgspec.json.Decoder(Kept).decode
Offsets = dict[TopicPartition, int]


class InputWatcher:
    def __init__(self, connection: Connection, feed: Feed, board: Board) -> None:
        self._connection, self._feed, self._board = connection, feed, board
        self._latest: Offsets = {}  # of each partition's last record
        self._untaken: deque[tuple[float, Offsets]] = deque()  # `_latest` at past moments, until workers are past it
        self.answered = time.time()  # by the broker

    @property
    def waiting_since(self) -> float | None:
        """When the oldest record came that no worker has taken."""
        return self._untaken[0][0] if self._untaken else None

    async def read(self, places: list[TopicPartition], back_seconds: float) -> None:
        """Records hold raw text, so nothing is kept of them but a call's start and end."""
        while True:
            try:
                async with started(self._connection.consumer()) as consumer:
                    await seek_to_times(consumer, dict.fromkeys(places, time.time() - back_seconds))
                    while True:
                        fetched = await consumer.getmany(timeout_ms=500, max_records=2000)
                        for place, records in fetched.items():
                            self._board.notices.pop("input", None)
                            self._latest[place] = records[-1].offset
                            self._note(records, needs_key=len(consumer.assignment()) > 1)
                        await assign_added_partitions(consumer)
                        await asyncio.sleep(0)  # under a backlog, getmany never waits
            except TopicAuthorizationFailedError:
                missed = "Calls are listed only from their first turn, and absent workers go unnoticed"
                self._give_notice("input", f"{missed}: this monitor may not read {places[0].topic}.")
            except (KafkaError, OSError) as error:
                log.warning("cannot read %s: %s", places[0].topic, type(error).__name__)
            await asyncio.sleep(_RETRY_SECONDS)

    def _note(self, records: list[Any], needs_key: bool) -> None:
        for record in records:
            if record.key or not needs_key:  # as a worker would have it
                with suppress(InvalidEvent):
                    for event in self._feed.decode(record.value):
                        self._board.note(event, time_of(record) / 1000 or time.time())

    async def probe(self, outputs: list[TopicPartition]) -> None:
        """Quiet output could mean no calls, no broker or no worker. The broker's offsets tell which."""
        admin = AIOKafkaAdminClient(**self._connection.client_options())
        async with started(self._connection.consumer()) as consumer, started(admin):
            while True:
                latest = dict(self._latest)
                with suppress(KafkaError, OSError):
                    ends = await asyncio.wait_for(consumer.end_offsets([*outputs, *latest]), _ANSWER_SECONDS)
                    self.answered = time.time()
                    if latest:
                        await asyncio.wait_for(self._check_workers(admin, latest, ends), _ANSWER_SECONDS)
                await asyncio.sleep(_PROBE_SECONDS)

    async def _check_workers(self, admin: AIOKafkaAdminClient, latest: Offsets, ends: Offsets) -> None:
        """By the workers' commits and not by their updates, since a start, a repeat or a bad record gives none."""
        group = self._connection.prefix
        try:
            commits = await admin.list_consumer_group_offsets(group, partitions=list(latest))
        except GroupAuthorizationFailedError:
            self._give_notice("group", f"Absent workers go unnoticed: this monitor may not describe the group {group}.")
            self._untaken.clear()
            return
        self._board.notices.pop("group", None)
        if commits.keys() != latest.keys():  # a coordinator that is still loading names no partition
            return

        def is_waiting(offsets: Offsets) -> bool:
            # An offset past the end is of a topic that has been made anew.
            return any(commits[place].offset <= offset < ends[place] for place, offset in offsets.items())

        if not self._untaken or self._untaken[-1][1] != latest:
            self._untaken.append((time.time(), latest))
        while self._untaken and not is_waiting(self._untaken[0][1]):
            self._untaken.popleft()

    def _give_notice(self, subject: str, notice: str) -> None:
        if subject not in self._board.notices:
            log.warning(notice)
        self._board.notices[subject] = notice


async def seek_to_times(consumer: AIOKafkaConsumer, since: dict[TopicPartition, float]) -> Offsets:
    """Have the consumer read each of these partitions from its time on. Gives their ends."""
    places = list(since)
    consumer.assign(places)
    ends: Offsets = await retrying(lambda: consumer.end_offsets(places))
    times = {place: int(1000 * max(0, moment)) for place, moment in since.items()}
    for place, found in (await retrying(lambda: consumer.offsets_for_times(times))).items():
        consumer.seek(place, found.offset if found else ends[place])
    return ends


def timed_updates(records: list[Any]) -> Iterator[Timed]:
    for record in records:
        try:
            yield record.timestamp / 1000, _decode(record.value or b"")
        except (ValueError, RecursionError):
            log.warning("%s, partition %d, offset %d: not an update", record.topic, record.partition, record.offset)
