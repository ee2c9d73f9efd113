"""The calls of a report as arrays: their lengths and times, and what the served models make of each turn."""

from collections import Counter
from datetime import UTC, date, datetime
from itertools import chain, groupby

import numpy as np

from turntrack.core.meta import GUESSED_ROLES
from turntrack.core.outline import UNFAMILIAR, outline_of
from turntrack.core.timestamps import Timestamp, epoch_seconds
from turntrack.core.timing import turn_seconds
from turntrack.models.bundle import Bundle
from turntrack_training.chain import Array, Layout
from turntrack_training.corpus import Corpus, Dialogue
from turntrack_training.reporting.chance import LEAST_CALLS
from turntrack_training.reporting.replay import Replay

NO_TOPIC = "No topic"
_SAMPLED_CALLS = 1000
_TRUE = (True, "true", "True", "TRUE")  # as JSON and tables write it


class CallTable:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.layout = Layout(np.array([len(dialogue.utterances) for dialogue in corpus]))
        by_call = (turn_seconds(d.utterances) or [0.0] * len(d.utterances) for d in corpus)
        self.turn_seconds = np.fromiter(chain.from_iterable(by_call), float)
        # A call whose turns all bear one time has a date, but no length.
        totals = zip(corpus, self.layout.total(self.turn_seconds).tolist(), strict=True)
        self.seconds = np.array([dialogue.seconds or total or np.nan for dialogue, total in totals])
        self.days = np.array([_day_of(dialogue) for dialogue in corpus])  # ordinals; 0 without a timestamp
        self.has_guessed_roles = np.array([(d.utterances[-1].meta or {}).get(GUESSED_ROLES) in _TRUE for d in corpus])

    def __len__(self) -> int:
        return len(self.corpus)

    def turns_of(self, call: int) -> slice:
        return slice(self.layout.first[call], self.layout.last[call] + 1)

    def having(self, turns: Array) -> Array:
        """The calls that have any of these turns, which are a mask or a list of rows."""
        return np.unique(self.layout.owner[turns])

    def with_any(self, turns: Array) -> Array:
        """[call]: whether it has any of these turns."""
        return np.bincount(self.layout.owner[turns], minlength=len(self)) > 0

    def answerer(self, call: int) -> str:
        """The speaker whose turns stand on the right of a transcript: the agent, or else whoever speaks second."""
        speakers = list(dict.fromkeys(said.speaker for said in self.corpus[call].utterances))
        return "agent" if "agent" in speakers or len(speakers) == 1 else speakers[1]

    def sample(self) -> Corpus:
        return self.corpus[:: 1 + len(self) // _SAMPLED_CALLS]


def _day_of(dialogue: Dialogue) -> int:
    stamp = next((said.timestamp for said in dialogue.utterances if said.timestamp is not None), None)
    return 0 if stamp is None else _date_of(stamp).toordinal()


def _date_of(stamp: Timestamp) -> date:
    """The date where the call took place, if the timestamp is written in that zone."""
    if isinstance(stamp, str) and stamp[4:5] == "-":
        return date.fromisoformat(stamp[:10])
    return datetime.fromtimestamp(epoch_seconds(stamp), UTC).date()


class Topics:
    """The settled reading. `names` are the reasons for calling, the commonest first, so no OPEN, CLOSE or O.

    UNFAMILIAR counts as one. So does NO_TOPIC, which takes all the turns of a call that has no other.
    """

    def __init__(self, calls: CallTable, tags: list[str], unfamiliar: Array | None, least_turns: int = 1) -> None:
        self.tags, self.least_turns = tags, least_turns
        shown: list[str] = []
        reasons, main = [], []
        for turns in map(calls.turns_of, range(len(calls))):
            outline, subjects = outline_of(tags[turns], None if unfamiliar is None else unfamiliar[turns].tolist())
            shown += subjects
            reasons.append(outline.subjects(least_turns) or [NO_TOPIC])
            main.append(outline.main_subject or NO_TOPIC)
        self.shown = np.array(shown, object)  # [turn]; empty under the tag O

        spread = Counter(chain.from_iterable(reasons))
        self.names: list[str] = sorted(spread, key=lambda topic: (-spread[topic], topic))
        columns = {topic: column for column, topic in enumerate(self.names)}
        self.is_known = np.array([topic not in (UNFAMILIAR, NO_TOPIC) for topic in self.names])  # [topic]
        self.main = np.array([columns[topic] for topic in main])  # [call]
        owner = calls.layout.owner
        by_turn = zip(shown, owner.tolist(), strict=True)
        self.columns = np.array([columns[topic] if topic in reasons[call] else -1 for topic, call in by_turn])  # [turn]
        if NO_TOPIC in columns:
            self.columns[self.main[owner] == columns[NO_TOPIC]] = columns[NO_TOPIC]

        on_topic = self.columns >= 0
        cells = owner[on_topic], self.columns[on_topic]
        self.turns = np.zeros((len(calls), len(self.names)), np.int32)  # [call, topic]
        self.seconds = np.zeros(self.turns.shape, np.float32)
        np.add.at(self.turns, cells, 1)
        np.add.at(self.seconds, cells, calls.turn_seconds[on_topic])
        self.seconds[np.isnan(calls.seconds)] = np.nan
        self.has = self.turns > 0

    @classmethod
    def of(cls, calls: CallTable, replay: Replay) -> "Topics":
        assert replay.manifest.topics
        unfamiliar = np.array(replay.unfamiliar) if replay.unfamiliar else None
        return cls(calls, replay.tags, unfamiliar, replay.manifest.topics.least_turns)

    @classmethod
    def read(cls, calls: CallTable, bundle: Bundle) -> "Topics":
        return cls.of(calls, Replay(calls.corpus, bundle))

    @property
    def reasons(self) -> Array:
        """[call, topic]. Unfamiliar counts only as a main topic, since an outburst is often unfamiliar by itself."""
        return np.asarray((self.has & self.is_known) | np.eye(len(self.names), dtype=bool)[self.main])

    def strata(self) -> Array:
        """[call]: a number that calls share if they have the same topics, or where few have, the same main topic."""
        _, mix, sizes = np.unique(np.packbits(self.reasons, axis=1), axis=0, return_inverse=True, return_counts=True)
        mix = mix.ravel()
        return np.where(sizes[mix] >= LEAST_CALLS, len(self.names) + mix, self.main)

    @property
    def is_unknown_turn(self) -> Array:
        """[turn]: whether it is unfamiliar, tagged O, or in a call without a topic."""
        has_no_known_column = (self.columns >= 0) & ~self.is_known[self.columns]
        return np.asarray((self.shown == "") | (self.shown == UNFAMILIAR) | has_no_known_column)

    def order_in(self, turns: slice) -> list[int]:
        """The topics that one call went through, as columns."""
        return [column for column, _ in groupby(column for column in self.columns[turns].tolist() if column >= 0)]
