"""Every use of aiokafka's private names. Written against the pinned version, and listed in kafka/PATCHES.md."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Set
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition, conn
from aiokafka.consumer import fetcher
from aiokafka.producer.transaction_manager import PidAndEpoch

from turntrack.kafka.client.batches import Batches

POLL_BYTES = 1 << 20  # for each partition, as for input that is not compressed
ENVELOPE_BYTES = 512  # what a request adds to a batch: its own header, and a topic's name


class Writer(NamedTuple):
    """An idempotent producer, as a broker knows it."""

    id: int
    epoch: int


class ReadPosition(NamedTuple):
    """How far a partition has been read, and where it ended when the broker last answered."""

    position: int
    end: int  # past any open transaction, whose records are still to be read
    seen: float


class _BoundedResult(fetcher.FetchResult):  # type: ignore[misc]
    def getall(self, max_records: int | None = None) -> list[Any]:
        if not self.check_assignment(self._topic_partition) or not self.has_more():
            return []
        records, size, is_drained = [], 0, True
        for record in self._partition_records:
            records.append(record)
            size += record.serialized_key_size + record.serialized_value_size
            if record.headers:
                size += sum(len(name) + len(value or b"") + 2 for name, value in record.headers)
            if len(records) == max_records or size >= POLL_BYTES:
                is_drained = False
                break
        self._update_position()
        if is_drained:
            self._partition_records: Any = None
        return records


def read_any_batch() -> None:
    """From now on, no record stops a consumer of this process, and a poll is bounded by its inflated size."""
    fetcher.MemoryRecords, fetcher.FetchResult = Batches, _BoundedResult


class _BearerLogin(conn.OAuthAuthenticator):  # type: ignore[misc]
    async def step(self, payload: bytes | None) -> Any:
        return (b"\x01", True) if payload else await super().step(payload)


def notice_refused_tokens() -> None:
    """A broker refuses a token with a challenge, which aiokafka takes for a welcome (RFC 7628, section 3.2.3)."""
    conn.OAuthAuthenticator = _BearerLogin


def read_positions(consumer: AIOKafkaConsumer) -> dict[int, ReadPosition | None]:
    """From the last fetches, with no request: one would wait behind the broker's long poll."""
    found: dict[int, ReadPosition | None] = {}
    assignment = consumer._subscription.subscription.assignment
    for place in assignment.tps if assignment else ():
        state = assignment.state_value(place)
        is_known = state.has_valid_position and state.highwater is not None
        found[place.partition] = (
            ReadPosition(state.position, state.highwater, state.timestamp / 1000) if is_known else None
        )
    return found


async def last_commits(consumer: AIOKafkaConsumer, places: Collection[TopicPartition]) -> dict[TopicPartition, Any]:
    """With their metadata, which `committed` leaves out."""
    commits = await consumer._coordinator.fetch_committed_offsets(places)
    return {place: commit for place, commit in commits.items() if commit.offset >= 0}


def generation(consumer: AIOKafkaConsumer) -> int:
    """Of the group. It changes with every rebalance."""
    return int(consumer._coordinator.generation)


def group_error(consumer: AIOKafkaConsumer) -> BaseException | None:
    """What has stopped the consumer from joining. It waits for a poll to tell it to, and none comes before a join."""
    return getattr(consumer._coordinator, "_pending_exception", None)


def outlasting_outages(producer: AIOKafkaProducer) -> AIOKafkaProducer:
    """aiokafka fails a batch that has long had no leader, and spends its sequence number. Our timeout decides."""
    producer._message_accumulator._batch_ttl = float("inf")
    return producer


def capping_requests(producer: AIOKafkaProducer, most_bytes: int) -> AIOKafkaProducer:
    """aiokafka puts every waiting batch for a broker in one request. Those that do not fit now wait for the next."""
    accumulator = producer._message_accumulator
    drain = accumulator.drain_by_nodes

    def drain_what_fits(ignore_nodes: Set[int], muted_partitions: Set[TopicPartition]) -> Any:
        waiting, request_bytes = set(muted_partitions), Counter[int | None]()
        for place, batches in accumulator._batches.items():
            if place not in muted_partitions:
                leader = producer.client.cluster.leader_for_partition(place)
                size = batches[0]._builder.size() + ENVELOPE_BYTES
                if request_bytes[leader] and request_bytes[leader] + size > most_bytes:
                    waiting.add(place)
                else:
                    request_bytes[leader] += size
        return drain(ignore_nodes, waiting)

    accumulator.drain_by_nodes = drain_what_fits
    return producer


def filled_batch(producer: AIOKafkaProducer, records: Iterable[tuple[bytes | None, bytes | None, Any]]) -> Any:
    """With as many of the records as fit. They go straight to the compiled builder, which takes a third of the time."""
    batch, now, count = producer.create_batch(), int(1000 * time.time()), 0
    append = batch._builder.append
    for key, value, headers in records:
        if append(count, now, key, value, list(headers)) is None:
            break
        count += 1
    batch._relative_offset = count
    return batch


def take_back(producer: AIOKafkaProducer, place: TopicPartition, batch: Any) -> None:
    """After the broker has refused a partition's last batch for its size: make smaller ones, and reuse its numbers."""
    accumulator = producer._message_accumulator
    accumulator._batch_size = min(accumulator._batch_size, batch.size() // 2)
    producer._txn_manager.increment_sequence_number(place, -batch.record_count())


def writer_of(producer: AIOKafkaProducer) -> Writer:
    return Writer(*producer._txn_manager._pid_and_epoch)


def write_as(producer: AIOKafkaProducer, writer: Writer) -> None:
    """Nothing may be under way. A new epoch numbers its records from 0."""
    producer._txn_manager._pid_and_epoch = PidAndEpoch(*writer)
    producer._txn_manager._sequence_numbers.clear()
