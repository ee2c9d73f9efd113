"""Trains and scores the models that turntrack serves. Needs the `train` extra."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from turntrack.core.errors import require_extra

if TYPE_CHECKING:
    from turntrack_training.corpus import read_corpus
    from turntrack_training.discovery.proposal import propose
    from turntrack_training.discovery.topics import discover
    from turntrack_training.evaluation import evaluate
    from turntrack_training.learning import learn
    from turntrack_training.reporting.page import report
    from turntrack_training.signals.training import train_signals
    from turntrack_training.states.training import train_states
    from turntrack_training.topics.training import train_topics

# PyTorch's threads would spin while they wait, which on a busy machine makes training ten times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "discover",
    "evaluate",
    "learn",
    "propose",
    "read_corpus",
    "report",
    "train_signals",
    "train_states",
    "train_topics",
]
_HOMES = {
    "discover": "discovery.topics",
    "evaluate": "evaluation",
    "learn": "learning",
    "propose": "discovery.proposal",
    "read_corpus": "corpus",
    "report": "reporting.page",
    "train_signals": "signals.training",
    "train_states": "states.training",
    "train_topics": "topics.training",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that a command which needs no PyTorch does not wait for it."""
    if name not in _HOMES:
        raise AttributeError(name)
    require_extra("train", "torch", f"turntrack_training.{name}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
