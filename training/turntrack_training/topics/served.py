"""What a bundle's topic model says about a corpus, through the graphs that serve it."""

import numpy as np

from turntrack.core.graphs import Array
from turntrack.core.topics import TopicModel
from turntrack_training.corpus import Corpus
from turntrack_training.staging import as_turns
from turntrack_training.topics.scores import Prediction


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
