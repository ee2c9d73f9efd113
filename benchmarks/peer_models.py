"""The models to compare with, each on one thread of ONNX Runtime. Tokenising is not counted against them."""

import tempfile
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from turntrack.intake.text import tokenize
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus
from turntrack_training.onnx_graph import FLOAT, INT, GraphBuilder
from turntrack_training.staging import as_turns
from turntrack_training.topics.training import train_topics

MINILM = "Xenova/all-MiniLM-L6-v2"
WINDOW = 10


def _turns_per_second(graph: str | bytes, feeds: Sequence[dict[str, Any]], turns: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    session.run(None, feeds[0])
    began = time.perf_counter()
    for feed in feeds:
        session.run(None, feed)
    return turns / (time.perf_counter() - began)


def minilm(texts: Sequence[str]) -> float:
    """In batches of 32 texts of like length."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokenizer.no_padding()
    encoded, feeds = sorted((tokenizer.encode(text).ids for text in texts), key=len), []
    for start in range(0, len(encoded), 32):
        batch = encoded[start : start + 32]
        ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
        feeds.append({"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids})
    return _turns_per_second(hf_hub_download(MINILM, "onnx/model.onnx"), feeds, len(texts))


def bi_lrcn_exported(dialogues: Corpus) -> float:
    """Our own export of it, which folds the convolution and pools each utterance once. It is barely trained."""
    with tempfile.TemporaryDirectory() as scratch:
        train_topics(dialogues[:10], scratch, dev=dialogues[10:12], arch="bi-lrcn", epochs=1, vectors="random")
        model = TopicModel(Bundle(scratch))
    # Calls advance together, as they do in `track`.
    batches = list(as_turns(dialogues[12:], model.part.window))
    began = time.perf_counter()
    for turns in batches:
        model.probabilities(turns)
    return sum(map(len, batches)) / (time.perf_counter() - began)


def bi_lrcn(texts: Sequence[str]) -> float:
    """As Kim et al. write it: each of the h steps convolves its own h utterances. The weights are random."""
    g, rng = GraphBuilder(), np.random.default_rng(0)

    def weights(*shape: int) -> Any:
        return rng.normal(0, 0.05, shape)

    words = g.op("Gather", weights(5000, 300), g.input("tokens", INT, [WINDOW * WINDOW, "position"]))
    words = g.op("Transpose", words, perm=[0, 2, 1])
    maps = [g.op("ReduceMax", g.op("Relu", g.op("Conv", words, weights(100, 300, m))), [2]) for m in (3, 4, 5)]
    pooled = g.op("Reshape", g.op("Concat", *maps, axis=1), [WINDOW, WINDOW, 300])
    current, previous, history = g.split(pooled, [1, 1, WINDOW - 2])
    steps = g.op("Concat", current, previous, g.op("ReduceMax", history, [1]), axis=2)
    states = g.op(
        "LSTM", steps, weights(2, 2000, 900), weights(2, 2000, 500), hidden_size=500, direction="bidirectional"
    )
    logits = g.op("MatMul", g.op("Reshape", states, [WINDOW, 1000]), weights(1000, 29))
    graph = g.serialize({"tags": (g.op("Softmax", logits), FLOAT, [WINDOW, 29])})
    lengths = [len(tokenize(text)) for text in texts]
    longest = (max(lengths[max(0, turn - 2 * WINDOW + 2) : turn + 1]) + 4 for turn in range(len(texts)))
    return _turns_per_second(graph, [{"tokens": rng.integers(5000, size=(WINDOW**2, n))} for n in longest], len(texts))
