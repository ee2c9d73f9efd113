"""Times `Tracker.track` for `benchmarks.step`. It uses the public API alone, so it runs under any release."""

import json
import sys
import time

from turntrack import Tracker


def main() -> None:
    """Each line of input is a list of batches. The reply is the processor time that they took, in seconds."""
    model, rules = sys.argv[1:]
    tracker = Tracker(model, rules=rules)
    for line in sys.stdin:
        batches = json.loads(line)
        began = time.process_time()
        for batch in batches:
            tracker.track(batch)
        print(time.process_time() - began, flush=True)


if __name__ == "__main__":
    main()
