"""The figures of the rows and the report.

python -m benchmarks.report DIR/star/test.jsonl.gz [--left-out PLANE BUNDLE] [--calls 100000]
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.load import TURNTRACK
from turntrack.core.outline import UNFAMILIAR
from turntrack.core.reading import is_reason
from turntrack.models.bundle import Bundle
from turntrack_training.corpus import Corpus, Dialogue, read_corpus
from turntrack_training.reporting import changes
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.correction import corrected_shares

DRAWS = 1000


def reasons_of(dialogue: Dialogue) -> set[str]:
    return {turn.topic for turn in dialogue.utterances if turn.topic and is_reason(turn.topic)}


def exact_rows(file: Path, corpus: Corpus) -> None:
    output = subprocess.run([*TURNTRACK, "track", str(file), "--rows", "calls"], capture_output=True, check=True).stdout
    found = {row["session_id"]: set(row["topics"].split(";")) - {""} for row in map(json.loads, output.splitlines())}
    print(f"calls whose set of topics is right: {np.mean([found[d.id] == reasons_of(d) for d in corpus]):.1%}")


def coverage(corpus: Corpus, bundle: Bundle, name: str) -> None:
    """How often the 90% interval of a topic's share holds its share among all the calls."""
    calls = CallTable(corpus)
    topics = Topics(calls, Topics.read(calls, bundle).tags, None)
    names = sorted(set().union(*map(reasons_of, corpus)))
    truth = np.array([[topic in reasons_of(dialogue) for topic in names] for dialogue in corpus])
    said = np.array([[topic in topics.shown[calls.turns_of(call)] for topic in names] for call in range(len(calls))])
    # Many copies of each call, so that the sample is a small part of the traffic and errors alone decide the width.
    truth, said = np.tile(truth, (40, 1)), np.tile(said, (40, 1))
    rng = np.random.default_rng(0)
    for checked in (30, 100):
        samples = (rng.choice(len(truth), checked, replace=False) for _ in range(DRAWS))
        estimates = np.array([corrected_shares(said, sample, truth[sample]) for sample in samples])
        low, high = estimates[..., 1], estimates[..., 2]  # [draw, topic]
        covered = ((low <= truth.mean(0)) & (truth.mean(0) <= high)).mean(0)
        print(
            f"{name}, {checked} checked: covered {covered.mean():.1%}, for the worst topic {covered.min():.1%}, "
            f"mean width {100 * (high - low).mean():.1f} points"
        )


def false_changes(corpus: Corpus) -> None:
    calls = CallTable(corpus)
    topics, rng, alarms = Topics.read(calls, Bundle()), np.random.default_rng(0), 0
    for _ in range(DRAWS):
        calls.days = rng.integers(1, 22, len(calls))
        trend = changes.trend(calls, topics, np.arange(len(calls)))
        alarms += bool(trend and any(comparison.changes for comparison in trend.comparisons))
    print(f"reports that name a change when the dates are drawn at random: {alarms / DRAWS:.1%}")
    print(f"calls with an unfamiliar segment: {len(calls.having(topics.shown == UNFAMILIAR)) / len(calls):.1%}")


def traffic(corpus: Corpus, calls: int, turns: int) -> Iterator[dict[str, Any]]:
    """The corpus's calls drawn at random, over half a year, with 80 agents in 5 queues."""
    rng = random.Random(0)
    for call in range(calls):
        time, meta = 1.7e9 + rng.randrange(180 * 86400), {"agent": rng.randrange(80), "queue": rng.randrange(5)}
        yield {"session_id": call, "type": "start", "meta": meta}
        for said in rng.choice(corpus).utterances[:turns]:
            time += rng.randrange(3, 20)
            yield {"session_id": call, "speaker": said.speaker, "text": said.text, "timestamp": time}
        yield {"session_id": call, "type": "end"}


def cost(corpus: Corpus, calls: int, turns: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file, page = Path(folder, "calls.jsonl"), Path(folder, "report.html")
        with file.open("w") as lines:
            lines.writelines(json.dumps(event) + "\n" for event in traffic(corpus, calls, turns))
        for command, out in (("track", os.devnull), ("report", str(page))):
            process = subprocess.Popen([*TURNTRACK, command, str(file), "--out", out])
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            print(f"{command}: {usage.ru_utime + usage.ru_stime:.0f} CPU seconds, {usage.ru_maxrss / 1e3:.0f} MB")
        print(f"the report on {calls:,} calls: {page.stat().st_size / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="labelled calls that the shipped bundle did not train on")
    parser.add_argument("--left-out", nargs=2, metavar=("TOPIC", "BUNDLE"), help="a bundle trained without the topic")
    parser.add_argument("--calls", type=int, help="measure only time and size, on so many calls")
    parser.add_argument("--turns", type=int, default=1000, help="cut those calls to so many turns")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.file)
    if arguments.calls:
        cost(corpus, arguments.calls, arguments.turns)
        return
    exact_rows(arguments.file, corpus)
    coverage(corpus, Bundle(), "the shipped bundle")
    false_changes(corpus)
    if arguments.left_out:
        topic, bundle = arguments.left_out[0], Bundle(arguments.left_out[1])
        coverage(corpus, bundle, f"without {topic}")


if __name__ == "__main__":
    main()
