"""Drives one worker, ours or a peer's, on a real broker."""

import json
import signal
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from benchmarks.load import Event, Setup, spawn
from deploy.local_kafka import jars

STREAMS = Path(__file__).with_name("streams")
PARTITIONS = 4
ARRIVALS_PER_SECOND = 500


def _command(tracker: Setup | str, broker: str, prefix: str, folder: Path, linger: int) -> list[object]:
    if isinstance(tracker, Setup):
        return tracker.command("worker", "--broker", broker, "--prefix", prefix)
    arguments = [broker, prefix, folder / prefix, linger]
    if tracker == "streams":
        return ["java", "-cp", jars(STREAMS / "jars.xml") / "*", STREAMS / "Counting.java", *arguments]
    return [sys.executable, "-m", "benchmarks.peer_jobs", tracker, *arguments]


class Rate(NamedTuple):
    """Events a second."""

    by_clock: float
    by_processor: float  # the worker's own time, which a busy host changes less


class Job:
    def __init__(
        self, tracker: Setup | str, broker: str, folder: Path, events: Iterator[Event], linger: int = 5
    ) -> None:
        """`tracker` is ours, or a peer's name."""
        self.prefix, self._events, self._sent = uuid.uuid4().hex[:8], events, 0
        self._command = _command(tracker, broker, self.prefix, folder, linger)
        self._admin = AdminClient({"bootstrap.servers": broker})
        topics = [NewTopic(f"{self.prefix}.{topic}", PARTITIONS) for topic in ("utterances", "topics", "states")]
        for created in self._admin.create_topics(topics).values():
            created.result()
        self._producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True, "linger.ms": 0})
        self._consumer = Consumer({"bootstrap.servers": broker, "group.id": "driver", "enable.auto.commit": False})
        self.start()
        time.sleep(1)  # new partitions have no leader at first

    def start(self) -> None:
        self.process = spawn(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._consumer.close()
        ours = [topic for topic in self._admin.list_topics().topics if self.prefix in topic]
        for deleted in self._admin.delete_topics(ours).values():
            deleted.result()

    @property
    def megabytes(self) -> float:
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    def _send(self, count: int) -> None:
        for event in islice(self._events, count):
            self._producer.produce(f"{self.prefix}.utterances", json.dumps(event), event["session_id"])
            self._sent += 1
            if self._sent % 20_000 == 0:
                self._producer.flush()

    def _ends(self, name: str) -> list[TopicPartition]:
        places = [TopicPartition(f"{self.prefix}.{name}", partition) for partition in range(PARTITIONS)]
        return [TopicPartition(p.topic, p.partition, self._consumer.get_watermark_offsets(p)[1]) for p in places]

    def work_through(self, count: int) -> None:
        self._send(count)
        self._producer.flush()
        self._wait()

    def _wait(self) -> None:
        while sum(place.offset for place in self._ends("states")) < self._sent:
            if self.process.poll() is not None:
                raise RuntimeError(f"the worker ended: {self._command}")
            time.sleep(0.02)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Freezes the worker. That must last less than its session timeout."""
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def backlog_rate(self, count: int) -> Rate:
        with self.held():
            self._send(count)
            self._producer.flush()
            before = self._processor_seconds()
        began = time.perf_counter()
        self._wait()
        return Rate(count / (time.perf_counter() - began), count / (self._processor_seconds() - before))

    def _processor_seconds(self) -> float:
        return float(sum(psutil.Process(self.process.pid).cpu_times()[:2]))

    def delays(self, seconds: int) -> tuple[float, float]:
        """p50 and p99 in milliseconds, from when an event was due until both its updates have been read."""
        self._consumer.assign(self._ends("topics") + self._ends("states"))
        self._consumer.poll(1)
        first, count, began = self._sent, seconds * ARRIVALS_PER_SECOND, time.perf_counter()
        seen: Counter[int] = Counter()
        delays: list[float] = []
        while len(delays) < count:
            wait = began + (self._sent - first) / ARRIVALS_PER_SECOND - time.perf_counter()
            if self._sent - first == count:
                wait = 1
            if wait <= 0:
                self._send(1)
            elif record := self._consumer.poll(max(wait, 0.001)):
                number = json.loads(record.value() or b"")["utterance_id"]
                seen[number] += 1
                if seen[number] == 2 and number >= first:
                    delays.append(time.perf_counter() - began - (number - first) / ARRIVALS_PER_SECOND)
        self._producer.flush()
        self._consumer.unassign()
        p50, p99 = 1000 * np.percentile(delays, [50, 99])
        return p50, p99
