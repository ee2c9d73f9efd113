"""The detectors of signals: what a turn does or means, such as being upset or checking who calls."""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, pairwise, repeat

import numpy as np

from turntrack.core.parts import StoredType
from turntrack.core.session import Session, Turn, WindowTurn
from turntrack.core.updates import Summary
from turntrack.intake.text import PADDING, UNKNOWN, Vocabulary, to_words, tokenize
from turntrack.models.bundle import ENCODER, MAX_SIGNALS, Bundle
from turntrack.models.cache import EncoderCache
from turntrack.models.encoder import load_encoder
from turntrack.models.graphs import load_graph, runner
from turntrack.models.waves import Array

# The roles of the files. The ready signals need only the first, and a user's signals need the other two.
READY, DETECTOR, TERMS = "ready.onnx", "detector.onnx", "terms.json"
_FEW_UTTERANCES = 3  # as in live traffic, where plain lists cost less than calls of NumPy
_EARLIER_PIECES = 2  # of a split sentence
_BACKCHANNEL_CHARS = 8  # so short a turn of the listener, such as "uh huh", may stand between them
_SENTENCE_ENDS = tuple(".?!。？！")
_LAST_SEEN = StoredType(dict[str, int])  # by signal, the latest turn that had it

Tokenized = tuple[str, list[str]]  # a text and its tokens


class Terms:
    """The words, and the pairs of neighbouring words, that have a row in the detectors' table."""

    def __init__(self, words: Sequence[str], pairs: Iterable[Sequence[int]]) -> None:
        """`pairs` holds the words' ids."""
        self.vocabulary = Vocabulary(words)
        self.pairs = {pair: row for row, pair in enumerate(sorted(map(tuple, pairs)), len(self.vocabulary))}
        size = len(self.vocabulary)
        self._pair_keys = np.array([first * size + second for first, second in self.pairs] + [size * size])

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self.pairs)

    def find(self, utterances: Sequence[Sequence[str]]) -> tuple[Array, Array]:
        """[position, 2]: the row of each word, and of the pair that it begins. And the bounds of the utterances."""
        bounds = np.array([0, *accumulate(map(len, utterances))], np.int64)
        if len(utterances) <= _FEW_UTTERANCES:
            return np.array([*chain.from_iterable(map(self._rows_of, utterances))], np.int64).reshape(-1, 2), bounds
        words = map(self.vocabulary.ids.get, chain.from_iterable(utterances), repeat(UNKNOWN))
        rows = np.empty((bounds[-1], 2), np.int64)
        rows[:, 0] = ids = np.fromiter(words, np.int64, len(rows))
        keys = ids[:-1] * len(self.vocabulary) + ids[1:]
        places = self._pair_keys.searchsorted(keys)
        rows[:-1, 1] = np.where(self._pair_keys.take(places) == keys, places + len(self.vocabulary), PADDING)
        rows[bounds[bounds > 0] - 1, 1] = PADDING  # an utterance's last word begins no pair
        return rows, bounds

    def _rows_of(self, words: Sequence[str]) -> Iterable[int]:
        ids = [*map(self.vocabulary.ids.get, words, repeat(UNKNOWN))]
        pairs = map(self.pairs.get, pairwise([*ids, PADDING]), repeat(PADDING))
        return chain.from_iterable(zip(ids, pairs, strict=True))


class _Detector:
    """The linear heads of a user's signals."""

    def __init__(self, bundle: Bundle) -> None:
        part = bundle.signal_part()
        self._terms = Terms(**json.loads(bundle.read(part, TERMS)))
        graph = load_graph(bundle, part, DETECTOR)
        self._run = runner(graph)
        self._encoder = load_encoder(bundle.read(part, ENCODER)) if ENCODER in part.files else None
        self._extends = any(given.name == "ready" for given in graph.get_inputs())
        self.width: int = graph.get_outputs()[0].shape[1]

    def log_odds(self, texts: Sequence[str], tokens: Sequence[list[str]], ready: Array | None = None) -> Array:
        inputs = {"ready": ready} if self._extends and ready is not None else {}
        inputs["terms"], inputs["bounds"] = self._terms.find([*map(to_words, texts, tokens)])
        if self._encoder:
            inputs["vectors"] = self._encoder.cached(texts, tokens)
        return self._run(inputs)[0]


class SignalModel:
    """The signals that a user taught come first, from their own graph. The rest are outputs of the ready signals'."""

    def __init__(self, bundle: Bundle) -> None:
        self.part = part = bundle.signal_part()
        self._names = part.names
        self._speakers = [signal.speaker and signal.speaker.casefold() for signal in part.signals]
        self._ready = load_encoder(bundle.read(part, READY)) if READY in part.files else None
        self._taught = _Detector(bundle) if DETECTOR in part.files or not self._ready else None
        ready_names = self._names[self._taught.width if self._taught else 0 :]
        self._ready_columns = np.array([part.settings["ready"].index(name) for name in ready_names], np.intp)
        self._cached = EncoderCache(self._log_odds)

    def log_odds(self, texts: Sequence[str]) -> Array:
        """[text, signal], from each prepared text alone, whoever said it. Zero or more is a match."""
        return self._log_odds([(text, tokenize(text)) for text in texts])

    def _log_odds(self, utterances: list[Tokenized]) -> Array:
        texts, tokens = zip(*utterances, strict=True)
        if not self._ready:
            assert self._taught
            return self._taught.log_odds(texts, tokens)
        ready = self._ready(tokens)
        chosen = ready.take(self._ready_columns, 1)
        return np.concatenate([self._taught.log_odds(texts, tokens, ready), chosen], 1) if self._taught else chosen

    def track(self, turns: list[Turn]) -> None:
        """Notes each turn's signals on it. A split sentence has them on the first of its pieces that shows them."""
        readings: list[tuple[Turn, int]] = []  # a turn, and the number of the turn where this reading of it begins
        utterances: list[Tokenized] = []  # of each reading
        for turn in turns:
            if tokens := turn.tokens:
                text = turn.text
                readings.append((turn, turn.number))
                utterances.append((text, tokens))
                for back, piece in earlier_pieces(turn.speaker, turn.earlier):
                    text, tokens = f"{piece} {text}", tokenize(piece) + tokens
                    readings.append((turn, turn.number - back))
                    utterances.append((text, tokens))
        if not utterances:
            return
        log_odds = self._cached([text for text, _ in utterances], utterances).ravel()
        for place in (log_odds >= 0).nonzero()[0].tolist():
            row, column = divmod(place, len(self._names))
            turn, first = readings[row]
            if self._speakers[column] in (None, turn.speaker.casefold()):
                _note(turn, self._names[column], log_odds.item(place), first)

    def sum_up(self, session: Session, summary: Summary) -> None:
        summary.signals = list(_LAST_SEEN.restore(session.parts.get("signals"))) or None


def _note(turn: Turn, name: str, log_odds: float, first: int) -> None:
    last_seen = _LAST_SEEN.within(turn.session.parts, "signals")
    if last_seen.get(name, -1) >= first:
        return
    if name in last_seen or len(last_seen) < MAX_SIGNALS:  # only a change of bundles can bring more
        last_seen[name] = turn.number
    else:
        turn.session.note_cut("signals")
    if not turn.signals:
        turn.signals = {}
        if turn.updates:  # training runs the detectors alone
            turn.first_update.signals = turn.signals
    turn.signals[name] = round(1 / (1 + math.exp(-log_odds)), 3)


def earlier_pieces(speaker: str, earlier: list[WindowTurn]) -> list[tuple[int, str]]:
    """The speaker's unfinished turns that this one may continue, nearest first, each with how far back it is."""
    pieces: list[tuple[int, str]] = []
    for back, (by, text) in enumerate(reversed(earlier), 1):
        if by != speaker:
            if len(text) > _BACKCHANNEL_CHARS:
                break
        elif len(pieces) == _EARLIER_PIECES or text.rstrip().endswith(_SENTENCE_ENDS):
            break
        else:
            pieces.append((back, text))
    return pieces
