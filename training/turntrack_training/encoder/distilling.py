"""Teaches the small encoder a teacher's vectors: from nothing, or by adapting one that has learned before."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from turntrack.intake.text import MAX_TOKENS, PADDING, UNKNOWN, Vocabulary, tokenize
from turntrack.models.encoder import NUMBER, Encoder, word_id
from turntrack_training.chain import Array
from turntrack_training.encoder.network import DIMENSIONS, LOCAL, Network
from turntrack_training.progress import progress

Encode = Callable[[Sequence[str]], Array]
PASSES = 10
_BATCH = 128
_DENSE_RATE, _TABLE_RATE = 2e-3, 2e-2
_ADAPTING = 0.5  # of those rates
_WORD_LENGTH = 8.0  # of a new word's vector
_COMMON_SHARE = 2e-3  # a word with this share of the text starts at half that length
_HIDDEN_WORDS = 0.02  # the share that are read as unknown, since other calls will have such words
_ANCHORS = 2000  # known words, which keep the teacher's vectors in line with the encoder's however few the texts are


def distil(teacher: Encode, texts: Sequence[str], words: Sequence[str], seed: int, passes: int = PASSES) -> Encoder:
    """A new encoder that knows these words. It learns the teacher's vectors along their main directions."""
    torch.manual_seed(seed)
    words = list(dict.fromkeys([NUMBER, *words]))
    network, taught = Network(words), _vectors(teacher, [*words, *texts])
    targets = functional.normalize(taught @ torch.linalg.eigh(taught.T @ taught).eigenvectors.flip(1)[:, :DIMENSIONS])
    rows = to_ids(network.vocabulary, [*words, *texts])
    uses = torch.bincount(torch.cat(rows))[UNKNOWN + 1 :, None]
    first = _WORD_LENGTH * (targets[: len(words)] - targets[: len(words)].mean(0))
    network.summed.weight.data = functional.pad(first / (1 + uses / uses.sum() / _COMMON_SHARE), (0, 0, UNKNOWN + 1, 0))
    network.local.weight.data = functional.pad(first[:, :LOCAL], (0, 0, UNKNOWN + 1, 0))
    network.correction.weight.data *= 0.1
    return _fit(network, rows, targets, passes, 1.0)


def adapt(encoder: Encoder, teacher: Encode, texts: Sequence[str], words: Sequence[str], seed: int) -> Encoder:
    """The encoder after more passes over these texts, with those of the words that it did not know."""
    torch.manual_seed(seed)
    new, known = [word for word in words if word not in encoder.ids], list(encoder.ids)
    lines = [*new, *known[:: 1 + len(known) // _ANCHORS], *texts]
    network, taught = Network.of(encoder, new), _vectors(teacher, lines)
    # Any teacher's vectors are turned to lie as near as they can to the encoder's own (orthogonal Procrustes).
    left, _, right = torch.linalg.svd(taught.T @ torch.tensor(encoder.of_texts(lines)), full_matrices=False)
    targets = functional.normalize(taught @ left @ right)
    network.summed.weight.data[len(network.vocabulary) - len(new) :] = _WORD_LENGTH * targets[: len(new)]
    return _fit(network, to_ids(network.vocabulary, lines), targets, PASSES, _ADAPTING)


def _vectors(teacher: Encode, texts: Sequence[str]) -> Tensor:
    vectors = torch.tensor(teacher(texts), dtype=torch.float32)
    return functional.pad(vectors, (0, max(0, DIMENSIONS - vectors.shape[1])))


def to_ids(vocabulary: Vocabulary, texts: Sequence[str]) -> list[Tensor]:
    rows = (filter(None, (word_id(vocabulary.ids, token) for token in tokenize(text)[:MAX_TOKENS])) for text in texts)
    return [torch.tensor([*row] or [PADDING]) for row in rows]


def batches(rows: Sequence[Tensor], size: int) -> Iterator[tuple[Tensor, Tensor]]:
    """One pass in random order, with rows of like length together: their places, and their padded ids."""
    groups = (torch.tensor([len(row) for row in rows]) + 2 * torch.rand(len(rows))).argsort().split(size)
    for number in torch.randperm(len(groups)).tolist():
        yield groups[number], pad_sequence([rows[place] for place in groups[number].tolist()], batch_first=True)


def _fit(network: Network, rows: Sequence[Tensor], targets: Tensor, passes: int, pace: float) -> Encoder:
    summed, local, *dense = network.parameters()
    optimisers = (
        torch.optim.Adam(dense, pace * _DENSE_RATE),
        torch.optim.SparseAdam([summed, local], pace * _TABLE_RATE),
    )
    steps = passes * int(np.ceil(len(rows) / _BATCH))
    schedules = [torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps) for optimiser in optimisers]
    for _ in progress(range(passes), "teaching the encoder"):
        for places, ids in batches(rows, _BATCH):
            hidden = (torch.rand(ids.shape) < _HIDDEN_WORDS) & (ids != PADDING)
            (-(network(ids.masked_fill(hidden, UNKNOWN)) * targets[places]).sum(1).mean()).backward()
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
    return Encoder(network.export())
