"""What a bundle's topic model says about a corpus, through the graphs that serve it."""

import numpy as np

from turntrack.models.graphs import Array
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus
from turntrack_training.scores import Prediction
from turntrack_training.staging import as_turns


def probabilities(model: TopicModel, corpus: Corpus) -> Array:
    return np.concatenate([model.probabilities(turns) for turns in as_turns(corpus, model.part.window)])


def predict(model: TopicModel, corpus: Corpus) -> Prediction:
    prediction = Prediction([], [], [])
    for turns in as_turns(corpus, model.part.window):
        found = model.probabilities(turns)
        for update, likeliest in zip(model.tag(turns, found), found.argmax(1), strict=True):
            prediction.tags.append(update.tag)
            prediction.confidences.append(update.confidence)
            prediction.likeliest.append(model.part.tags[likeliest])
    return prediction
