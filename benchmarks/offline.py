"""`track` and the Python API."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from benchmarks.load import Event, Setup, spawn
from turntrack import Tracker


def written(events: Iterable[Event], file: Path) -> int:
    """Gives the number of turns."""
    turns = 0
    with file.open("w") as lines:
        for event in events:
            print(json.dumps(event), file=lines)
            turns += "text" in event
    return turns


class Cost(NamedTuple):
    """Of a command, start-up included."""

    seconds: float
    processor_seconds: float
    megabytes: float  # at the peak


def track(setup: Setup, file: Path, cores: int = 1) -> Cost:
    out = file.with_suffix(".out.jsonl")
    return measured(setup.command("track", file, "--out", out, "--processes", cores), cores)


def measured(command: Sequence[object], cores: int) -> Cost:
    began, before, peak = time.perf_counter(), _children_s_time(), 0.0
    process = spawn(command, cores, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
        peak = max(peak, int(status.split()[0]) / 1000 if status else 0)
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(f"failed: {command}")
    return Cost(time.perf_counter() - began, _children_s_time() - before, peak)


def _children_s_time() -> float:
    times = os.times()
    return times.children_user + times.children_system


def first_update(setup: Setup, file: Path) -> float:
    began = time.perf_counter()
    with spawn(setup.command("track", file), stdout=subprocess.PIPE) as process:
        assert process.stdout
        os.read(process.stdout.fileno(), 1)
        seconds = time.perf_counter() - began
        process.kill()
    return seconds


def late_against_early(setup: Setup, turns: Sequence[Event]) -> float:
    """The same 500 turns from turn 10,000 of one call and from the start of another, by turns."""
    tracker, times = Tracker(setup.model, rules=setup.rules), []
    tracker.track(turns[number % 500] | {"session_id": "long"} for number in range(10_000))
    for event in (turn | {"session_id": name} for turn in turns[:500] for name in ("long", "new")):
        began = time.perf_counter()
        tracker.track(event)
        times.append(time.perf_counter() - began)
    return statistics.median(times[::2]) / statistics.median(times[1::2])


def cost_by_depth(setup: Setup, turns: Sequence[Event], depths: Sequence[int]) -> list[float]:
    """Microseconds of processor time for a turn, in the ten turns around each depth of the calls that go so far."""
    calls = [list(call) for _, call in groupby(turns, itemgetter("session_id"))]
    calls = [call for call in calls if len(call) > max(depths) + 5]
    tracker, times = Tracker(setup.model, rules=setup.rules), []
    tracker.track(turns)  # so that the first turns do not pay for meeting each word
    tracker.close()
    for batch in zip(*calls, strict=False):
        began = time.process_time()
        tracker.track(batch)
        times.append(1e6 * (time.process_time() - began) / len(batch))
    return [statistics.median(times[depth - 5 : depth + 5]) for depth in depths]
