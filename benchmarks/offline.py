"""`track` and the Python API."""

import json
import os
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks import release
from benchmarks.load import BUNDLE, TURNTRACK, Event, everything, spawn
from turntrack import Tracker, step
from turntrack.alerts import evaluation as alerts
from turntrack.files import job, source
from turntrack.intake import preparation
from turntrack.models import graphs, settling, signals, states, topics
from turntrack.models.summary import keywords
from turntrack_models import SAMPLE_RULES

STAGES: dict[str, tuple[Any, str]] = {
    "parse and validate": (source.Reader, "read"),
    "mask and tokenise": (preparation.Preparer, "next_turn"),
    "encoder graphs": (graphs.EncoderGraph, "__call__"),
    "step graphs": (graphs.StepGraph, "advance"),
    "topic updates": (topics.TopicModel, "update"),
    "settling": (settling.Settler, "settle"),
    "state updates and path": (states.StateModel, "track"),
    "keywords": (keywords.Keywords, "track"),
    "signals": (signals.SignalModel, "track"),
    "rules": (alerts.Alerts, "track"),
    "sessions and summaries": (step.Step, "run"),
    "JSON out and the rest": (job._Share, "track"),
}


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


def track(file: Path, cores: int = 1) -> Cost:
    options = ["--out", file.with_suffix(".out.jsonl"), "--processes", cores, *everything(file.parent)]
    return measured([*TURNTRACK, "track", file, *options], cores)


def track_as_released(file: Path) -> Cost:
    options = ["--out", file.with_suffix(".out.jsonl"), "--processes", 1]
    return measured(release.command(file.parent, "track", file, *options), 1)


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


def first_update(file: Path) -> float:
    began = time.perf_counter()
    with spawn([*TURNTRACK, "track", file, *everything(file.parent)], stdout=subprocess.PIPE) as process:
        assert process.stdout
        os.read(process.stdout.fileno(), 1)
        seconds = time.perf_counter() - began
        process.kill()
    return seconds


def single_turns(events: Iterable[Event], folder: Path) -> list[float]:
    """Milliseconds for each event through the Python API."""
    tracker, times = Tracker(folder / BUNDLE, rules=SAMPLE_RULES), []
    for event in events:
        began = time.perf_counter()
        tracker.track(event)
        times.append(1000 * (time.perf_counter() - began))
    return times


def late_against_early(turns: Sequence[Event], folder: Path) -> float:
    """The same 500 turns from turn 10,000 of one call and from the start of another, by turns."""
    events = [turns[number % 500] | {"session_id": "long"} for number in range(10_000)]
    events += [turn | {"session_id": name} for turn in turns[:500] for name in ("long", "new")]
    times = single_turns(events, folder)[10_000:]
    return statistics.median(times[::2]) / statistics.median(times[1::2])


def cost_by_depth(turns: Sequence[Event], folder: Path, depths: Sequence[int]) -> list[float]:
    """Microseconds of processor time for a turn, in the ten turns around each depth of the calls that go so far."""
    calls = [list(call) for _, call in groupby(turns, itemgetter("session_id"))]
    calls = [call for call in calls if len(call) > max(depths) + 5]
    tracker, times = Tracker(folder / BUNDLE, rules=SAMPLE_RULES), []
    tracker.track(turns)  # so that the first turns do not pay for meeting each word
    tracker.close()
    for batch in zip(*calls, strict=False):
        began = time.process_time()
        tracker.track(batch)
        times.append(1e6 * (time.process_time() - began) / len(batch))
    return [statistics.median(times[depth - 5 : depth + 5]) for depth in depths]


def profile(file: Path, turns: int) -> dict[str, float]:
    """Microseconds a turn in each stage, without the stages that it calls."""
    spent: Counter[str] = Counter()
    inner = [0]

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            began, before = time.perf_counter_ns(), inner[0]
            result = function(*arguments, **options)
            elapsed = time.perf_counter_ns() - began
            spent[name] += elapsed - (inner[0] - before)
            inner[0] = before + elapsed
            return result

        return run

    patches = [
        patch.object(owner, method, timed(name, getattr(owner, method))) for name, (owner, method) in STAGES.items()
    ]
    for each in patches:
        each.start()
    for _ in job.track_source(source.Source(file), step.Settings(file.parent / BUNDLE, SAMPLE_RULES)):
        pass
    patch.stopall()
    return {name: spent[name] / 1000 / turns for name in STAGES}
