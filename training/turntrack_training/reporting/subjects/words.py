"""The words of a report's calls that could name a subject, and how often a bundle's training calls had each."""

from collections import Counter
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from turntrack.intake.privacy.lexicon import is_spelled_like_a_name
from turntrack.intake.text import is_unspaced, to_words, tokenize
from turntrack.models.bundle import Bundle
from turntrack_training.chain import Array
from turntrack_training.keywords import Keywords
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.vocabulary import TOPIC_WORD_SHARE

LEAST_CALLS = 3  # for a subject
PHRASES = 6
LINES = 3
_LEAST_TRAINING = 60  # calls; scripted ones have no rare words to tell their number by
_READ_TURNS = 500  # of a subject
_BESIDE_BEST = 0.15  # a word of less worth is as likely to mislead, in a topics file
_SET_PHRASE = 0.7  # the share of a word's uses from which the pair that it stands in is shown instead


class Subject(NamedTuple):
    calls: Array
    turns: Array
    phrases: list[str]
    lines: list[str]


class Words(Keywords):
    """The keywords of a report's calls."""

    def __init__(self, calls: CallTable) -> None:
        super().__init__(calls.corpus)
        self.calls = calls

    def phrases_of(self, topics: Topics) -> list[list[str]]:
        """For each known topic, what is said much under it, and little elsewhere."""
        return [
            self.subject(np.flatnonzero(topics.columns == column)).phrases if is_known else []
            for column, is_known in enumerate(topics.is_known)
        ]

    def subject(self, turns: Array, may_tell: Array | bool = True) -> Subject:
        """These turns with their phrases and typical lines. `may_tell` says which words may be among the phrases."""
        worth = self.worth(turns) * may_tell
        best = self.ranked(worth * (worth > _BESIDE_BEST * worth.max(initial=0)), 3 * PHRASES)
        distinct = {self.texts[turn]: self.said[turn] for turn in turns[:: 1 + len(turns) // _READ_TURNS]}
        phrases = _set_phrases(best, list(distinct.values()), self.words)
        return Subject(self.calls.having(turns), turns, phrases, [self.texts[t] for t in self.typical(turns, LINES)])


def _set_phrases(best: list[str], texts: list[list[str]], keywords: list[str]) -> list[str]:
    """A word gives way to the pair of keywords that it mostly stands in, such as "credit card"."""
    shown, uses = set(keywords), Counter(chain.from_iterable(texts))
    pairs = Counter(pair for words in texts for pair in pairwise(words) if shown.issuperset(pair))
    phrases: list[str] = []
    for word in best:
        pair = next((pair for pair, n in pairs.items() if word in pair and n >= _SET_PHRASE * uses[word] > 2), None)
        phrase = word if pair is None else ("" if is_unspaced(word) else " ").join(pair)
        if not any(word in other or other in phrase for other in phrases):
            phrases.append(phrase)
    return phrases[:PHRASES]


class TrainingWords(NamedTuple):
    """A bundle's vocabularies, with the share of its training calls that had each entry."""

    tokens: dict[str, float]
    pairs: dict[str, float]  # of characters, which only the state model keeps; they stand for unspaced words
    calls: float  # about how many there were

    @classmethod
    def of(cls, bundle: Bundle) -> "TrainingWords":
        tokens, states = bundle.word_shares(bundle.manifest.parts[0]), bundle.manifest.states
        # The shares are multiples of one call's, and the least is of two calls or more.
        shares = sorted({*tokens.values(), 1.0})
        one_call = np.diff(shares).min(initial=shares[0] / 2)
        return cls(tokens, bundle.word_shares(states) if states else {}, max(_LEAST_TRAINING, 1 / one_call))

    def share(self, word: str) -> float:
        """The likely share of the calls that had the word. It is no commoner than the rarest of its parts."""
        tokens = tokenize(word)
        shares = [self.tokens.get(token, 0.0) for token in tokens]
        if self.pairs and is_unspaced(word):
            shares += [self.pairs.get(pair, 0.0) for pair in to_words(word, tokens)]
        if all(shares):
            return min(shares)
        # A vocabulary leaves out the words of one call, and a rare word that is spelled like a name.
        return max(1 / 2 / self.calls, TOPIC_WORD_SHARE if is_spelled_like_a_name(word) else 0.0)
