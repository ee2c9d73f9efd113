"""Finds new subjects by their words: those that many calls now share, and that training hardly had.

The tags do not decide, since a model may put a new subject anywhere: under Unfamiliar, under no topic, or under a topic
that it knows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import Topics
from turntrack_training.reporting.subjects.words import LEAST_CALLS, Subject, TrainingWords, Words

_LEAST_SHARE = 0.005
_NEW_FROM = 3  # times as common as a word was
_TELLING_WORDS = 10
_ESTABLISHED_CALLS, _ESTABLISHED_SHARE = 4, 0.01  # of training; a rarer word's share there is too unsure to go by

_SEEDS, _ROUNDS = 30, 3
_MOSTLY = 0.6
_DOUBT_WEIGHT = 4
_LEAST_STRENGTH = 9.0
# Any calls have sets of words that training lacked by chance, such as one hotel's name and street. How strong those
# are differs with the language and the length of calls, so a subject must stand far above this report's lesser ones.
_CHANCE_RANK, _ABOVE_CHANCE = 8, 4

_NEAR_TURNS = 3
_OFTEN_NEAR = 0.35
_SURE = 0.95


class _Candidate(NamedTuple):
    strength: float
    turns: Array


def subjects_of_new_words(words: Words, topics: Topics, training: TrainingWords, is_recent: Array) -> list[Subject]:
    """The best attested first. A word must be new to the calls that are not recent, too."""
    search = _Search(words, topics, training, is_recent)
    candidates = sorted(search.candidates(), key=lambda candidate: -candidate.strength)
    by_chance = candidates[_CHANCE_RANK - 1].strength if len(candidates) >= _CHANCE_RANK else 0.0
    least = max(_LEAST_STRENGTH, _ABOVE_CHANCE * by_chance)
    subjects: list[Subject] = []
    for subject in (search.whole_subject(turns) for strength, turns in candidates if strength >= least):
        # Two sets of words may grow into one subject.
        if all(np.isin(subject.turns, other.turns).mean() < 1 / 2 for other in subjects):
            subjects.append(subject)
    return subjects


class _Search:
    def __init__(self, words: Words, topics: Topics, training: TrainingWords, is_recent: Array) -> None:
        self._owner, self._words, self._is_unknown = words.calls.layout.owner, words, topics.is_unknown_turn
        self._is_recent, recent_calls = is_recent, is_recent.sum()
        self._counts = is_recent @ words.in_calls  # [word], as are the others here
        shares = self._counts / recent_calls

        trained = np.array([training.share(word) for word in words.words])
        is_established = trained >= max(_ESTABLISHED_SHARE, _ESTABLISHED_CALLS / training.calls)
        growth = _growth_of_its_topics(topics, words, shares / trained, is_established)
        earlier = ~is_recent @ words.in_calls / max(1, len(is_recent) - recent_calls)
        expected = np.maximum(trained * growth, earlier)

        self._rises = shares / expected
        self._evidence = _likelihood_ratio(self._counts, recent_calls, expected * training.calls, training.calls)
        self._is_new = (self._rises >= _NEW_FROM) & (self._counts >= max(LEAST_CALLS, _LEAST_SHARE * recent_calls))

    def candidates(self) -> Iterator[_Candidate]:
        """Sets of new words, each gathered around the best attested word that is left."""
        is_left = self._is_new.copy()
        for _ in range(_SEEDS):
            if not is_left.any():
                return
            own, having = self._around(int((self._evidence * is_left).argmax()), is_left)
            is_left &= ~own
            turns = self._turns_with(own, having)
            # Words that come together are largely the same evidence, so the second counts half and the third a third.
            evidence = np.sort(self._evidence[own])[::-1] @ (1 / np.arange(1, own.sum() + 1))
            dwelling = np.sqrt(len(turns) / having.sum())  # a subject goes on for many turns, and a name for two
            models_doubt = max(0.0, self._is_unknown[turns].mean() - self._is_unknown.mean())
            if own.sum() == 1:  # that word itself makes its turns seem unfamiliar, so the doubt adds nothing
                models_doubt = 0.0
            yield _Candidate(evidence * dwelling * (1 + _DOUBT_WEIGHT * models_doubt), turns)

    def _around(self, seed: int, is_left: Array) -> tuple[Array, Array]:
        """The words that are mostly said in the same calls as the seed, and the calls that have it or two of them."""
        in_calls = self._words.in_calls
        own = np.arange(len(is_left)) == seed
        having = has_seed = (in_calls @ own > 0) & self._is_recent
        for _ in range(_ROUNDS):
            own = is_left & (having @ in_calls >= _MOSTLY * self._counts)
            having = has_seed | ((in_calls @ own >= 2) & self._is_recent)
        return own, having

    def whole_subject(self, core: Array) -> Subject:
        """The first words are in only some of a subject's calls. The risen words that stand near them find the rest."""
        in_turns, turns = self._words.in_turns, core
        recent_uses = self._is_recent[self._owner] @ in_turns
        for _ in range(_ROUNDS):
            uses_near = in_turns[self._near(turns)].sum(0)
            own = (self._rises >= _NEW_FROM) & (uses_near >= np.maximum(2, _OFTEN_NEAR * recent_uses))
            # A word that is five times as common as it was has one chance in five of being said as before.
            chance_as_before = np.exp(-(self._words.in_calls @ np.log(np.where(own, self._rises, 1))))
            turns = np.union1d(core, self._turns_with(own, self._is_recent & (chance_as_before <= 1 - _SURE)))
        return self._words.subject(turns, own)

    def _turns_with(self, own: Array, having: Array) -> Array:
        return np.flatnonzero((self._words.in_turns @ own > 0) & having[self._owner])

    def _near(self, turns: Array) -> Array:
        around = (turns[:, None] + np.arange(-_NEAR_TURNS, _NEAR_TURNS + 1)).clip(0, len(self._owner) - 1)
        return np.unique(around[self._owner[around] == self._owner[turns, None]])


def _likelihood_ratio(count: Array, calls: float, earlier_count: Array, earlier_calls: float) -> Array:
    """Of two rates against one, in nats."""
    pooled_rate = (count + earlier_count) / (calls + earlier_calls)
    return np.asarray(rel_entr(count, pooled_rate * calls) + rel_entr(earlier_count, pooled_rate * earlier_calls))


def _growth_of_its_topics(topics: Topics, words: Words, rises: Array, is_established: Array) -> Array:
    """[word]: how many times commoner than in training the known topics are that it is said under.

    A report on one queue has much more of that queue's words, and none of them is new.
    """
    uses = np.array([(topics.columns == column) @ words.in_turns for column in range(len(topics.names))])
    portions = uses / words.in_turns.sum(0)  # [topic, word]
    growth = np.ones(len(topics.names))
    for column in np.flatnonzero(topics.is_known):
        tells = uses[column] * portions[column] ** 2 * is_established
        telling = np.argsort(-tells, kind="stable")[:_TELLING_WORDS]
        growth[column] = rises[telling].max(initial=1.0, where=tells[telling] > 0)
    return np.asarray(1 + (growth - 1) @ portions)
