"""A trained network as two ONNX graphs. Every operator treats a row alike in any batch, to the last bit."""

from functools import reduce

import numpy as np
from torch import nn

from turntrack_training.onnx_graph import FLOAT, INT, GraphBuilder, Shape
from turntrack_training.topics.network import Encoder, Network, Recurrence


def encoder_graph(encoder: Encoder, features: int) -> bytes:
    """Padded tokens [position, utterance] to pooled features.

    A convolution over embeddings is a sum of table rows, one table for each place under the filter. ONNX Runtime
    works the tables out as it loads the graph, so the file holds only the far smaller embeddings and filters.
    """
    g = GraphBuilder()
    tokens = g.input("tokens", INT, ["position", "utterance"])
    embedding, widest = g.constant(encoder.embedding.weight), max(encoder.widths)
    shifted = [g.op("Slice", tokens, [shift], [shift + 1 - widest or 2**62]) for shift in range(widest)]
    pooled = []
    for width, layer in zip(encoder.widths, encoder.filters, strict=True):
        assert isinstance(layer, nn.Linear)
        tables = [g.op("MatMul", embedding, weight.T) for weight in layer.weight.chunk(width, 1)]
        rows = [g.op("Gather", table, ids) for table, ids in zip(tables, shifted, strict=False)]
        total = reduce(lambda left, right: g.op("Add", left, right), rows)
        pooled.append(g.op("Add", g.op("ReduceMax", total, [0], keepdims=0), layer.bias))
    columns = [g.op("Relu", g.op("Concat", *pooled, axis=1))]
    if familiarity := encoder.familiarity:  # its sums ride behind the features, to spare a third graph
        columns.append(familiarity.sums(g, tokens))
        features += familiarity.states
    return g.serialize({"features": (g.op("Concat", *columns, axis=1), FLOAT, ["utterance", features])})


def step_graph(network: Network, temperature: float) -> bytes:
    """The last turns' features and speakers, and the carried values, to the probability of each tag.

    It carries the GRU's state, what the lag heads have made of the last turns, and the belief in each topic.
    """
    assert network.encoder and network.encoder.familiarity
    g, a, familiarity = GraphBuilder(), network.architecture, network.encoder.familiarity
    tags, states = network.tagger.out_features, familiarity.states
    # A lag head waits so many turns with its half of the logits.
    sizes = [a.units] * bool(network.gru) + [lag * tags for lag in range(1, a.lags + 1)] + [states]
    encoded = g.input("features", FLOAT, ["session", a.context, network.features + states])
    speakers = g.input("speakers", INT, ["session", a.context])
    *carried, belief = g.split(g.input("carry", FLOAT, ["session", sum(sizes)]), sizes)
    features = g.op("Slice", encoded, [0], [network.features], [2])
    word_sums = g.op("Slice", g.op("Gather", encoded, a.context - 1, axis=1), [network.features], [2**62], [1])

    if network.gru:
        values, carried[0] = _carried(g, network, network.gru, features, speakers, carried[0])
    else:
        values = _windowed(g, network, features, speakers)
    live = g.op("Softmax", g.linear(values, network.tagger.weight / temperature, network.tagger.bias / temperature))
    newest = [live]
    for lag, head in enumerate(network.lag_taggers, 1):
        lagged, carried[lag] = _lag_head(g, head, lag, temperature, values, carried[lag])
        newest.insert(0, lagged)
    unfamiliar, belief = familiarity.step(g, word_sums, belief)

    stacked = g.op("Reshape", g.op("Concat", *newest, axis=1), [-1, len(newest), tags])
    outputs: dict[str, tuple[str, int, Shape]] = {
        "probabilities": (live, FLOAT, ("session", tags)),
        "newest": (stacked, FLOAT, ("session", len(newest), tags)),
        "unfamiliar": (unfamiliar, FLOAT, ("session", 1)),
        "carried": (g.op("Concat", *carried, belief, axis=1), FLOAT, ("session", sum(sizes))),
    }
    return g.serialize(outputs, carry=np.r_[np.zeros(sum(sizes) - states), np.full(states, 1 / states)])


def _lag_head(
    g: GraphBuilder, head: nn.Module, lag: int, temperature: float, values: str, waiting: str
) -> tuple[str, str]:
    """The probabilities of the turn `lag` back, and the halves of logits that now wait, oldest first.

    The head is linear, so a turn's own half is worked out at once, and a call need not carry its many features.
    """
    assert isinstance(head, nn.Linear)
    from_own, from_later = (head.weight / temperature).chunk(2, 1)
    queue = g.op("Concat", waiting, g.linear(values, from_own, head.bias / temperature), axis=1)
    due, waiting = g.split(queue, [head.out_features, lag * head.out_features])
    return g.op("Softmax", g.linear(values, from_later, due)), waiting


def _lstm_cell(g: GraphBuilder, gates: str, cell: str | None, units: int) -> tuple[str, str]:
    enter, keep, candidate, show = g.split(gates, [units] * 4)
    added = g.op("Mul", g.op("Sigmoid", enter), g.op("Tanh", candidate))
    cell = g.op("Add", g.op("Mul", g.op("Sigmoid", keep), cell), added) if cell else added
    return g.op("Mul", g.op("Sigmoid", show), g.op("Tanh", cell)), cell


def _carried(
    g: GraphBuilder, network: Network, gru: nn.GRU, features: str, speakers: str, carry: str
) -> tuple[str, str]:
    weights, units = {name: value.detach().numpy() for name, value in gru.named_parameters()}, gru.hidden_size
    from_words, from_speaker = np.split(weights["weight_ih_l0"], [network.features], 1)
    pooled = g.op("Squeeze", features, [1])
    biases = g.op("Gather", from_speaker.T + weights["bias_ih_l0"], g.op("Squeeze", speakers, [1]))
    gates, candidate = g.split(g.linear(pooled, from_words, biases), [2 * units, units])
    more, recalled = g.split(g.linear(carry, weights["weight_hh_l0"], weights["bias_hh_l0"]), [2 * units, units])
    reset, keep = g.split(g.op("Sigmoid", g.op("Add", gates, more)), [units] * 2)
    candidate = g.op("Tanh", g.op("Add", candidate, g.op("Mul", reset, recalled)))
    hidden = g.op("Add", candidate, g.op("Mul", keep, g.op("Sub", carry, candidate)))
    return g.op("Concat", hidden, pooled, axis=1), hidden


def _windowed(g: GraphBuilder, network: Network, features: str, speakers: str) -> str:
    a = network.architecture
    # The last row is for the id -1, which marks the places before the call began.
    one_hot = g.op("Gather", np.eye(network.speakers + 1, network.speakers), speakers)

    def inputs(place: int) -> str:
        parts = [g.op("Gather", features, place - back, axis=1) for back in range(min(2, a.channels))]
        if a.channels == 3:
            history = g.op("Slice", features, [place - a.window + 1], [place - 1], [1])
            parts.append(g.op("ReduceMax", history, [1], keepdims=0))
        parts += [g.op("Gather", one_hot, place - back, axis=1) for back in range(network.speaker_turns)]
        return g.op("Concat", *parts, axis=1)

    def run(layer: nn.Module, places: range) -> str:
        assert isinstance(layer, Recurrence)
        from_input, from_hidden = (
            g.constant(layer.input.weight.T),
            len(places) > 1 and g.constant(layer.hidden.weight.T),
        )
        hidden, cell = "", None
        for place in places:
            present = g.op("ReduceMax", g.op("Gather", one_hot, place, axis=1), [1])
            gates = g.op("Add", g.op("MatMul", inputs(place), from_input), layer.input.bias)
            gates = g.op("Add", gates, g.op("MatMul", hidden, from_hidden)) if hidden else gates
            if layer.is_lstm:
                hidden, cell = (g.op("Mul", value, present) for value in _lstm_cell(g, gates, cell, layer.units))
            else:
                hidden = g.op("Mul", g.op("Tanh", gates), present)
        return hidden

    last = a.context - 1
    if not network.directions:
        return inputs(last)
    # At the last turn, which alone is emitted, the backward layer has taken one step.
    spans = range(last - a.window + 1, last + 1), range(last, last + 1)
    return g.op("Concat", *(run(layer, span) for layer, span in zip(network.directions, spans, strict=False)), axis=1)
