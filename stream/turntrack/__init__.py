"""Topic tags and latent states for every utterance of a live conversation."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turntrack.core.errors import InvalidEvent, TurntrackError
    from turntrack.core.reading import settled_tags
    from turntrack.core.updates import Alert, Refusal, StateUpdate, Summary, TopicUpdate
    from turntrack.llm.client import LanguageModel
    from turntrack.tracker import Tracker

# Every way into turntrack comes through here, and ONNX Runtime reads this as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


__all__ = [
    "Alert",
    "InvalidEvent",
    "LanguageModel",
    "Refusal",
    "StateUpdate",
    "Summary",
    "TopicUpdate",
    "Tracker",
    "TurntrackError",
    "settled_tags",
]
_HOMES = {
    "InvalidEvent": "core.errors",
    "TurntrackError": "core.errors",
    "settled_tags": "core.reading",
    "LanguageModel": "llm.client",
    "Tracker": "tracker",
    **dict.fromkeys(("Alert", "Refusal", "StateUpdate", "Summary", "TopicUpdate"), "core.updates"),
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that the command can take charge of Ctrl-C before anything slow is loaded."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
