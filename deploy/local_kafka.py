#!/usr/bin/env python3
"""A real Apache Kafka broker on loopback, for development and tests. Needs Java 17 and Maven, and no Docker."""

import argparse
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

POM = Path(__file__).with_name("kafka-jars.xml")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "turntrack"
DATA = Path(__file__).resolve().parents[1] / ".kafka"


def missing_tools() -> list[str]:
    return [tool for tool in ("java", "mvn") if not shutil.which(tool)]


def java(*arguments: str) -> list[str]:
    """The command that runs a class of Kafka's. The jars are fetched on first use."""
    jars = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"
    if not jars.exists():
        draft = jars.with_suffix(f".{os.getpid()}")
        subprocess.run(
            ["mvn", "-q", "-B", "-f", POM, "dependency:copy-dependencies", f"-DoutputDirectory={draft}"], check=True
        )
        draft.rename(jars)
    return ["java", "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{jars}/*", *arguments]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        listeners: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.folder, self.port = folder, port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._format_options = format_options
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
        with log.open("ab") as output:
            if not (self.folder / "data" / "meta.properties").exists():
                options = ["-t", uuid.uuid4().hex[:21] + "A", "-c", str(properties), *self._format_options]
                subprocess.run(java("kafka.tools.StorageTool", "format", *options), stdout=output, check=True)
            command = java("kafka.Kafka", str(properties))
            self._process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        deadline = time.monotonic() + 120
        while not is_listening(self.port):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._process.kill()
                raise RuntimeError(f"Kafka did not start: see {log}")
            time.sleep(0.1)
        return self._process.pid

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self._process:
            self._process.send_signal(how)
            self._process.wait()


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
