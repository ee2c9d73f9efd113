"""All that is remembered of a call, and the turn that passes through a step.

`Session` is stored by position, so that workers of two releases can take calls over from each other: never reorder its
fields. A new part of the step needs none, and keeps its values in `parts`.
"""

import msgspec

from turntrack.core.events import Event, Meta
from turntrack.core.timestamps import Timestamp
from turntrack.core.updates import StateUpdate, TopicUpdate, Update

MAX_RECENT_IDS = 128
MAX_SEGMENTS = 64
ID_DIGEST_BYTES = 8

Stored = object  # a value whose type only its owner knows, which reads it through `parts.StoredType`
WindowTurn = tuple[str, str]  # speaker, prepared text
StoredSegment = tuple[int, str, int, int, str]  # the fields of updates.Segment
# The fields that a turn's updates take from its event, in their order: from `utterance_id` to `truncated`.
Echo = tuple[str | int | None, Timestamp | None, Meta | None, bool, float | None, bool]


class Carry(msgspec.Struct, array_like=True, gc=False):
    """A model's carried values, unrounded, and the id of the model that made them."""

    model: str = ""
    values: bytes = b""


class StatePath(msgspec.Struct, array_like=True, gc=False):
    """The best state path: settled runs, then the Viterbi pointers of the turns that are still open."""

    runs: bytes = b""  # pairs of state and length
    pointers: bytes = b""  # for each open turn: its best state, given each state of the next turn
    states: int = 0
    best: int = 0  # of the last turn, if the call goes on
    last: int = 0  # of the last turn, if the call ends here


class Settling(msgspec.Struct, array_like=True, gc=False):
    """The settled reading: segments of the turns that are final, then the tags of the eight at most that are not."""

    segments: list[StoredSegment] = []
    topic: str = ""  # of the last turn that is final
    open_tags: list[str] = []
    likelihoods: list[float] = []  # for each open tag, as in `Recent`
    unfamiliar: int = 0  # likewise
    evidence: Carry = msgspec.field(default_factory=Carry)
    lost_turns: dict[str, int] = {}  # only `packing` reads it
    certainty: dict[str, tuple[int, float]] = {}  # by topic: its final, familiar turns, and their summed likelihood


class Totals(msgspec.Struct, array_like=True, gc=False):
    """What is counted over a whole call. Times are pairs of the earliest and the latest."""

    start: Timestamp | None = None
    stamps: tuple[float, float] | None = None
    audio: tuple[float, float] | None = None
    words: int = 0
    customer_words: int = 0
    has_roles: bool = False
    judged_turns: int = 0
    unfamiliar_turns: int = 0  # only `packing` reads it
    is_partial: bool = False  # the first release began the call, and counted none of its turns


class Session(msgspec.Struct, array_like=True, gc=False):
    id: str
    call: str
    ended: str | None = None  # why; such a record only guards against late and replayed events
    turns: int = 0
    time: float | None = None  # of its last event, by the clock
    spoken: float | None = None  # the latest of the events' own times
    meta: bytes = b""  # JSON, whose integers MessagePack could not all hold
    recent_ids: bytes = b""
    window: list[WindowTurn] = []
    topic_carry: Carry = msgspec.field(default_factory=Carry)
    state_carry: Carry = msgspec.field(default_factory=Carry)
    topic: str | None = None
    segments: list[StoredSegment] = []
    path: StatePath = msgspec.field(default_factory=StatePath)
    keywords: dict[str, int] = {}
    alerts: list[str] = []
    progress: dict[str, Stored] = {}  # by rule
    cut: list[str] = []
    masking: Stored = ()  # what masking knows of the last turns, which is never a secret
    settling: Settling = msgspec.field(default_factory=Settling)
    totals: Totals = msgspec.field(default_factory=Totals)
    audio_latest: float = 0.0
    audio_offset: float = 0.0  # what restarts have taken off `audio_time`
    audio_behind: float | None = None  # the last audio time, if it was far behind the latest
    parts: dict[str, Stored] = {}  # by a name that the part of the step chooses
    clock_offset: float = 0.0  # what `time` has more than its last event's own, in a call that mixes kinds of time
    downtime: float = 0.0  # the seconds since its last event for which nothing was listening
    ends_at: float | None = None  # after a hang-up: the `time` until which late words are taken
    roles: dict[str, str] | None = None  # by track, if its start event gave them

    @property
    def hung_up(self) -> bool:
        return self.ends_at is not None

    def note_cut(self, name: str) -> None:
        if name not in self.cut:
            self.cut.append(name)

    def read_meta(self) -> Meta | None:
        return msgspec.json.decode(self.meta) if self.meta else None


def extend_segments(segments: list[StoredSegment], tag: str, turn: int, speaker: str) -> bool:
    """Add a call's next tag to its segments. Gives whether the oldest had to go."""
    if tag[0] == "I":
        segment, topic, start, _, initiator = segments[-1]
        segments[-1] = (segment, topic, start, turn, initiator)
    elif tag[0] == "B":
        segments.append((segments[-1][0] + 1 if segments else 0, tag[2:], turn, turn, speaker))
        if len(segments) > MAX_SEGMENTS:
            del segments[0]
            return True
    return False


class Recent(msgspec.Struct, gc=False):
    """The settled reading of a turn and of those before it that it could revise, oldest first."""

    tags: list[str]
    topics: list[str]  # empty under O
    likelihoods: list[float]  # of each topic
    unfamiliar: int  # a bit for each turn, of which the lowest is the newest's
    final: int  # so many of the first have just become final

    def is_familiar(self, place: int) -> bool:
        return not self.unfamiliar >> (len(self.tags) - 1 - place) & 1


class Turn(msgspec.Struct, gc=False):
    """One prepared utterance. The step's parts fill in the last fields."""

    session: Session
    number: int
    speaker: str
    text: str
    tokens: list[str]
    words: list[str]
    earlier: list[WindowTurn]  # the window before this turn
    event: Event | None = None  # None for a turn of the window that is run again under a new model
    time: float | None = None
    meta: Meta | None = None  # the call's, so far
    sent_text: str | None = None  # the text, if updates are to carry it
    echo: Echo = (None, None, None, False, None, False)
    topic: str | None = None
    state: int | None = None
    state_name: str | None = None
    surprise: float = 0.0
    unfamiliar: float | None = None
    recent: Recent | None = None
    heard: str = ""  # all of the text, unmasked, as phrases are matched against it; never stored or sent
    signals: dict[str, float] | None = None  # the chance of each that it has
    elapsed: float | None = None  # seconds into the call by its events' own times, where a rule needs that
    updates: list[Update] = []

    @property
    def first_update(self) -> TopicUpdate | StateUpdate:
        """The topic update, or the state update if the bundle has no topic model. It carries the text and signals."""
        update = self.updates[0]
        assert isinstance(update, TopicUpdate | StateUpdate)
        return update
