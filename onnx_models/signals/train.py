"""Trains the detector of the ready signals.

    python -m signals.train CORPORA

It takes about four minutes on one core, and needs no download.
"""

import random
import sys
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from signals import examples
from signals.examples import NAMES, Examples
from signals.network import MARKS, Detector
from turntrack.intake.text import PADDING, UNKNOWN
from turntrack_models import READY_DETECTOR
from turntrack_training.chain import Array
from turntrack_training.encoder.choice import shipped_encoder
from turntrack_training.encoder.distilling import batches, to_ids

PASSES = 30
_BATCH = 128
_WRITTEN_REPEATS, _CORPUS_TURNS, _FOREIGN_LINES = 5, 22_000, 700  # in each pass
_LABELLED_WEIGHT = 4  # how much more often a turn with a signal, or with a model's label, is drawn
_JOINED, _UNPUNCTUATED, _HIDDEN_WORDS = 0.4, 0.4, 0.05
_FURTHER_LINES = 1, 1, 1, 2, 2, 3, 5, 8  # of a joined turn: a real chat's turn may be a whole letter
_MISHEARD = 0.2  # of the lines with no signal get one word at random, as from a recogniser
# In log odds; the others are zero. `upset` is as low as it can be with under 3% of calm calls flagged.
# The next three are far rarer in real calls than in the drills, so a near miss is likelier than a weak match.
_THRESHOLDS = {"upset": -0.5, "asks_for_person": 1.5, "threatens_to_leave": 1.5, "resolved": 1.5}


class Drills:
    """Each pass's examples, disguised as real turns are: inside longer turns, unpunctuated, and with unknown words."""

    def __init__(self, detector: Detector, turns: Examples, weights: Array, rng: random.Random) -> None:
        self._vocabulary, self._turns, self._weights, self._rng = detector.vocabulary, turns, weights.tolist(), rng
        self._written = examples.joined(*[examples.written()] * _WRITTEN_REPEATS)
        self._marks = torch.tensor([self._vocabulary.ids[mark] for mark in MARKS])

    def draw(self) -> tuple[list[Tensor], Tensor]:
        rng, turns = self._rng, self._turns
        drawn = rng.choices(range(len(turns.texts)), self._weights, k=_CORPUS_TURNS)
        real = Examples(
            [turns.speakers[row] for row in drawn], [turns.texts[row] for row in drawn], turns.labels[drawn]
        )
        speakers, alone, labels_alone = examples.joined(real, self._written, examples.varied(rng))
        by_speaker = {name: [row for row, speaker in enumerate(speakers) if speaker == name] for name in set(speakers)}
        texts, labels = list(alone), labels_alone.copy()
        for row in range(len(drawn), len(texts)):
            if rng.random() < _JOINED:
                rows = [row, *rng.choices(by_speaker[speakers[row]], k=rng.choice(_FURTHER_LINES))]
                texts[row] = " ".join(_as_sentence(alone[each]) for each in rng.sample(rows, len(rows)))
                labels[row] = np.where((labels_alone[rows] == 1).any(0), 1, labels_alone[rows].max(0))
            elif rng.random() < 0.5:
                texts[row] = _as_sentence(texts[row])
        ids = [self._disguised(row) for row in to_ids(self._vocabulary, texts)]
        for row in np.flatnonzero(~(labels == 1).any(1)).tolist():
            if rng.random() < _MISHEARD:
                ids[row][rng.randrange(len(ids[row]))] = rng.randrange(UNKNOWN, len(self._vocabulary))
        foreign = [self._foreign() for _ in range(_FOREIGN_LINES)]
        return ids + foreign, functional.pad(torch.tensor(labels), (0, 0, 0, len(foreign)))

    def _disguised(self, ids: Tensor) -> Tensor:
        words = ids[~torch.isin(ids, self._marks)] if self._rng.random() < _UNPUNCTUATED else ids
        return words if len(words) else ids

    def _foreign(self) -> Tensor:
        """Another language looks like this, and has no signal."""
        ids = torch.randint(UNKNOWN + 1, len(self._vocabulary), (self._rng.randint(1, 25),))
        return ids.masked_fill(torch.rand(len(ids)) < self._rng.uniform(0.5, 1), UNKNOWN)


def _as_sentence(text: str) -> str:
    return text if text.endswith(tuple(MARKS)) else f"{text}."


def fit(detector: Detector, drills: Drills, passes: int) -> None:
    dense = [values for name, values in detector.named_parameters() if name != "own.weight"]
    rates = {torch.optim.AdamW(dense, weight_decay=0.05): 4e-3, torch.optim.SparseAdam([detector.own.weight]): 4e-3}
    for done in range(passes):
        rows, labels = drills.draw()
        for step, (places, ids) in enumerate(batches(rows, _BATCH)):
            hidden = (torch.rand(ids.shape) < _HIDDEN_WORDS) & (ids != PADDING)
            log_odds, known = detector(ids.masked_fill(hidden, UNKNOWN)), ~labels[places].isnan()
            loss = functional.binary_cross_entropy_with_logits(log_odds[known], labels[places][known], reduction="sum")
            (loss / _BATCH).backward()
            for optimiser, rate in rates.items():
                optimiser.param_groups[0]["lr"] = rate * (1 - (done + step * _BATCH / len(rows)) / passes)
                optimiser.step()
                optimiser.zero_grad()
    detector.eval()


def trained(turns: Examples, chances: Array, seed: int = 0, passes: int = PASSES) -> Detector:
    torch.manual_seed(seed)
    guessed = examples.with_guesses(turns, chances)
    telling = (guessed.labels == 1).any(1) | (~np.isnan(turns.labels) & (chances > 0.2)).any(1)
    detector = Detector(shipped_encoder(), len(NAMES))
    fit(detector, Drills(detector, guessed, np.where(telling, _LABELLED_WEIGHT, 1), random.Random(seed)), passes)
    return detector


def main(corpora: Path) -> None:
    turns = examples.from_corpora(corpora)[1]
    chances = examples.guesses(examples.joined(examples.written(), examples.varied(random.Random(0))), turns)
    detector = trained(turns, chances)
    READY_DETECTOR.write_bytes(detector.export(torch.tensor([_THRESHOLDS.get(name, 0.0) for name in NAMES])))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
