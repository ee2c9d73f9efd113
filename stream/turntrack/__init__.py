"""Topic tags and latent states for every utterance of a live conversation."""

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.tracker import Tracker
from turntrack.core.updates import Alert, Refusal, StateUpdate, Summary, TopicUpdate

__all__ = ["Alert", "InvalidEvent", "Refusal", "StateUpdate", "Summary", "TopicUpdate", "Tracker", "TurntrackError"]
