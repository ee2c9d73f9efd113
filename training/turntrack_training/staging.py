"""Tries an exported model as it will be served, before it goes into a bundle."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack.core.reading import HORIZON
from turntrack.core.session import Session, Turn
from turntrack.models import bundle
from turntrack.models.bundle import Bundle, StatePart, TopicPart
from turntrack.models.waves import Array
from turntrack_training.corpus import Corpus

TOLERANCE = 1e-3
_BATCH_TURNS = 1024


def vocabulary_file(shares: Mapping[str, float]) -> bytes:
    return json.dumps(shares, ensure_ascii=False, separators=(",", ":")).encode()


@contextmanager
def staged(folder: Path, part: TopicPart | StatePart, files: Mapping[str, bytes]) -> Iterator[Bundle]:
    """Yield a scratch bundle. The model is saved into `folder` only if the block succeeds."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle.save(Path(scratch), part, files)
        yield Bundle(scratch)
    bundle.save(folder, part, files)


def require_agreement(trained: Array, served: Array) -> None:
    gap = float(np.abs(trained - served).max())
    if not gap <= TOLERANCE:
        raise TurntrackError(f"the ONNX export differs from the trained model by {gap:.2g}, so nothing was saved")


def as_turns(corpus: Corpus, window: int) -> Iterator[list[Turn]]:
    """Batches of turns in new sessions, as the step hands them to a model."""
    batch: list[Turn] = []
    for dialogue in corpus:
        session = Session(dialogue.id, dialogue.id)
        for number, said in enumerate(dialogue.utterances):
            batch.append(Turn(session, number, said.speaker, said.text, said.tokens, said.words, session.window))
            session.window = [*session.window, (said.speaker, said.text)][-max(window, HORIZON) :]
            if len(batch) == _BATCH_TURNS:
                yield batch
                batch = []
    if batch:
        yield batch
