"""What a bundle's topic model says about a corpus, through the graphs that serve it."""

import numpy as np

from turntrack.core.transcript import Transcript
from turntrack.core.updates import TopicUpdate
from turntrack.models.topics import Inference, TopicModel
from turntrack_training.corpus import Corpus, by_dialogue
from turntrack_training.scoring.scores import Prediction
from turntrack_training.staging import as_turns


def infer(model: TopicModel, corpus: Corpus) -> Inference:
    live, newest, unfamiliar, _ = zip(*map(model.infer, as_turns(corpus, model.part.window)), strict=True)
    chances = None if unfamiliar[0] is None else np.concatenate(unfamiliar)
    return Inference(np.concatenate(live), np.concatenate(newest), chances)


def predict(model: TopicModel, corpus: Corpus) -> Prediction:
    updates: list[TopicUpdate] = []
    likeliest: list[str] = []
    for turns in as_turns(corpus, model.part.window):
        inference = model.infer(turns)
        updates += model.read(turns, inference)
        likeliest += [model.part.tags[index] for index in inference.probabilities.argmax(1)]
    lines = [line for call in by_dialogue(corpus, updates) for line in Transcript.of(call).lines.values()]
    settled = [line.tag for line in lines if line.tag]
    unfamiliar = [line.unfamiliar for line in lines if line.unfamiliar is not None]
    tags, confidences = [update.tag for update in updates], [update.confidence for update in updates]
    return Prediction(tags, confidences, likeliest, settled, unfamiliar or None, model.part.least_turns)
