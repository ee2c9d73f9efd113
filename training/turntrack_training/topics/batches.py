"""Dialogues as tensors. Tokens lie end to end, so that no batch computes padding."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from turntrack.intake.text import PADDING, Vocabulary
from turntrack_training.corpus import Corpus, Dialogue, Utterance, common_speakers, utterances_of
from turntrack_training.scoring.evidence import is_checked
from turntrack_training.speech import as_speech
from turntrack_training.topics.architectures import Neural
from turntrack_training.topics.vectors import Doc2Vec
from turntrack_training.vocabulary import word_shares

IGNORED = -100  # torch's mark for a target that is not there
MAX_WORDS = 20_000
MAX_ACTS = 300
BATCH_TURNS = 448
LONGEST_STRETCH = 100
PERSON_SHARE, MOST_REPEATS = 0.15, 4
_UNKNOWN_SPEAKER_SHARE = 0.05


class Batch(NamedTuple):
    tokens: Tensor  # each utterance after one filter's width of padding; or [turn, dimension] doc2vec vectors
    starts: Tensor  # [turn]: where its padding starts in `tokens`
    depths: Tensor  # [turn]: its number in its dialogue
    speakers: Tensor
    tags: Tensor
    acts: Tensor

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))

    def turn_of_token(self) -> Tensor:
        return torch.bucketize(torch.arange(len(self.tokens), device=self.tokens.device), self.starts, right=True) - 1


class Coder:
    """The vocabulary, speakers and labels of one training run."""

    def __init__(self, corpus: Corpus, tags: list[str], architecture: Neural, seed: int) -> None:
        utterances = utterances_of(corpus)
        self.shares = word_shares(
            [[t for u in dialogue.utterances for t in u.tokens] for dialogue in corpus], 2, MAX_WORDS
        )
        self.vocabulary = Vocabulary(list(self.shares))
        self.speakers = common_speakers(corpus)
        self.tags = tags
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
        )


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


class Curriculum:
    """What the model sees in each epoch: the labelled dialogues, varied and shuffled."""

    def __init__(self, corpus: Corpus, architecture: Neural) -> None:
        self._architecture = architecture
        self._dialogues = [
            stretch for dialogue in corpus for stretch in _stretches(dialogue) if any(u.tag for u in stretch.utterances)
        ]
        # A person's few labels come round more often than a machine's many.
        checked = list(filter(is_checked, self._dialogues))
        repeats = PERSON_SHARE * (len(self._dialogues) - len(checked)) / max(1, len(checked))
        self._dialogues += checked * min(round(repeats), MOST_REPEATS)
        self.turns = sum(len(dialogue.utterances) for dialogue in self._dialogues)
        self._alike: defaultdict[_Role, list[list[Utterance]]] = defaultdict(list)
        for dialogue in self._dialogues:
            for role, segment in _segments(dialogue):
                self._alike[role].append(segment)

    def epoch(self, rng: random.Random) -> list[list[Dialogue]]:
        varied = [self._vary(dialogue, rng) for dialogue in self._dialogues]
        varied.sort(key=lambda dialogue: len(dialogue.utterances) * rng.uniform(0.8, 1.2))  # like lengths pad little
        batch_turns = min(BATCH_TURNS, max(32, self.turns // 32))  # a small corpus still gets 32 steps an epoch
        groups = list(grouped(varied, batch_turns))
        rng.shuffle(groups)
        return groups

    def _vary(self, dialogue: Dialogue, rng: random.Random) -> Dialogue:
        if rng.random() < self._architecture.splice_share:
            dialogue = self._spliced(dialogue, rng)
        if rng.random() < self._architecture.speech_share:
            dialogue = as_speech(dialogue, rng)
        if rng.random() < _UNKNOWN_SPEAKER_SHARE:  # so that a speaker the model has not met still gets good tags
            dialogue = Dialogue(dialogue.id, [replace(said, speaker="") for said in dialogue.utterances])
        return dialogue

    def _spliced(self, dialogue: Dialogue, rng: random.Random) -> Dialogue:
        """With about half of its segments swapped for others of the same role."""
        utterances = []
        for role, segment in _segments(dialogue):
            stand_in = rng.choice(self._alike[role])
            utterances += rng.choice((segment, stand_in))
        return Dialogue(dialogue.id, utterances)


class _Role(NamedTuple):
    """A segment's part in its dialogue. A swap keeps it, so that "back to the hotel" stays a return."""

    tag: str | None
    speaker: str
    opens_call: bool
    topic_came_before: bool
    topic_came_last: bool


def _segments(dialogue: Dialogue) -> list[tuple[_Role, list[Utterance]]]:
    segments: list[tuple[_Role, list[Utterance]]] = []
    topics: list[str | None] = []  # of the segments so far
    for said in dialogue.utterances:
        opens_call = not topics
        same_topic = not opens_call and said.topic == topics[-1]
        begins = said.tag is not None and (said.tag[0] == "B" or not same_topic)  # an unlabelled turn begins none
        if opens_call or begins:
            segments.append((_Role(said.tag, said.speaker, opens_call, said.topic in topics, same_topic), []))
            topics.append(said.topic)
        _, utterances = segments[-1]
        utterances.append(said)
    return segments


def _stretches(dialogue: Dialogue) -> Iterator[Dialogue]:
    """A very long dialogue in parts, each cut before a B tag where one is near."""
    rest = dialogue.utterances
    while len(rest) > LONGEST_STRETCH:
        second_half = range(LONGEST_STRETCH // 2 + 1, LONGEST_STRETCH + 1)
        beginnings = [turn for turn in second_half if (rest[turn].tag or "").startswith("B")]
        cut = max(beginnings, default=LONGEST_STRETCH)
        yield Dialogue(dialogue.id, rest[:cut])
        rest = rest[cut:]
    yield Dialogue(dialogue.id, rest)
