"""How often the report's "What is new" begins with a topic that training never had, and is empty without it.

python -m benchmarks.new_subjects DIR/star PLANE [--discover | --phrases benchmarks/star-phrases.toml] [--bundle DIR]
"""

import argparse
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.report import reasons_of
from turntrack.models.bundle import MANIFEST
from turntrack_training import discover, propose, train_topics
from turntrack_training.corpus import Corpus, Dialogue, read_corpus
from turntrack_training.discovery.topics_file import read_phrases
from turntrack_training.reporting.subjects import new_subjects

TRAINING_CALLS = 300
FAMILIAR_CALLS, NEW_CALLS = 190, 10
DRAWS = 10


def train(calls: Corpus, folder: Path, arguments: argparse.Namespace) -> None:
    """On the corpus's own labels, or on those that `discover` or `propose` gives."""
    labels = folder / "labels.csv"
    folder.mkdir(exist_ok=True)
    bare = [replace(call, utterances=[replace(said, tag=None, act=None) for said in call.utterances]) for call in calls]
    if arguments.discover:
        discover(bare, labels)
    elif arguments.phrases:
        known = {
            topic: phrases for topic, phrases in read_phrases(arguments.phrases).items() if topic != arguments.topic
        }
        propose(bare, known, labels)
    train_topics(labels if labels.exists() else calls, folder, epochs=arguments.epochs)


def draw(having: list[Dialogue], others: list[Dialogue], bundle: Path, seed: int) -> tuple[bool, bool]:
    """Whether the topic comes first in 5% of the calls, and whether nothing is new in the others alone."""
    rng = random.Random(seed)
    familiar = rng.sample(others, min(FAMILIAR_CALLS, len(others)))
    new = rng.sample(having, round(len(familiar) * NEW_CALLS / FAMILIAR_CALLS))
    subjects = new_subjects([*new, *familiar], bundle)
    comes_first = bool(subjects) and 2 * sum(call in new for call in subjects[0].calls) > len(subjects[0].calls)
    return comes_first, not new_subjects(familiar, bundle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with labelled train.jsonl.gz and test.jsonl.gz")
    parser.add_argument("topic", help="the one to leave out of training")
    parser.add_argument("--discover", action="store_true")
    parser.add_argument("--phrases", type=Path)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--bundle", type=Path, help="keep the bundle here, and use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bundle = arguments.bundle or Path(scratch)
        if not (bundle / MANIFEST).exists():
            calls = read_corpus(arguments.corpus / "train.jsonl.gz")
            train(
                [call for call in calls if arguments.topic not in reasons_of(call)][:TRAINING_CALLS], bundle, arguments
            )
        test = read_corpus(arguments.corpus / "test.jsonl.gz")
        having = [call for call in test if arguments.topic in reasons_of(call)]
        others = [call for call in test if arguments.topic not in reasons_of(call)]
        firsts, empties = map(sum, zip(*(draw(having, others, bundle, seed) for seed in range(DRAWS)), strict=True))
    print(f"of {DRAWS} draws, {arguments.topic} comes first in {firsts}, and nothing is new without it in {empties}")


if __name__ == "__main__":
    main()
