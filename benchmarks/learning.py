"""Times `learn` on a corpus without its labels, beside the baseline release, and scores both by the true topics."""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.release import BASELINE, unpack
from turntrack.core.reading import is_framing
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus, read_corpus, utterances_of
from turntrack_training.learning import LABELS
from turntrack_training.topics import served


def pairs(corpus: Corpus, tags: Sequence[str | None]) -> Counter[tuple[str, str]]:
    """Turns by found and true topic, but for those whose true tag is OPEN, CLOSE or O."""
    both = zip(tags, utterances_of(corpus), strict=True)
    return Counter(((tag or "")[2:], said.topic) for tag, said in both if said.topic and not is_framing(said.topic))


def scores(learned: Path, train: Corpus, test: Corpus) -> str:
    """Each found topic stands for the true one that most of its training turns have."""
    discovered = pairs(train, [said.tag for said in utterances_of(read_corpus(learned / LABELS))])
    tracked = pairs(test, served.predict(TopicModel(Bundle(learned)), test).settled or [])
    meant = {found: true for (found, true), _ in reversed(discovered.most_common()) if found and not is_framing(found)}
    proposed, settled = (
        sum(turns for (found, true), turns in counts.items() if meant.get(found) == true) / counts.total()
        for counts in (discovered, tracked)
    )
    return f"right topic for {proposed:.1%} of train's turns in the label file, and {settled:.1%} of test's, settled"


def timed(calls: Path, out: Path, variables: dict[str, str]) -> tuple[float, float]:
    """Seconds on the clock and on the processors."""
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "turntrack", "learn", str(calls), "--out", str(out)]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learning", description=__doc__)
    parser.add_argument("train", type=Path, help="labelled, in .jsonl.gz")
    parser.add_argument("test", type=Path)
    parser.add_argument("--alone", action="store_true", help="leave out the baseline")
    options = parser.parse_args()
    train, test = read_corpus(options.train), read_corpus(options.test)
    with tempfile.TemporaryDirectory() as scratch, gzip.open(options.train) as lines:
        folder, calls = Path(scratch), Path(scratch) / "calls.jsonl"
        calls.write_text("".join(json.dumps(json.loads(line) | {"tag": None, "act": None}) + "\n" for line in lines))
        releases: dict[str, dict[str, str]] = {"today": {}}
        if not options.alone:
            releases[BASELINE] = unpack(folder, BASELINE)
        seconds = []
        for name, variables in releases.items():
            clock, processor = timed(calls, folder / name, variables)
            seconds.append(clock)
            print(f"{name}: {clock:.0f} s, {processor:.0f} s of CPU; {scores(folder / name, train, test)}", flush=True)
    if not options.alone:
        print(f"{seconds[1] / seconds[0]:.2f} times as fast, on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
