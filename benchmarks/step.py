"""The processor time of a turn through `Tracker`, alone and in a batch, beside the last release.

Each side is a fresh process that sees each turn once, so it gains from its caches only what the calls really repeat.
The sides take turns at short stretches of the same calls, so a host that slows down slows them alike.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, groupby, zip_longest
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from benchmarks import release
from benchmarks.load import Event, read_turns
from turntrack_models import DEFAULT_BUNDLE, SAMPLE_RULES

BATCH = 500
_WARM_UP = 1000  # events that are not timed, in which word lists are loaded


class Side(NamedTuple):
    bundle: Path
    rules: Path
    variables: Mapping[str, str]  # which choose the release


def interleaved(turns: Sequence[Event]) -> list[Event]:
    """All of the calls at once, a turn of each in rotation. Each has timestamps and an end."""
    calls = [[*call, {"session_id": name, "type": "end"}] for name, call in groupby(turns, itemgetter("session_id"))]
    events = filter(None, chain.from_iterable(zip_longest(*calls)))
    return [event | {"timestamp": 1_800_000_000 + number / 100} for number, event in enumerate(events)]


def microseconds(events: Sequence[Event], sides: Sequence[Side], is_batched: bool) -> list[float]:
    """For a turn, on each side."""
    seconds = [0.0] * len(sides)
    size = BATCH if is_batched else BATCH // 10
    with ExitStack() as stack:
        timers = [stack.enter_context(_timer(side)) for side in sides]
        for start in range(0, len(events), size):
            stretch = events[start : start + size]
            for place, timer in enumerate(timers):
                assert timer.stdin and timer.stdout
                print(json.dumps([stretch] if is_batched else stretch), file=timer.stdin, flush=True)
                spent = float(timer.stdout.readline())
                seconds[place] += spent if start >= _WARM_UP else 0
    return [1e6 * total / sum("text" in event for event in events[_WARM_UP:]) for total in seconds]


def _timer(side: Side) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "benchmarks.step_timer", str(side.bundle), str(side.rules)]
    variables = {**os.environ, **side.variables}
    return subprocess.Popen(
        command, cwd=release.ROOT, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )


def table(dialogues: Sequence[Path], released: Side) -> list[str]:
    """Markdown lines. Today's code runs with the release's bundle and rules, and then with its own."""
    sides = [released, released._replace(variables={}), Side(DEFAULT_BUNDLE, SAMPLE_RULES, {})]
    lines = ["| µs for a turn | The last release | Today, with its bundle | Today, as shipped |", "| --- " * 4 + "|"]
    for file in dialogues:
        events = interleaved(read_turns(file))
        for name, is_batched in ((f"in a batch of {BATCH}", True), ("alone", False)):
            before, *today = microseconds(events if is_batched else events[:5000], sides, is_batched)
            cells = (f"{time:.0f} ({before / time:.2f} times as fast)" for time in today)
            lines.append(f"| {file.parent.name}, {name} | {before:.0f} | {' | '.join(cells)} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.step", description=__doc__)
    parser.add_argument("dialogues", type=Path, nargs="+")
    parser.add_argument("--bundle", type=Path, required=True, help="the release's bundle, with its sample signals")
    parser.add_argument("--commit", default=release.LAST)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        variables = release.unpack(Path(scratch), options.commit)
        rules = scratch / SAMPLE_RULES.relative_to(release.ROOT)
        print(*table(options.dialogues, Side(options.bundle.resolve(), rules, variables)), sep="\n")


if __name__ == "__main__":
    main()
