"""Dialogues as tensors. Tokens lie end to end, so that no batch computes padding."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from turntrack.intake.text import PADDING, Vocabulary
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, Dialogue, Utterance, common_speakers, utterances_of
from turntrack_training.topics.architectures import Neural
from turntrack_training.topics.vectors import Doc2Vec
from turntrack_training.vocabulary import word_shares

IGNORED = -100  # torch's mark for a target that is not there
MAX_WORDS = 20_000
MAX_ACTS = 300


class Batch(NamedTuple):
    tokens: Tensor  # each utterance after one filter's width of padding; or [turn, dimension] doc2vec vectors
    starts: Tensor  # [turn]: where its padding starts in `tokens`
    depths: Tensor  # [turn]: its number in its dialogue
    speakers: Tensor
    tags: Tensor
    acts: Tensor
    meanings: Tensor  # [turn, dimension]: sentence vectors, of no dimensions without an encoder

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))

    def turn_of_token(self) -> Tensor:
        return torch.bucketize(torch.arange(len(self.tokens), device=self.tokens.device), self.starts, right=True) - 1


class Coder:
    """The vocabulary, speakers and labels of one training run."""

    def __init__(
        self, corpus: Corpus, tags: list[str], architecture: Neural, seed: int, encoder: Encoder | None = None
    ) -> None:
        self.encoder = encoder if architecture.reads_meaning else None
        utterances = utterances_of(corpus)
        self.shares = word_shares(
            [[t for u in dialogue.utterances for t in u.tokens] for dialogue in corpus], 2, MAX_WORDS
        )
        self.vocabulary = Vocabulary(list(self.shares))
        self.speakers = common_speakers(corpus)
        self.tags = tags
        self.topics = list(dict.fromkeys(tag[2:] for tag in tags))  # "" stands for O
        self.acts = list(dict.fromkeys(utterance.act for utterance in utterances if utterance.act))[:MAX_ACTS]
        self._speaker_ids = {name: index for index, name in enumerate(self.speakers, 1)}
        self._tag_ids: dict[str | None, int] = {tag: index for index, tag in enumerate(tags)}
        self._act_ids: dict[str | None, int] = {act: index for index, act in enumerate(self.acts)}
        self._width = max(architecture.widths)
        self._doc2vec = None
        if not architecture.convolutional:
            self._doc2vec = Doc2Vec([utterance.tokens for utterance in utterances], architecture.dimensions, seed)

    def batch(self, dialogues: Corpus) -> Batch:
        utterances = utterances_of(dialogues)
        tokens: list[int] = []
        starts = []
        for utterance in utterances:
            starts.append(len(tokens))
            tokens += [PADDING] * self._width + self.vocabulary.encode(utterance.tokens)
        tokens += [PADDING] * (self._width - 1)
        # Vectors of unit length would reach the recurrent layer as next to nothing.
        values = (
            8 * self._doc2vec([utterance.tokens for utterance in utterances]) if self._doc2vec else np.array(tokens)
        )
        return Batch(
            torch.from_numpy(values),
            torch.tensor(starts),
            torch.tensor([depth for dialogue in dialogues for depth in range(len(dialogue.utterances))]),
            torch.tensor([self._speaker_ids.get(utterance.speaker.casefold(), 0) for utterance in utterances]),
            torch.tensor([self._tag_ids.get(utterance.tag, IGNORED) for utterance in utterances]),
            torch.tensor([self._act_ids.get(utterance.act, IGNORED) for utterance in utterances]),
            torch.tensor(meanings_of(utterances, self.encoder)),
        )


def meanings_of(utterances: Sequence[Utterance], encoder: Encoder | None) -> Array:
    """[turn, dimension]: their sentence vectors."""
    if encoder is None:
        return np.empty((len(utterances), 0), np.float32)
    return encoder.cached([said.text for said in utterances], [said.tokens for said in utterances])


def grouped(dialogues: Corpus, turns: int) -> Iterator[list[Dialogue]]:
    """Whole dialogues, in order, about so many turns at a time."""
    group: list[Dialogue] = []
    size = 0
    for dialogue in dialogues:
        group.append(dialogue)
        size += len(dialogue.utterances)
        if size >= turns:
            yield group
            group, size = [], 0
    if group:
        yield group
