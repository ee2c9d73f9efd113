"""The brokers, workers and monitor of a soak, and the faults that can be done to them."""

import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from confluent_kafka import ConsumerGroupState, KafkaException
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from benchmarks.load import TURNTRACK
from benchmarks.soak.relay import Relay
from deploy.local_kafka import Broker, free_port, three_brokers
from turntrack_models import SAMPLE_RULES

PREFIX = "soak"
CHANGELOG = f"{PREFIX}-sessions-changelog"
PARTITIONS = 6
WORKERS, MONITOR = ("worker-0", "worker-1", "worker-2"), "monitor"
SESSION_SECONDS = 10  # a worker's default
_EAGER = {"segment.ms": "500", "max.compaction.lag.ms": "500", "min.cleanable.dirty.ratio": "0"}


def wait_until(condition: Callable[[], object], what: str, seconds: float = 240) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.2)


class Deployment:
    def __init__(self, folder: Path, rng: random.Random, webhook: str) -> None:
        self._folder, self._rng, self.store = folder, rng, folder / "calls.db"
        self._relays = [Relay() for _ in range(3)]
        self.brokers = three_brokers(folder, [relay.port for relay in self._relays])
        self._address = ",".join(f"127.0.0.1:{relay.port}" for relay in self._relays)
        self.client_options: dict[str, str | int] = {
            "bootstrap.servers": self._address,
            "socket.timeout.ms": 3000,  # so that the driver leaves a frozen broker sooner than the workers can
            "socket.connection.setup.timeout.ms": 2000,
            "topic.metadata.refresh.interval.ms": 1000,
            "log_level": 0,
        }
        self._commands = {name: ["worker", "--rules", str(SAMPLE_RULES)] for name in WORKERS}
        self._commands[MONITOR] = ["monitor", "--port", str(free_port())]
        self._commands[MONITOR] += ["--store", str(self.store), "--notify", webhook]
        self._services: dict[str, subprocess.Popen[bytes]] = {}
        self.own_exits = 0

    def start(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Broker.start, self.brokers))
        for relay, broker in zip(self._relays, self.brokers, strict=True):
            relay.lead_to(broker.port)
        self._admin = AdminClient(dict(self.client_options))
        by_arrival = {"message.timestamp.type": "LogAppendTime"}  # which gives each turn's delay
        topics = [
            NewTopic(f"{PREFIX}.utterances", PARTITIONS),
            NewTopic(f"{PREFIX}.states", PARTITIONS, config=by_arrival),
        ]
        wait_until(lambda: len(self._admin.list_topics(timeout=60).brokers) == 3, "the brokers")
        for created in self._admin.create_topics(topics).values():
            created.result()
        for name in self._commands:
            self._start(name)
        wait_until(lambda: CHANGELOG in self._admin.list_topics(timeout=60).topics, "the workers' topics")
        wait_until(self._is_notifying, "the monitor")

    def _is_notifying(self) -> bool:
        """A new webhook gets no earlier alert, so no call may begin before this."""
        groups = self._admin.list_consumer_groups().result().valid
        return any("notify" in group.group_id and group.state == ConsumerGroupState.STABLE for group in groups)

    def close(self) -> None:
        for service in self._services.values():
            service.kill()
            service.wait()
        for broker in self.brokers:
            broker.stop(signal.SIGKILL)

    def _start(self, name: str) -> None:
        command = [*TURNTRACK, *self._commands[name], "--broker", self._address, "--prefix", PREFIX]
        settings = {key: value for key, value in os.environ.items() if not key.startswith("TURNTRACK_")}
        with self._log(name).open("ab") as log:
            self._services[name] = subprocess.Popen(command, stdout=log, stderr=log, env=settings)

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"

    def supervise(self) -> None:
        for name, service in self._services.items():
            if service.poll() is not None:
                last_line = self._log(name).read_text().splitlines()[-1:]
                print(f"{name} has exited with status {service.returncode}: {last_line}", file=sys.stderr)
                self.own_exits += 1
                self._start(name)

    def replace(self, names: Sequence[str], how: signal.Signals) -> None:
        """One of these services."""
        self.supervise()
        name = self._rng.choice(names)
        began = time.monotonic()
        self._services[name].send_signal(how)
        self._services[name].wait()
        if (seconds := time.monotonic() - began) > SESSION_SECONDS / 2:
            last_lines = self._log(name).read_text().splitlines()[-3:]
            print(f"{name} took {seconds:.0f} s to stop: {last_lines}", file=sys.stderr)
        self._start(name)

    def freeze_worker(self) -> None:
        """Mostly for longer than its session, so that it wakes to find its partitions gone."""
        worker = self._services[self._rng.choice(WORKERS)]
        worker.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS * self._rng.uniform(0.8, 1.5))
        worker.send_signal(signal.SIGCONT)

    def restart_broker(self) -> None:
        broker = self._rng.choice(self.brokers)
        broker.stop(self._rng.choice([signal.SIGTERM, signal.SIGKILL]))
        broker.start()
        wait_until(self._is_in_sync, "the replicas")

    def freeze_broker(self, meanwhile: Callable[[], None]) -> None:
        broker = self._rng.choice(self.brokers)
        broker.send(signal.SIGSTOP)
        meanwhile()
        broker.send(signal.SIGCONT)
        wait_until(self._is_in_sync, "the replicas")

    def cut_connections(self) -> None:
        for _ in range(self._rng.randint(1, 8)):
            self._rng.choice(self._relays).cut()
            time.sleep(self._rng.uniform(0, 0.3))

    def compact(self) -> None:
        self._configure(AlterConfigOpType.SET)
        time.sleep(3)
        self._configure(AlterConfigOpType.DELETE)

    def _configure(self, operation: AlterConfigOpType) -> None:
        entries = [ConfigEntry(name, value, incremental_operation=operation) for name, value in _EAGER.items()]
        topic = ConfigResource(ResourceType.TOPIC, CHANGELOG, incremental_configs=entries)

        def is_done() -> bool:
            return self._admin.incremental_alter_configs([topic])[topic].exception() is None

        wait_until(is_done, "the changelog's settings")

    def _is_in_sync(self) -> bool:
        """With a second broker away before then, Kafka itself would stop."""
        with suppress(KafkaException):
            topics = self._admin.list_topics(timeout=3).topics.values()
            return all(len(partition.isrs) == 3 for topic in topics for partition in topic.partitions.values())
        return False
