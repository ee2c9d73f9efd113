"""The one tagger: every turn's topic in hindsight, from clues about some of the turns.

The clues may be phrases, clusters or labels. They start a hidden Markov model over B and I tags, which then learns each
topic's other words, and how segments begin. State 2t is B, and state 2t+1 is I, of topic t.
"""

from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array, Chain, normalised, smooth, transition_counts
from turntrack_training.labels import settings
from turntrack_training.labels.turns import Turns, mean_of

CERTAIN = 40.0  # nats


class Clues(NamedTuple):
    topics: Array  # [turn, topic], in nats for the topic
    beginnings: Array  # [turn, topic], in nats for a segment's beginning there
    labels: Array  # [turn, topic]: whether a person gave the turn this topic
    weights: Array  # [turn]: how much its words say of a topic, from 0 to 1
    knows_beginnings: bool = False  # whether labels have taught `beginnings`, so that a topic may also begin anew


def beliefs(turns: Turns, clues: Clues, first_guess: Array | float = 0.0) -> Array:
    """[turn, topic, B or I]. `first_guess` is more evidence of that shape, which counts until topics have words.

    A topic with no clue anywhere keeps the words of the calls at large, as suits O: if it learned its own, it would
    become whatever step the topics share, such as spelling a name.
    """
    given = clues.topics + CERTAIN * clues.labels
    fixed = np.stack([given + clues.beginnings, given], axis=2)
    count = given.shape[1]
    to_topic = [(1 - settings.STAY) / max(1, count - 1), settings.STAY]  # to its B, and to its I
    chain = _chain(1e4 * np.tile(to_topic, (2 * count + 1, count + 1))[:, :-1], clues.knows_beginnings)
    smoothed = smooth(chain, (fixed + first_guess).reshape(len(turns), -1), turns.layout)

    authority = np.where(clues.labels.any(1), settings.PERSON_WEIGHT, 1)[:, None]
    for _ in range(settings.ROUNDS):
        states = smoothed.states.reshape(fixed.shape)
        topics = states.sum(2) * clues.weights[:, None]
        # A topic learns only from calls that have a clue to it, or it would drift to other subjects.
        has_clue = np.minimum(1, turns.layout.total(topics * (given > 0)))[turns.layout.owner]
        lasting = lasting_words(turns, topics)
        by_words = turns.evidence(topics * has_clue * authority, lasting) * clues.weights[:, None]
        evidence = fixed + by_words[:, :, None]
        if not clues.knows_beginnings:
            evidence += _beginning_evidence(turns, states.sum(1))[:, None, :]
        chain = _chain(transition_counts(smoothed, turns.layout), clues.knows_beginnings)
        smoothed = smooth(chain, evidence.reshape(len(turns), -1), turns.layout)
    return smoothed.states.reshape(fixed.shape)


def lasting_words(turns: Turns, topics: Array) -> Array:
    """[word], from 0 to 1: how far it foretells the topics, [turn, topic], around it."""
    evened = topics / np.sqrt(topics.mean(0) + 0.01)  # a rare topic's words must count as much as a common one's
    return turns.lasting(mean_of(turns.neighbours(4), evened))


def _chain(counts: Array, restarts: bool) -> Chain:
    """From `transition_counts`. A call may end anywhere."""
    topic, inside = divmod(np.arange(len(counts) - 1), 2)
    is_same = topic[:, None] == topic
    allowed = np.where(inside, is_same, ~is_same | restarts)
    allowed = np.vstack([allowed, inside == 0])  # the last row starts a call
    logs = np.log(normalised((counts[:, :-1] + 0.1) * allowed) + 1e-200)
    return Chain(logs[-1], logs[:-1], np.zeros(len(topic)))


def _beginning_evidence(turns: Turns, places: Array) -> Array:
    """[turn, B or I], from the same as it was last believed."""
    speakers = np.eye(turns.speakers.max() + 1)[turns.speakers]
    by_speaker = speakers @ np.log(normalised(places.T @ speakers + 5)).T
    by_words = turns.says @ turns.word_ratios(turns.says.T @ places)
    return np.asarray(settings.BEGINNING_WEIGHT * by_words + by_speaker)
