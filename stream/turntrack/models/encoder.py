"""Serves a small encoder: one ONNX graph that turns each utterance into a vector, with its vocabulary inside it."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, zip_longest

import numpy as np

from turntrack.core.memo import memoised
from turntrack.core.session import Turn
from turntrack.intake.text import PADDING, UNKNOWN, Vocabulary, tokenize
from turntrack.models.bundle import ENCODER as ENCODER
from turntrack.models.cache import EncoderCache
from turntrack.models.graphs import open_graph, runner
from turntrack.models.waves import Array

NUMBER = "0"  # the word that stands for every number
FILLERS = frozenset(["uh", "uhh", "um", "umm", "uhm", "er", "erm", "mm", "hm", "hmm"])
_LEAST_STEM, _LONGEST_ENDING = 4, 3
_WORDS_PER_RUN = 768  # more would compute more padding, and fewer would need more runs
_REMEMBERED_WORDS = 1 << 15


def word_id(ids: Mapping[str, int], token: str) -> int:
    """An unlisted word is read as its stem: "refunded" as "refund". `PADDING` means that the token is passed over."""
    if token in ids:
        return ids[token]
    if token in FILLERS or not token[:1].isalnum():
        return PADDING
    if token[0].isdigit():
        return ids[NUMBER]
    stems = (token[:-cut] for cut in range(1, _LONGEST_ENDING + 1) if len(token) - cut >= _LEAST_STEM)
    return next((ids[stem] for stem in stems if stem in ids), UNKNOWN)


class Encoder:
    """An utterance's vector depends on its own tokens alone, to the last bit."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        session = open_graph(graph)
        self._run_graph = runner(session)
        self.ids = Vocabulary(json.loads(session.get_modelmeta().custom_metadata_map["words"])).ids
        self.width: int = session.get_outputs()[0].shape[1]
        self._id_of = memoised(partial(word_id, self.ids), _REMEMBERED_WORDS)
        self.cached = EncoderCache[Sequence[str]](self)

    def __call__(self, utterances: Sequence[Sequence[str]]) -> Array:
        """[utterance, dimension], from each utterance's tokens."""
        rows = [[*filter(None, map(self._id_of, tokens))] for tokens in utterances]
        if len(rows) == 1:  # as in live traffic
            return self._run(rows)
        lengths = list(map(len, rows))
        waiting = sorted(range(len(rows)), key=lengths.__getitem__)
        vectors = np.empty((len(rows), self.width), np.float32)
        while waiting:
            group = waiting[-1 - _WORDS_PER_RUN // (lengths[waiting[-1]] + 1) :]
            vectors[group] = self._run([rows[place] for place in group])
            del waiting[-len(group) :]
        return vectors

    def _run(self, rows: list[list[int]]) -> Array:
        ids = np.fromiter(chain.from_iterable(zip_longest(*rows, fillvalue=PADDING)), np.int64)
        return self._run_graph({"words": ids.reshape(-1, len(rows))})[0]

    def of_texts(self, texts: Sequence[str]) -> Array:
        return self(list(map(tokenize, texts)))

    def of_turns(self, turns: Sequence[Turn]) -> Array:
        """[turn, dimension], for one turn or more. A text that any model has lately asked for is not encoded again."""
        return self.cached([turn.text for turn in turns], [turn.tokens for turn in turns])


@lru_cache(4)
def load_encoder(graph: bytes) -> Encoder:
    """Models that hold the same graph get the same object, so each utterance is encoded once for all of them."""
    return Encoder(graph)
