"""Runs a model's two ONNX graphs: an encoder for each utterance, and a step that carries values through a call."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from operator import attrgetter

import numpy as np
import onnxruntime

from turntrack.core.errors import TurntrackError
from turntrack.core.memo import memoised
from turntrack.core.session import Turn
from turntrack.intake.speakers import Roles
from turntrack.intake.text import MAX_TOKENS, PADDING, UNKNOWN, Vocabulary, to_words, tokenize
from turntrack.models import waves
from turntrack.models.bundle import Bundle, Part
from turntrack.models.waves import Array

_CHUNK_FLOATS = 800_000  # keeps the encoder's intermediate values in the processor's cache
_FEW_UTTERANCES = 12  # as in live traffic; putting so few in groups costs more than their padding
_PADDING_FLOATS = 200_000  # computing more padding than this takes longer than another run of the encoder
_KNOWN_SPEAKERS = 1024


# For a program that imported ONNX Runtime before turntrack could set its variable.
onnxruntime.disable_telemetry_events()


def open_graph(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the graphs are too small to gain from threads: add processes instead
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise TurntrackError(f"ONNX Runtime cannot load a graph of the bundle: upgrade it ({error})") from None


def runner(graph: onnxruntime.InferenceSession) -> Callable[[dict[str, Array]], list[Array]]:
    """From the graph's inputs to all of its outputs. It skips Python's checks of them, a tenth of a short run."""
    run, names = getattr(graph, "_sess", graph).run, [output.name for output in graph.get_outputs()]
    return lambda inputs: run(names, inputs, None)


def load_graph(bundle: Bundle, part: Part, role: str) -> onnxruntime.InferenceSession:
    return open_graph(bundle.read(part, role))


class EncoderGraph:
    """From the tokens of each utterance to its features."""

    def __init__(self, bundle: Bundle, part: Part, before: int = 0, after: int = 1) -> None:
        """The graph needs so much padding `before` and `after` an utterance."""
        self._vocabulary = Vocabulary(list(bundle.word_shares(part)))
        graph = load_graph(bundle, part, "encoder.onnx")
        self._run = runner(graph)
        self._before, self._after = before, after
        self.features: int = graph.get_outputs()[0].shape[1]

    def __call__(self, utterances: Sequence[list[str]]) -> Array:
        """[utterance, feature]"""
        if len(utterances) <= _FEW_UTTERANCES:
            kept = list(map(self._vocabulary.encode, utterances))
            end = max(map(len, kept)) + self._after
            rows = [[PADDING] * self._before + ids + [PADDING] * (end - len(ids)) for ids in kept]
            return self._run({"tokens": np.array(rows, np.int64).T})[0]

        lengths = np.fromiter(map(len, utterances), np.int64, len(utterances))
        found = map(self._vocabulary.ids.get, chain.from_iterable(utterances), repeat(UNKNOWN))
        ids = np.append(np.fromiter(found, np.int64, lengths.sum()), PADDING)  # the utterances end to end
        starts, lengths = lengths.cumsum() - lengths, np.minimum(lengths, MAX_TOKENS)
        features = np.empty((len(lengths), self.features), np.float32)
        for group in self._of_like_length(lengths):
            places = np.arange(-self._before, lengths[group[0]] + self._after)[:, None]
            is_word = (places >= 0) & (places < lengths[group])  # [position, utterance]
            features[group] = self._run({"tokens": ids[np.where(is_word, starts[group] + places, -1)]})[0]
        return features

    def _of_like_length(self, lengths: Array) -> Iterator[Array]:
        """The rows in groups, each with its longest first, so that little padding is computed."""
        waiting = lengths.argsort()[::-1]
        while len(waiting):
            longest = lengths[waiting[0]]
            fitting = waiting[: 1 + _CHUNK_FLOATS // ((self._before + longest + self._after) * self.features)]
            padding = (longest - lengths[fitting]).cumsum() * self.features
            size = padding.searchsorted(_PADDING_FLOATS)
            yield waiting[:size]
            waiting = waiting[size:]


class StepGraph:
    """From a turn's inputs and its call's carried values to the turn's outputs and the values to carry on."""

    def __init__(self, bundle: Bundle, part: Part, field: str) -> None:
        """`field` names the session's field that has the carried values."""
        graph = load_graph(bundle, part, "step.onnx")
        self.outputs: list[str] = [output.name for output in graph.get_outputs()]  # the carried values come last
        self._run = runner(graph)
        self._initial = np.array(json.loads(graph.get_modelmeta().custom_metadata_map["carry"]), "<f4").tobytes()
        self._model, self._carry_of = part.id, attrgetter(f"session.{field}")
        ids = _speaker_ids(part.speakers)
        # 0 stands for a speaker that the model has not met.
        self.speaker_id: Callable[[str], int] = memoised(lambda name: ids.get(name.casefold(), 0), _KNOWN_SPEAKERS)

    def with_rebuilds(self, turns: list[Turn]) -> list[Turn]:
        """The turns, after the windows of those sessions whose carried values another model made."""
        rebuilds = []
        for turn, carry in zip(turns, map(self._carry_of, turns), strict=True):
            if carry.model == self._model:
                continue
            carry.model, carry.values = self._model, self._initial
            for index, (speaker, text) in enumerate(turn.earlier):
                tokens = tokenize(text)
                words = to_words(text, tokens)
                rebuilds.append(Turn(turn.session, -1, speaker, text, tokens, words, turn.earlier[:index]))
        return rebuilds + turns

    def advance(self, turns: list[Turn], inputs: dict[str, Array], wanted: int) -> list[Array]:
        """Step each session through its turns. Gives each output's rows for the last so many `wanted` turns."""
        outputs = waves.advance([*map(self._carry_of, turns)], inputs, self._run)
        return outputs if wanted == len(turns) else [rows[-wanted:] for rows in outputs]


def _speaker_ids(speakers: Sequence[str]) -> dict[str, int]:
    """A bundle may know a speaker by a name, such as "bot", that stands for a role."""
    ids = {speaker.casefold(): index for index, speaker in enumerate(speakers, 1)}
    by_role = {role: index for speaker, index in ids.items() if (role := Roles().of(speaker))}
    return by_role | ids
