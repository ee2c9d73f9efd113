"""Runs one release's commands in a folder of its own, and times them."""

import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Timings = Iterator[tuple[str, float]]  # what was timed, and its seconds
Process = subprocess.Popen[bytes]
_MOST_REPEATS, _ENOUGH_SECONDS = 5, 1.0


@dataclass
class Release:
    python: Sequence[str]
    folder: Path  # has calls.jsonl, calls.csv and the release's own sample rules
    by_clock: bool  # or else by processor time, which a busy host disturbs less

    def _start(self, arguments: str, output: int) -> Process:
        command = [*self.python, "-m", "turntrack", *arguments.split()]
        with (self.folder / "errors.log").open("w") as errors:
            return subprocess.Popen(command, cwd=self.folder, stdin=subprocess.PIPE, stdout=output, stderr=errors)

    def failure(self, arguments: str) -> RuntimeError:
        return RuntimeError(f"`turntrack {arguments}` failed: {(self.folder / 'errors.log').read_text()[-2000:]}")

    def once(self, arguments: str) -> float:
        """The seconds of a command, from its start to its exit."""
        began = time.perf_counter()
        with self._start(arguments, subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise self.failure(arguments)
        return time.perf_counter() - began if self.by_clock else usage.ru_utime + usage.ru_stime

    def best(self, arguments: str) -> float:
        """A quick command is run several times, since other work on the host only ever slows it."""
        times: list[float] = []
        while len(times) < _MOST_REPEATS and sum(times) < _ENOUGH_SECONDS:
            times.append(self.once(arguments))
        return min(times)

    @contextmanager
    def serving(self, arguments: str) -> Iterator["Service"]:
        began = time.perf_counter()
        with self._start(arguments, subprocess.PIPE) as process:
            try:
                yield Service(self, arguments, process, began)
            finally:
                process.kill()


@dataclass
class Service:
    """A command that runs until it is stopped."""

    release: Release
    arguments: str
    process: Process
    began: float

    def seconds(self) -> float:
        """Since its start."""
        if self.process.poll() is not None:
            raise self.release.failure(self.arguments)
        if self.release.by_clock:
            return time.perf_counter() - self.began
        # Linux's clock of a whole process: see clock_getcpuclockid(3), which Python lacks.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def answer(self, line: str = "") -> str:
        """Its next line of output, after this line of input."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(line.encode())
        self.process.stdin.flush()
        return self.process.stdout.readline().decode()
