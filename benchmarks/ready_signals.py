"""The ready signals as the shipped bundle serves them, on corpora and wording that they did not learn from.

`--peers` adds VADER and DistilBERT's sentiment model beside `upset`, and needs the `bench` extra.
"""

import argparse
import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import balanced_accuracy_score, precision_recall_fscore_support, roc_auc_score

from benchmarks import signal_peers
from signals.lines import FOLDER, read_labels, read_lines
from turntrack.models.bundle import Bundle
from turntrack.models.signals import SignalModel
from turntrack_training.chain import Array
from turntrack_training.corpus import read_corpus, utterances_of
from turntrack_training.labels.turns import spelling
from turntrack_training.signals.ready import READY_SIGNALS
from turntrack_training.signals.served import signals_of

UPSET = {"anger", "frustration", "disappointment"}


class Scored(NamedTuple):
    record: dict[str, Any]  # of the corpus
    text: str  # as prepared
    signals: dict[str, float]


@cache
def turns(corpus: Path, split: str, speaker: str = "customer") -> list[Scored]:
    path = corpus / f"{split}.jsonl.gz"
    calls = read_corpus(path)
    with gzip.open(path) as lines:
        rows = zip(map(json.loads, lines), utterances_of(calls), signals_of(calls, Bundle()), strict=True)
        return [Scored(record, said.text, found or {}) for record, said, found in rows if said.speaker == speaker]


def both_ways(truth: Sequence[bool], found: Sequence[bool] | Array) -> str:
    precision, recall, f, _ = precision_recall_fscore_support(truth, found, average="binary", zero_division=0)
    return f"F {f:.1%}, precision {precision:.1%}, recall {recall:.1%} of {sum(truth)}"


def upset(corpora: Path, peers: bool) -> Iterator[str]:
    """A peer's thresholds are those that suit each test best. Ours is the one that is shipped."""
    chats = turns(corpora / "maia", "dev") + turns(corpora / "maia", "test")
    messages = turns(corpora / "complaints", "test")
    is_upset = [not UPSET.isdisjoint(turn.record["emotions"]) for turn in chats]
    is_negative = [turn.record["sentiment"] == "negative" for turn in messages]
    yield f"upset on maia: {both_ways(is_upset, ['upset' in turn.signals for turn in chats])}"
    accuracy = balanced_accuracy_score(is_negative, ["upset" in turn.signals for turn in messages])
    yield f"upset on complaints: balanced accuracy {accuracy:.1%}"

    model = SignalModel(Bundle())
    scorers: dict[str, Callable[[Sequence[str]], Array]] = {"upset": lambda texts: model.log_odds(texts)[:, 0]}
    scorers |= {"VADER": signal_peers.vader, "DistilBERT": signal_peers.distilbert} if peers else {}
    for name, scorer in scorers.items():
        on_chats, on_messages = (scorer([turn.text for turn in each]) for each in (chats, messages))
        areas = roc_auc_score(is_upset, on_chats), roc_auc_score(is_negative, on_messages)
        yield f"{name}: AUC {areas[0]:.1%} on maia, {areas[1]:.1%} on complaints. At its best thresholds:"
        yield f"  maia: {both_ways(is_upset, signal_peers.at_best_f(is_upset, on_chats))}"
        best = signal_peers.at_best_balance(is_negative, on_messages)
        yield f"  complaints: balanced accuracy {balanced_accuracy_score(is_negative, best):.1%}"


def calm_calls(corpora: Path) -> Iterator[str]:
    for name in "multiwoz", "spokenwoz":
        calls: dict[str, set[str]] = {}
        for turn in turns(corpora / name, "test"):
            calls.setdefault(turn.record["session_id"], set()).update(turn.signals)
        for signals in ["upset"], ["asks_for_person", "threatens_to_leave"], ["resolved"], ["repeat_contact"]:
            share = np.mean([not found.isdisjoint(signals) for found in calls.values()])
            yield f"{name}'s calls with {' or '.join(signals)}: {share:.1%}"


def other_wording() -> Iterator[str]:
    """A few of the test's lines are so plain that the training lines have them too. Those are left out."""
    learned = {spelling(line.text) for line in read_lines(*FOLDER.glob("written/*.txt"))}
    lines = [line for line in read_lines(FOLDER / "test" / "written.txt") if spelling(line.text) not in learned]
    model = SignalModel(Bundle())
    found = model.log_odds([line.text for line in lines]) >= 0
    for column, (name, speaker) in enumerate(READY_SIGNALS.items()):
        own = [row for row, line in enumerate(lines) if name in line.signals]
        none = [row for row, line in enumerate(lines) if line.speaker == speaker and not line.signals]
        counts = f"{found[own, column].sum()} of {len(own)} written lines found"
        yield f"{name}: {counts}, and {found[none, column].sum()} of {len(none)} that have no signal"


def real_agents(corpora: Path) -> Iterator[str]:
    """Chats of even number have labels."""
    labels = read_labels(FOLDER / "test" / "furniture.txt")
    judged = [
        (has, turn.signals)
        for turn in turns(corpora / "furniture", "train", "agent")
        if int((chat := turn.record["session_id"]).rpartition("-")[2]) % 2 == 0
        and "unsure" not in (has := labels.get(f"{chat}:{turn.record['turn']}", set()))
    ]
    for name in "identity_check", "offers_more_help":
        truth, found = ([name in pair[side] for pair in judged] for side in (0, 1))
        yield f"{name} on furniture: {both_ways(truth, found)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ready_signals", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder that holds them")
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    corpora = options.corpora
    for lines in upset(corpora, options.peers), calm_calls(corpora), other_wording(), real_agents(corpora):
        print(*lines, sep="\n")


if __name__ == "__main__":
    main()
