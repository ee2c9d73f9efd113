"""Turns what a topic holds into rows: the turns of a training file, or one row for each call."""

import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import closing
from typing import Any

import msgspec
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.timing import Timed
from turntrack.core.transcript import Transcript
from turntrack.core.updates import Summary, TopicUpdate, call_of
from turntrack.intake.calls import IDLE_SECONDS, CallReader
from turntrack.intake.feeds import Feed
from turntrack.intake.preparation import Preparer
from turntrack.kafka.client.connection import Connection, read_to_end, started, time_of
from turntrack.kafka.client.rights import naming_missing_rights
from turntrack.kafka.client.topics import INPUT, partition_counts
from turntrack.rows.collector import RowCollector
from turntrack.rows.shapes import Row, RowKind, TurnUpdate

log = logging.getLogger(__name__)
_Calls = dict[tuple[str, object], list[Row]]  # by session id and call


async def export(
    connection: Connection, name: str, feed: Feed, prepare: Preparer, idle_seconds: float = IDLE_SECONDS
) -> list[Row]:
    """Masked turns from `utterances`, or from `topics` or `states`, whose settled tags are marked as the model's."""
    await connection.reach(patient=False)
    records = _records(connection, connection.topic(name))
    calls = await (_from_events(records, feed, prepare, idle_seconds) if name == INPUT else _from_updates(records))
    if not calls:
        raise TurntrackError(f"{connection.topic(name)} holds no turns with text")
    uses: Counter[str] = Counter()
    rows = []
    for (session_id, _), turns in calls.items():
        uses[session_id] += 1
        unique = session_id if uses[session_id] == 1 else f"{session_id}#{uses[session_id]}"
        rows += [{"session_id": unique} | row for row in turns]
    return rows


async def export_calls(connection: Connection, write: Callable[[Iterable[Row]], object]) -> int:
    """Write the rows that `track --rows calls` gives, from the summaries. Gives their number."""
    await connection.reach(patient=False)
    topic, count = connection.topic("sessions"), 0
    with closing(RowCollector(RowKind.calls)) as collector:
        async for record in _records(connection, topic):
            rows = list(collector.rows([_decoded(record, Summary)]))
            write(rows)
            count += len(rows)
    if not count:
        raise TurntrackError(f"{topic} holds no calls: a call is summed up when it ends")
    return count


async def _records(connection: Connection, topic: str) -> AsyncIterator[Any]:
    async with started(AIOKafkaAdminClient(**connection.client_options())) as admin:
        count = (await partition_counts(admin, [topic])).get(topic)
    if not count:
        raise TurntrackError(f"there is no topic {topic}: check --prefix")
    places = [TopicPartition(topic, partition) for partition in range(count)]
    with naming_missing_rights(connection.prefix):
        async with started(connection.consumer()) as consumer:
            consumer.assign(places)
            async for records in read_to_end(consumer, await consumer.end_offsets(places)):
                for record in records:
                    yield record


async def _from_events(records: AsyncIterator[Any], feed: Feed, prepare: Preparer, idle_seconds: float) -> _Calls:
    """The turns as a worker prepares them, in the calls that it finds by the records' times."""
    calls: _Calls = {}
    reader, unreadable = CallReader(idle_seconds), 0
    async for record in records:
        try:
            events = feed.decode(record.value)
        except InvalidEvent:
            unreadable += 1
            continue
        for event in events:
            call = reader.read(event, time_of(record) / 1000)
            if call is None:
                continue
            key = call.session.id, call.session.call
            if event.type == "utterance" and event.speaker is not None and event.text is not None:
                speaker, text, _, _ = prepare.next_turn(call.session, event.speaker, event.text, call.out_of_order)
                rows = calls.setdefault(key, [])
                rows.append({"turn": len(rows), "speaker": speaker, "text": text} | _times(event))
            if key in calls:  # what an end event adds, such as an outcome, goes with the last turn
                calls[key][-1]["meta"] = call.meta
    reader.warn()
    if unreadable:
        log.warning("left out %d records that a worker would dead-letter", unreadable)
    return calls


async def _from_updates(records: AsyncIterator[Any]) -> _Calls:
    calls: dict[tuple[str, object], dict[int, TurnUpdate]] = {}
    async for record in records:
        update = _decoded(record, TurnUpdate)
        if update.text is not None:
            calls.setdefault((update.session_id, call_of(update)), {}).setdefault(update.turn, update)
    return {key: _tagged_rows(list(turns.values())) for key, turns in calls.items()}


def _tagged_rows(updates: list[TurnUpdate]) -> list[Row]:
    lines = Transcript.of(updates).lines
    rows = []
    for update in updates:
        row = {"turn": update.turn, "speaker": update.speaker, "text": update.text, "meta": update.meta}
        if isinstance(update, TopicUpdate):
            line = lines[update.turn]
            confidence = update.confidence if line.tag == update.tag else None  # it was the live tag's
            row |= {"tag": line.tag, "confidence": confidence, "labelled_by": line.labelled_by}
        rows.append(row | _times(update))
    return rows


def _times(turn: Timed) -> Row:
    return {"timestamp": turn.timestamp, "audio_time": turn.audio_time}


def _decoded(record: Any, expected: Any) -> Any:
    try:
        return msgspec.json.decode(record.value or b"", type=expected)
    except msgspec.DecodeError:
        raise TurntrackError(
            f"{record.topic}, partition {record.partition}, offset {record.offset}: not an update"
        ) from None
