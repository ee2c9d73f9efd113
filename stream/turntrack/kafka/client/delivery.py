"""Sends records in whole batches, and waits until the broker has them."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    OutOfOrderSequenceNumber,
    ProducerFenced,
    RecordListTooLargeError,
    TopicAuthorizationFailedError,
    UnknownTopicOrPartitionError,
)

from turntrack.core.errors import TurntrackError
from turntrack.kafka.client.aiokafka_internals import filled_batch, take_back
from turntrack.kafka.client.rights import MissingRight, NoIdempotence

Headers = Sequence[tuple[str, bytes]]
Outgoing = tuple[bytes | None, bytes | None, Headers]  # key, value, headers
Outbox = Mapping[tuple[str, int], Sequence[Outgoing]]  # by topic and partition


class Fenced(TurntrackError):
    """The partition has a later writer."""


async def deliver(producer: AIOKafkaProducer, outbox: Outbox, timeout: float | None) -> list[int]:
    """For each partition in the outbox, the offset after its last record. A partition takes one delivery at a time."""
    sends = (_send(producer, TopicPartition(*place), records) for place, records in outbox.items())
    try:
        async with asyncio.timeout(timeout):
            return await asyncio.gather(*sends)
    except TimeoutError:
        names = ", ".join(sorted({topic for topic, _ in outbox}))
        raise TurntrackError(f"the broker did not take records for {names} within {timeout:g} s") from None


async def _send(producer: AIOKafkaProducer, place: TopicPartition, records: Sequence[Outgoing]) -> int:
    refusal = f"the broker refused records for {place.topic}"
    sent = end = 0
    while sent < len(records):
        batch = filled_batch(producer, islice(records, sent, None))
        try:
            await _find(producer, place)
            receipt = await (await producer.send_batch(batch, place.topic, partition=place.partition))
        except KafkaTimeoutError:
            continue
        except (MessageSizeTooLargeError, RecordListTooLargeError):
            if batch.record_count() == 1:
                raise TurntrackError(f"{refusal}: raise its max.message.bytes to {batch.size():,} or more") from None
            take_back(producer, place, batch)
            continue
        except TopicAuthorizationFailedError:
            raise MissingRight("WRITE", "topic", place.topic) from None
        except ClusterAuthorizationFailedError:
            raise NoIdempotence(f"the topic {place.topic}") from None
        except ProducerFenced:
            raise Fenced(f"{refusal}: another worker has taken over") from None
        except OutOfOrderSequenceNumber:  # Redpanda passes over an old epoch, and finds only its numbers wrong
            raise Fenced(f"{refusal} as out of sequence: another worker has taken over, or it has lost some") from None
        except KafkaError as error:
            raise TurntrackError(f"{refusal}: {type(error).__name__}") from None
        sent += batch.record_count()
        end = receipt.offset + batch.record_count()
    return end


async def _find(producer: AIOKafkaProducer, place: TopicPartition) -> None:
    """Wait for a partition that has just been added, or whose topic is being made anew."""
    while place.partition not in (producer.client.cluster.partitions_for_topic(place.topic) or ()):
        with suppress(UnknownTopicOrPartitionError):
            if place.partition not in await producer.partitions_for(place.topic):
                await asyncio.sleep(0.1)
                await producer.client.force_metadata_update()
