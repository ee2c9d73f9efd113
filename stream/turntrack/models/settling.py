"""Settles topic tags: after each turn, the likeliest well-formed tags for it and the eight turns before it.

Those nine turns are the turn's window. The reply often shows what a turn was about. A model with lag heads says so
itself, by tagging recent turns again. Any other shows it by an I tag that its own earlier tags do not allow.

Most turns change nothing: the likeliest tag at each place is the one that the call already has. Only the others are
decoded.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from turntrack.core.outline import Outline
from turntrack.core.parts import State
from turntrack.core.reading import HORIZON, is_unfamiliar
from turntrack.core.session import Carry, Recent, Session, Turn, WindowTurn, extend_segments
from turntrack.core.updates import Revision, Segment, Summary, TopicUpdate
from turntrack.models.waves import Array, as_bytes, from_bytes

WINDOW = HORIZON + 1
_CHUNK = 512  # windows at a time, which keeps them in the processor's cache
_OPEN_BITS = (1 << HORIZON) - 1
_FLOOR = np.float32(1e-6)  # so that no path is impossible, however sure the model is
_HEAD = np.array(WINDOW, "<f4").tobytes()  # the stored evidence begins with the size of a window
_OUTLINE = State(Outline)

Reading = tuple[list[str], list[str], list[float]]  # of some turns: their tags, topics, and each topic's probability


class Settler:
    def __init__(self, tags: Sequence[str], lags: int, model: str, late_beginning: float) -> None:
        self._model, self.late_beginning = model, np.float32(late_beginning)
        topics = ["", *(tag[2:] for tag in tags if tag[0] == "B")]  # the first stands for O
        # Here the tags are in two halves: each topic's B, and then each topic's I.
        self.tags = np.array([f"{kind}-{topic}" if topic else "O" for kind in "BI" for topic in topics], object)
        self.topics = np.array(topics * 2, object)
        self.columns = np.array([tags.index(tag) for tag in self.tags])
        self.topic_ids = {topic: index for index, topic in enumerate(topics)}
        self._row_bytes = 4 * len(tags)
        self._kept_bytes = (HORIZON - lags) * self._row_bytes  # of the turns that no lag head will tag again

    def settle(self, turns: list[Turn], newest: Array, updates: list[TopicUpdate]) -> None:
        """Give each update its revisions. `newest` is [turn, place, tag], and a turn itself has the last place."""
        for start in range(0, len(turns), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            self._settle(turns[chunk], Windows(self, self._slide(turns[chunk], newest[chunk])), updates[chunk])

    def _slide(self, turns: list[Turn], newest: Array) -> Array:
        """Move each call's window on. Gives the probabilities in each turn's window, as [turn, place, tag]."""
        windows, onward = [], slice(self._row_bytes, self._row_bytes + self._kept_bytes)
        for turn, rows in zip(turns, as_bytes(newest), strict=True):
            settling = turn.session.settling
            if settling.evidence.model != self._model:  # what another model has said stands as it is
                turn.recent = _close(turn.session, turn.number, turn.earlier)
                _OUTLINE.within(turn.session.parts, "outline")  # without one, the record would read as an old one
                settling.evidence = Carry(self._model, _HEAD + bytes(self._kept_bytes))
            window = settling.evidence.values[len(_HEAD) :] + rows
            settling.evidence.values = _HEAD + window[onward]
            windows.append(window)
        return from_bytes(windows).reshape(len(turns), WINDOW, -1)

    def _settle(self, turns: list[Turn], windows: "Windows", updates: list[TopicUpdate]) -> None:
        for row, (tags, topics, likelihoods) in enumerate(windows.likeliest()):
            turn, update = turns[row], updates[row]
            settling = turn.session.settling
            before = [*settling.open_tags, update.tag]
            size = len(before)
            if size < WINDOW:
                tags, topics, likelihoods = tags[-size:], topics[-size:], likelihoods[-size:]
            previous_topic = topics[-2] if size > 1 else settling.topic
            if tags != before or (update.tag[0] == "I" and update.topic != previous_topic):
                tags, topics, likelihoods = windows.decode(row, size, settling.topic)
                pairs = enumerate(zip(before, tags, strict=True), turn.number + 1 - size)
                update.revised = [Revision(number, new) for number, (old, new) in pairs if new != old] or None
            unfamiliar = _unfamiliar_bits(settling.unfamiliar, update, size)
            _keep(turn, Recent(tags, topics, likelihoods, unfamiliar, final=1 if size == WINDOW else 0))


class Windows:
    """The windows of a batch's turns. It only multiplies and compares, so a result is the same in any batch."""

    def __init__(self, settler: Settler, probabilities: Array) -> None:
        self._settler, self._count = settler, len(settler.topic_ids)
        self._scores = probabilities.take(settler.columns, axis=2) + _FLOOR  # [turn, place, tag]
        begin, inside = self._scores[..., : self._count], self._scores[..., self._count :]
        inside[..., 0] = 0  # O has no inside
        self._likelihoods = begin + inside  # [turn, place, topic]
        earlier = self._likelihoods[:, :-1]
        np.maximum(earlier, inside[:, 1:], out=earlier)  # an I tag is as much a claim about the turn before
        # An I tag that nothing leads up to still names a topic, so some of its probability goes to that topic's B.
        begin += settler.late_beginning * inside

    def likeliest(self) -> Iterator[Reading]:
        """For each window, the likeliest tag at each place. Where these are well formed, no other reading is better."""
        tags = self._scores.argmax(2)
        places = np.arange(0, self._likelihoods.size, self._count).reshape(tags.shape)
        likelihoods = self._likelihoods.take(places + tags % self._count)
        columns = self._settler.tags.take(tags), self._settler.topics.take(tags), likelihoods
        return zip(*(column.tolist() for column in columns), strict=True)

    def decode(self, row: int, size: int, topic_before: str) -> Reading:
        """The best well-formed reading of the last `size` places of one window."""
        topic, tags, likelihoods = self._settler.topic_ids.get(topic_before, 0), [], []
        for place in range(WINDOW - size, WINDOW):
            tags.append(self._choices.item(place, topic, row))
            topic = tags[-1] % self._count
            likelihoods.append(self._likelihoods.item(row, place, topic))
        return self._settler.tags.take(tags).tolist(), self._settler.topics.take(tags).tolist(), likelihoods

    @cached_property
    def _choices(self) -> Array:
        """Made for all the windows once one needs it, since one costs nearly as much as a hundred."""
        return best_tags(self._scores.transpose(1, 2, 0))


def best_tags(scores: Array) -> Array:
    """Viterbi decoding from the last place back, in which a B tag may follow any tag, and an I tag only its own topic.

    `scores` is [place, tag, window], with each topic's B and then each topic's I. Gives the best tag for each place
    after each topic, as [place, topic before, window].
    """
    places, tags, windows = scores.shape
    paths = scores.astype(float, order="C").reshape(places, 2, tags // 2, windows)  # a tag's score, times the rest's
    begin, inside = paths[:, 0], paths[:, 1]
    for place in range(places - 1, 0, -1):
        paths[place - 1] *= np.maximum(inside[place], np.maximum.reduce(begin[place]))
    stays = inside > begin.max(1, keepdims=True)
    return np.where(stays, np.arange(tags // 2, tags)[:, None], begin.argmax(1, keepdims=True))


def _unfamiliar_bits(earlier: int, update: TopicUpdate, size: int) -> int:
    """A bit for each turn of the window, the newest's lowest. `unfamiliar_since` stays only if it is news."""
    bits = earlier << 1 | is_unfamiliar(update.unfamiliar)
    if update.unfamiliar_since is None:
        return bits
    # Final turns stay as they are, and one odd turn is too little to take earlier ones with it.
    back = min(update.turn - update.unfamiliar_since, size - 1) if earlier & 1 else 0
    stretch = (2 << back) - 1
    update.unfamiliar_since = update.turn - back if stretch & ~bits else None
    return bits | stretch


def _keep(turn: Turn, recent: Recent) -> None:
    """Make it the call's reading. The oldest turn of a full window becomes final."""
    settling = turn.session.settling
    settling.open_tags, settling.likelihoods = recent.tags[recent.final :], recent.likelihoods[recent.final :]
    settling.unfamiliar = recent.unfamiliar & _OPEN_BITS
    if recent.final:
        speaker = turn.earlier[-HORIZON][0]
        _make_final(turn.session, recent.tags[0], turn.number - HORIZON, speaker, recent.unfamiliar > _OPEN_BITS)
    if closed := turn.recent:  # the rules have yet to see the turns that were made final for a new model
        tags, topics = closed.tags + recent.tags, closed.topics + recent.topics
        unfamiliar = closed.unfamiliar << 1 | recent.unfamiliar
        recent = Recent(tags, topics, closed.likelihoods + recent.likelihoods, unfamiliar, closed.final)
    turn.recent = recent


def _make_final(session: Session, tag: str, number: int, speaker: str, unfamiliar: bool) -> None:
    _OUTLINE.within(session.parts, "outline").add(tag, unfamiliar)
    session.settling.topic = tag[2:]
    if extend_segments(session.settling.segments, tag, number, speaker):
        session.note_cut("settled_segments")


def _close(session: Session, turns: int, window: Sequence[WindowTurn]) -> Recent:
    """Make every open tag final. They are those of the last of the call's `turns`, as is the `window`."""
    settling = session.settling
    tags = settling.open_tags
    closed = Recent(tags, [tag[2:] for tag in tags], settling.likelihoods, settling.unfamiliar, len(tags))
    for back, tag in enumerate(tags, -len(tags)):
        _make_final(session, tag, turns + back, window[back][0], not closed.is_familiar(len(tags) + back))
    settling.open_tags, settling.likelihoods, settling.unfamiliar = [], [], 0
    return closed


def sum_up(session: Session, summary: Summary, least_turns: int) -> None:
    _close(session, session.turns, session.window)
    summary.revised = []  # the call's last update has had all that there is to know
    summary.settled_segments = [Segment(*segment) for segment in session.settling.segments]
    outline = _OUTLINE.within(session.parts, "outline")
    outline.finish()
    summary.main_topic, summary.topics = outline.main_topic, outline.topics(least_turns)
    if session.totals.judged_turns and not session.totals.is_partial:
        summary.unfamiliar = round(outline.unfamiliar_turns / session.totals.judged_turns, 4)
