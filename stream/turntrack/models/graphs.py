"""Runs a model's two ONNX graphs: an encoder for each utterance, and a step that carries values through a call."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, repeat

import numpy as np
import onnxruntime

from turntrack.core.errors import TurntrackError
from turntrack.core.session import Carry, Session, Turn
from turntrack.intake.speakers import Roles
from turntrack.intake.text import MAX_TOKENS, PADDING, UNKNOWN, Vocabulary, to_words, tokenize
from turntrack.models import waves
from turntrack.models.bundle import Bundle, Part
from turntrack.models.waves import Array

_CHUNK_FLOATS = 800_000  # keeps the encoder's intermediate values in the processor's cache
_FEW_UTTERANCES = 12  # as in live traffic; putting so few in groups costs more than their padding
_PADDING_FLOATS = 40_000  # computing more padding than this takes longer than another run of the encoder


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


def load_graph(bundle: Bundle, part: Part, role: str) -> onnxruntime.InferenceSession:
    return open_graph(bundle.read(part, role))


class ModelGraphs:
    def __init__(self, bundle: Bundle, part: Part, carry_of: Callable[[Session], Carry]) -> None:
        self.id = part.id
        self.shares = bundle.word_shares(part)
        self.vocabulary = Vocabulary(list(self.shares))
        self._speakers = _speaker_ids(part.speakers)
        self._encoder = load_graph(bundle, part, "encoder.onnx")
        self._step = load_graph(bundle, part, "step.onnx")
        self.features: int = self._encoder.get_outputs()[0].shape[1]
        self.outputs: list[str] = [output.name for output in self._step.get_outputs()]  # the carried values come last
        initial = json.loads(self._step.get_modelmeta().custom_metadata_map["carry"])
        self._initial = np.array(initial, "<f4").tobytes()
        self._carry_of = carry_of

    def speaker_id(self, speaker: str) -> int:
        """0 for a speaker that the model has not met."""
        return self._speakers.get(speaker.casefold(), 0)

    def encode(self, utterances: Sequence[list[int]], before: int = 0, after: int = 1) -> Array:
        """Features [utterance, feature] of token ids, with so much padding around each."""
        if 0 < len(utterances) <= _FEW_UTTERANCES:
            kept = [ids[:MAX_TOKENS] for ids in utterances]
            end = max(map(len, kept)) + after
            rows = [[PADDING] * before + ids + [PADDING] * (end - len(ids)) for ids in kept]
            return self._run_encoder(np.array(rows, np.int64).T)

        lengths = np.fromiter(map(len, utterances), np.int64, len(utterances))
        return self._encode_joined(np.fromiter(chain.from_iterable(utterances), np.int64), lengths, before, after)

    def encode_tokens(self, utterances: Sequence[list[str]], before: int = 0, after: int = 1) -> Array:
        """As `encode`, from the tokens themselves, which are all looked up in one pass."""
        if len(utterances) <= _FEW_UTTERANCES:
            return self.encode(list(map(self.vocabulary.encode, utterances)), before, after)
        lengths = np.fromiter(map(len, utterances), np.int64, len(utterances))
        ids = map(self.vocabulary.ids.get, chain.from_iterable(utterances), repeat(UNKNOWN))
        return self._encode_joined(np.fromiter(ids, np.int64, lengths.sum()), lengths, before, after)

    def _encode_joined(self, ids: Array, lengths: Array, before: int, after: int) -> Array:
        """`ids` has the utterances end to end."""
        starts, lengths = lengths.cumsum() - lengths, np.minimum(lengths, MAX_TOKENS)
        ids = np.append(ids, PADDING)
        features = np.empty((len(lengths), self.features), np.float32)
        for rows in self._of_like_length(lengths, before + after):
            places = np.arange(-before, lengths[rows[0]] + after)[:, None]
            is_word = (places >= 0) & (places < lengths[rows])  # [position, utterance]
            features[rows] = self._run_encoder(ids[np.where(is_word, starts[rows] + places, -1)])
        return features

    def _of_like_length(self, lengths: Array, margin: int) -> Iterator[Array]:
        """The rows in groups, each with its longest first, so that little padding is computed."""
        waiting = lengths.argsort()[::-1]
        while len(waiting):
            longest = lengths[waiting[0]]
            fitting = waiting[: 1 + _CHUNK_FLOATS // ((longest + margin) * self.features)]
            padding = (longest - lengths[fitting]).cumsum() * self.features
            size = padding.searchsorted(_PADDING_FLOATS)
            yield waiting[:size]
            waiting = waiting[size:]

    def _run_encoder(self, tokens: Array) -> Array:
        features: Array = self._encoder.run(["features"], {"tokens": tokens})[0]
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
        """Step each session through its turns, and give the step graph's outputs for every turn."""
        carries = [self._carry_of(turn.session) for turn in turns]
        return waves.advance(carries, inputs, partial(self._step.run, self.outputs))


def each_text_once(turns: list[Turn], encode: Callable[[list[Turn]], Array]) -> Array:
    """A row for each turn. Calls repeat many lines, from "yes" to the agents' scripts, and each is encoded once."""
    by_text = {turn.text: turn for turn in turns}
    if len(by_text) == len(turns):
        return encode(turns)
    rows = {text: row for row, text in enumerate(by_text)}
    return encode(list(by_text.values()))[[rows[turn.text] for turn in turns]]


def _speaker_ids(speakers: Sequence[str]) -> dict[str, int]:
    """A bundle may know a speaker by a name, such as "bot", that stands for a role."""
    ids = {speaker.casefold(): index for index, speaker in enumerate(speakers, 1)}
    by_role = {role: index for speaker, index in ids.items() if (role := Roles().of(speaker))}
    return by_role | ids
