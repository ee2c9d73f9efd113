"""Times `Tracker` on a file's next events, once for each line of its input. It runs under any release's code."""

import json
import sys
import time
from itertools import islice
from pathlib import Path

from turntrack import Tracker


def main(file: str, model: str, rules: str, batch: str, count: str) -> None:
    tracker, size = Tracker(model, rules=rules), int(batch)
    with Path(file).open() as lines:
        for _ in sys.stdin:
            events = [json.loads(line) for line in islice(lines, int(count))]
            began = time.process_time()
            for start in range(0, len(events), size):
                tracker.track(events[start : start + size])
            print(1e6 * (time.process_time() - began) / sum("text" in event for event in events), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
