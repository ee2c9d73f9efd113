"""The topics under one prefix: made where they are missing, and checked."""

import asyncio
from collections.abc import Sequence

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import NoError, TopicAlreadyExistsError, for_code

from turntrack.core.errors import TurntrackError
from turntrack.core.updates import Alert, StateUpdate, Summary, TopicUpdate
from turntrack.kafka.connection import Connection, started

INPUT = "utterances"
DEAD_LETTERS = "dead-letters"
OUTPUTS: dict[type, str] = {TopicUpdate: "topics", StateUpdate: "states", Summary: "sessions", Alert: "alerts"}
# Kafka compacts only closed segments, so small ones bound the time that recovery takes.
_CHANGELOG = {"cleanup.policy": "compact", "segment.bytes": str(32 << 20), "segment.ms": str(3600_000)}


async def partition_counts(admin: AIOKafkaAdminClient, names: Sequence[str]) -> dict[str, int]:
    # Asking for a missing topic by name could have the broker create it, with its own defaults.
    present = sorted(set(await admin.list_topics()) & set(names))
    described = await admin.describe_topics(present) if present else []
    return {topic["topic"]: len(topic["partitions"]) for topic in described if topic["partitions"]}


async def ensure_topics(connection: Connection, needed: Sequence[str] | None = None) -> int:
    """Create the `needed` topics (by default all), and give their number of partitions.

    A record's updates and its session go to the partition of the same number, so the counts must agree.
    """
    names = [*map(connection.topic, [INPUT, *OUTPUTS.values(), DEAD_LETTERS]), connection.changelog]
    needed = needed or names
    async with started(AIOKafkaAdminClient(**connection.client_options())) as admin:
        for _ in range(100):
            counts = await partition_counts(admin, names)
            model = next((name for name in names if name in counts), None)
            partitions = counts[model] if model else connection.partitions
            if odd := [name for name in needed if counts.get(name, partitions) != partitions]:
                raise TurntrackError(
                    f"{odd[0]} has {counts[odd[0]]} partitions and {model} has {partitions}: "
                    "add partitions to the smaller while no call is open, or use a new --prefix"
                )
            missing = [name for name in needed if name not in counts]
            if not missing:
                return partitions
            await _create(admin, connection, missing, partitions)
            await asyncio.sleep(0.1)
    raise TurntrackError(f"{missing[0]} was created, but the broker does not list it: check this user's permissions")


async def _create(admin: AIOKafkaAdminClient, connection: Connection, names: list[str], partitions: int) -> None:
    topics = [
        NewTopic(name, partitions, 1, topic_configs=_CHANGELOG if name == connection.changelog else {})
        for name in names
    ]
    for topic in topics:
        topic.replication_factor = connection.replication  # the constructor refuses -1, which brokers accept
    for name, code, message in (await admin.create_topics(topics)).topic_errors:
        if for_code(code) not in (NoError, TopicAlreadyExistsError):
            raise TurntrackError(f"cannot create the topic {name}: {message or for_code(code).__name__}")
