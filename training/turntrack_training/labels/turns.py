"""Calls as the arrays that discovery and tagging work on."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, compress
from typing import TypeAlias

import numpy as np
from scipy import sparse

from turntrack.intake.function_words import function_words
from turntrack.intake.text import to_words, tokenize, without_symbols
from turntrack.models.reason import gives_reason
from turntrack.phrases.matcher import Phrase, Texts
from turntrack_training.chain import Array, Layout, normalised
from turntrack_training.corpus import Corpus, Dialogue, Utterance, by_dialogue, common_speakers, utterances_of
from turntrack_training.keywords import word_table
from turntrack_training.labels import settings
from turntrack_training.labels.edges import Positions, closing, positions, stock_lines
from turntrack_training.notices import spoken_texts

log = logging.getLogger(__name__)
Sparse: TypeAlias = sparse.csr_array
MAX_WORDS = 6000
MIN_CALLS = 3  # in which a word is said, for it to count
CALLS_A_TOPIC = 5  # at the least
PART_TURNS = 50_000  # that are learned from at once, which bounds the memory
_UNSAID = "[unsaid]"
_phrase = lru_cache(10_000)(partial(Phrase, plural=True))


class Turns:
    """Every turn of a corpus, one call after another."""

    def __init__(self, corpus: Corpus, words: list[str] | None = None) -> None:
        """`words` are those to count, if not the calls' own commonest."""
        self.corpus, self.utterances = corpus, utterances_of(corpus)
        self.layout = Layout(np.array([len(dialogue.utterances) for dialogue in corpus]))
        self.texts = spoken_texts(corpus)
        self._said = list(map(_words, self.utterances, self.texts))
        # A menu may name every topic. So such a line counts as one word, and none of its own are heard.
        lines = stock_lines(self._said, self.layout)
        self.is_stock = np.isin(np.arange(len(self)), list(lines))
        for row, line in lines.items():
            self.texts[row], self._said[row] = "", [line]
        self._in_calls = [list(set(chain.from_iterable(call))) for call in by_dialogue(corpus, self._said)]
        self.words = _commonest(self._in_calls) if words is None else words
        self.says = word_table(self._said, self.words)
        roles = {role: column for column, role in enumerate(common_speakers(corpus))}
        self.speakers = np.array([roles.get(u.speaker.casefold(), len(roles)) for u in self.utterances])

    def __len__(self) -> int:
        return len(self.utterances)

    @property
    def most_topics(self) -> int:
        """That so many calls could show. A long call counts as several, since it may have several subjects."""
        return max(len(self.corpus), self.says.nnz // settings.LONG_CALL) // CALLS_A_TOPIC

    @cached_property
    def by_caller(self) -> Array:
        """[turn]: whether it is the caller's. In a call that has no customer, anyone but the agent counts."""
        speakers = np.array([said.speaker for said in self.utterances])
        has_customer = self.layout.total(speakers == "customer")[self.layout.owner] > 0
        return np.asarray(
            np.where(has_customer, speakers == "customer", speakers != "agent") | (speakers == "agent").all()
        )

    @cached_property
    def gives_reason(self) -> Array:
        """[turn]: whether the caller says what they want, and does more than greet or give details."""
        prompts = np.where(np.roll(self.by_caller, 1) | (self.layout.depth == 0), -1, np.arange(len(self)) - 1)
        asked = zip(self.by_caller, self.texts, prompts.tolist(), strict=True)
        return np.array([own and gives_reason(text, "" if row < 0 else self.texts[row]) for own, text, row in asked])

    @cached_property
    def function_words(self) -> set[str]:
        return function_words(self._in_calls)

    @cached_property
    def content(self) -> Array:
        """[word]: 1, but less for pronouns, fillers and the like."""
        weights = dict.fromkeys(self.function_words, settings.FUNCTION_WEIGHT) | {_UNSAID: 0}
        return np.array([weights.get(word, 1.0) for word in self.words])

    @cached_property
    def own_words(self) -> Array:
        """[turn]: how many of its words are neither function words nor used by a tenth of the calls."""
        is_usual = (self.by_call @ self.says > 0).mean(0) > 0.1
        ordinary = self.function_words.union(compress(self.words, is_usual))
        return np.array([len(set(words) - ordinary) for words in self._said])

    @cached_property
    def by_call(self) -> Sparse:
        """[call, turn]: multiplying by it sums over each call's turns."""
        return sparse.csr_array((np.ones(len(self)), (self.layout.owner, np.arange(len(self)))))

    @cached_property
    def positions(self) -> Positions:
        return positions(self.says, self.speakers, self.layout)

    @cached_property
    def body(self) -> Array:
        """[turn]: near 1, but near 0 in a call's closing words, which say nothing of its topic."""
        return 1 - closing(self.positions, np.zeros(len(self)), self.layout)

    @cached_property
    def _searchable(self) -> Texts:
        return Texts(self.texts)

    def saying(self, phrases: Iterable[str]) -> Array:
        """[turn]: whether one of the phrases is said, as it is or with an s."""
        is_said = np.zeros(len(self), bool)
        for phrase in phrases:
            is_said[list(self._searchable.having(_phrase(phrase)))] = True
        return is_said

    def segments(self, topics: Array) -> Array:
        """The first row of each run of turns that have one topic and one call."""
        return np.flatnonzero((self.layout.depth == 0) | (topics != np.roll(topics, 1)))

    def reasons(self, topics: Array) -> Array:
        """For each segment in which the caller speaks, the row of the turn that gives its reason."""
        rows = []
        for segment in np.split(np.arange(len(self)), self.segments(topics)[1:]):
            if own := segment[self.by_caller[segment]].tolist():
                longest = max(own, key=lambda row: len(self.texts[row]))
                rows.append(next(compress(own, self.gives_reason[own]), longest))
        return np.array(rows, int)

    def neighbours(self, reach: int, nearest: int = 1, others_only: bool = False) -> Sparse:
        """[turn, turn]: weights of the turns around each one in its call, which fall with distance."""
        owner, total = self.layout.owner, sparse.csr_array((len(self), len(self)))
        for gap in range(nearest, min(reach + 1, self.layout.lengths.max())):
            weights = (owner[gap:] == owner[:-gap]) * (1 - gap / (reach + 1))
            if others_only:
                weights *= self.speakers[gap:] != self.speakers[:-gap]
            total += sparse.diags_array([weights, weights], offsets=[gap, -gap], format="csr")
        return total

    def lasting(self, around: Array) -> Array:
        """[word], from 0 to 1: how far a word foretells the turns around it. "Hotel" does, and "thanks" does not.

        `around` is [turn, column], and describes each turn's neighbours. Single messages have none.
        """
        means = self.says.T @ (around - around.mean(0)) / (self.says.sum(0)[:, None] + 5)
        pull = np.linalg.norm(means, axis=1)
        return np.asarray(np.minimum(1, pull / (np.quantile(pull, 0.8) + 1e-9))) if pull.any() else self.content

    @cached_property
    def _general(self) -> Array:
        return normalised(self.says.T @ self.body + 1e-3)

    def word_ratios(self, counts: Array, caution: float = 0) -> Array:
        """[word, topic], from the like counts: the log of how much likelier a word is in a topic than at large.

        Each topic starts with some general speech, and with `caution` times its own words more of it.
        """
        general = self._general[:, None]
        sizes = counts.sum(0)
        prior = min(settings.PRIOR_WORDS, self.says.nnz / 50) + caution * sizes + 1e-9
        return np.asarray(np.log((counts / general + prior) / (sizes + prior)))

    def evidence(self, shares: Array, lasting: Array) -> Array:
        """[turn, topic], in nats: what each turn's words say for each topic, which learns from its `shares`.

        A call is judged by the words of other calls, or it would only confirm its own mistakes.
        """
        counts, evidence = self.says.T @ shares, np.empty(shares.shape)
        caution = self.caution(shares.argmax(1))
        for rows, says in self._folds:
            others = np.maximum(0, counts - says.T @ shares[rows])
            evidence[rows] = weighed(says, self.word_ratios(others, caution), lasting)
        return evidence

    def caution(self, topics: Array) -> float:
        """From 0 to 1, by the length of the topics' segments. People who talk at length stray to words of any kind."""
        return min(1.0, self.says.nnz / len(self.segments(topics)) / settings.RAMBLING) ** 2

    @cached_property
    def _folds(self) -> list[tuple[Array, Sparse]]:
        folds = (np.flatnonzero(self.layout.owner % settings.FOLDS == fold) for fold in range(settings.FOLDS))
        return [(rows, self.says[rows]) for rows in folds]


def _words(said: Utterance, text: str) -> list[str]:
    """Marks and notices count as one word, which tells of a turn's place in its call and of no topic."""
    if text == said.text:
        return [word for word in to_words(text, without_symbols(said.tokens)) if not word.isdigit()]
    return [*_words(Utterance(said.speaker, text, tokenize(text)), text), _UNSAID]


def _commonest(calls: Sequence[list[str]]) -> list[str]:
    spread = Counter(chain.from_iterable(calls))
    return sorted((word for word in spread if spread[word] >= MIN_CALLS), key=lambda w: (-spread[w], w))[:MAX_WORDS]


def weighed(says: Sparse, ratios: Array, lasting: Array) -> Array:
    """[turn, topic], in nats. The words of one turn are far from independent, so several count for less each."""
    weights = settings.WORD_WEIGHT / np.sqrt(np.maximum(1, says @ lasting))
    return np.asarray(weights[:, None] * (says @ (ratios * lasting[:, None])))


def spelling(phrase: str) -> str:
    """A phrase as it is searched for: without case or punctuation."""
    return " ".join(without_symbols(tokenize(phrase)))


def mean_of(neighbours: Sparse, values: Array) -> Array:
    """[turn, column]: the weighted mean of the values of each turn's neighbours."""
    return np.asarray(neighbours @ values / np.maximum(neighbours.sum(1), 1e-9)[:, None])


class Parts:
    """A corpus without its duplicates, dealt at random into parts that are small enough to learn from."""

    def __init__(self, corpus: Corpus) -> None:
        copies: dict[tuple[str, ...], list[int]] = {}
        for index, dialogue in enumerate(corpus):
            copies.setdefault(_wording(dialogue), []).append(index)
        self.corpus, self.distinct = corpus, len(copies)
        if self.distinct < len(corpus):
            log.warning(
                "%d of the %d calls repeat another word for word: all are tagged, but each is learned from once",
                len(corpus) - self.distinct,
                len(corpus),
            )
        groups = list(copies.values())
        turns = sum(len(corpus[group[0]].utterances) for group in groups)
        parts = min(len(groups), math.ceil(turns / PART_TURNS))
        dealt = np.random.default_rng(0).permutation(len(groups)) % parts
        self._parts = [[groups[index] for index in np.flatnonzero(dealt == part)] for part in range(parts)]
        self.sample = self._turns(self._parts[0], None)

    def _turns(self, part: list[list[int]], words: list[str] | None) -> Turns:
        return Turns([self.corpus[group[0]] for group in part], words)

    def map(self, function: Callable[[Turns], Array]) -> Array:
        """Apply a function that gives a row for each turn to every part. The rows come in the order of the corpus."""
        rows: dict[int, Array] = {}
        for part in self._parts:
            turns = self.sample if part is self._parts[0] else self._turns(part, self.sample.words)
            for group, found in zip(part, np.split(function(turns), turns.layout.first[1:]), strict=True):
                rows |= dict.fromkeys(group, found)
        return np.concatenate([rows[index] for index in range(len(self.corpus))])


def _wording(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(" ".join(utterance.tokens) for utterance in dialogue.utterances)
