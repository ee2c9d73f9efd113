"""The updates. An `id` is `CALL.TYPE.DETAIL`, where CALL tells apart two calls with one session id."""

from typing import Literal

import msgspec

from turntrack.core.events import Meta
from turntrack.core.timestamps import Timestamp

EndReason = Literal["end", "idle", "end-of-input"]
Ending = Literal["resolved", "promised", "upset"]
SEVERITIES = {"info": 1, "warning": 2, "critical": 3}


class _Update(msgspec.Struct, tag_field="type", omit_defaults=True, gc=False):
    id: str
    session_id: str


class Revision(msgspec.Struct, gc=False):
    """The tag that a recent turn now has."""

    turn: int
    tag: str


class Quote(msgspec.Struct, omit_defaults=True, gc=False):
    """A turn in its own masked words. `--no-text` leaves out the `text`."""

    turn: int
    text: str | None = None


class Note(msgspec.Struct, omit_defaults=True, gc=False):
    """Why the customer called, what the agent promised, and how the call ended. Each is absent if there was none."""

    reason: Quote | None = None
    promises: list[Quote] | None = None
    ending: Ending | None = None


class TopicUpdate(_Update, tag="topic"):
    """What one turn is about. `topic` and `segment` are null under the tag O.

    `revised` corrects the tags of this turn and the eight before it. `unfamiliar` is the probability that the turn is
    about none of the model's topics. `unfamiliar_since` names an earlier turn from which that probability holds too.
    `reason` quotes why the customer called, on the one update at which that becomes known.
    """

    turn: int
    speaker: str
    tag: str
    topic: str | None
    confidence: float
    segment: int | None
    model: str
    text: str | None = None
    topic_changed: bool | None = None
    utterance_id: str | int | None = None
    timestamp: Timestamp | None = None
    meta: Meta | None = None
    out_of_order: bool = False
    audio_time: float | None = None
    truncated: bool = False
    unfamiliar: float | None = None
    revised: list[Revision] | None = None
    unfamiliar_since: int | None = None
    signals: dict[str, float] | None = None
    reason: Quote | None = None


class StateUpdate(_Update, tag="state"):
    """Where in its flow the call stands after one turn. `fit` is the probability that `name` is true of the turn."""

    turn: int
    speaker: str
    state: int
    name: str
    posterior: list[float]
    next_state: int
    next_name: str
    surprise: float
    model: str
    text: str | None = None
    utterance_id: str | int | None = None
    timestamp: Timestamp | None = None
    meta: Meta | None = None
    out_of_order: bool = False
    audio_time: float | None = None
    truncated: bool = False
    signals: dict[str, float] | None = None
    fit: float | None = None


class Segment(msgspec.Struct, gc=False):
    """Turns `start` to `end`, both included, on one topic. `speaker` took the initiative."""

    segment: int
    topic: str
    start: int
    end: int
    speaker: str


class Stay(msgspec.Struct, gc=False):
    """A run of turns in one state."""

    state: int
    name: str
    turns: int


class Summary(_Update, tag="session"):
    """A call that has ended. `cut` names the lists that lost entries to their caps.

    `segments` are what was thought at the time, and `settled_segments` what stands after every revision. `unfamiliar`
    is a share of the turns, `customer_share` of the words, and `upset_share` of the customer's turns. `confidence` is
    the mean probability of the main topic over its turns. `reason` is why the call ended, and `note` says why it began.
    """

    reason: EndReason
    turns: int
    segments: list[Segment]
    path: list[Stay]
    keywords: list[str]
    alerts: list[str]
    cut: list[str]
    meta: Meta | None = None
    revised: list[Revision] | None = None
    settled_segments: list[Segment] | None = None
    main_topic: str | None = None
    start: Timestamp | None = None
    seconds: float | None = None
    unfamiliar: float | None = None
    customer_share: float | None = None
    topics: list[str] | None = None
    signals: list[str] | None = None
    note: Note | None = None
    confidence: float | None = None
    upset_share: float | None = None


class Alert(_Update, tag="alert"):
    """A rule has fired, at or after `turn`. `phrase` is the rule's phrase that was said.

    `caution` says why the alert may be wrong: it rests on an unchecked signal, or on a tracker not to be relied on.
    """

    turn: int
    rule: str
    message: str
    severity: str
    meta: Meta | None = None
    phrase: str | None = None
    caution: str | None = None


class Refusal(_Update, tag="refusal"):
    """A well-formed utterance that its call could not take."""

    reason: str


class DeadLetter(msgspec.Struct, tag_field="type", tag="dead-letter", omit_defaults=True):
    """A Kafka record that gave no update: why, and where to find it."""

    id: str
    reason: str
    topic: str
    partition: int
    offset: int
    excerpt: str | None = None
    last_offset: int | None = None  # where the letter is for a range of deleted records


Update = TopicUpdate | StateUpdate | Summary | Alert | Refusal


def call_of(update: Update) -> str:
    return update.id.partition(".")[0]
