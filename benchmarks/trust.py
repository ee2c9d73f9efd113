"""How far alerts and `unfamiliar` can be trusted, on labelled dialogues."""

import argparse
import json
import random
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from turntrack import Alert, Tracker
from turntrack.core.reading import UNFAMILIAR_FROM, is_framing
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack.models.waves import Array
from turntrack_training.corpus import Corpus, read_corpus, utterances_of
from turntrack_training.encoder.choice import encoder_for
from turntrack_training.speech import as_speech
from turntrack_training.topics import served
from turntrack_training.topics.architectures import Neural
from turntrack_training.topics.batches import Coder
from turntrack_training.topics.familiarity.chain import fit_familiarity
from turntrack_training.topics.training_set import tags_of, with_dev


def entered(calls: Corpus, model: Path | None, confidence: float | None) -> tuple[float, float]:
    """With an `entered` rule for each topic: the share of alerts that are false, and of real topics that alert."""
    topics = [topic for topic in Bundle(model).topic_part().topics if not is_framing(topic)]
    limit = "" if confidence is None else f"confidence = {confidence}\n"
    with tempfile.TemporaryDirectory() as scratch:
        rules = Path(scratch, "rules.toml")
        table = '[[rule]]\nname = {0}\nwhen = "entered"\ntopic = {0}\n' + limit
        rules.write_text("".join(table.format(json.dumps(topic)) for topic in topics))
        tracker = Tracker(model, rules=rules)
    events = [{"session_id": call.id, "speaker": u.speaker, "text": u.text} for call in calls for u in call.utterances]
    fired = {(update.session_id, update.rule) for update in tracker.track(events) if isinstance(update, Alert)}
    real = {(call.id, said.topic) for call in calls for said in call.utterances if said.topic in topics}
    return len(fired - real) / len(fired), len(fired & real) / len(real)


def chances(calls: Corpus, model: Path | None) -> Array:
    """Live, as each turn's own update has it."""
    return np.array(served.infer(TopicModel(Bundle(model)), calls).unfamiliar).ravel()


def left_out(topic: str, train: Corpus, test: Corpus) -> tuple[float, float]:
    """Without the topic's calls in training: the AUROC of its turns against the rest, and the share of them flagged.

    `unfamiliar` does not depend on the network, so none is trained.
    """
    without, dev = with_dev([call for call in train if all(said.topic != topic for said in call.utterances)], None, 0)
    coder = Coder(without, tags_of(without), Neural(), 0)
    found = fit_familiarity(coder.vocabulary, encoder_for(without), without, dev).chances(test)
    strange = np.array([said.topic == topic for said in utterances_of(test)])
    return roc_auc_score(strange, found), float((found[strange] >= UNFAMILIAR_FROM).mean())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.trust", description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--confidence", type=float, nargs="+", default=[None], help="for the alerts")
    parser.add_argument("--strange", type=Path, help="calls about other things")
    parser.add_argument("--train", type=Path, help="leave each topic out of these calls in turn")
    options = parser.parse_args()
    test, rng = read_corpus(options.test), random.Random(0)
    for confidence in options.confidence:
        false, caught = entered(test, options.model, confidence)
        print(f"entered, confidence {confidence}: {false:.2%} of alerts are false; {caught:.2%} of real topics alert")
    familiar = chances(test, options.model)
    spoken = chances([as_speech(call, rng) for call in test], options.model)
    settled = np.array(served.predict(TopicModel(Bundle(options.model)), test).unfamiliar)
    for name, found in (("typed", familiar), ("speech-like", spoken), ("typed and settled", settled)):
        print(f"familiar turns flagged, {name}: {(found >= UNFAMILIAR_FROM).mean():.2%}")
    if options.strange:
        strange = chances(read_corpus(options.strange), options.model)
        auroc = roc_auc_score([0] * len(familiar) + [1] * len(strange), np.r_[familiar, strange])
        print(f"strange calls: AUROC {auroc:.3f}; {(strange >= UNFAMILIAR_FROM).mean():.1%} flagged")
    if options.train:
        train = read_corpus(options.train)
        topics = sorted({said.topic for said in utterances_of(test) if said.topic and not is_framing(said.topic)})
        results = {topic: left_out(topic, train, test) for topic in topics}
        for name, (auroc, flagged) in [*results.items(), ("mean", np.mean(list(results.values()), axis=0))]:
            print(f"left out, {name}: AUROC {auroc:.3f}; {flagged:.0%} of its turns flagged")


if __name__ == "__main__":
    main()
