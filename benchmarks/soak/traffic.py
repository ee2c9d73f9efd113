"""A steady load of calls, and the ledger of what the workers make of it."""

import itertools
import json
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from threading import Event as Flag
from typing import Any

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from benchmarks.load import Event
from benchmarks.soak.deployment import PARTITIONS, PREFIX
from turntrack import Tracker
from turntrack.kafka.client.topics import DEAD_LETTERS, INPUT, OUTPUTS
from turntrack_models import SAMPLE_RULES

OPEN_CALLS, EVENTS_PER_SECOND = 300, 300
_BAD_VALUES = [
    None,
    b"not JSON",
    b"\xff\xfe\x00",
    b'{"session_id": "bad", "text": 7}',
    b"\0\0\0\0\x2a\x02a\x10customer",  # Avro
    b"[" * 100_000,
    b" " * 900_000,
]
Subject = tuple[str, str, int, str]  # call, type, turn and rule: what an update is about


class Load:
    def __init__(self, options: Mapping[str, Any], turns: Sequence[Event], seed: int) -> None:
        self._dialogues = [list(call) for _, call in itertools.groupby(turns, lambda turn: turn["session_id"])]
        self._rng = random.Random(seed)
        self._producer = Producer({**options, "enable.idempotence": True, "compression.type": "zstd"})
        self.sent: list[Event] = []
        self.spoken_at: list[float] = []  # by utterance id
        self.bad_places: set[tuple[int, int]] = set()
        self.ending = Flag()

    def run(self) -> None:
        """Until `ending` is set, and the calls then open have ended."""
        names = (f"call-{number}" for number in itertools.count())
        calls, began = [self._call(next(names)) for _ in range(OPEN_CALLS)], time.monotonic()
        while calls:
            time.sleep(max(0, began + len(self.sent) / EVENTS_PER_SECOND - time.monotonic()))
            event = next(call := calls.pop(0))
            self._send(event)
            if "text" in event:
                calls.append(call)
            elif not self.ending.is_set():
                calls.append(self._call(next(names)))
        self._producer.flush()

    def _call(self, name: str) -> Iterator[Event]:
        for turn in self._rng.choice(self._dialogues):
            yield turn | {"session_id": name, "utterance_id": len(self.spoken_at)}
        yield {"session_id": name, "type": "end"}

    def _send(self, event: Event) -> None:
        if "text" in event:
            self.spoken_at.append(time.time())
        self.sent.append(event)
        self._producer.produce(f"{PREFIX}.{INPUT}", json.dumps(event), event["session_id"])
        self._producer.poll(0)

    def send_bad_records(self, rng: random.Random) -> None:
        def note(error: object, record: Any) -> None:
            if not error:
                self.bad_places.add((record.partition(), record.offset()))

        for value in _BAD_VALUES:
            self._producer.produce(f"{PREFIX}.{INPUT}", value, "bad", rng.randrange(PARTITIONS), on_delivery=note)


class Ledger:
    def __init__(self, options: Mapping[str, Any]) -> None:
        reading = {"group.id": "ledger", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
        self._consumer = Consumer({**options, **reading})
        self.updates: dict[Subject, tuple[str, int]] = {}  # the id, and a digest of the rest
        self.answered_at: dict[int, float] = {}  # by utterance id
        self.answered_up_to = self.repeats = self.changed_repeats = 0
        self.dead_letters: set[tuple[int, int]] = set()
        self.ending = Flag()

    def run(self) -> None:
        topics = [f"{PREFIX}.{name}" for name in (*OUTPUTS.values(), DEAD_LETTERS)]
        self._consumer.assign([TopicPartition(t, p, OFFSET_BEGINNING) for t in topics for p in range(PARTITIONS)])
        while not self.ending.is_set():
            for record in self._consumer.consume(1000, 0.1):
                if not record.error():
                    self._enter(msgspec.json.decode(record.value() or b""), record.timestamp()[1] / 1000)
        self._consumer.close()

    def _enter(self, update: dict[str, Any], written_at: float) -> None:
        if update["type"] == "dead-letter":
            self.dead_letters.add((update["partition"], update["offset"]))
            return
        subject, entry = subject_of(update), (update["id"], digest_of(update))
        if subject in self.updates:
            self.repeats += 1
            self.changed_repeats += self.updates[subject] != entry
            return
        self.updates[subject] = entry
        if update["type"] == "state":
            self.answered_at[update["utterance_id"]] = written_at
            while self.answered_up_to in self.answered_at:
                self.answered_up_to += 1


def undisturbed(events: Sequence[Event]) -> tuple[dict[Subject, int], int]:
    """The digest of every update that one process makes of the events, and the number of revisions in them."""
    tracker, digests, revisions = Tracker(rules=SAMPLE_RULES), {}, 0
    for start in range(0, len(events), 2000):
        for update in msgspec.json.decode(msgspec.json.encode(tracker.track(events[start : start + 2000]))):
            digests[subject_of(update)] = digest_of(update)
            revisions += len(update.get("revised", ()))
    return digests, revisions


def subject_of(update: Mapping[str, Any]) -> Subject:
    return update["session_id"], update["type"], update.get("turn", -1), update.get("rule", "")


def digest_of(update: Mapping[str, Any]) -> int:
    """Of every field but the id, which is made from a record's place in its input."""
    return hash(msgspec.json.encode({**update, "id": None}))
