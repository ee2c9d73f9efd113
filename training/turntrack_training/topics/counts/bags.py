"""The words of a turn that count as evidence, and the sum of their rows in a table: in NumPy, and in ONNX."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from turntrack.intake.text import PADDING, UNKNOWN, Vocabulary, without_symbols
from turntrack_training.chain import Array
from turntrack_training.corpus import Utterance
from turntrack_training.onnx_graph import GraphBuilder


def word_mask(vocabulary: Vocabulary) -> Array:
    """[token id]: whether it is a word. Speech has no punctuation and spells its numbers out, so neither is."""
    return np.array([False, True, *map(_is_word, vocabulary.words)])


def bags(utterances: Sequence[Utterance], vocabulary: Vocabulary) -> sparse.csr_array:
    """Counts [turn, token id]."""
    ids = [vocabulary.encode(said.tokens) for said in utterances]
    turns = np.repeat(np.arange(len(ids)), [len(turn) for turn in ids])
    tokens = np.fromiter(chain.from_iterable(ids), int)
    # A word that is said again at once, as in "no, no", is one word's evidence. Unknown words may differ.
    repeats = np.zeros(len(tokens), bool)
    for back in (1, 2):
        repeats[back:] |= (tokens[back:] == tokens[:-back]) & (turns[back:] == turns[:-back])
    counted = ~repeats | (tokens == UNKNOWN)
    entries = np.ones(counted.sum()), (turns[counted], tokens[counted])
    return sparse.csr_array(entries, shape=(len(ids), len(vocabulary)))


def totals(rows: sparse.csr_array, groups: Array, count: int) -> sparse.csr_array:
    """[group, token id]: the sum of each group's rows."""
    members = (np.ones(len(groups)), (groups, np.arange(len(groups))))
    return sparse.csr_array(members, shape=(count, len(groups))) @ rows


def row_sums(g: GraphBuilder, tokens: str, table: Array) -> str:
    """`bags(...) @ table` in ONNX, from token ids [position, utterance] with two of padding before."""
    ids, previous, earlier = (g.op("Slice", tokens, [2 - back], [-back or 2**62]) for back in range(3))
    repeats = g.op("Or", g.op("Equal", ids, previous), g.op("Equal", ids, earlier))
    counted = g.op("Where", g.op("And", repeats, g.op("Greater", ids, UNKNOWN)), PADDING, ids)
    return g.op("ReduceSum", g.op("Gather", table, counted), [0], keepdims=0)


def _is_word(token: str) -> bool:
    return bool(without_symbols([token])) and token[0] != "[" and not any(map(str.isdigit, token))
