"""How often the note quotes the right turn as a call's reason, beside the customer's first turn of five words."""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from turntrack.core.reading import is_reason
from turntrack.models.reason import reason_turn
from turntrack_training import read_corpus
from turntrack_training.corpus import Dialogue, Utterance


def first_turn(call: Dialogue, counts: Callable[[Utterance], bool]) -> int | None:
    """The customer's first that counts."""
    return next((n for n, said in enumerate(call.utterances) if said.speaker == "customer" and counts(said)), None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reasons", description=__doc__)
    parser.add_argument("dialogues", type=Path, nargs="+", help="with tags")
    print("| Corpus | Calls | The note | The first turn of five words |\n| --- | --- | --- | --- |")
    for file in parser.parse_args().dialogues:
        ours, plain = [], []
        for call in read_corpus(file):
            if (right := first_turn(call, lambda said: is_reason(said.topic or ""))) is not None:
                ours.append(right == reason_turn((said.speaker, said.text) for said in call.utterances))
                plain.append(right == first_turn(call, lambda said: len(said.text.split()) >= 5))
        print(f"| {file.parent.name} | {len(ours)} | {fmean(ours):.1%} | {fmean(plain):.1%} |")


if __name__ == "__main__":
    main()
