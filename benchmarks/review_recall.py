"""How near a review's precision and recall come to the truth, with a corpus's labels in the person's place.

python -m benchmarks.review_recall CALLS [SPEAKER]
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

import tomlkit

from turntrack.models.bundle import Precision, Recall
from turntrack_training.corpus import Corpus, Utterance, read_corpus, utterances_of
from turntrack_training.signals.review.questions import SignalReview
from turntrack_training.signals.served import Match

SIGNALS, EXAMPLES, SAMPLE = 12, 5, 30
Pair = tuple[Precision | Recall | None, float]  # what the review says, and the truth


def label_of(said: Utterance) -> str | None:
    return said.act or said.topic


def reviewed(corpus: Corpus, name: str, speaker: str, turns: list[str], teaches: bool) -> tuple[Pair, Pair]:
    """The precision and the recall of a signal that starts from a few of its `turns`."""

    def has_signal(match: Match) -> bool:
        return label_of(corpus[match.call].utterances[match.turn]) == name

    examples = random.Random(name).sample(sorted(set(turns)), EXAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "signals.toml")).write_text(
            tomlkit.dumps({name: {"speaker": speaker, "examples": examples}})
        )
        review = SignalReview(path, corpus, SAMPLE)
        if not teaches:
            review.go_on()
        while review.question:
            review.answer(has_signal(review.question.about))
    # As in the review, the turns that taught the detector do not count.
    matches, (precision, recall) = review.sampler(name).matches, review.measured(name)
    found, others = sum(map(has_signal, matches)), len(turns) - len(review.file.signals[name].examples)
    return (precision, found / max(1, len(matches))), (recall, found / others)


def summary(pairs: list[Pair]) -> str:
    measured = [(said, true) for said, true in pairs if said]
    errors = [said.share - true for said, true in measured]
    return (
        f"truly {fmean(true for _, true in measured):.0%}, said to be {fmean(said.share for said, _ in measured):.0%}, "
        f"off by {100 * fmean(map(abs, errors)):.0f} points; the interval is "
        f"{100 * fmean(said.high - said.low for said, _ in measured):.0f} points wide, and holds for "
        f"{sum(said.low <= true <= said.high for said, true in measured)} of {len(measured)}"
    )


def main(calls: str, speaker: str = "customer") -> None:
    corpus = read_corpus(calls)
    turns = [
        (label, said.text) for said in utterances_of(corpus) if said.speaker == speaker and (label := label_of(said))
    ]
    wordings = Counter(label for label, _ in set(turns))
    names = sorted(wordings, key=lambda name: (-wordings[name], name))[:SIGNALS]
    for teaches in False, True:
        results = [
            reviewed(corpus, name, speaker, [text for label, text in turns if label == name], teaches) for name in names
        ]
        print("after teaching" if teaches else "from five examples")
        print("  precision:", summary([precision for precision, _ in results]))
        print("  recall:", summary([recall for _, recall in results]))


if __name__ == "__main__":
    main(*sys.argv[1:])
