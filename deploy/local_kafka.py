#!/usr/bin/env python3
"""A real Apache Kafka broker on loopback, for development and tests. Needs Java 17 and Maven, and no Docker."""

import argparse
import hashlib
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

POM = Path(__file__).with_name("kafka-jars.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "turntrack"
DATA = Path(__file__).resolve().parents[1] / ".kafka"
_UNTRIED_PORTS = iter(random.SystemRandom().sample(range(10_000, 32_768), 5000))


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "mvn") if not shutil.which(tool)]


def jars(pom: Path = POM) -> Path:
    """The folder of a project file's dependencies, which are fetched on first use."""
    folder = CACHE / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        draft = folder.with_suffix(f".{os.getpid()}")
        subprocess.run(
            ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={draft}"], check=True
        )
        try:
            draft.rename(folder)
        except OSError:  # another process was quicker
            shutil.rmtree(draft)
    return folder


def java(*arguments: str, classes: Path | None = None) -> list[str]:
    """The command that runs a class of Kafka's, with a folder of further `classes`."""
    path = os.pathsep.join(map(str, filter(None, [jars() / "*", classes])))
    return ["java", "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", path, *arguments]


def free_port() -> int:
    """From below the ports that the system gives to outgoing connections, one of which might take it first."""
    for port in _UNTRIED_PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("no port is free")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def new_cluster_id() -> str:
    return uuid.uuid4().hex[:21] + "A"


class Broker:
    """By default a cluster of its own. It also loads any classes in the subfolder `classes`."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        listeners: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
        cluster_id: str | None = None,
    ) -> None:
        self.folder, self.port = folder, port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._format_options = ["-t", cluster_id or new_cluster_id(), *format_options]
        self._process: subprocess.Popen[bytes] | None = None
        controller = f"127.0.0.1:{free_port()}"
        self._settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "listeners": ",".join([f"PLAINTEXT://{self.address}", f"CONTROLLER://{controller}", *listeners]),
            "controller.listener.names": "CONTROLLER",
            "log.dirs": folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "auto.create.topics.enable": "false",
            **(settings or {}),
        }

    def start(self) -> int:
        """Returns the broker's process id once it listens."""
        self.folder.mkdir(parents=True, exist_ok=True)
        properties, log = self.folder / "server.properties", self.folder / "broker.log"
        properties.write_text("".join(f"{name}={value}\n" for name, value in self._settings.items()))
        classes = self.folder / "classes"
        with log.open("ab") as output:
            if not (self.folder / "data" / "meta.properties").exists():
                options = ["-c", str(properties), *self._format_options]
                command = java("kafka.tools.StorageTool", "format", *options, classes=classes)
                subprocess.run(command, stdout=output, stderr=output, check=True)
            command = java("kafka.Kafka", str(properties), classes=classes)
            self._process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        deadline = time.monotonic() + 120
        while not is_listening(self.port):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._process.kill()
                raise RuntimeError(f"Kafka did not start: see {log}")
            time.sleep(0.1)
        return self._process.pid

    def send(self, how: signal.Signals) -> None:
        if self._process:
            self._process.send_signal(how)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self._process:
            self._process.send_signal(how)
            self._process.wait()


def three_brokers(folder: Path, relays: Sequence[int] = ()) -> list[Broker]:
    """One cluster with three copies of everything. Start them side by side, since none listens without a quorum.

    A client that comes through one of the `relays` is sent to all of them. Each must lead to its broker's `port`.
    """
    nodes, cluster_id = range(3), new_cluster_id()
    ports, inner, controllers = ([free_port() for _ in nodes] for _ in range(3))
    brokers = []
    for node in nodes:
        own = f"INNER://127.0.0.1:{inner[node]},CONTROLLER://127.0.0.1:{controllers[node]}"
        settings = {
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{other}@127.0.0.1:{controllers[other]}" for other in nodes),
            "listeners": f"PLAINTEXT://127.0.0.1:{ports[node]},{own}",
            "advertised.listeners": f"PLAINTEXT://127.0.0.1:{(relays or ports)[node]},{own}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,INNER:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "INNER",
            "default.replication.factor": 3,
            "offsets.topic.replication.factor": 3,
            "min.insync.replicas": 2,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
        }
        brokers.append(Broker(folder / f"broker-{node}", ports[node], settings=settings, cluster_id=cluster_id))
    return brokers


def _running(pid_file: Path) -> int | None:
    """The recorded process, if it is still this folder's broker: ids are reused."""
    if not pid_file.exists():
        return None
    pid = int(pid_file.read_text())
    shown = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(pid)], capture_output=True, text=True).stdout
    return pid if str(pid_file.parent) in shown else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, default=DATA, help="where topics are kept between runs")
    options = parser.parse_args()
    pid_file = options.data.resolve() / "pid"
    pid = _running(pid_file)
    if options.action == "stop":
        if pid:
            os.kill(pid, signal.SIGTERM)
        while _running(pid_file):
            time.sleep(0.2)
        print("Kafka has stopped" if pid else "Kafka was not running")
    elif pid:
        print("Kafka is already running")
    elif missing := missing_tools():
        sys.exit(f"cannot find {' and '.join(missing)}: install Java 17 and Maven")
    elif is_listening(options.port):
        sys.exit(f"port {options.port} is in use: try another --port")
    else:
        broker = Broker(pid_file.parent, options.port)
        pid = broker.start()
        pid_file.write_text(str(pid))
        print(f"Kafka is listening on {broker.address}")


if __name__ == "__main__":
    main()
