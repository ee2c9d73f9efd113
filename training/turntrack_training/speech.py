"""Typed dialogues made to look like a speech recogniser's output."""

import random
from dataclasses import replace

from turntrack.intake.text import without_symbols
from turntrack_training.corpus import Dialogue, Utterance

SPLIT_SHARE = 0.3
_SHORTEST_PIECE = 3


def as_speech(dialogue: Dialogue, rng: random.Random, split_share: float = SPLIT_SHARE) -> Dialogue:
    """Lower case, no punctuation, and a share of the longer utterances cut in two at any word.

    The first piece keeps the tag, and the second continues it.
    """
    spoken = []
    for said in dialogue.utterances:
        words = without_symbols(said.tokens)
        pieces = [words]
        if len(words) >= 2 * _SHORTEST_PIECE and rng.random() < split_share:
            cut = rng.randint(_SHORTEST_PIECE, len(words) - _SHORTEST_PIECE)
            pieces = [words[:cut], words[cut:]]
        for piece, tag in zip(pieces, (said.tag, _continued(said)), strict=False):
            spoken.append(replace(said, text=" ".join(piece), tokens=piece, tag=tag))
    return Dialogue(dialogue.id, spoken)


def _continued(said: Utterance) -> str | None:
    return f"I-{said.topic}" if said.topic else said.tag
