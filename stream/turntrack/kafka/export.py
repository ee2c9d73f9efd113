"""Turns what a topic holds into rows of a training file."""

import logging
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.updates import StateUpdate, TopicUpdate, call_of
from turntrack.intake.feeds import Feed
from turntrack.intake.preparation import Preparer
from turntrack.kafka.connection import Connection, read_to_end, started
from turntrack.kafka.topics import INPUT, partition_counts
from turntrack.step import CLOSED_SECONDS

log = logging.getLogger(__name__)
Row = dict[str, Any]
_Calls = dict[tuple[str, object], dict[object, Row]]  # by session id and call; then by what makes a turn unique


async def export(connection: Connection, name: str, feed: Feed, prepare: Preparer) -> list[Row]:
    """Masked turns from `utterances`, or from `topics` or `states`, whose tags are marked as the model's."""
    await connection.reach(patient=False)
    records = _records(connection, connection.topic(name))
    calls = await (_from_events(records, feed, prepare) if name == INPUT else _from_updates(records))
    if not calls:
        raise TurntrackError(f"{connection.topic(name)} holds no turns with text")
    uses: Counter[str] = Counter()
    rows = []
    for (session_id, _), turns in calls.items():
        uses[session_id] += 1
        unique = session_id if uses[session_id] == 1 else f"{session_id}#{uses[session_id]}"
        rows += [{"session_id": unique, "turn": turn} | row for turn, row in enumerate(turns.values())]
    return rows


async def _records(connection: Connection, topic: str) -> AsyncIterator[Any]:
    async with started(AIOKafkaAdminClient(**connection.client_options())) as admin:
        count = (await partition_counts(admin, [topic])).get(topic)
    if not count:
        raise TurntrackError(f"there is no topic {topic}: check --prefix")
    places = [TopicPartition(topic, partition) for partition in range(count)]
    async with started(connection.consumer()) as consumer:
        consumer.assign(places)
        async for records in read_to_end(consumer, await consumer.end_offsets(places)):
            for record in records:
                yield record


async def _from_events(records: AsyncIterator[Any], feed: Feed, prepare: Preparer) -> _Calls:
    calls: _Calls = {}
    ended: dict[str, int] = {}
    skipped = 0
    async for record in records:
        try:
            events = feed.decode(record.value)
        except InvalidEvent:
            skipped += 1
            continue
        for event in events:
            name = str(event.session_id)
            if name in ended and record.timestamp - ended[name] <= CLOSED_SECONDS * 1000:
                skipped += event.type == "utterance"
            elif event.type == "end":
                ended[name] = record.timestamp
            elif event.type == "utterance" and event.speaker is not None and event.text is not None:
                speaker, text, _ = prepare(event.speaker, event.text)
                turns = calls.setdefault((name, ended.get(name)), {})
                identity = len(turns) if event.utterance_id is None else str(event.utterance_id)
                turns.setdefault(identity, {"speaker": speaker, "text": text, "timestamp": event.timestamp})
    if skipped:
        log.warning("left out %d records that a worker would dead-letter", skipped)
    return calls


async def _from_updates(records: AsyncIterator[Any]) -> _Calls:
    calls: _Calls = {}
    decode = msgspec.json.Decoder(TopicUpdate | StateUpdate).decode
    async for record in records:
        try:
            update = decode(record.value or b"")
        except msgspec.DecodeError:
            raise TurntrackError(
                f"{record.topic}, partition {record.partition}, offset {record.offset}: not an update"
            ) from None
        if update.text is not None:
            row = {"turn": update.turn, "speaker": update.speaker, "text": update.text, "timestamp": update.timestamp}
            if isinstance(update, TopicUpdate):
                row |= {"tag": update.tag, "confidence": update.confidence, "labelled_by": f"model {update.model}"}
            calls.setdefault((update.session_id, call_of(update)), {}).setdefault(update.turn, row)
    return calls
