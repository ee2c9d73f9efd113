"""Cross-validation, so that a few checked calls serve both to train a tracker and to score it."""

import logging
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from turntrack_training.corpus import Corpus, Dialogue
from turntrack_training.scoring.evidence import fair_sample, is_checked
from turntrack_training.scoring.scores import Prediction

log = logging.getLogger(__name__)
FOLDS = 3
FEWEST = 2 * FOLDS
# Under so many checked calls, a share that was held out would be missed in training and be too small to score.
FEW, FEW_AMONG_OTHERS = 60, 200
Predictor = Callable[[Corpus], Prediction]


def is_worthwhile(corpus: Corpus) -> bool:
    few = FEW if all(map(is_checked, corpus)) else FEW_AMONG_OTHERS
    return FEWEST <= len(fair_sample(corpus)) < few


def cross_validate(
    corpus: Corpus, train: Callable[[Corpus, Path], Predictor], seed: int
) -> tuple[list[Dialogue], Prediction]:
    """The checked calls, and their tags from trackers that were each trained without a third of them."""
    checked = fair_sample(corpus)
    random.Random(seed).shuffle(checked)
    folds, predictions = [checked[number::FOLDS] for number in range(FOLDS)], []
    for number, fold in enumerate(folds, 1):
        log.info("cross-validating on %d checked calls: part %d of %d", len(checked), number, FOLDS)
        hidden = set(map(id, fold))
        with tempfile.TemporaryDirectory() as scratch:
            predictions.append(train([call for call in corpus if id(call) not in hidden], Path(scratch))(fold))
    return [call for fold in folds for call in fold], Prediction.joined(predictions)
