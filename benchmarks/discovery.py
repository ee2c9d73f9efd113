"""Scores `discover` and `propose` on the public corpora, whose labels they do not see."""

import argparse
import logging
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.discovery_scores import CORPORA, Task, topics_of
from turntrack_training.corpus import by_dialogue
from turntrack_training.labels.discovery import discover
from turntrack_training.labels.proposal import propose, read_phrases


def discovery(task: Task, out: Path, options: argparse.Namespace, seed: int) -> str:
    began = time.process_time()
    count = None if options.choose else task.count
    found = discover(task.calls, out, count=count, encoder=options.encoder, seed=seed)
    seconds = time.process_time() - began
    topics = topics_of([row["tag"] for row in found.rows]).tolist()
    return (
        f"{task.score(topics):.1f} one to one, {task.score(topics, merged=True):.1f} once merged; "
        f"{len(found.topics)} topics of {task.count}, {found.per_call} for each call; {seconds:.0f} s of CPU"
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
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--split", default="train")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--encoder", metavar="hf:NAME")
    parser.add_argument("--choose", action="store_true", help="do not give the true count")
    parser.add_argument("--propose", action="store_true", help="score propose, with benchmarks/NAME-phrases.toml")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for name in options.corpora:
        task = Task(options.folder / name / f"{options.split}.jsonl.gz")
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as scratch:
                out = Path(scratch) / "labels.jsonl"
                if options.propose:
                    figures = proposal(task, out, Path(__file__).with_name(f"{name}-phrases.toml"))
                else:
                    figures = discovery(task, out, options, seed)
            print(f"{name}, seed {seed}: {figures}", flush=True)


if __name__ == "__main__":
    main()
