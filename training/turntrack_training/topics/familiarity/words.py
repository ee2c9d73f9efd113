"""How far each word speaks for each topic, against an unfamiliar one.

The unfamiliar topic has the words that the known topics share, and any word at all.
"""

from collections.abc import Sequence

import numpy as np

from turntrack.intake.text import UNKNOWN, Vocabulary
from turntrack_training.chain import Array, normalised
from turntrack_training.corpus import Utterance
from turntrack_training.topics.counts.bags import bags, totals, word_mask

PRIOR_WORDS = 300  # of belief that a topic's words are those of all the calls
UNKNOWN_SHARE = 0.08  # of an unfamiliar topic's words, that are outside the vocabulary
ANY_WORD_SHARE = 0.1  # and that are any word of the vocabulary, however rare
MOST_EVIDENCE = 3.0  # nats from one word


def word_odds(turns: Sequence[Utterance], topic_of: Array, vocabulary: Vocabulary) -> Array:
    """[token id, topic], in nats. `topic_of` has each turn's topic as a number."""
    is_word = word_mask(vocabulary)
    counts = totals(bags(turns, vocabulary), topic_of, topic_of.max() + 1).toarray()[:, is_word]  # [topic, word]
    general = normalised(counts.sum(0) + 0.1)
    by_topic = (counts + PRIOR_WORDS * general) / (counts.sum(1, keepdims=True) + PRIOR_WORDS)
    # A mean of square roots favours the words that many topics use over those that one topic uses much.
    shared = normalised(np.sqrt(counts).sum(0) ** 2 + 1e-9)
    unfamiliar = (1 - UNKNOWN_SHARE - ANY_WORD_SHARE) * shared + ANY_WORD_SHARE / len(shared)
    unfamiliar[UNKNOWN - 1] += UNKNOWN_SHARE  # padding has no column here

    table = np.zeros((len(vocabulary), len(counts)))
    table[is_word] = np.log(by_topic / unfamiliar).clip(-MOST_EVIDENCE, MOST_EVIDENCE).T
    return table
