"""The ready signals, whose detector is shipped. `make signals` rebuilds it."""

import logging
from collections.abc import Mapping, Sequence

from turntrack.models.bundle import MAX_SIGNALS, Signal, SignalPart
from turntrack.models.encoder import load_encoder
from turntrack.models.signals import READY
from turntrack_models import READY_DETECTOR
from turntrack_training.chain import Array

log = logging.getLogger(__name__)
# The speaker of each, in the order of the detector's outputs.
READY_SIGNALS = {
    "upset": "customer",
    "asks_for_person": "customer",
    "threatens_to_leave": "customer",
    "thanks": "customer",
    "resolved": "customer",
    "repeat_contact": "customer",
    "identity_check": "agent",
    "recording_notice": "agent",
    "offers_more_help": "agent",
    "apology": "agent",
    "promise": "agent",
}


def ready_log_odds(name: str, texts: Sequence[str]) -> Array:
    return load_encoder(READY_DETECTOR.read_bytes()).of_texts(texts)[:, list(READY_SIGNALS).index(name)]


def with_ready(part: SignalPart | None, files: Mapping[str, bytes]) -> tuple[SignalPart, dict[str, bytes]]:
    """A user's signals, followed by each ready signal whose name they leave free."""
    if part and READY in files:  # they were extended or checked with that detector, so it stays
        return part, dict(files)
    own = part.signals if part else []
    taken = {signal.name.casefold() for signal in own}
    added = [Signal(name=name, speaker=by, ready=True) for name, by in READY_SIGNALS.items() if name not in taken]
    signals = own + added
    if left_out := ", ".join(signal.name for signal in signals[MAX_SIGNALS:]):
        log.warning("a bundle holds %d signals, so it has no room for the ready signals %s", MAX_SIGNALS, left_out)
    fields = {"signals": signals[:MAX_SIGNALS], "settings": {"ready": list(READY_SIGNALS)}}
    return SignalPart.model_validate(dict(part or {}) | fields), {**files, READY: READY_DETECTOR.read_bytes()}
