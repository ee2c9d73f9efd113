"""Trains any architecture from labelled dialogues, and puts those that can be served into a bundle."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack.core.reading import HORIZON
from turntrack.models.bundle import ENCODER, Bundle, TopicPart, check_writable
from turntrack.models.encoder import Encoder
from turntrack.models.preparation import Preparation
from turntrack.models.topics import TopicModel
from turntrack.models.waves import Array
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus, by_dialogue, utterances_of
from turntrack_training.encoder.choice import encoder_for
from turntrack_training.scoring import provenance
from turntrack_training.scoring.evidence import UNUSABLE, basis, is_checked, is_usable, scored
from turntrack_training.scoring.scores import score
from turntrack_training.staging import require_agreement, staged, vocabulary_file
from turntrack_training.topics import export, served, trainer
from turntrack_training.topics.architectures import Architecture, Linear, Neural, choose, quicker
from turntrack_training.topics.batches import Coder
from turntrack_training.topics.comparisons import linear
from turntrack_training.topics.counts.blend import fit_blend
from turntrack_training.topics.counts.word_chain import fit_word_chain, layout_of
from turntrack_training.topics.decoding import Decoding, fit_decoding, fit_settling, with_best_topic_weight
from turntrack_training.topics.familiarity.chain import fit_familiarity
from turntrack_training.topics.few_labels import validation
from turntrack_training.topics.few_labels.validation import Predictor
from turntrack_training.topics.joining import missing_changes, tuning_calls, with_changes
from turntrack_training.topics.network import TopicNetwork
from turntrack_training.topics.training_set import distinct, prepared, tags_of, warn_of_weaknesses

log = logging.getLogger(__name__)


class _Origin(NamedTuple):
    """What a bundle says of its own training."""

    credit: str
    provenance: dict[str, bytes]  # files, by their roles
    preparation: Preparation
    scores: dict[str, Any] | None = None  # cross-validated; without them, the tracker is scored on dev
    warnings: Sequence[str] = ()


def train_topics(
    corpus: CorpusLike,
    out: Path | str,
    *,
    dev: CorpusLike | None = None,
    arch: str = "default",
    window: int | None = None,
    epochs: int | None = None,
    vectors: str | None = None,
    seed: int = 0,
    credit: str = "",
    encoder: str | Encoder | None = None,
    warnings: Sequence[str] = (),
) -> dict[str, Any]:
    """Train a topic tracker into the bundle `out`, and give its scores, with a "note" on what they are worth.

    It learns from unlabelled calls too. `encoder` names a pretrained model to adapt the sentence encoder by. The scores
    are on `dev`; or else on sessions that are held out, or by cross-validation where few are checked. The linear and
    doc2vec rows cannot be served: for them only the scores are written. The bundle keeps the `warnings`, which are
    about the labels, and adds its own if the scores are poor.
    """
    architecture, out = choose(arch, window, epochs, vectors), Path(out)
    calls, given_dev = distinct(as_corpus(corpus)), None if dev is None else as_corpus(dev)
    warn_of_weaknesses(calls)
    check_writable(out)
    encoder = encoder_for(calls, encoder, seed)
    if not any(said.by_person for said in utterances_of(calls)):  # a machine's errors would hide what more could gain
        architecture = quicker(architecture)

    scores, unseen_tags = None, dict[str, list[str]]()
    if given_dev is None and validation.is_worthwhile(calls):
        scores, unseen_tags = _cross_validated(arch, quicker(architecture), calls, encoder, seed)
    train, held_out = prepared(calls, given_dev, encoder, seed)
    origin = _Origin(credit, provenance.provenance_files(train, unseen_tags), calls[0].preparation, scores, warnings)
    predict = fit(arch, architecture, train, held_out, out, seed, encoder, origin)
    if scores is None:
        seen = set(map(provenance.digest, filter(is_checked, train)))
        scores = scored(predict, held_out, lambda dialogue: provenance.digest(dialogue) in seen)
    if not can_serve(architecture):
        with replacing(out / f"{arch}.scores.json") as draft:
            draft.write_text(json.dumps(scores, indent=1) + "\n")
        log.warning("%s is for comparison only: its scores are in %s, and no model was saved", arch, out)
    return scores


def _cross_validated(
    name: str, architecture: Architecture, corpus: Corpus, encoder: Encoder | None, seed: int
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The scores, and the settled tags of each checked call by its digest."""

    def train(calls: Corpus, folder: Path) -> Predictor:
        return fit(name, architecture, *prepared(calls, None, encoder, seed), folder, seed, encoder)

    checked, prediction = validation.cross_validate(corpus, train, seed)
    remark = "It is cross-validated, with trackers that had fewer labels and less training, so it errs on the low side."
    tags = by_dialogue(checked, prediction.settled or prediction.tags)
    scores = score(checked, prediction) | basis("accuracy", checked, remark)
    return scores, dict(zip(map(provenance.digest, checked), tags, strict=True))


def can_serve(architecture: Architecture) -> bool:
    return isinstance(architecture, Neural) and architecture.convolutional


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def fit(
    name: str,
    architecture: Architecture,
    train: Corpus,
    dev: Corpus,
    out: Path,
    seed: int,
    encoder: Encoder | None,
    origin: _Origin | None = None,
) -> Predictor:
    check_writable(out)
    tags = tags_of(train)
    if not any(said.tokens for said in utterances_of(train)):
        raise TurntrackError("the training dialogues have no text")
    if isinstance(architecture, Linear):
        scorer = linear.fit(architecture, tags, train, seed)
        decoding = fit_decoding(scorer(dev), tags, dev)
        return lambda corpus: decoding(scorer(corpus), corpus)

    coder = Coder(train, tags, architecture, seed, encoder)
    if not coder.shares:
        raise TurntrackError("no word occurs in two training sessions: give more dialogues")
    checkpoint = (
        out / f".checkpoint-{fingerprint(architecture, train, dev, seed, coder.encoder and coder.encoder.graph)}"
    )
    join_share = missing_changes(train) if architecture.joins_calls else 0.0
    tuning = tuning_calls(dev, join_share, seed)
    network = trainer.fit(coder, architecture, train, tuning, seed, checkpoint)
    logits = partial(trainer.logits_of, network, coder)
    decoding = fit_decoding(logits(tuning), tags, tuning)
    if network.cnn:
        if architecture.counts_words:
            chain = fit_word_chain(coder.vocabulary, coder.topics, train, with_changes(train, join_share, seed))
            network.cnn.blend = fit_blend(chain, tags, _newest(network, coder, decoding, tuning), tuning)
            decoding = with_best_topic_weight(decoding, _newest(network, coder, decoding, tuning)[:, -1], tuning)
        settings = {"arch": name, "seed": seed, "sessions": len(train)} | asdict(architecture)
        settings["vectors"] = Path(architecture.vectors).name  # no machine's paths in a bundle
        network.cnn.familiarity = fit_familiarity(coder.vocabulary, coder.encoder, train, dev)
        origin = origin or _Origin("", provenance.provenance_files(train, {}), train[0].preparation)
        _save(out, network, coder, decoding, dev, with_changes(dev, join_share, seed), settings, origin)
    checkpoint.unlink()
    if not network.cnn:
        return lambda corpus: decoding(logits(corpus), corpus)
    return partial(served.predict, TopicModel(Bundle(out)))


def _newest(network: TopicNetwork, coder: Coder, decoding: Decoding, corpus: Corpus) -> Array:
    """Probabilities [turn, place, tag], as the exported graphs must give them."""
    newest = decoding.probabilities(trainer.newest_logits(network, coder, corpus))
    blend = network.cnn and network.cnn.blend
    return blend.probabilities(newest, corpus) if blend else newest


def _save(
    out: Path,
    network: TopicNetwork,
    coder: Coder,
    decoding: Decoding,
    dev: Corpus,
    changing: Corpus,
    settings: dict[str, Any],
    origin: _Origin,
) -> None:
    architecture = network.architecture
    assert network.cnn and network.cnn.familiarity
    part = TopicPart(
        tags=coder.tags,
        speakers=coder.speakers,
        window=max(architecture.window, architecture.context),
        context=architecture.context,
        width=max(architecture.widths),
        lags=HORIZON if network.cnn.blend else architecture.lags,
        tells_unfamiliar=True,
        topic_weight=decoding.topic_weight,
        settings=settings,
        credit=origin.credit,
        preparation=origin.preparation,
    )
    files = {
        "encoder.onnx": export.encoder_graph(network, decoding.temperature),
        "step.onnx": export.step_graph(network, decoding.temperature),
        "vocabulary.json": vocabulary_file(coder.shares),
        **origin.provenance,
    }
    if coder.encoder:
        files[ENCODER] = coder.encoder.graph
    with staged(out, part, files) as bundle:
        inference = served.infer(TopicModel(bundle), dev)
        in_call = np.arange(part.lags, -1, -1) <= layout_of(dev).depth[:, None]  # [turn, place]
        require_agreement(_newest(network, coder, decoding, dev)[in_call], inference.newest[in_call])
        assert inference.unfamiliar is not None
        require_agreement(network.cnn.familiarity.chances(dev), inference.unfamiliar.ravel())
        part.late_beginning, part.least_turns = fit_settling(bundle, changing)
        bundle.manifest.topics = part
        model = TopicModel(bundle)
        scores = origin.scores or scored(partial(served.predict, model), dev, provenance.Provenance(bundle).has_learned)
        part.warnings = [*origin.warnings] if is_usable(scores) else [*origin.warnings, UNUSABLE]
        prefix = "dev" if scores["measure"] == "accuracy" else scores["measure"]
        part.scores = {f"{prefix}_{name}": value for name, value in scores.items() if isinstance(value, float | int)}
