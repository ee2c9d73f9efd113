"""The one trainer of every neural row: averaged weights, early stopping on dev, and a checkpoint after each epoch."""

import copy
import logging
import random
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from turntrack.intake.text import PADDING
from turntrack.models.waves import Array
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.progress import progress
from turntrack_training.topics.architectures import Neural
from turntrack_training.topics.batches import Batch, Coder, grouped
from turntrack_training.topics.curriculum import Curriculum
from turntrack_training.topics.decoding import fit_temperature
from turntrack_training.topics.network import TopicNetwork
from turntrack_training.topics.vectors import word_vectors

log = logging.getLogger(__name__)
PATIENCE = 3
_FEWEST_EPOCHS = 4
_WARM_UP_STEPS = 40
_AVERAGED_STEPS = 100


def logits_of(network: TopicNetwork, coder: Coder, corpus: Corpus) -> Array:
    """[turn, tag], from whole dialogues."""
    return newest_logits(network, coder, corpus)[:, -1]


def newest_logits(network: TopicNetwork, coder: Coder, corpus: Corpus) -> Array:
    """[turn, place, tag]: of the turns that the lag heads tag again, oldest first, and then the turn's own."""
    network.eval()
    pieces = []
    with torch.no_grad():
        for group in grouped(corpus, 1024):
            batch = coder.batch(group).to(network.tagger.weight.device)
            logits, _, lagged = network(batch, network.embed(batch))
            pieces.append(logits[:, None] if lagged is None else torch.cat([lagged.flip(1), logits[:, None]], 1))
    return torch.cat(pieces).cpu().numpy()


def fit(coder: Coder, architecture: Neural, train: Corpus, dev: Corpus, seed: int, checkpoint: Path) -> TopicNetwork:
    """The network of the best epoch. If `checkpoint` exists, the run goes on from it to the same result."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if architecture.carried else threads)  # small layers lose more by sharing than they gain
    try:
        return _fit(coder, architecture, train, dev, seed, checkpoint)
    finally:
        torch.set_num_threads(threads)


def _fit(coder: Coder, architecture: Neural, train: Corpus, dev: Corpus, seed: int, checkpoint: Path) -> TopicNetwork:
    torch.manual_seed(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = TopicNetwork(coder, architecture)
    if network.cnn and not checkpoint.exists():
        sentences = [utterance.tokens for utterance in utterances_of(train)]
        table = word_vectors(
            architecture.vectors, sentences, coder.vocabulary, architecture.dimensions, seed, coder.encoder
        )
        table[PADDING] = 0
        network.cnn.embedding.weight.data = torch.from_numpy(table).float()
    average = copy.deepcopy(network.to(device))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    parts: dict[str, Any] = {"network": network, "average": average, "optimizer": optimizer}
    run: dict[str, Any] = {"epoch": 0, "step": 0, "best_epoch": 0, "best_loss": float("inf"), "best": None}
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        run = saved["run"]
        log.info("resuming after epoch %d", run["epoch"])

    curriculum, epochs = Curriculum(train, coder, architecture), architecture.epochs
    if architecture.turn_budget:
        epochs = min(epochs, max(_FEWEST_EPOCHS, architecture.turn_budget // curriculum.turns))
    while run["epoch"] < epochs and run["epoch"] - run["best_epoch"] < PATIENCE:
        rng = random.Random(f"{seed} {run['epoch']}")
        torch.manual_seed(rng.getrandbits(63))
        groups = curriculum.epoch(rng)
        network.train()
        for index, group in enumerate(progress(groups, f"epoch {run['epoch'] + 1} of {epochs}")):
            run["step"] += 1
            done = (run["epoch"] + index / len(groups)) / epochs
            optimizer.param_groups[0]["lr"] = architecture.learning_rate * min(
                run["step"] / _WARM_UP_STEPS, 1.05 - done
            )
            optimizer.zero_grad()
            _backward(network, coder.batch(group).to(device))
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            with torch.no_grad():
                for mean, latest in zip(average.parameters(), network.parameters(), strict=True):
                    mean.lerp_(latest, max(1 / _AVERAGED_STEPS, 4 / (run["step"] + 3)))

        run["epoch"] += 1
        # After calibration: the raw loss rises with mere overconfidence while the tags still improve.
        _, loss = fit_temperature(logits_of(average, coder, dev), coder.tags, dev)
        log.info("epoch %d of %d: dev loss %.4f", run["epoch"], epochs, loss)
        if run["best"] is None or loss < run["best_loss"]:
            run.update(best_epoch=run["epoch"], best_loss=loss, best=copy.deepcopy(average.state_dict()))
        with replacing(checkpoint) as draft:
            torch.save({name: part.state_dict() for name, part in parts.items()} | {"run": run}, draft)
    average.load_state_dict(run["best"])
    return average.cpu()  # where export compares it with ONNX Runtime


def _backward(network: TopicNetwork, batch: Batch) -> None:
    length = network.architecture.adversarial
    words = network.embed(batch)
    if length:
        words.vectors.retain_grad()
    with _precision(network, batch.tokens.device):
        loss = network(batch, words).loss
    loss.backward()
    if length and words.vectors.grad is not None:
        nudged = network.embed(batch).vectors + length * _direction(words.vectors.grad, batch)
        with _precision(network, batch.tokens.device):
            loss = network(batch, words._replace(vectors=nudged)).loss
        loss.backward()


def _direction(gradient: Tensor, batch: Batch) -> Tensor:
    """The gradient, scaled to length 1 over each utterance (Miyato et al. 2017)."""
    gradient = gradient * (batch.tokens != PADDING)[:, None]
    turns = batch.turn_of_token()
    squares = gradient.new_zeros(len(batch.starts)).index_add_(0, turns, gradient.square().sum(1))
    return gradient / (squares.sqrt()[turns, None] + 1e-12)


def _precision(network: TopicNetwork, device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 where the processor has it, for the paper's large layers. The default's are too small to gain."""
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}  # new in PyTorch
    native = device.type == "cpu" and not network.gru and bool(capabilities.get("avx512_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native)
