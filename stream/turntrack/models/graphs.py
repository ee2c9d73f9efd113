"""Runs a model's two ONNX graphs: an encoder for each utterance, and a step that carries values through a call."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from turntrack.core.errors import TurntrackError
from turntrack.core.session import Carry, Session, Turn
from turntrack.intake.text import PADDING, Vocabulary, to_words, tokenize
from turntrack.models.bundle import Bundle, Part

Array = NDArray[Any]
_CHUNK_FLOATS = 100_000  # keeps the encoder's intermediate values in the processor's cache


def _load(bundle: Bundle, part: Part, role: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the graphs are too small to gain from threads: add processes instead
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    options.log_severity_level = 4
    graph = bundle.read(part, role)
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise TurntrackError(f"ONNX Runtime cannot load {role} of {bundle.folder}: upgrade it ({error})") from None


class ModelGraphs:
    def __init__(self, bundle: Bundle, part: Part, carry_of: Callable[[Session], Carry]) -> None:
        self.id = part.id
        self.shares = bundle.word_shares(part)
        self.vocabulary = Vocabulary(list(self.shares))
        self._speakers = {speaker.casefold(): index for index, speaker in enumerate(part.speakers, 1)}
        self._encoder = _load(bundle, part, "encoder.onnx")
        self._step = _load(bundle, part, "step.onnx")
        self.features: int = self._encoder.get_outputs()[0].shape[1]
        self._outputs = [output.name for output in self._step.get_outputs()]
        initial = json.loads(self._step.get_modelmeta().custom_metadata_map["carry"])
        self._initial = np.array(initial, "<f4").tobytes()
        self._carry_of = carry_of

    def speaker_id(self, speaker: str) -> int:
        """0 for a speaker that the model has not met."""
        return self._speakers.get(speaker.casefold(), 0)

    def encode(self, utterances: Sequence[list[int]], before: int = 0, after: int = 1) -> Array:
        """Features [utterance, feature] of token ids, with so much padding around each."""
        if len(utterances) == 1:  # the grouping below would cost more than the graph
            alone = np.array([PADDING] * before + utterances[0] + [PADDING] * after, np.int64)
            return np.asarray(self._encoder.run(["features"], {"tokens": alone[:, None]})[0])
        lengths = np.fromiter(map(len, utterances), np.int64, len(utterances))
        order = lengths.argsort()[::-1]  # like lengths run together, so that little padding is computed
        ids = np.fromiter(chain.from_iterable(map(utterances.__getitem__, order.tolist())), np.int64)
        lengths = lengths[order]
        features = np.empty((len(utterances), self.features), np.float32)
        row = used = 0
        while row < len(order):
            longest = int(lengths[row])
            positions = before + longest + after
            chunk = lengths[row : row + max(1, _CHUNK_FLOATS // (positions * self.features))]
            count = int(chunk.sum())
            tokens = np.zeros((positions, len(chunk)), np.int64)
            tokens[before : before + longest].T[np.arange(longest) < chunk[:, None]] = ids[used : used + count]
            features[order[row : row + len(chunk)]] = self._encoder.run(["features"], {"tokens": tokens})[0]
            row, used = row + len(chunk), used + count
        return features

    def with_rebuilds(self, turns: list[Turn]) -> list[Turn]:
        """The turns, after the windows of those sessions whose carried values another model made."""
        rebuilds = []
        for turn in turns:
            carry = self._carry_of(turn.session)
            if carry.model != self.id:
                carry.model, carry.values = self.id, self._initial
                for index, (speaker, text) in enumerate(turn.earlier):
                    tokens = tokenize(text)
                    words = to_words(text, tokens)
                    rebuilds.append(Turn(turn.session, -1, speaker, text, tokens, words, turn.earlier[:index]))
        return rebuilds + turns

    def advance(self, turns: Sequence[Turn], inputs: Mapping[str, Array]) -> list[Array]:
        """Step each session through its turns, and give the step's outputs for every turn.

        Sessions move together: first the first turn of each, then the second of each that has one, and so on.
        """
        calls = [id(turn.session) for turn in turns]
        carries = {call: self._carry_of(turn.session) for call, turn in zip(calls, turns, strict=True)}
        if len(carries) == len(turns):
            *outputs, carried = self._step.run(self._outputs, {**inputs, "carry": _stack(list(carries.values()))})
            _unstack(carried, list(carries.values()))
            return list(outputs)

        rank = {call: index for index, (call, _) in enumerate(Counter(calls).most_common())}
        ranked = [carries[call] for call in rank]
        ranks = np.fromiter(map(rank.__getitem__, calls), np.int64, len(calls))
        by_session, counts = ranks.argsort(kind="stable"), np.bincount(ranks)
        firsts = counts.cumsum() - counts
        carry, waves, results = _stack(ranked), [], []
        for depth in range(counts[0]):
            active = np.count_nonzero(counts > depth)
            wave = by_session[firsts[:active] + depth]
            feed = {name: values[wave] for name, values in inputs.items()}
            *outputs, carry[:active] = self._step.run(self._outputs, feed | {"carry": carry[:active]})
            waves.append(wave)
            results.append(outputs)
        _unstack(carry, ranked)
        order = np.concatenate(waves).argsort()
        return [np.concatenate(output)[order] for output in zip(*results, strict=True)]


def _stack(carries: Sequence[Carry]) -> Array:
    joined = bytearray().join([carry.values for carry in carries])
    return np.frombuffer(joined, "<f4").reshape(len(carries), -1)


def _unstack(values: Array, carries: Sequence[Carry]) -> None:
    for carry, row in zip(carries, rows_as_bytes(values), strict=True):
        carry.values = row


def rows_as_bytes(values: Array) -> list[bytes]:
    rows: list[bytes] = values.view(f"V{values.shape[1] * values.itemsize}").ravel().tolist()
    return rows
