"""The words of a report's calls that could name a subject, and how often a bundle's training calls had each."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from turntrack.intake.privacy.lexicon import is_spelled_like_a_name
from turntrack.intake.text import is_unspaced, to_words, tokenize
from turntrack.intake.words import shown_words
from turntrack.models.bundle import Bundle
from turntrack_training.chain import Array
from turntrack_training.corpus import utterances_of
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.states.naming import fillers_in, is_readable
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


class Words:
    """No word here is a filler or looks personal, and none is of one call alone, which may be someone's name."""

    def __init__(self, calls: CallTable) -> None:
        self.calls, self._texts = calls, [said.text for said in utterances_of(calls.corpus)]
        ids: dict[str, int] = {}
        by_turn = [
            [ids.setdefault(word, len(ids)) for word in dict.fromkeys(shown_words(text))] for text in self._texts
        ]
        uses = incidence(by_turn, len(ids))
        fillers = fillers_in(calls.sample())
        is_shared = self._by_call(uses).sum(0) > 1
        self.words = [word for word in ids if is_shared[ids[word]] and is_readable(word, fillers)]
        self.in_turns = uses[:, [ids[word] for word in self.words]]  # [turn, word]
        self.in_calls = self._by_call(self.in_turns)  # [call, word]

    def _by_call(self, in_turns: sparse.csr_array) -> sparse.csr_array:
        owners = incidence(self.calls.layout.owner[:, None], len(self.calls))
        return sparse.csr_array((owners.T @ in_turns).sign())

    def by_topic(self, topics: Topics) -> tuple[Array, Array]:
        """[topic, word]: the turns that have both, and what portion of the word's turns those are."""
        in_topic = incidence(topics.columns[:, None] + 1, len(topics.names) + 1).T[1:]  # the first is for no column
        uses = (in_topic @ self.in_turns).toarray()
        return uses, uses / self.in_turns.sum(0)

    def phrases_of(self, topics: Topics) -> list[list[str]]:
        """For each known topic, what is said much under it, and little elsewhere."""
        uses, portions = self.by_topic(topics)
        worth = np.sqrt(uses) * portions * (self.in_calls.sum(0) >= LEAST_CALLS)
        return [
            self.subject(np.flatnonzero(topics.columns == column), worth[column]).phrases if is_known else []
            for column, is_known in enumerate(topics.is_known)
        ]

    def subject(self, turns: Array, worth: Array) -> Subject:
        """These turns with their phrases and typical lines. `worth` says how much each word tells of them."""
        lengths = np.array([len(self._texts[turn]) for turn in turns])
        typicality = self.in_turns[turns] @ worth / np.sqrt(20 + lengths)  # or the longest would win
        typical = turns[np.argsort(-typicality, kind="stable")[:_READ_TURNS]]
        said = {self._texts[turn]: shown_words(self._texts[turn]) for turn in typical}
        lines: list[str] = []
        for text, words in said.items():
            if len(lines) < LINES and all(2 * len({*words} & {*said[line]}) < len({*words}) for line in lines):
                lines.append(text)
        is_telling = worth > _BESIDE_BEST * worth.max(initial=0)
        best = [self.words[word] for word in np.argsort(-worth, kind="stable")[: 3 * PHRASES] if is_telling[word]]
        return Subject(self.calls.having(turns), turns, self._phrases(best, list(said.values())), lines)

    def _phrases(self, best: list[str], texts: list[list[str]]) -> list[str]:
        shown = set(self.words)
        uses = Counter(word for words in texts for word in words)
        pairs = Counter(pair for words in texts for pair in pairwise(words) if shown.issuperset(pair))
        phrases: list[str] = []
        for word in best:
            pair = next((pair for pair, n in pairs.items() if word in pair and n >= _SET_PHRASE * uses[word] > 2), None)
            phrase = word if pair is None else ("" if is_unspaced(word) else " ").join(pair)
            if not any(word in other or other in phrase for other in phrases):
                phrases.append(phrase)
        return phrases[:PHRASES]


def incidence(rows: Array | list[Array] | list[list[int]], width: int) -> sparse.csr_array:
    """A table with a 1 in each of the columns that a row lists."""
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter((column for row in rows for column in row), np.int32, starts[-1])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), width))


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
