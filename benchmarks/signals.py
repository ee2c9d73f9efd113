"""Signals from examples drawn at random, with a corpus's labels as the answers, beside phrases and SetFit.

Ours are scored as a bundle serves them. `--speed` gives what the first twenty cost `track`, and their size.
"""

import argparse
import gzip
import json
import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score

from benchmarks import signal_peers
from benchmarks.signal_peers import Found, Signals
from turntrack.files.job import track_source
from turntrack.files.source import Source
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import Bundle
from turntrack.models.encoder import Encoder
from turntrack.step import Settings
from turntrack_training.corpus import read_corpus, utterances_of
from turntrack_training.encoder.choice import encoder_for, shipped_encoder
from turntrack_training.signals.file import Taught
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.review.lines import TEACHING_ANSWERS, TeachingLines
from turntrack_training.signals.served import signals_of
from turntrack_training.signals.training import train_from

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


class Split:
    """One speaker's turns in a file of gzipped JSON Lines, with their labels."""

    def __init__(self, path: Path, field: str, speaker: str) -> None:
        self.corpus = read_corpus(path)
        with gzip.open(path) as lines:
            labels = [json.loads(line)[field].removeprefix("B-") for line in lines]
        turns = utterances_of(self.corpus)
        self.places = [place for place, said in enumerate(turns) if said.speaker == speaker]
        self.texts = [turns[place].text for place in self.places]
        self.labels = [labels[place] for place in self.places]

    def drawn(self, has_label: Callable[[str], bool], count: int, rng: random.Random) -> list[str]:
        texts = [text for text, label in zip(self.texts, self.labels, strict=True) if has_label(label)]
        return list(dict.fromkeys(rng.sample(texts, len(texts))))[:count]


def answered(signals: Signals, train: Split, encoder: Encoder) -> Signals:
    """As after a review, which shows the first turn that has the doubtful text."""
    lines = TeachingLines(Lessons(train.corpus, signals, Preparer(), encoder, 0))
    labels = dict(zip(reversed(train.texts), reversed(train.labels), strict=True))
    signals = {name: taught.model_copy(deep=True) for name, taught in signals.items()}
    for name, taught in signals.items():
        for answers in range(TEACHING_ANSWERS):
            if line := lines.choose(name, taught, answers):
                (taught.examples if labels[line.text] == name else taught.unlike).append(line.text)
    return signals


def ours(signals: Signals, train: Split, test: Split, encoder: Encoder | None) -> Found:
    with tempfile.TemporaryDirectory() as scratch:
        train_from(Lessons(train.corpus, signals, Preparer(), encoder, 0), signals, Path(scratch))
        found = signals_of(test.corpus, Bundle(scratch))
    return {name: [name in (found[place] or ()) for place in test.places] for name in signals}


def contenders(signals: Signals, train: Split, test: Split, adapted: Encoder | None) -> Iterator[tuple[str, Found]]:
    yield "examples, words alone", ours(signals, train, test, None)
    if adapted:
        yield "examples, adapted encoder", ours(signals, train, test, adapted)
    for stage, taught in ("examples", signals), ("and answers", answered(signals, train, shipped_encoder())):
        yield f"{stage}, shipped encoder", ours(taught, train, test, shipped_encoder())
        yield f"{stage}, phrases", signal_peers.phrases(taught, train.texts, test.texts)


def score(found: Found, test: Split) -> float:
    """Mean F, or for a single signal its balanced accuracy."""
    measure = f1_score if len(found) > 1 else balanced_accuracy_score
    return 100 * statistics.fmean(measure(np.array(test.labels) == name, found[name]) for name in found)


def _seconds(file: Path, bundle: Path | None) -> float:
    """Of processor time, for what `track` does on one core."""
    began = time.process_time()
    for _ in track_source(Source(file), Settings(bundle)):
        pass
    return time.process_time() - began


def speed(signals: Signals, train: Split, file: Path, encoder: Encoder) -> str:
    twenty = dict(list(signals.items())[:20])
    with tempfile.TemporaryDirectory() as scratch:
        train_from(Lessons(train.corpus, twenty, Preparer(), encoder, 0), twenty, Path(scratch))
        size = sum(path.stat().st_size for path in Path(scratch).glob("signals-*"))
        ratios = [_seconds(file, None) / _seconds(file, Path(scratch)) for _ in range(5)]
    return f"{len(twenty)} signals take {size / 1e6:.2f} MB, and leave {statistics.median(ratios):.2f} of track's rate"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.signals", description=__doc__)
    parser.add_argument("folder", type=Path, help="with train.jsonl.gz and test.jsonl.gz")
    parser.add_argument("field", help="that holds the labels, such as tag, act or sentiment")
    parser.add_argument("--speaker", default="customer")
    parser.add_argument("--signals", type=int, default=39, help="so many of the commonest labels")
    parser.add_argument("--examples", type=int, default=5)
    parser.add_argument("--unlike", type=int, default=0)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--adapt", action="store_true", help="also with the encoder adapted to the calls")
    parser.add_argument("--setfit", type=int, metavar="PAIRS", help="run SetFit alone, with so many pairs an example")
    parser.add_argument("--speed", type=Path, metavar="FILE", help="time `track` on this file instead")
    options = parser.parse_args()
    train, test = (
        Split(options.folder / f"{part}.jsonl.gz", options.field, options.speaker) for part in ("train", "test")
    )
    names = [name for name, _ in Counter(train.labels).most_common(options.signals)]
    adapted = encoder_for(train.corpus, f"hf:{ENCODER}") if options.adapt else None

    scores: dict[str, list[float]] = {}
    for rng in map(random.Random, range(options.draws)):
        signals = {
            name: Taught(
                speaker=options.speaker,
                examples=train.drawn(name.__eq__, options.examples, rng),
                unlike=train.drawn(name.__ne__, options.unlike, rng),
            )
            for name in names
        }
        if options.speed:
            print(speed(signals, train, options.speed, shipped_encoder()))
            return
        if options.setfit:
            others = train.drawn(lambda label: label not in names, options.unlike or 4 * options.examples, rng)
            results = [("examples, SetFit", signal_peers.setfit(signals, others, test.texts, ENCODER, options.setfit))]
        else:
            results = list(contenders(signals, train, test, adapted))
        for contender, found in results:
            scores.setdefault(contender, []).append(score(found, test))
    for contender, values in scores.items():
        print(f"{contender}: {statistics.fmean(values):.1f} ({min(values):.1f} to {max(values):.1f})")


if __name__ == "__main__":
    main()
