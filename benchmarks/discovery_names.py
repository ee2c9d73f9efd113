"""Scores the names that `discover` gives, and the tags that `propose` gives from the true topics' names alone."""

import argparse
import logging
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.discovery_scores import NO_TOPICS, Task, topics_of
from turntrack_training import discover, propose

JUDGE = "sentence-transformers/all-mpnet-base-v2"  # turntrack does not use it


def names_matched(task: Task, judge: SentenceTransformer, count: int | None, seed: int) -> list[bool]:
    """For each found topic, whether the true name that is nearest to its name is that of most of its turns."""
    with tempfile.TemporaryDirectory() as scratch:
        found = discover(task.calls, Path(scratch) / "labels.jsonl", count=count, seed=seed)
    pairs = Counter(zip(topics_of([row["tag"] for row in found.rows]), task.topics, strict=True))
    meant = {name: true for (name, true), _ in reversed(pairs.most_common()) if {name, true}.isdisjoint(NO_TOPICS)}
    true_names = sorted(set(task.topics) - {*NO_TOPICS})
    ours, theirs = (
        np.asarray(judge.encode([name.replace("_", " ").lower() for name in names], normalize_embeddings=True))
        for names in (meant, true_names)
    )
    return [true_names[place] == true for place, true in zip((ours @ theirs.T).argmax(1), meant.values(), strict=True)]


def right_from_names(task: Task) -> float:
    """The share of turns that get their own topic, of those that truly have one."""
    names: dict[str, list[str]] = {str(name): [] for name in sorted(set(task.topics) - {*NO_TOPICS})}
    with tempfile.TemporaryDirectory() as scratch:
        rows = propose(task.calls, names, Path(scratch) / "labels.jsonl").rows
    return float((topics_of([row["tag"] for row in rows]) == task.topics)[~np.isin(task.topics, NO_TOPICS)].mean())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.discovery_names", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME/train.jsonl.gz")
    parser.add_argument("corpora", nargs="*", default=["natcs", "banking"])
    parser.add_argument("--split", default="train")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--propose", action="store_true", help="score propose, and not the names")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    judge = None if options.propose else SentenceTransformer(JUDGE, device="cpu")
    for name in options.corpora:
        task = Task(options.folder / name / f"{options.split}.jsonl.gz")
        if judge is None:
            print(f"{name}: right topic {right_from_names(task):.1%}", flush=True)
            continue
        for count in (task.count, None):
            hits = [hit for seed in options.seeds for hit in names_matched(task, judge, count, seed)]
            print(f"{name}, count {count}: {np.mean(hits):.1%} of {len(hits)} names match", flush=True)


if __name__ == "__main__":
    main()
