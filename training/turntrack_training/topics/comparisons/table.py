"""Trains and scores several topic trackers on the same dialogues, as the paper's table 2 does."""

import json
import logging
import time
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.encoder.choice import encoder_for
from turntrack_training.scoring.evidence import basis, best_evidence, is_checked
from turntrack_training.scoring.provenance import Provenance, digest
from turntrack_training.scoring.scores import Prediction, p_value, score
from turntrack_training.topics import served
from turntrack_training.topics.architectures import ARCHITECTURES, Architecture, choose
from turntrack_training.topics.training import fingerprint, fit
from turntrack_training.topics.training_set import with_dev

log = logging.getLogger(__name__)


def _predict_trained(
    name: str, architecture: Architecture, train: Corpus, dev: Corpus, test: Corpus, out: Path, seed: int
) -> Prediction:
    """The result is kept under `out`, so that an interrupted comparison goes on where it was."""
    kept = out / name / f"prediction-{fingerprint(architecture, train, dev, test, seed)}.json"
    if not kept.exists():
        log.info("training %s", name)
        began = time.monotonic()
        prediction = fit(name, architecture, train, dev, out / name, seed, encoder_for(train))(test)
        log.info("%s took %.0f s", name, time.monotonic() - began)
        with replacing(kept) as draft:
            draft.write_text(json.dumps(prediction))
    return Prediction(*json.loads(kept.read_text()))


def compare_topics(
    test: Corpus,
    bundles: Sequence[Path],
    names: Sequence[str],
    train: Corpus,
    dev: Corpus | None,
    out: Path,
    window: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """The scores of each bundle and each named architecture, and a p-value for every pair's difference in tag F."""
    if not any(said.tag for said in utterances_of(test)):
        raise TurntrackError("the dialogues to compare on have no tag or topic column")
    seen = [Provenance(Bundle(folder)).has_learned for folder in bundles]
    trained = set(map(digest, filter(is_checked, train)))
    measure, test = best_evidence(test, lambda call: digest(call) in trained or any(has(call) for has in seen))
    chosen = {name: choose(name, window, epochs) for name in (ARCHITECTURES if "all" in names else names)}
    predictions = {str(folder): served.predict(TopicModel(Bundle(folder)), test) for folder in bundles}
    if chosen:
        train, dev = with_dev(train, dev, seed)
        for name, architecture in chosen.items():
            predictions[name] = _predict_trained(name, architecture, train, dev, test, out, seed)
    p_values: dict[str, dict[str, float]] = {name: {} for name in predictions}
    for first, second in combinations(predictions, 2):
        p = p_value(test, predictions[first].tags, predictions[second].tags, seed)
        p_values[first][second] = p_values[second][first] = round(p, 4)
    return {
        name: score(test, prediction) | basis(measure, test) | {"p_values": p_values[name]}
        for name, prediction in predictions.items()
    }
