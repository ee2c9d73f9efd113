"""What a signal's head reads of a turn: the encoder's vector, and its words and pairs. And the graph that serves it."""

import json
import random
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from turntrack.intake.function_words import function_words
from turntrack.intake.text import PADDING, UNKNOWN, Vocabulary, to_words, tokenize
from turntrack.models.bundle import ENCODER
from turntrack.models.encoder import Encoder
from turntrack.models.signals import DETECTOR, TERMS, Terms
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.onnx_graph import FLOAT, INT, GraphBuilder
from turntrack_training.signals.ready import READY_SIGNALS
from turntrack_training.vocabulary import word_shares

MAX_WORDS, MAX_PAIRS = 8_000, 16_000  # which keeps twenty signals under 1 MB
SUREST = 5.0  # a ready signal's log odds are cut to this where they are extended, so that an example can turn them
_LEVELS = 127  # of a weight, on each side of zero
_FUNCTION_WORD_WEIGHT = 0.5
_LEAST_SQUARE = 20.0  # added to each squared length, so that a fragment of a sentence is weaker than the whole
_TURNS_FOR_LANGUAGE = 5000
_NONSENSE = 300  # texts
_PASSING = 1024  # columns

Words = Sequence[Sequence[str]]


class Rows(NamedTuple):
    vectors: Array  # [text, dimension], with no dimensions where there is no encoder
    terms: sparse.csr_array  # [text, term]

    def then(self, more: "Rows") -> "Rows":
        return Rows(np.vstack([self.vectors, more.vectors]), sparse.csr_array(sparse.vstack([self.terms, more.terms])))


class Head(NamedTuple):
    of_vectors: Array
    of_terms: Array
    bias: float

    def log_odds(self, rows: Rows) -> Array:
        return np.asarray(rows.vectors @ self.of_vectors + rows.terms @ self.of_terms + self.bias)


class Features:
    """The terms are weighted by tf-idf, in the form that the graph can sum exactly."""

    def __init__(self, corpus: Corpus, examples: Sequence[str], encoder: Encoder | None) -> None:
        self.encoder, given = encoder, _words_of(list(dict.fromkeys(examples)))
        self.terms = _choose_terms([[said.words for said in dialogue.utterances] for dialogue in corpus], given)
        self._said = {said.text for said in utterances_of(corpus)}
        turns = [said.words for said in utterances_of(corpus)]
        counts = self._counts(*self.terms.find(turns))
        spread = np.bincount(counts.indices, minlength=counts.shape[1])
        rarity = np.log((1 + counts.shape[0]) / (1 + spread)) + 1
        rarity[PADDING] = 0
        # Few calls would make "I am" seem rare, and it would then stand for a signal whose examples begin so.
        rarity[_of_function_words(self.terms, [*given, *turns[:_TURNS_FOR_LANGUAGE]])] *= _FUNCTION_WORD_WEIGHT
        self.squares = np.round(_LEVELS * np.square(rarity / rarity.max()))  # what a term adds to the squared length
        self.rarity = np.sqrt(self.squares)
        self.rarity[UNKNOWN] = 0  # such words make a text longer, and are no evidence

    def _counts(self, rows: Array, bounds: Array) -> sparse.csr_array:
        places = rows.ravel().astype(np.int32), 2 * bounds.astype(np.int32)
        counts = sparse.csr_array((np.ones(rows.size), *places), (len(bounds) - 1, len(self.terms) + _PASSING))
        counts.sum_duplicates()
        return counts

    def terms_of(self, texts: Sequence[str], *, examples: bool = False) -> sparse.csr_array:
        """With no encoder, an invented example's words that have no row get passing columns, which no bundle keeps.

        Without those, "my dog is ill" would teach that "my" and "is" make the signal.
        """
        utterances = _words_of(texts)
        rows, bounds = self.terms.find(utterances)
        if examples and not self.encoder:
            words = list(chain.from_iterable(utterances))
            invented = np.repeat([text not in self._said for text in texts], np.diff(bounds)).astype(bool)
            for place in np.flatnonzero(invented & (rows[:, 0] == UNKNOWN)).tolist():
                hashed = zlib.crc32(words[place].encode(errors="replace"))
                rows[place] = len(self.terms) + np.array([hashed, hashed >> 16]) % _PASSING  # the word, and its pair
        counts = self._counts(rows, bounds)
        lengths = np.sqrt(counts @ self.squares + _LEAST_SQUARE)
        counts.data *= self.rarity[counts.indices] / lengths.repeat(np.diff(counts.indptr))
        return counts

    def of(self, texts: Sequence[str], *, examples: bool = False) -> Rows:
        vectors = self.encoder.of_texts(texts) if self.encoder else np.empty((len(texts), 0), np.float32)
        return Rows(vectors, self.terms_of(texts, examples=examples))

    def nonsense(self, seed: int) -> Rows:
        """Words at random, which have no signal. They hold a head back where the calls have nothing to say."""
        rng, words = random.Random(seed), list(self.encoder.ids if self.encoder else ())
        texts = [" ".join(rng.choices(words, k=rng.randint(1, 6))) for _ in range(_NONSENSE if words else 0)]
        return self.of(["", *texts])

    def export(self, heads: Sequence[Head], extended: Sequence[str | None]) -> dict[str, bytes]:
        """The bundle's files. `extended` names, for each head, any ready signal to whose log odds it adds."""
        of_vectors, of_terms, biases = (np.stack(each, -1) for each in zip(*heads, strict=True))
        weights = (of_terms * self.rarity[:, None])[: len(self.terms)]
        steps = np.abs(weights).max(0).clip(1e-9) / _LEVELS
        table = np.column_stack([np.round(weights / steps), self.squares[: len(self.terms)]]).astype(np.int8)

        g = GraphBuilder()  # its sums over words are of integers, so no batch can change them
        terms, bounds = g.input("terms", INT, ["position", 2]), g.input("bounds", INT, ["bound"])
        words, pairs = g.split(terms, [1, 1])
        stored = g.constant(table)
        rows = g.op("Add", *(g.op("Cast", g.op("Gather", stored, kind), to=INT) for kind in (words, pairs)))
        running = g.op("CumSum", g.op("Pad", g.op("Squeeze", rows, [1]), [1, 0, 0, 0]), 0)
        before = g.op("Gather", running, bounds)
        sums = g.op("Sub", g.op("Slice", before, [1], [2**62]), g.op("Slice", before, [0], [-1]))
        evidence, squares = g.split(g.op("Cast", sums, to=FLOAT), [len(heads), 1])
        evidence = g.op("Div", evidence, g.op("Sqrt", g.op("Add", squares, _LEAST_SQUARE)))
        log_odds = g.op("Add", g.op("Mul", evidence, steps), biases)
        listed = {"words": self.terms.vocabulary.words, "pairs": list(self.terms.pairs)}
        files = {TERMS: json.dumps(listed, ensure_ascii=False, separators=(",", ":")).encode()}
        if self.encoder:
            vectors = g.input("vectors", FLOAT, ["utterance", self.encoder.width])
            log_odds = g.op("Add", log_odds, g.op("MatMul", vectors, of_vectors))
            files[ENCODER] = self.encoder.graph
        if any(extended):
            ready = g.op("Clip", g.input("ready", FLOAT, ["utterance", len(READY_SIGNALS)]), -SUREST, SUREST)
            chosen = [[float(name == each) for each in extended] for name in READY_SIGNALS]
            log_odds = g.op("Add", log_odds, g.op("MatMul", ready, chosen))
        return files | {DETECTOR: g.serialize({"log_odds": (log_odds, FLOAT, ["utterance", len(heads)])})}


def _words_of(texts: Sequence[str]) -> list[list[str]]:
    return [to_words(text, tokenize(text)) for text in texts]


def _of_function_words(terms: Terms, utterances: Words) -> list[int]:
    """The rows of the terms that have no other words."""
    ids = terms.vocabulary.ids
    plain = {ids[word] for word in function_words(utterances) if word in ids}
    return [*plain, *(row for pair, row in terms.pairs.items() if plain.issuperset(pair))]


def _choose_terms(calls: Sequence[Words], examples: Words) -> Terms:
    """Those that two calls share, and those that two examples share and no call has.

    An example may be a reviewed turn, and a word that one caller alone said may be a name or an illness.
    """
    in_calls = [[word for turn in call for word in turn] for call in calls]
    said = {word for call in in_calls for word in call}
    unsaid = [word for word in word_shares(examples, 2, MAX_WORDS) if word not in said]
    vocabulary = Vocabulary([*unsaid, *word_shares(in_calls, 2, MAX_WORDS)][:MAX_WORDS])

    def pairs_in(utterances: Words) -> list[tuple[int, int]]:
        ids = vocabulary.ids
        found = ((ids[a], ids[b]) for words in utterances for a, b in pairwise(words) if a in ids and b in ids)
        return list(dict.fromkeys(found))

    by_calls = Counter(pair for call in calls for pair in pairs_in(call))
    by_examples = Counter(pair for example in examples for pair in pairs_in([example]) if pair not in by_calls)
    pairs = [pair for spread in (by_examples, by_calls) for pair, count in spread.most_common() if count >= 2]
    return Terms(vocabulary.words, pairs[:MAX_PAIRS])
