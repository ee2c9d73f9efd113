"""A tracker trained on a few labelled calls, drawn at random, and the rest of a corpus without its labels."""

import argparse
import logging
import random
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from turntrack_training.corpus import Corpus, Dialogue, read_corpus
from turntrack_training.evaluation import evaluate
from turntrack_training.topics.training import train_topics


def mostly_unlabelled(corpus: Corpus, labelled: int, seed: int) -> list[Dialogue]:
    """No call keeps its acts, which users seldom have."""
    kept = set(random.Random(seed).sample(range(len(corpus)), labelled))
    return [
        replace(call, utterances=[replace(u, tag=u.tag if number in kept else None, act=None) for u in call.utterances])
        for number, call in enumerate(corpus)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.few_labels", description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("scored", type=Path, nargs="+")
    parser.add_argument("--labelled", type=int, default=30)
    parser.add_argument("--encoder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    corpus = mostly_unlabelled(read_corpus(options.train), options.labelled, options.seed)
    with tempfile.TemporaryDirectory() as scratch:
        began = time.process_time()
        results = {"as training reports it": train_topics(corpus, scratch, encoder=options.encoder)}
        print(f"training took {time.process_time() - began:.0f} s of processor time")
        results |= {file.name: evaluate(file, scratch)["topics"] for file in options.scored}
    for name, scores in results.items():
        found = (f"{key} {scores[key]} {interval}" for key, interval in scores["intervals"].items())
        print(name, *found, f"calibration_error {scores['calibration_error']}", sep="; ")


if __name__ == "__main__":
    main()
