"""Settles topic tags: after each turn, the likeliest well-formed tags for it and the eight turns before it.

Those nine turns are the turn's window. The reply often shows what a turn was about. A model with lag heads says so
itself, by tagging recent turns again. Any other shows it by an I tag that its own earlier tags do not allow.

Most turns change nothing: the likeliest tag at each place is the one that the call already has. Only the others are
decoded.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from turntrack.core.outline import Outline
from turntrack.core.parts import StoredType
from turntrack.core.reading import HORIZON, UNFAMILIAR_FROM
from turntrack.core.session import Recent, Session, Turn, WindowTurn, extend_segments
from turntrack.core.updates import Revision, Segment, Summary, TopicUpdate
from turntrack.models.waves import Array, as_bytes, from_bytes

WINDOW = HORIZON + 1
_CHUNK = 512  # windows at a time, which keeps them in the processor's cache
_OPEN_BITS = (1 << HORIZON) - 1
_FLOOR = np.float32(1e-6)  # so that no path is impossible, however sure the model is
_HEAD = np.array(WINDOW, "<f4").tobytes()  # the stored evidence begins with the size of a window
_OUTLINE = StoredType(Outline)

_Tagging = tuple[list[str], list[str], list[float]]  # of some turns: their tags, topics, and each topic's probability


class Settler:
    def __init__(self, tags: Sequence[str], lags: int, model: str, late_beginning: float) -> None:
        self._model, self._late_beginning = model, np.float32(late_beginning)
        self._tags = _Tags(tags)
        self._row_bytes = 4 * len(tags)
        self._kept_bytes = (HORIZON - lags) * self._row_bytes  # of the turns that no lag head will tag again

    def settle(self, turns: list[Turn], newest: Array, updates: list[TopicUpdate]) -> None:
        """Give each update its revisions. `newest` is [turn, place, tag], and a turn itself has the last place."""
        for start in range(0, len(turns), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            windows = _Windows(self._slide(turns[chunk], newest[chunk]), self._tags, self._late_beginning)
            _read(turns[chunk], windows, updates[chunk])

    def _slide(self, turns: list[Turn], newest: Array) -> Array:
        """Move each call's window on. Gives the probabilities in each turn's window, as [turn, place, tag]."""
        windows, onward = [], slice(self._row_bytes, self._row_bytes + self._kept_bytes)
        for turn, rows in zip(turns, as_bytes(newest), strict=True):
            evidence = turn.session.settling.evidence
            if evidence.model != self._model:  # what another model has said stands as it is
                turn.recent = _close(turn.session, turn.number, turn.earlier)
                evidence.model, evidence.values = self._model, _HEAD + bytes(self._kept_bytes)
                _OUTLINE.within(turn.session.parts, "outline")  # without one, the record would read as an old one
            window = evidence.values[len(_HEAD) :] + rows
            evidence.values = _HEAD + window[onward]
            windows.append(window)
        return from_bytes(windows).reshape(len(turns), WINDOW, -1)


class _Tags:
    """A model's tags in two halves: each topic's B, and then each topic's I. The first topic stands for O."""

    def __init__(self, tags: Sequence[str]) -> None:
        topics = ["", *(tag[2:] for tag in tags if tag[0] == "B")]
        self.names = np.array([f"{kind}-{topic}" if topic else "O" for kind in "BI" for topic in topics], object)
        self.by_topic: list[list[str]] = self.names.reshape(2, -1).T.tolist()  # its B and its I
        self.topics = np.array(topics * 2, object)
        self.columns = np.array([tags.index(tag) for tag in self.names])  # in the model's own order
        self.topic_ids = {topic: index for index, topic in enumerate(topics)}


class _Windows:
    """The windows of a batch's turns. No sum spans windows, so a result is the same to the last bit in any batch."""

    def __init__(self, probabilities: Array, tags: _Tags, late_beginning: np.float32) -> None:
        self._tags, self._topics = tags, len(tags.topic_ids)
        self._scores = probabilities.T.take(tags.columns, axis=0) + _FLOOR  # [tag, place, turn]
        begin, inside = self._scores[: self._topics], self._scores[self._topics :]
        inside[0] = 0  # O has no inside
        self._likelihoods = begin + inside  # [topic, place, turn]
        earlier = self._likelihoods[:, :-1]
        np.maximum(earlier, inside[:, 1:], out=earlier)  # an I tag is as much a claim about the turn before
        # An I tag that nothing leads up to still names a topic, so some of its probability goes to that topic's B.
        begin += late_beginning * inside

    def likeliest(self) -> Iterator[_Tagging]:
        """For each window, the likeliest tag at each place. Where these are well formed, no other reading is better."""
        tags = self._scores.argmax(0)  # [place, turn]
        cells = tags * tags.size + np.arange(tags.size).reshape(tags.shape)
        likelihoods = self._likelihoods.take(cells, mode="wrap")  # an I tag wraps round to its topic
        names, topics = self._tags.names.take(tags), self._tags.topics.take(tags)
        return zip(names.T.tolist(), topics.T.tolist(), likelihoods.T.tolist(), strict=True)

    def decode(self, row: int, size: int, topic_before: str) -> _Tagging:
        """The best well-formed reading of the last `size` places of one window."""
        beginnings, stays, chances = self._paths
        topic, tags, topics, likelihoods = self._tags.topic_ids.get(topic_before, 0), [], [], []
        for place in range(WINDOW - size, WINDOW):
            if not (is_inside := stays[topic, place, row]):
                topic = beginnings[place, row]
            tags.append(self._tags.by_topic[topic][is_inside])
            topics.append(tags[-1][2:])
            likelihoods.append(chances[topic, place, row])
        return tags, topics, likelihoods

    @cached_property
    def _paths(self) -> tuple[Any, ...]:
        """Made for all the windows once one needs it. A memoryview gives single values faster than an array does."""
        return tuple(array.data for array in (*best_paths(self._scores), self._likelihoods))


def best_paths(scores: Array) -> tuple[Array, Array]:
    """Viterbi decoding from the last place back, in which a B tag may follow any tag, and an I tag only its own topic.

    `scores` is [tag, place, window], with each topic's B and then each topic's I. Gives the best topic to begin at
    each [place, window], and for each [topic, place, window] whether a call on that topic does better to stay on it.
    """
    paths = scores.reshape(2, -1, *scores.shape[1:]).astype(float)  # in which no path's product underflows
    begin, inside = paths
    for later, earlier in pairwise(paths.transpose(2, 0, 1, 3)[::-1]):
        earlier *= np.maximum(later[1], np.maximum.reduce(later[0]))
    return begin.argmax(0), inside > np.maximum.reduce(begin)


def _read(turns: list[Turn], windows: _Windows, updates: list[TopicUpdate]) -> None:
    """Make each window's best reading its call's. The oldest turn of a full window becomes final."""
    for row, (tags, topics, likelihoods) in enumerate(windows.likeliest()):
        turn, update = turns[row], updates[row]
        settling = turn.session.settling
        before = [*settling.open_tags, update.tag]
        size = len(before)
        if size < WINDOW:
            tags, topics, likelihoods = tags[-size:], topics[-size:], likelihoods[-size:]
        if tags != before or (update.topic != (topics[-2] if size > 1 else settling.topic) and update.tag[0] == "I"):
            tags, topics, likelihoods = windows.decode(row, size, settling.topic)
            pairs = enumerate(zip(before, tags, strict=True), turn.number + 1 - size)
            update.revised = [Revision(number, new) for number, (old, new) in pairs if new != old] or None

        unfamiliar = settling.unfamiliar << 1  # a bit for each turn, of which the lowest is the newest's
        if (update.unfamiliar or 0.0) >= UNFAMILIAR_FROM:
            unfamiliar = _with_unfamiliar_stretch(unfamiliar | 1, update, size)
        recent = Recent(tags, topics, likelihoods, unfamiliar, 1 if size == WINDOW else 0)
        turn.recent = _after(turn.recent, recent) if turn.recent else recent
        settling.open_tags, settling.likelihoods = tags[recent.final :], likelihoods[recent.final :]
        settling.unfamiliar = unfamiliar & _OPEN_BITS
        if recent.final:
            speaker, is_odd = turn.earlier[-HORIZON][0], unfamiliar > _OPEN_BITS
            _make_final(turn.session, tags[0], likelihoods[0], turn.number - HORIZON, speaker, is_odd)


def _with_unfamiliar_stretch(bits: int, update: TopicUpdate, size: int) -> int:
    """Set the bits of the turns since such a subject was named. `unfamiliar_since` stays only if that is news."""
    if update.unfamiliar_since is None:
        return bits
    # Final turns stay as they are, and one odd turn is too little to take earlier ones with it.
    back = min(update.turn - update.unfamiliar_since, size - 1) if bits & 2 else 0
    stretch = (2 << back) - 1
    update.unfamiliar_since = update.turn - back if stretch & ~bits else None
    return bits | stretch


def _after(closed: Recent, recent: Recent) -> Recent:
    """The first reading under a new model, after the turns that were made final for it, which the rules must see."""
    unfamiliar = closed.unfamiliar << 1 | recent.unfamiliar
    tags, topics = closed.tags + recent.tags, closed.topics + recent.topics
    return Recent(tags, topics, closed.likelihoods + recent.likelihoods, unfamiliar, closed.final)


def _make_final(session: Session, tag: str, likelihood: float, number: int, speaker: str, unfamiliar: bool) -> None:
    _OUTLINE.within(session.parts, "outline").add(tag, unfamiliar)
    settling = session.settling
    settling.topic = topic = tag[2:]
    if not unfamiliar:
        turns, total = settling.certainty.get(topic, (0, 0.0))
        settling.certainty[topic] = turns + 1, total + likelihood
    if extend_segments(settling.segments, tag, number, speaker):
        session.note_cut("settled_segments")


def _close(session: Session, turns: int, window: Sequence[WindowTurn]) -> Recent:
    """Make every open tag final. They are those of the last of the call's `turns`, as is the `window`."""
    settling = session.settling
    tags = settling.open_tags
    closed = Recent(tags, [tag[2:] for tag in tags], settling.likelihoods, settling.unfamiliar, len(tags))
    for back, tag in enumerate(tags, -len(tags)):
        is_odd = not closed.is_familiar(len(tags) + back)
        _make_final(session, tag, closed.likelihoods[back], turns + back, window[back][0], is_odd)
    settling.open_tags, settling.likelihoods, settling.unfamiliar = [], [], 0
    return closed


def sum_up(session: Session, summary: Summary, least_turns: int) -> None:
    _close(session, session.turns, session.window)
    summary.revised = []  # the call's last update has had all that there is to know
    summary.settled_segments = [Segment(*segment) for segment in session.settling.segments]
    outline = _OUTLINE.within(session.parts, "outline")
    outline.finish()
    summary.main_topic, summary.topics = outline.main_topic, outline.topics(least_turns)
    if summary.main_topic and (certainty := session.settling.certainty.get(summary.main_topic)):
        summary.confidence = round(min(1.0, certainty[1] / certainty[0]), 4)
    if session.totals.judged_turns:
        summary.unfamiliar = round(outline.unfamiliar_turns / session.totals.judged_turns, 4)
