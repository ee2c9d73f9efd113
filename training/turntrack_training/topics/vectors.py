"""Vectors to start from: learned from the user's own text, or read from a file or a pretrained encoder."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from turntrack.core.errors import TurntrackError, require_package
from turntrack.intake.text import UNKNOWN, Vocabulary
from turntrack.models.encoder import Encoder
from turntrack.models.waves import Array

Sentences = Sequence[list[str]]
SCALE = 0.3  # the spread of each dimension at the start
_NEIGHBOUR_WEIGHT = 0.3


def word_vectors(
    kind: str, sentences: Sentences, vocabulary: Vocabulary, dimensions: int, seed: int, encoder: Encoder | None = None
) -> Array:
    """[token id, dimension]. Words that the source lacks start at random."""
    table = np.random.default_rng(seed).normal(0, SCALE, (len(vocabulary), dimensions))
    if kind == "random":
        return table
    known: Mapping[str, Array]
    listed = [word for word in vocabulary.words if encoder and word in encoder.ids]
    if kind == "encoder" and encoder and listed:
        known = dict(zip(listed, encoder([[word] for word in listed]), strict=True))
    elif kind in ("svd", "encoder"):
        known = _from_cooccurrence(sentences, vocabulary, dimensions)
    elif kind == "word2vec":
        known = _from_word2vec(sentences, dimensions, seed)
    else:
        known = _from_hub(kind[3:], vocabulary) if kind.startswith("hf:") else _from_file(Path(kind), vocabulary)
    words = [word for word in vocabulary.words if word in known]
    if not words:
        raise TurntrackError(f"the vectors of {kind} cover no word of the training text")
    found = np.array([known[word] for word in words], float)
    if found.shape[1] > dimensions:
        found -= found.mean(0)
        found = found @ np.linalg.svd(found, full_matrices=False)[2][:dimensions].T
    found *= SCALE * found.shape[1] ** 0.5 / (np.linalg.norm(found, axis=1, keepdims=True) + 1e-9)
    table[[vocabulary.ids[word] for word in words], : found.shape[1]] = found
    return table


def _from_cooccurrence(sentences: Sentences, vocabulary: Vocabulary, dimensions: int) -> Mapping[str, Array]:
    """The SVD of positive mutual information, between words of one turn or of neighbouring turns."""
    ids = [vocabulary.encode(sentence) for sentence in sentences]
    rows = np.repeat(np.arange(len(ids)), [len(turn) for turn in ids])
    columns = [token for turn in ids for token in turn]
    bags = sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(ids), len(vocabulary)))
    following = bags[:-1].T @ bags[1:]
    pairs = (bags.T @ bags + _NEIGHBOUR_WEIGHT * (following + following.T)).tocoo()
    totals = pairs.sum(1)
    contexts = totals**0.75
    pairs.data = np.maximum(0, np.log(pairs.data * contexts.sum() / (totals[pairs.row] * contexts[pairs.col])))
    left, singular, _ = randomized_svd(pairs.tocsr(), min(dimensions, len(vocabulary)), random_state=0)
    return dict(zip(vocabulary.words, (left * np.sqrt(singular))[UNKNOWN + 1 :], strict=True))


def _from_word2vec(sentences: Sentences, dimensions: int, seed: int) -> Any:
    require_package("gensim", "gensim", "word2vec")
    from gensim.models import Word2Vec

    return Word2Vec(sentences, vector_size=dimensions, sg=1, min_count=1, epochs=10, workers=1, seed=seed).wv


def _from_file(path: Path, vocabulary: Vocabulary) -> Mapping[str, Array]:
    """word2vec's text or binary format, or GloVe's."""
    require_package("gensim", "gensim", "a file of vectors")
    from gensim.models import KeyedVectors

    if not path.is_file():
        raise TurntrackError(
            f"--vectors takes encoder, random, svd, word2vec, hf:NAME or a file, and {path} is none of these"
        )
    try:
        binary = ".bin" in path.suffixes
        try:
            vectors = KeyedVectors.load_word2vec_format(path.resolve(), binary=binary)
        except ValueError:
            vectors = KeyedVectors.load_word2vec_format(path.resolve(), binary=binary, no_header=True)
    except (ValueError, EOFError, NotImplementedError, TypeError):
        raise TurntrackError(f"{path} is not in word2vec's or GloVe's format") from None
    return {word: vectors[word] for word in vocabulary.words if word in vectors}


def _from_hub(name: str, vocabulary: Vocabulary) -> Mapping[str, Array]:
    """The embedding table of a BERT-like encoder, from Hugging Face or a folder, for its whole words."""
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    def fetch(file: str) -> Path:
        return Path(name, file) if Path(name).is_dir() else Path(hf_hub_download(name, file))

    try:
        pieces = json.loads(fetch("tokenizer.json").read_bytes())["model"]["vocab"]
        with safe_open(fetch("model.safetensors"), "np") as weights:
            names = weights.keys()
            table = weights.get_tensor(next(key for key in names if key.endswith("word_embeddings.weight")))
    except Exception as error:  # the hub's and the format's errors share no base class
        raise TurntrackError(f"cannot get word vectors from {name}: {type(error).__name__}") from None
    ids = pieces if isinstance(pieces, dict) else {piece: index for index, (piece, _) in enumerate(pieces)}
    return {
        word: table[ids[start + word]]
        for word in vocabulary.words
        for start in ("", "Ġ", "▁")  # how tokenizers mark the start of a word
        if start + word in ids
    }


class Doc2Vec:
    """Utterance vectors (Le and Mikolov 2014). Training utterances are inferred too, so that all are alike.

    gensim starts each inference from Python's string hash, so runs agree exactly only under one PYTHONHASHSEED.
    """

    def __init__(self, sentences: Sentences, dimensions: int, seed: int) -> None:
        require_package("gensim", "gensim", "doc2vec")
        from gensim.models import doc2vec

        documents = [doc2vec.TaggedDocument(sentence, [index]) for index, sentence in enumerate(sentences)]
        self._model = doc2vec.Doc2Vec(
            documents, vector_size=dimensions, dm=0, min_count=1, epochs=20, workers=1, seed=seed
        )
        self._inferred: dict[tuple[str, ...], Array] = {}
        self._centre = self._infer(sentences).mean(0)  # short texts' vectors share one large direction

    def __call__(self, sentences: Sentences) -> Array:
        vectors = self._infer(sentences) - self._centre
        return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))

    def _infer(self, sentences: Sentences) -> Array:
        for key in map(tuple, sentences):
            if key not in self._inferred:
                self._inferred[key] = self._model.infer_vector(key)
        return np.array([self._inferred[tuple(sentence)] for sentence in sentences], np.float32)
