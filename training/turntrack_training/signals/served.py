"""The signals of a corpus, as the step would give them."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from turntrack.core.session import Turn
from turntrack.models import bundle
from turntrack.models.bundle import Bundle, SignalPart
from turntrack.models.signals import SignalModel, earlier_pieces
from turntrack_training.corpus import Corpus
from turntrack_training.staging import as_turns
from turntrack_training.upkeep.previous import copy_bundle


class Match(NamedTuple):
    call: int  # its place in the corpus
    turn: int
    text: str  # with the earlier pieces of its sentence, if the signal needed them


def as_served(part: SignalPart, files: Mapping[str, bytes]) -> SignalModel:
    """The detectors in ONNX Runtime, before they go into the user's bundle."""
    with tempfile.TemporaryDirectory() as scratch:
        copy_bundle(Bundle().folder, Path(scratch))  # signals alone are no bundle
        bundle.save(Path(scratch), part, files)
        return SignalModel(Bundle(scratch))


def signals_of(corpus: Corpus, bundle: Bundle) -> list[dict[str, float] | None]:
    """For each turn of the corpus in order, the chance of each signal that it has."""
    return [turn.signals for turn in _tracked(corpus, SignalModel(bundle))]


def matches_in(corpus: Corpus, model: SignalModel) -> dict[str, list[Match]]:
    names = model.part.names
    matches: dict[str, list[Match]] = {name: [] for name in names}
    calls = (place for place, dialogue in enumerate(corpus) for _ in dialogue.utterances)
    for call, turn in zip(calls, _tracked(corpus, model), strict=True):
        for name in turn.signals or ():
            readings = [turn.text]
            for _, piece in earlier_pieces(turn.speaker, turn.earlier):
                readings.append(f"{piece} {readings[-1]}")
            shortest = (model.log_odds(readings)[:, names.index(name)] >= 0).argmax() if readings[1:] else 0
            matches[name].append(Match(call, turn.number, readings[shortest]))
    return matches


def _tracked(corpus: Corpus, model: SignalModel) -> Iterator[Turn]:
    for turns in as_turns(corpus, model.part.window):
        model.track(turns)
        yield from turns
