"""The small encoder in PyTorch, and its ONNX graph, from which it can be read back for more training."""

import json
from collections.abc import Sequence
from typing import Self

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from turntrack.intake.text import PADDING, Vocabulary
from turntrack.models.encoder import Encoder
from turntrack_training.onnx_graph import FLOAT, INT, GraphBuilder

DIMENSIONS = 128
LOCAL = 32  # dimensions of the word vectors that the convolution reads
_WIDTH, _FILTERS, _HIDDEN = 3, 128, 192
_STEP = 1 / 8  # the tables are stored as whole numbers of this, in one byte each
_TINY = 1e-6


class Network(nn.Module):
    """The sum of an utterance's word vectors, corrected by what a convolution finds in each three words."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        self.vocabulary = Vocabulary(words)
        self.summed = nn.Embedding(len(self.vocabulary), DIMENSIONS, PADDING, sparse=True)
        self.local = nn.Embedding(len(self.vocabulary), LOCAL, PADDING, sparse=True)
        self.convolution = nn.Linear(_WIDTH * LOCAL, _FILTERS)
        self.hidden = nn.Linear(DIMENSIONS + _FILTERS, _HIDDEN)
        self.correction = nn.Linear(_HIDDEN, DIMENSIONS)

    def forward(self, ids: Tensor) -> Tensor:
        """Unit vectors [utterance, dimension], from ids [utterance, position]."""
        direction = functional.normalize(self.summed(ids).sum(1))
        found = self.convolution(windows(self.local(ids), _WIDTH)).max(1).values.relu()
        return functional.normalize(direction + self.correction(self.hidden(torch.cat([direction, found], 1)).relu()))

    def export(self) -> bytes:
        g = GraphBuilder()
        summed, local, *dense = (g.constant(_stored(name, values)) for name, values in self.state_dict().items())
        convolution, hidden, correction = zip(dense[::2], dense[1::2], strict=True)

        def linear(value: str, layer: tuple[str, str]) -> str:
            return g.op("Add", g.op("MatMul", value, layer[0]), layer[1])

        def unit(value: str) -> str:
            return g.op("Div", value, g.op("Sqrt", g.op("Add", g.total(g.op("Mul", value, value), DIMENSIONS), _TINY)))

        ids, window_ids = word_inputs(g, _WIDTH)
        # The sum is of whole numbers, so the order of its terms cannot change it.
        direction = unit(g.op("ReduceSum", g.op("Cast", g.op("Gather", summed, ids), to=FLOAT), [0], keepdims=0))
        read = g.op(
            "Reshape", g.op("Gather", g.op("Mul", g.op("Cast", local, to=FLOAT), _STEP), window_ids), [0, 0, -1]
        )
        strongest = g.op("ReduceMax", g.op("MatMul", read, convolution[0]), [0], keepdims=0)
        pooled = g.op("Concat", direction, g.op("Relu", g.op("Add", strongest, convolution[1])), axis=1)
        vectors = unit(g.op("Add", direction, linear(g.op("Relu", linear(pooled, hidden)), correction)))
        return encoder_graph(g, vectors, DIMENSIONS, self.vocabulary)

    @classmethod
    def of(cls, encoder: Encoder, new_words: Sequence[str] = ()) -> Self:
        """The network that was exported. The rows of any new words are zero."""
        network = cls([*encoder.ids, *new_words])
        stored = onnx.load_from_string(encoder.graph).graph.initializer  # the weights come first, in their own order
        for (name, values), tensor in zip(network.state_dict().items(), stored, strict=False):
            read = torch.tensor(numpy_helper.to_array(tensor))
            values.zero_()[: len(read) if _is_table(name) else None] = _STEP * read if _is_table(name) else read.t()
        return network


def _is_table(name: str) -> bool:
    return name.startswith(("summed", "local"))


def _stored(name: str, values: Tensor) -> Tensor:
    return (values / _STEP).round().clamp(-127, 127).to(torch.int8) if _is_table(name) else values.t()


def windows(vectors: Tensor, width: int) -> Tensor:
    """Each word's vector beside its neighbours'. The last window is all padding, so more padding changes no maximum."""
    padded = functional.pad(vectors, (0, 0, width // 2, width))
    count = padded.shape[1] - width + 1
    return torch.cat([padded[:, start : start + count] for start in range(width)], 2)


def word_inputs(g: GraphBuilder, width: int) -> tuple[str, str]:
    """The padded ids [position, utterance], and those of the `windows`, [position, utterance, width]."""
    ids = g.op("Pad", g.input("words", INT, ["position", "utterance"]), [width // 2, 0, width, 0])
    column = g.op("Unsqueeze", ids, [2])
    shifted = (g.op("Slice", column, [start], [start - width + 1 or 2**62]) for start in range(width))
    return ids, g.op("Concat", *shifted, axis=2)


def encoder_graph(g: GraphBuilder, vectors: str, width: int, vocabulary: Vocabulary) -> bytes:
    """The file that `Encoder` serves."""
    model = onnx.load_from_string(g.serialize({"vectors": (vectors, FLOAT, ["utterance", width])}))
    onnx.helper.set_model_props(model, {"words": json.dumps(vocabulary.words, separators=(",", ":"))})
    graph: bytes = model.SerializeToString()
    return graph
