"""The detectors of signals: what a turn does or means, as the user taught it by examples."""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import chain, repeat

import numpy as np

from turntrack.core.parts import State
from turntrack.core.session import Session, Turn, WindowTurn
from turntrack.core.updates import Summary, Update
from turntrack.intake.text import PADDING, UNKNOWN, Vocabulary, to_words, tokenize
from turntrack.models.bundle import MAX_SIGNALS, Bundle
from turntrack.models.graphs import load_graph
from turntrack.models.waves import Array

_EARLIER_PIECES = 2  # of a split sentence
_BACKCHANNEL_CHARS = 8  # so short a turn of the listener, such as "uh huh", may stand between them
_SENTENCE_ENDS = tuple(".?!。？！")
_LAST_SEEN = State(dict[str, int])  # by signal, the latest turn that had it


class Terms:
    """The words, and the pairs of neighbouring words, that have a row in the detectors' table."""

    def __init__(self, words: Sequence[str], pairs: Iterable[Sequence[int]]) -> None:
        """`pairs` holds the words' ids."""
        self.vocabulary = Vocabulary(words)
        self.pairs = sorted(map(tuple, pairs))
        size = len(self.vocabulary)
        self._pair_keys = np.array([first * size + second for first, second in self.pairs] + [size * size])

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self.pairs)

    def find(self, utterances: Sequence[Sequence[str]]) -> tuple[Array, Array]:
        """[position, 2]: the row of each word, and of the pair that it begins. And the bounds of the utterances."""
        bounds = np.fromiter(chain([0], map(len, utterances)), np.int64, len(utterances) + 1).cumsum()
        words = map(self.vocabulary.ids.get, chain.from_iterable(utterances), repeat(UNKNOWN))
        ids = np.fromiter(chain(words, [PADDING]), np.int64, bounds[-1] + 1)
        keys = ids[:-1] * len(self.vocabulary) + ids[1:]
        places = self._pair_keys.searchsorted(keys)
        is_pair = self._pair_keys[places] == keys
        is_pair[bounds[bounds > 0] - 1] = False  # its second word is the next utterance's
        return np.stack([ids[:-1], np.where(is_pair, places + len(self.vocabulary), PADDING)], 1), bounds


class SignalModel:
    def __init__(self, bundle: Bundle) -> None:
        self.part = part = bundle.signal_part()
        self.terms = Terms(**json.loads(bundle.read(part, "terms.json")))
        self._graph = load_graph(bundle, part, "detector.onnx")
        self._names = part.names
        self._speakers = [signal.speaker and signal.speaker.casefold() for signal in part.signals]

    def log_odds(self, utterances: Sequence[Sequence[str]]) -> Array:
        """[utterance, signal], from each utterance's words alone, whoever said them."""
        terms, bounds = self.terms.find(utterances)
        log_odds: Array = self._graph.run(["log_odds"], {"terms": terms, "bounds": bounds})[0]
        return log_odds

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        """Notes each turn's signals on it. A split sentence has them on the first of its pieces that shows them."""
        readings: list[tuple[Turn, int]] = []  # a turn, and the number of the turn where this reading of it begins
        pieces: list[tuple[str, ...]] = []  # of each reading
        utterances = {}  # the words of each distinct reading, since calls repeat many lines
        for turn in turns:
            if words := turn.words:
                readings.append((turn, turn.number))
                pieces.append((turn.text,))
                utterances[pieces[-1]] = words
                for back, text in earlier_pieces(turn.speaker, turn.earlier):
                    readings.append((turn, turn.number - back))
                    pieces.append((text, *pieces[-1]))
                    utterances[pieces[-1]] = words = to_words(text, tokenize(text)) + words
        if not utterances:
            return ()
        places = {each: place for place, each in enumerate(utterances)}
        log_odds = self.log_odds(list(utterances.values()))[[places[each] for each in pieces]]
        rows, columns = np.nonzero(log_odds >= 0)
        for row, column, odds in zip(rows.tolist(), columns.tolist(), log_odds[rows, columns].tolist(), strict=True):
            turn, first = readings[row]
            if self._speakers[column] in (None, turn.speaker.casefold()):
                _note(turn, self._names[column], odds, first)
        return ()

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        summary.signals = list(_LAST_SEEN.restore(session.parts.get("signals"))) or None
        return ()


def _note(turn: Turn, name: str, log_odds: float, first: int) -> None:
    last_seen = _LAST_SEEN.within(turn.session.parts, "signals")
    if last_seen.get(name, -1) >= first:
        return
    if name in last_seen or len(last_seen) < MAX_SIGNALS:  # only a change of bundles can bring more
        last_seen[name] = turn.number
    else:
        turn.session.note_cut("signals")
    turn.signals = turn.signals or {}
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
