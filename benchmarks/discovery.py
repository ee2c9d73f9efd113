"""Scores `discover` and `propose` on the public corpora, whose labels they do not see."""

import argparse
import logging
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.discovery_scores import RUNS, Task, topics_of
from turntrack_training.corpus import by_dialogue
from turntrack_training.discovery.proposal import propose
from turntrack_training.discovery.topics import discover
from turntrack_training.discovery.topics_file import read_phrases

POOR, GOOD = 55, 85


class Result(NamedTuple):
    score: float
    topics: int
    firmness: float
    is_warned: bool
    seconds: float


def discovery(task: Task, out: Path, count: int | None, encoder: str | None, seed: int) -> Result:
    """Without a count, the score is of the topics once merged."""
    began = time.process_time()
    found = discover(task.calls, out, count=count, encoder=encoder, seed=seed)
    seconds = time.process_time() - began
    score = task.score(topics_of([row["tag"] for row in found.rows]).tolist(), merged=count is None)
    return Result(score, len(found.topics), found.firmness or 0, bool(found.warnings), seconds)


def summary(results: list[Result]) -> str:
    score, topics, firmness, is_warned, seconds = np.array(results).T
    return (
        f"{score.mean():.1f} ({score.min():.1f} to {score.max():.1f}), {topics.mean():.0f} topics, "
        f"firmness {firmness.mean():.2f}, {is_warned.sum():.0f} warned, {seconds.mean():.0f} s of CPU"
    )


def proposal(task: Task, out: Path, file: Path) -> str:
    found = propose(task.calls, read_phrases(file), out)
    tags = [row["tag"] for row in found.rows]
    topics = topics_of(tags)
    true_calls = by_dialogue(task.calls, task.topics)
    share_error = max(abs(t.share - np.mean([t.name in call for call in true_calls])) for t in found.topics)
    least_confident = np.argsort([row["confidence"] for row in found.rows], kind="stable")[: len(tags) // 10]
    wrong_topic, wrong_tag = topics != task.topics, task.tags != np.array(tags)
    return (
        f"right topic {1 - wrong_topic.mean():.1%}, right tag {1 - wrong_tag.mean():.1%}; "
        f"a share of calls is off by {100 * share_error:.1f} points at most; the least confident tenth holds "
        f"{wrong_topic[least_confident].sum() / wrong_topic.sum():.0%} of wrong topics, "
        f"{wrong_tag[least_confident].sum() / wrong_tag.sum():.0%} of wrong tags"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.discovery", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME/train.jsonl.gz")
    parser.add_argument("runs", nargs="*", default=list(RUNS), help="a name that ends in + has --encoder")
    parser.add_argument("--split", default="train")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--count", choices=["true", "none"], help="only the runs with the true count, or without one")
    parser.add_argument("--propose", action="store_true", help="score propose, with benchmarks/NAME-phrases.toml")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    every: list[Result] = []
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "labels.jsonl"
        for name in options.runs:
            corpus, encoder = RUNS[name]
            task = Task(options.folder / corpus / f"{options.split}.jsonl.gz")
            if options.propose:
                print(f"{name}: {proposal(task, out, Path(__file__).with_name(f'{name}-phrases.toml'))}", flush=True)
                out.unlink()
                continue
            counts = {"true": task.count, "none": None}
            for count in [counts[options.count]] if options.count else counts.values():
                results = []
                for seed in options.seeds:
                    results.append(discovery(task, out, count, encoder, seed))
                    out.unlink()
                print(f"{name}, count {count}: {summary(results)}", flush=True)
                every += results
    if every:
        for label, warned in (
            (f"under {POOR}", [result.is_warned for result in every if result.score < POOR]),
            (f"over {GOOD}", [result.is_warned for result in every if result.score > GOOD]),
        ):
            print(f"of {len(warned)} runs that score {label}, {sum(warned)} carry a warning")


if __name__ == "__main__":
    main()
