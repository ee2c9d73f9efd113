"""From a model's scores to calibrated, well-formed tags. The settings for that are chosen on dev."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from turntrack.models.bundle import Bundle
from turntrack.models.topics import Decoder, TopicModel
from turntrack.models.waves import Array
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.scoring.scores import Prediction, settled_scores, tag_f
from turntrack_training.topics import served

TOPIC_WEIGHTS = (0.3, 0.1, 1.0)  # never 0, under which a missed change of topic is never made good
LATE_BEGINNINGS = (0.001, 0.03)  # the second suits calls whose topics change with no sign
LEAST_TURNS = (1, 2, 3, 5, 8, 12, 18, 27, 40)


class Decoding(NamedTuple):
    tags: list[str]
    temperature: float
    topic_weight: float

    def probabilities(self, logits: Array) -> Array:
        return np.asarray(softmax(logits / self.temperature, axis=-1))

    def __call__(self, logits: Array, corpus: Corpus) -> Prediction:
        return self.decode(self.probabilities(logits), corpus)

    def decode(self, probabilities: Array, corpus: Corpus) -> Prediction:
        decoder = Decoder(self.tags, self.topic_weight)
        worth = decoder.worth(probabilities)
        best, chosen = worth.argmax(1).tolist(), list[int]()
        for dialogue in corpus:
            topic = None
            for row in range(len(chosen), len(chosen) + len(dialogue.utterances)):
                chosen.append(decoder.choose(best[row], worth, row, topic))
                topic = decoder.topics[chosen[-1]]
        return Prediction(
            [self.tags[index] for index in chosen],
            probabilities[np.arange(len(chosen)), chosen].tolist(),
            [self.tags[index] for index in probabilities.argmax(1)],
        )


def fit_temperature(logits: Array, tags: list[str], dev: Corpus) -> tuple[float, float]:
    """The temperature, and the mean loss under it."""
    ids: dict[str | None, int] = {tag: index for index, tag in enumerate(tags)}
    targets = np.array([ids.get(utterance.tag, -1) for utterance in utterances_of(dev)])
    logits, targets = logits[targets >= 0].astype(float), targets[targets >= 0]

    def loss(log_temperature: float) -> float:
        return -float(log_softmax(logits / np.exp(log_temperature), axis=1)[np.arange(len(targets)), targets].mean())

    best = minimize_scalar(loss, bounds=(-2.5, 2.5), method="bounded", options={"xatol": 0.01})
    return float(np.exp(best.x)), float(best.fun)


def fit_decoding(logits: Array, tags: list[str], dev: Corpus) -> Decoding:
    temperature, _ = fit_temperature(logits, tags, dev)
    decoding = Decoding(tags, temperature, TOPIC_WEIGHTS[0])
    return with_best_topic_weight(decoding, decoding.probabilities(logits), dev)


def with_best_topic_weight(decoding: Decoding, probabilities: Array, dev: Corpus) -> Decoding:
    options = [decoding._replace(topic_weight=weight) for weight in TOPIC_WEIGHTS]
    return max(options, key=lambda option: tag_f(dev, option.decode(probabilities, dev).tags))


def fit_settling(bundle: Bundle, dev: Corpus) -> tuple[float, int]:
    """Its `late_beginning` and `least_turns`, which only the settled tags that it serves can show."""
    readings = {}
    for late in LATE_BEGINNINGS:
        bundle.topic_part().late_beginning = late
        readings[late] = served.predict(TopicModel(bundle), dev).settled or []
    late = max(readings, key=lambda late: tag_f(dev, readings[late]))
    return late, fit_least_turns(readings[late], dev)


def fit_least_turns(settled: list[str], dev: Corpus) -> int:
    """How many turns a topic needs, to be more than a passing remark. Of limits that do as well, the lowest."""
    return max(LEAST_TURNS, key=lambda least: settled_scores(dev, settled, least)["call_topic_f"])
