"""Kafka records in, Kafka records out: all of a worker but its I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from turntrack.core.errors import InvalidEvent
from turntrack.core.reading import is_unfamiliar
from turntrack.core.session import Session
from turntrack.core.updates import DeadLetter, Refusal, TopicUpdate, Update
from turntrack.intake.feeds import Feed
from turntrack.kafka.client.connection import time_of
from turntrack.kafka.client.delivery import Outgoing
from turntrack.kafka.client.topics import DEAD_LETTERS, OUTPUTS
from turntrack.kafka.worker import records
from turntrack.kafka.worker.records import Stamp
from turntrack.kafka.worker.table import Table
from turntrack.step import Arrival, Step

SWEEP_LIMIT = 2000  # sessions at a time, so that a mass ending does not hold up live calls
DECODED_CALLS = 4000  # at about 20 KB each
DECODED_AT_ONCE = 200
_encode = msgspec.json.Encoder().encode
_Reached = tuple[int, int]  # the latest time of a call's records, and the offset of the last
_NEVER = Stamp(-1, -1, 0, 0.0)


@dataclass
class Work:
    """What must reach Kafka for one partition: first the outputs, by short topic name, and then the changes."""

    partition: int
    records: int = 0  # of the input
    oldest: int = 0  # the first of their timestamps, in milliseconds, or 0 if they have none
    outputs: defaultdict[str, list[Outgoing]] = field(default_factory=lambda: defaultdict(list))
    changes: list[Outgoing] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    unfamiliar: list[bool] = field(default_factory=list)

    def emit(self, key: bytes, updates: Iterable[Update]) -> None:
        for update in updates:
            self.outputs[OUTPUTS[type(update)]].append((key, _encode(update), ()))
            if isinstance(update, TopicUpdate):
                self.tags.append(update.tag)
                if update.unfamiliar is not None:
                    self.unfamiliar.append(is_unfamiliar(update.unfamiliar))

    def refuse(self, key: bytes | None, letter: DeadLetter) -> None:
        self.outputs[DEAD_LETTERS].append((key, _encode(letter), ()))


class Processor:
    def __init__(self, step: Step, feed: Feed, needs_key: bool) -> None:
        self.step, self._feed, self.needs_key = step, feed, needs_key
        self.tables: dict[int, Table] = {}
        # Decoding a record costs a quarter of a turn. A call that has got a place here keeps it until it ends.
        self._decoded: dict[bytes, tuple[bytes, Session]] = {}

    def assign(self, partitions: Iterable[int]) -> None:
        tables = {p: self.tables.get(p) or Table(self.step.patience) for p in partitions}
        self.tables.clear()
        self.tables.update(tables)
        self._decoded.clear()

    def process(self, fetched: Sequence[Any], now: float) -> list[Work]:
        """Apply one poll's records. The tables run ahead of Kafka until the work is delivered."""
        return [work for part in self._parts(fetched) for work in self._apply(part, now)]

    def _parts(self, fetched: Sequence[Any]) -> Iterator[Sequence[Any]]:
        """Few sessions are decoded at a time, since thousands would overflow the CPU's cache."""
        start, to_decode = 0, set()
        for place, record in enumerate(fetched):
            if record.key not in self._decoded:
                to_decode.add(record.key)
                if len(to_decode) > DECODED_AT_ONCE:
                    yield fetched[start:place]
                    start, to_decode = place, {record.key}
        yield fetched[start:]

    def _apply(self, fetched: Sequence[Any], now: float) -> list[Work]:
        works: dict[int, Work] = {}
        sessions: dict[Any, Session] = {}
        reached: dict[Any, _Reached] = {}
        arrivals: list[Arrival] = []
        sources: list[tuple[Any, bytes]] = []  # each arrival's record, and its call's key
        for record in fetched:
            partition, offset, time = record.partition, record.offset, time_of(record)
            work = works.get(partition) or works.setdefault(partition, Work(partition))
            work.records += 1
            work.oldest = work.oldest or time
            try:
                if not record.key and self.needs_key:
                    raise InvalidEvent("the record has no key, so its call could be split across partitions")
                events = self._feed.decode(record.value)
            except InvalidEvent as error:
                self._dead_letter(work, record, None, str(error))
                continue
            if not events:
                continue
            key = str(events[0].session_id).encode()  # every feed has one call to a record
            slot = partition, key
            if slot in reached:
                latest = reached[slot][0]
            else:
                stored = self.tables[partition].records.get(key)
                stamp = records.stamp_of(stored) if stored else _NEVER
                if stamp.covers(offset, time):
                    continue
                if stored:
                    sessions[slot] = self._session_of(key, stored)
                latest = stamp.time
            reached[slot] = time if time > latest else latest, offset
            seconds = time / 1000 if time else None
            for index, event in enumerate(events):
                arrivals.append(Arrival(slot, event, seconds, (partition, offset, time, index)))
                sources.append((record, key))

        results = self.step.run(arrivals, sessions)

        refused = None
        for (record, key), updates in zip(sources, results, strict=True):
            work = works[record.partition]
            if not (updates and isinstance(updates[0], Refusal)):
                work.emit(key, updates)
            elif record is not refused:
                refused = record
                self._dead_letter(work, record, key, updates[0].reason)
        for (partition, key), (time, offset) in reached.items():
            self._store(works[partition], key, Stamp(time, offset, 0, now), sessions[partition, key])
        return list(works.values())

    def sweep(self, partition: int, now: float) -> Work:
        """Alert on silence, end idle calls, and delete those that ended long ago. All before `now` has been read."""
        table, work = self.tables[partition], Work(partition)
        for key in [key for key, due in table.due.items() if due <= now][:SWEEP_LIMIT]:
            stamp, session = records.stamp_of(table.records[key]), records.session_of(table.records[key])
            waited = now - stamp.touched
            if session.ended:
                if waited >= self.step.patience(session):
                    work.changes.append(table.delete(key))
                    continue
            else:
                updates, session = self.step.wait(session, waited)
                if updates:
                    work.emit(key, updates)
                    stamp = stamp._replace(revision=stamp.revision + 1, touched=now if session.ended else stamp.touched)
                    self._store(work, key, stamp, session)
            table.due[key] = stamp.touched + self.step.patience(session)
        return work

    def _session_of(self, key: bytes, record: bytes) -> Session:
        decoded = self._decoded.get(key)
        return decoded[1] if decoded and decoded[0] is record else records.session_of(record)

    def _store(self, work: Work, key: bytes, stamp: Stamp, session: Session) -> None:
        record = records.pack(stamp, session)
        self.tables[work.partition].put(key, record, stamp.touched, session)
        work.changes.append((key, record, ()))
        self._decoded.pop(key, None)
        if not session.ended and len(self._decoded) < DECODED_CALLS:
            self._decoded[key] = record, session

    def _dead_letter(self, work: Work, record: Any, key: bytes | None, reason: str) -> None:
        excerpt = self.step.prepare.excerpt(record.value or b"") if self.step.settings.send_text else None
        name = f"{record.partition}-{record.offset}-{record.timestamp}.dead-letter"
        work.refuse(key, DeadLetter(name, reason, record.topic, record.partition, record.offset, excerpt))
