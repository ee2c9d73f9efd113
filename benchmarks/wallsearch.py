"""How long one request of the wall holds the monitor, with 20,000 live calls.

Run it as `python -m benchmarks.wallsearch FILE`, where FILE is a corpus.
"""

import statistics
import sys
import time
from itertools import islice
from pathlib import Path

import msgspec

from benchmarks.load import open_calls, read_turns
from turntrack import Tracker
from turntrack.core.updates import Refusal
from turntrack.history.queries import Wanted
from turntrack.monitor.board import Board
from turntrack_models import SAMPLE_RULES

CALLS, TURNS = 20_000, 15
CHANGES = 150  # between two requests, at 500 events a second
SEARCHES = ("", "zebra", "fraud card", '"close my account"', "Desk 1", "the")


def main() -> None:
    board, tracker = Board(), Tracker(rules=SAMPLE_RULES)
    events = open_calls(read_turns(Path(sys.argv[1])), CALLS)

    def speak(turns: int) -> None:
        for update in tracker.track(islice(events, turns)):
            if not isinstance(update, Refusal):
                board.apply(update, 0)

    def milliseconds(search: str) -> float:
        speak(CHANGES)
        began = time.process_time()
        msgspec.json.encode(board.overview(Wanted(search), 100, 0))
        return 1000 * (time.process_time() - began)

    for _ in range(CALLS * TURNS // 1000):
        speak(1000)
    for search in SEARCHES:
        first, *later = (milliseconds(search) for _ in range(10))
        print(f"{search or '(no search)':20} first {first:5.1f} ms, then {statistics.median(later):5.1f} ms")


if __name__ == "__main__":
    main()
