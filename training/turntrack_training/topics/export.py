"""A trained network as two ONNX graphs. Every operator treats a row alike in any batch, to the last bit."""

from functools import reduce
from itertools import chain

import numpy as np
import torch
from torch import nn

from turntrack.core.reading import HORIZON
from turntrack_training.chain import Array
from turntrack_training.onnx_graph import FLOAT, INT, GraphBuilder, Shape
from turntrack_training.topics.counts.bags import row_sums
from turntrack_training.topics.counts.blend import Blend
from turntrack_training.topics.network import MEANING_SCALE, Convolution, Recurrence, TopicNetwork


def encoder_graph(network: TopicNetwork, temperature: float) -> bytes:
    """Padded tokens [position, utterance] to all that follows from an utterance's words alone.

    A convolution over embeddings is a sum of table rows, one table for each place under the filter. ONNX Runtime
    works the tables out as it loads the graph, so the file holds only the far smaller embeddings and filters.
    """
    g, cnn = GraphBuilder(), network.cnn
    assert cnn
    tokens = g.input("tokens", INT, ["position", "utterance"])
    by_utterance = g.op("Transpose", tokens)  # ReduceMax is several times quicker along a middle axis
    embedding, widest = g.constant(cnn.embedding.weight), max(cnn.widths)
    shifted = [g.op("Slice", by_utterance, [shift], [shift + 1 - widest or 2**62], [1]) for shift in range(widest)]
    pooled = []
    for width, layer in zip(cnn.widths, cnn.filters, strict=True):
        assert isinstance(layer, nn.Linear)
        tables = [g.op("MatMul", embedding, weight.T) for weight in layer.weight.chunk(width, 1)]
        rows = [g.op("Gather", table, ids) for table, ids in zip(tables, shifted, strict=False)]
        total = reduce(lambda left, right: g.op("Add", left, right), rows)
        pooled.append(g.op("Add", g.op("ReduceMax", total, [1], keepdims=0), layer.bias))
    features = g.op("Relu", g.op("Concat", *pooled, axis=1))
    if gru := network.gru:  # its gates and its heads are linear in the features, so a repeated line pays once
        to_gates, to_heads = gru.get_parameter("weight_ih_l0"), _heads(network, temperature)
        weight = torch.cat([to_gates[:, : network.features], to_heads[:, gru.hidden_size :][:, : network.features]])
        features = g.op("MatMul", features, weight.T)
    table = np.hstack(_word_tables(cnn))  # its sums ride behind the features, to spare a third graph
    encoded = g.op("Concat", features, row_sums(g, tokens, table), axis=1)
    return g.serialize({"features": (encoded, FLOAT, ["utterance", sum(_feature_sizes(network)) + table.shape[1]])})


def _heads(network: TopicNetwork, temperature: float) -> torch.Tensor:
    """[logit, value]: what a turn adds to its own tag's logits, and then to each of those that a lag head awaits."""
    lagged = (head.get_parameter("weight").chunk(lag + 1, 1) for lag, head in enumerate(network.lag_taggers, 1))
    return torch.cat([network.tagger.weight, *chain.from_iterable(lagged)]) / temperature


def _feature_sizes(network: TopicNetwork) -> list[int]:
    return [3 * network.gru.hidden_size, len(_heads(network, 1))] if network.gru else [network.features]


def _word_tables(cnn: Convolution) -> list[Array]:
    assert cnn.familiarity
    return [cnn.familiarity.table, *([cnn.blend.chain.table] if cnn.blend else [])]


def step_graph(network: TopicNetwork, temperature: float) -> bytes:
    """The last turns' features and speakers, and the carried values, to the probability of each tag."""
    assert network.cnn and network.cnn.familiarity
    g, a, tags = GraphBuilder(), network.architecture, network.tagger.out_features
    familiarity, blend = network.cnn.familiarity, network.cnn.blend
    # A lag head waits so many turns with the logits that it has so far.
    initial = {f"lag {lag}": np.zeros(lag * tags) for lag in range(1, a.lags + 1)}
    initial["familiarity"] = familiarity.initial_carry()
    if network.gru:
        initial["gru"] = np.zeros(a.units)
    if blend:
        initial |= {"older": np.zeros((HORIZON - a.lags) * tags), "chain": blend.chain.initial_carry()}
    sizes, columns = list(map(len, initial.values())), [table.shape[1] for table in _word_tables(network.cnn)]

    own = _feature_sizes(network)
    encoded = g.input("features", FLOAT, ["session", a.context, sum(own + columns)])
    speakers = g.input("speakers", INT, ["session", a.context])
    vectors = g.input("vectors", FLOAT, ["session", network.meanings]) if network.meanings else None
    carried = dict(zip(initial, g.split(g.input("carry", FLOAT, ["session", sum(sizes)]), sizes), strict=True))
    last_turn = g.split(g.op("Gather", encoded, a.context - 1, axis=1), own + columns)
    word_sums, heads = last_turn[len(own) :], _heads(network, temperature)

    if gru := network.gru:
        gates_by_words, logits_by_words = last_turn[: len(own)]
        if vectors:
            to_gates = gru.get_parameter("weight_ih_l0")[:, network.features :][:, : network.meanings]
            weight = MEANING_SCALE * torch.cat([to_gates, heads[:, -network.meanings :]])
            gates_by_meaning, logits_by_meaning = g.split(g.op("MatMul", vectors, weight.T), own)
            gates_by_words = g.op("Add", gates_by_words, gates_by_meaning)
            logits_by_words = g.op("Add", logits_by_words, logits_by_meaning)
        carried["gru"] = _carried(g, network, gru, gates_by_words, speakers, carried["gru"])
        logits = g.op("Add", g.op("MatMul", carried["gru"], heads[:, : gru.hidden_size].T), logits_by_words)
    else:
        logits = g.op("MatMul", _windowed(g, network, g.op("Slice", encoded, [0], own, [2]), speakers), heads.T)
    live, *parts = g.split(logits, [tags * (lag + 1) for lag in range(a.lags + 1)])
    places = [g.op("Softmax", g.op("Add", live, network.tagger.bias / temperature))]
    for lag, (head, part) in enumerate(zip(network.lag_taggers, parts, strict=True), 1):
        bias = head.get_parameter("bias") / temperature
        lagged, carried[f"lag {lag}"] = _lag_head(g, lag, bias, part, carried[f"lag {lag}"])
        places.insert(0, lagged)
    if blend:
        newest, count = _blended(g, blend, places, word_sums[1], carried), HORIZON + 1
    else:
        newest, count = g.op("Reshape", g.op("Concat", *places, axis=1), [-1, len(places), tags]), len(places)
    unfamiliar, named, carried["familiarity"] = familiarity.step(g, word_sums[0], vectors, carried["familiarity"])

    outputs: dict[str, tuple[str, int, Shape]] = {
        "probabilities": (g.op("Gather", newest, count - 1, axis=1), FLOAT, ("session", tags)),
        "newest": (newest, FLOAT, ("session", count, tags)),
        "unfamiliar": (unfamiliar, FLOAT, ("session", 1)),
        "unfamiliar_turns": (named, FLOAT, ("session", 1)),
        "carried": (g.op("Concat", *carried.values(), axis=1), FLOAT, ("session", sum(sizes))),
    }
    return g.serialize(outputs, carry=np.concatenate(list(initial.values())))


def _blended(g: GraphBuilder, blend: Blend, places: list[str], evidence: str, carried: dict[str, str]) -> str:
    """[session, place, tag] for every turn that is still open, from the network's newest `places`."""
    tags = len(blend.members)
    by_tag = g.op("Concat", carried["older"], *places, axis=1)
    carried["older"] = g.op("Slice", by_tag, [tags], [(HORIZON + 2 - len(places)) * tags], [1])
    by_words, carried["chain"] = blend.chain.step(g, evidence, carried["chain"])
    return blend.step(g, g.op("Reshape", by_tag, [-1, HORIZON + 1, tags]), by_words)


def _lag_head(g: GraphBuilder, lag: int, bias: torch.Tensor, parts: str, waiting: str) -> tuple[str, str]:
    """The probabilities of the turn `lag` back, and the unfinished logits of those since, oldest first.

    The head is linear, so a turn adds its `parts` to each at once, and a call need not carry its many features.
    """
    tags = len(bias)
    due, waiting = g.split(g.op("Add", g.op("Pad", waiting, [0, 0, 0, tags]), parts), [tags, lag * tags])
    return g.op("Softmax", g.op("Add", due, bias)), waiting


def _lstm_cell(g: GraphBuilder, gates: str, cell: str | None, units: int) -> tuple[str, str]:
    enter, keep, candidate, show = g.split(gates, [units] * 4)
    added = g.op("Mul", g.op("Sigmoid", enter), g.op("Tanh", candidate))
    cell = g.op("Add", g.op("Mul", g.op("Sigmoid", keep), cell), added) if cell else added
    return g.op("Mul", g.op("Sigmoid", show), g.op("Tanh", cell)), cell


def _carried(g: GraphBuilder, network: TopicNetwork, gru: nn.GRU, by_words: str, speakers: str, carry: str) -> str:
    weights, units = {name: value.detach().numpy() for name, value in gru.named_parameters()}, gru.hidden_size
    from_speaker = weights["weight_ih_l0"][:, -network.speakers :]
    biases = g.op("Gather", from_speaker.T + weights["bias_ih_l0"], g.op("Squeeze", speakers, [1]))
    gates, candidate = g.split(g.op("Add", by_words, biases), [2 * units, units])
    more, recalled = g.split(g.linear(carry, weights["weight_hh_l0"], weights["bias_hh_l0"]), [2 * units, units])
    reset, keep = g.split(g.op("Sigmoid", g.op("Add", gates, more)), [units] * 2)
    candidate = g.op("Tanh", g.op("Add", candidate, g.op("Mul", reset, recalled)))
    return g.op("Add", candidate, g.op("Mul", keep, g.op("Sub", carry, candidate)))


def _windowed(g: GraphBuilder, network: TopicNetwork, features: str, speakers: str) -> str:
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
