"""The ready signals' network: the shipped encoder's word vectors under a convolution of its own."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from turntrack.intake.text import PADDING, Vocabulary
from turntrack.models.encoder import Encoder
from turntrack_training.encoder.network import Network, encoder_graph, windows, word_inputs
from turntrack_training.onnx_graph import FLOAT, GraphBuilder

MARKS = [".", "?", "!"]  # which the encoder passes over
_DIMENSIONS, _WIDTH, _FILTERS, _HIDDEN = 48, 5, 160, 64
_LEVELS = 63  # seven bits, since some processors' 8-bit products overflow with eight
_UINT8 = 2


class Detector(nn.Module):
    """Each filter keeps its strongest match, so a phrase counts the same wherever in a long turn it stands.

    A word's vector is a projection of the encoder's, so words that no training line has still mean something.
    """

    def __init__(self, encoder: Encoder, signals: int) -> None:
        super().__init__()
        taught = Network.of(encoder, MARKS)
        self.vocabulary: Vocabulary = taught.vocabulary
        tables = [functional.normalize(table.weight.detach()) for table in (taught.summed, taught.local)]
        self.meanings = torch.cat([8 * tables[0], 3 * tables[1]], 1)
        self.projection = nn.Linear(self.meanings.shape[1], _DIMENSIONS, bias=False)
        self.own = nn.Embedding.from_pretrained(
            torch.zeros(len(self.vocabulary), _DIMENSIONS), freeze=False, padding_idx=PADDING, sparse=True
        )
        self.convolution = nn.Linear(_WIDTH * _DIMENSIONS, _FILTERS)
        self.hidden, self.output = nn.Linear(_FILTERS, _HIDDEN), nn.Linear(_HIDDEN, signals)
        self.dropout = nn.Dropout(0.15)

    def _vectors(self, ids: Tensor) -> Tensor:
        vectors: Tensor = self.projection(self.meanings[ids]) + self.own(ids)
        return vectors

    def forward(self, ids: Tensor) -> Tensor:
        """Log odds [utterance, signal], from ids [utterance, position]."""
        found = self.convolution(windows(self.dropout(self._vectors(ids)), _WIDTH)).max(1).values.relu()
        log_odds: Tensor = self.output(self.hidden(self.dropout(found)).relu())
        return log_odds

    @torch.no_grad()
    def export(self, thresholds: Tensor) -> bytes:
        """The graph's log odds are zero at each signal's threshold."""
        table, filters = self._vectors(torch.arange(len(self.vocabulary))), self.convolution.weight.T
        table_step, filter_steps = table.abs().max() / _LEVELS, filters.abs().amax(0) / _LEVELS
        filters = (filters / filter_steps).round()
        steps, raised = table_step * filter_steps, _LEVELS * filters.sum(0)  # the table is raised to have no sign

        g = GraphBuilder()
        stored = g.op("Cast", ((table / table_step).round() + _LEVELS).to(torch.int8), to=_UINT8)
        read = g.op("Reshape", g.op("Gather", stored, word_inputs(g, _WIDTH)[1]), [0, 0, -1])
        strongest = g.op("ReduceMax", g.op("MatMulInteger", read, filters.to(torch.int8)), [0], keepdims=0)
        found = g.op(
            "Add", g.op("Mul", g.op("Cast", strongest, to=FLOAT), steps), self.convolution.bias - steps * raised
        )
        hidden = g.op("Relu", g.linear(g.op("Relu", found), self.hidden.weight, self.hidden.bias))
        log_odds = g.linear(hidden, self.output.weight, self.output.bias - thresholds)
        return encoder_graph(g, log_odds, len(thresholds), self.vocabulary)
