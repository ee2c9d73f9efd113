"""Trains any architecture from labelled dialogues, and puts those that can be served into a bundle."""

import hashlib
import json
import logging
import random
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import Bundle, TopicPart, check_writable
from turntrack.models.topics import TopicModel
from turntrack.runtime.atomic import replacing
from turntrack_training import provenance
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus, split, utterances_of
from turntrack_training.scores import Prediction, score
from turntrack_training.speech import as_speech
from turntrack_training.staging import require_agreement, staged, vocabulary_file
from turntrack_training.topics import export, linear, served, trainer
from turntrack_training.topics.architectures import Architecture, Linear, Neural, choose
from turntrack_training.topics.batches import Coder
from turntrack_training.topics.decoding import Decoding, fit_decoding
from turntrack_training.topics.familiarity import Familiarity
from turntrack_training.topics.network import Network

log = logging.getLogger(__name__)
DEV_SHARE = 0.15
MAX_TOPICS = 500
Predictor = Callable[[Corpus], Prediction]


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
) -> dict[str, Any]:
    """Train a topic tracker into the bundle `out`, and give its scores on dev.

    Without `dev`, sessions are held out for it. The linear and doc2vec rows cannot be served: for them only the
    scores are written.
    """
    architecture, out = choose(arch, window, epochs, vectors), Path(out)
    train, held_out = with_dev(as_corpus(corpus), None if dev is None else as_corpus(dev), seed)
    scores = score(held_out, fit(arch, architecture, train, held_out, out, seed, credit)(held_out))
    if not can_serve(architecture):
        with replacing(out / f"{arch}.scores.json") as draft:
            draft.write_text(json.dumps(scores, indent=1) + "\n")
        log.warning("%s is for comparison only: its scores are in %s, and no model was saved", arch, out)
    return scores


def with_dev(train: Corpus, dev: Corpus | None, seed: int) -> tuple[Corpus, Corpus]:
    labelled = [dialogue for dialogue in train if any(utterance.tag for utterance in dialogue.utterances)]
    if not labelled:
        raise TurntrackError("the dialogues have no tag or topic column: `turntrack propose` can suggest tags")
    if dev is None:
        dev = split(labelled, DEV_SHARE, seed)[1]
        held = set(map(id, dev))
        train = [dialogue for dialogue in train if id(dialogue) not in held]
    spelled = {topic.casefold(): topic for said in utterances_of(train) if (topic := said.topic)}
    for said in utterances_of(dev):
        if said.tag and said.topic:
            said.tag = said.tag[:2] + spelled.get(said.topic.casefold(), said.topic)
    if not {said.tag for said in utterances_of(dev)} & set(tags_of(train)):
        raise TurntrackError("the dev dialogues have no tag that the training dialogues have")
    return train, dev


def tags_of(train: Corpus) -> list[str]:
    topics = sorted({said.topic for said in utterances_of(train) if said.topic})
    if not 1 <= len(topics) <= MAX_TOPICS:
        raise TurntrackError(f"the dialogues have {len(topics)} topics, and training takes 1 to {MAX_TOPICS}")
    return ["O", *(f"{prefix}-{topic}" for topic in topics for prefix in "BI")]


def can_serve(architecture: Architecture) -> bool:
    return isinstance(architecture, Neural) and architecture.convolutional


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def fit(
    name: str, architecture: Architecture, train: Corpus, dev: Corpus, out: Path, seed: int, credit: str = ""
) -> Predictor:
    check_writable(out)
    tags = tags_of(train)
    if not any(said.tokens for said in utterances_of(train)):
        raise TurntrackError("the training dialogues have no text")
    if isinstance(architecture, Linear):
        scorer = linear.fit(architecture, tags, train, seed)
        decoding = fit_decoding(scorer(dev), tags, dev)
        return lambda corpus: decoding(scorer(corpus), corpus)

    coder = Coder(train, tags, architecture, seed)
    if not coder.shares:
        raise TurntrackError("no word occurs in two training sessions: give more dialogues")
    checkpoint = out / f".checkpoint-{fingerprint(architecture, train, dev, seed)}"
    network = trainer.fit(coder, architecture, train, dev, seed, checkpoint)
    logits = partial(trainer.logits_of, network, coder)
    decoding = fit_decoding(logits(dev), tags, dev)
    if network.encoder:
        settings = {"arch": name, "seed": seed, "sessions": len(train)} | asdict(architecture)
        settings["vectors"] = Path(architecture.vectors).name  # no machine's paths in a bundle
        network.encoder.familiarity = _familiarity(coder, train, dev)
        _save(out, network, coder, decoding, dev, settings, credit, provenance.provenance_file([*train, *dev], {}))
    checkpoint.unlink()
    if not network.encoder:
        return lambda corpus: decoding(logits(corpus), corpus)
    return partial(served.predict, TopicModel(Bundle(out)))


def _familiarity(coder: Coder, train: Corpus, dev: Corpus) -> Familiarity:
    rng = random.Random(0)
    spoken = [as_speech(dialogue, rng) for dialogue in dev]
    return Familiarity.of(train, coder.vocabulary).calibrated([dev, spoken])


def _save(
    out: Path,
    network: Network,
    coder: Coder,
    decoding: Decoding,
    dev: Corpus,
    settings: dict[str, Any],
    credit: str,
    learned_from: bytes,
) -> None:
    architecture = network.architecture
    assert network.encoder and network.encoder.familiarity
    part = TopicPart(
        tags=coder.tags,
        speakers=coder.speakers,
        window=max(architecture.window, architecture.context),
        context=architecture.context,
        width=max(architecture.widths),
        lags=architecture.lags,
        tells_unfamiliar=True,
        topic_weight=decoding.topic_weight,
        settings=settings,
        credit=credit,
        privacy=dev[0].privacy,
    )
    files = {
        "encoder.onnx": export.encoder_graph(network.encoder, network.features),
        "step.onnx": export.step_graph(network, decoding.temperature),
        "vocabulary.json": vocabulary_file(coder.shares),
        provenance.ROLE: learned_from,
    }
    with staged(out, part, files) as bundle:
        model = TopicModel(bundle)
        inference = served.infer(model, dev)
        logits = trainer.newest_logits(network, coder, dev)
        depths = np.concatenate([np.arange(len(dialogue.utterances)) for dialogue in dev])
        in_call = np.arange(architecture.lags, -1, -1) <= depths[:, None]  # [turn, place]
        require_agreement(decoding.probabilities(logits[in_call]), inference.newest[in_call])
        assert inference.unfamiliar is not None
        require_agreement(network.encoder.familiarity.chances(dev), inference.unfamiliar.ravel())
        scores = score(dev, served.predict(model, dev))
        part.scores = {f"dev_{name}": value for name, value in scores.items() if isinstance(value, float)}
