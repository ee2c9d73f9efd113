"""The processor time of a turn through `Tracker`, alone and in a batch, beside the baseline release.

Each side is a fresh process that sees each turn once, so it gains from its caches only what the calls really repeat.
The sides take turns at short stretches of the same calls, so a host that slows down slows them alike.
"""

import argparse
import json
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import count, groupby, islice
from operator import itemgetter
from pathlib import Path

from benchmarks import release
from benchmarks.load import Event, Setup, read_turns

BATCH, OPEN_CALLS = 500, 250
_MOST_EVENTS, _MOST_ALONE = 30_000, 4000


def interleaved(turns: Sequence[Event]) -> Iterator[Event]:
    """The calls in rotation, with timestamps. When one has ended, the next takes its place."""
    by_call = groupby(turns, itemgetter("session_id"))
    waiting = deque(deque([*call, {"session_id": name, "type": "end"}]) for name, call in by_call)
    calls = deque(waiting.popleft() for _ in range(min(OPEN_CALLS, len(waiting))))
    for number in count():
        if not calls:
            return
        call = calls.popleft()
        yield call.popleft() | {"timestamp": 1_800_000_000 + number / 100}
        if call or waiting:
            calls.append(call or waiting.popleft())


def microseconds(turns: Sequence[Event], sides: Sequence[Setup]) -> tuple[list[float], list[float]]:
    """Of a turn on each side: in a batch, and alone. The first third of the events only fills the lists of words."""
    events = list(islice(interleaved(turns), _MOST_EVENTS))
    third = len(events) // 3
    alone = third + min(third, _MOST_ALONE)
    with ExitStack() as stack:
        timers = [stack.enter_context(_timer(side)) for side in sides]
        _timed(timers, events[:third], is_batched=True)
        singly = _timed(timers, events[third:alone], is_batched=False)
        return _timed(timers, events[alone:], is_batched=True), singly


def _timer(side: Setup) -> subprocess.Popen[str]:
    command = [*side.python, "-m", "benchmarks.step_timer", str(side.model), str(side.rules)]
    return subprocess.Popen(command, cwd=release.ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _timed(timers: Sequence[subprocess.Popen[str]], events: Sequence[Event], is_batched: bool) -> list[float]:
    seconds = [0.0] * len(timers)
    size = BATCH if is_batched else BATCH // 5
    for start in range(0, len(events), size):
        stretch = events[start : start + size]
        for place, timer in enumerate(timers):
            assert timer.stdin and timer.stdout
            print(json.dumps([stretch] if is_batched else stretch), file=timer.stdin, flush=True)
            seconds[place] += float(timer.stdout.readline())
    return [1e6 * total / sum("text" in event for event in events) for total in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.step", description=__doc__)
    parser.add_argument("dialogues", type=Path, nargs="+", help="the baseline's signals are trained on the first")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        baseline = release.with_seven_signals(Path(scratch), options.dialogues[0])
        sides = [baseline, Setup(baseline.model, baseline.rules), Setup()]
        print(f"| µs for a turn | {release.BASELINE} | Today, with its bundle and rules | Today, as shipped |")
        print("| --- " * 4 + "|")
        for file in options.dialogues:
            times = microseconds(read_turns(file), sides)
            for name, (before, *today) in zip((f"in a batch of {BATCH}", "alone"), times, strict=True):
                cells = (f"{time:.0f} ({before / time:.2f} times as fast)" for time in today)
                print(f"| {file.parent.name}, {name} | {before:.0f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
