"""What a review finds, with a corpus's true tags in the person's place, and how long its decisions take.

python -m benchmarks.review proposed.csv DIR/NAME/train.jsonl.gz [--folded]
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import count, groupby, islice
from pathlib import Path
from statistics import fmean

from benchmarks.release import BASELINE, unpack
from turntrack.runtime.garbage import collect_rarely
from turntrack_training.corpus import read_corpus
from turntrack_training.labels.file.calls import NO_TOPIC, topic_of
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.review.choosing import SAMPLE_CALLS
from turntrack_training.review.decisions import Review
from turntrack_training.review.folding import Folding, words_of
from turntrack_training.review.view import describe

SIZES = (30_000, 300_000)
TIMED_CALLS = 5
ASIDE_TURNS = (5, 20)


def count_errors(path: Path, truth: Path) -> None:
    true_tags = {call.id: [turn.tag or "O" for turn in call.utterances] for call in read_corpus(truth)}
    review = Review(LabelFile(path))
    for stage, until in (("the sample", SAMPLE_CALLS), ("as many calls after it", 2 * SAMPLE_CALLS)):
        hits = turns = 0
        while (call := review.shown) and len(review.checked) < until:
            review.retag(true_tags[call.id])
            review.accept()
            right, tagged = call.score()
            hits, turns = hits + right, turns + tagged
        print(f"{stage}: {1 - hits / turns:.1%} of {turns:,} turns have the wrong topic")


def read_folded(path: Path, truth: Path) -> None:
    """The sample's accuracy from all turns, and from a reader who is right about each turn that is shown."""
    true_topics = {call.id: [turn.topic or NO_TOPIC for turn in call.utterances] for call in read_corpus(truth)}
    review = Review(LabelFile(path))
    proposed = {call.id: [topic_of(turn.tag or NO_TOPIC) for turn in call.turns] for call in review.calls}
    pairs = Counter(pair for name in proposed for pair in zip(proposed[name], true_topics[name], strict=True))
    names = {found: true for (found, true), _ in reversed(pairs.most_common())}  # as the reader would rename them
    folding, totals = Folding(review.calls), Counter[str]()
    for call in review.sample:
        machine, true = [names[topic] for topic in proposed[call.id]], true_topics[call.id]
        accepted, was_read = _skimmed(true, folding.folded(call))
        for turn, guess, right, answer, is_read in zip(call.turns, machine, true, accepted, was_read, strict=True):
            words = len(words_of(turn.text))
            totals.update(turns=1, words=words, turns_read=is_read, words_read=is_read * words)
            totals.update(in_full=guess == right, folded=guess == answer, labels=answer == right)
    share = {name: total / totals["words" if name == "words_read" else "turns"] for name, total in totals.items()}
    print(
        "read {words_read:.1%} of words and {turns_read:.1%} of turns; the accuracy is {folded:.1%}, and {in_full:.1%} "
        "read in full; {labels:.1%} of the accepted topics are right".format(**share)
    )
    folds = [folding.folded(call) for call in review.sample]
    for size in ASIDE_TURNS:
        hidden = fmean(all(call[at : at + size]) for call in folds for at in range(len(call) - size + 1))
        print(f"{hidden:.0%} of the runs of {size} turns lie wholly in a fold")


def _skimmed(true: list[str], folded: list[bool]) -> tuple[list[str], list[bool]]:
    """A fold takes the topic of the turns on both sides of it. Where they differ, the reader opens it."""
    accepted, was_read = list(true), [True] * len(true)
    for is_fold, run in groupby(range(len(true)), folded.__getitem__):
        turns = list(run)
        if is_fold and true[turns[0] - 1] == true[turns[-1] + 1]:
            for turn in turns:
                accepted[turn], was_read[turn] = true[turns[0] - 1], False
    return accepted, was_read


def repeat(proposed: Path, size: int, out: Path) -> Path:
    """The file over and over, under new ids."""
    with proposed.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    copies = (row | {"session_id": f"{copy}-{row['session_id']}"} for copy in count() for row in rows)
    with out.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(islice(copies, size))
    return out


def seconds_to_open(path: Path, variables: dict[str, str]) -> float:
    """The processor time of the whole command, until it prints its address."""
    command = [sys.executable, "-m", "turntrack", "review", str(path), "--no-browser", "--port", "0"]
    before = os.times()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as process:
        assert process.stdout and b"http://" in process.stdout.readline()
        process.kill()
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def time_decisions(path: Path) -> str:
    review = Review(LabelFile(path, skim=True), sample_size=1)  # choosing a call by its doubt is the slower case
    folding = Folding(review.calls)
    opened = time.process_time()
    for _ in range(TIMED_CALLS):
        review.follow_file()
        review.accept()
        describe(review, folding)
    accepted = time.process_time()
    review.rename(review.topics[0], "RENAMED")
    renamed = time.process_time()
    review.file.write_decisions()
    return (
        f"accept {(accepted - opened) / TIMED_CALLS:.2f}, rename {renamed - accepted:.1f}, "
        f"end {time.process_time() - renamed:.1f}"
    )


def main(proposed: Path, truth: Path) -> None:
    collect_rarely()
    with tempfile.TemporaryDirectory() as folder:
        count_errors(Path(shutil.copy(proposed, folder)), truth)
        baseline = unpack(Path(folder), BASELINE)
        for size in SIZES:
            path = repeat(proposed, size, Path(folder, f"{size}.csv"))
            opening = f"open {seconds_to_open(path, {}):.1f} ({seconds_to_open(path, baseline):.1f} at {BASELINE})"
            print(f"{size:,} rows, in CPU seconds: {opening}, {time_decisions(path)}")


if __name__ == "__main__":
    (read_folded if "--folded" in sys.argv else main)(*map(Path, sys.argv[1:3]))
