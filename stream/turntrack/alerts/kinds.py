"""The kinds of rule: what each may say, and when it fires. Whatever a rule remembers is in the session.

A rule about a topic follows the settled reading, so it keeps apart what final turns have shown and what the open
ones show for now.
"""

import math
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from operator import ne
from typing import Any, Literal, Self
from zlib import crc32

import msgspec
from pydantic import Field, model_validator

from turntrack.alerts.subjects import ANY, Listener, Moment, Phrased, Placed, Sighting
from turntrack.core.events import Meta
from turntrack.core.parts import StoredType
from turntrack.core.reading import UNFAMILIAR_FROM
from turntrack.core.session import Recent, Session, Turn

_Scalar = str | int | float | bool
_Place = str | int  # a topic or a state


class _Stay(msgspec.Struct, array_like=True, gc=False):
    place: str | None = None
    turns: int = 0
    since: float | None = None


class _Streak(msgspec.Struct, array_like=True, gc=False):
    turns: int = 0


class _OpenStep(msgspec.Struct, array_like=True, gc=False):
    is_taken: bool = False  # by a turn that may yet be revised


class _Race(msgspec.Struct, array_like=True, gc=False):
    """Between a step and its deadlines."""

    began: float | None = None  # when the first turn came
    step: Sighting | None = None
    cue: Sighting | None = None  # of what the step must come before
    late_from: int | None = None  # the first turn at which the step would be too late

    @property
    def is_lost(self) -> bool:
        taken = self.step.turn if self.step else math.inf
        is_late = self.late_from is not None and taken >= self.late_from
        return is_late or (self.cue is not None and taken > self.cue.turn)


class Scope(msgspec.Struct, array_like=True, gc=False):
    """What a rule with `only_if` knows of a call."""

    seen: Sighting | None = None  # of what `only_if` names
    held_from: int | None = None  # the turn at which the rule would have fired without it
    phrase: str | None = None  # that was said then
    last_turn: int = -1  # that the rule has seen


# What the rules keep in `Session.progress`.
FOLLOWED = "followed"  # the fingerprints of the `missed` rules that were there at the call's first turn
_STAY, _STREAK, _OPEN_STEP, _RACE = StoredType(_Stay), StoredType(_Streak), StoredType(_OpenStep), StoredType(_Race)
_TIMES, _VISITS, _SURPRISES = StoredType(list[float | None]), StoredType(list[_Place]), StoredType(list[float])
_SCOPE = StoredType(Scope)


class _Rule(Listener):
    name: str = Field(min_length=1, max_length=80)
    message: str = Field("", max_length=500)
    severity: Literal["info", "warning", "critical"] = "warning"
    meta: dict[str, _Scalar | list[_Scalar]] = Field(default_factory=dict)
    only_if: Moment | None = None

    @cached_property
    def cautions(self) -> list[str]:
        """Why its alerts may be wrong. They come from the bundle, and are no key of a rules file."""
        return []

    def covers(self, meta: Meta | None) -> bool:
        """Values compare as text, since a queue is 7 in one feed and "7" in the next."""
        return all(
            meta and key in meta and str(meta[key]) in map(str, wanted if isinstance(wanted, list) else [wanted])
            for key, wanted in self.meta.items()
        )

    def applies_to(self, session: Session) -> bool:
        """Whether a call, at its end, is one that the rule could have fired on."""
        return self.covers(session.read_meta()) and self.is_in_scope(session)

    def is_in_scope(self, session: Session) -> bool:
        return self.only_if is None or self.scope(session).seen is not None

    def scope(self, session: Session) -> Scope:
        return _SCOPE.within(session.progress, f"scope {self.key}")

    @property
    def listeners(self) -> list[Listener]:
        """Its parts that each have a speaker, and may have a subject."""
        return [self, self.only_if] if self.only_if else [self]

    @property
    def signals(self) -> list[str]:
        return [part.signal for part in self.listeners if isinstance(part, Phrased) and part.signal]

    @cached_property
    def needs_only_speech(self) -> bool:
        """Whether it can pass over every turn that has no rule's phrase or signal."""
        return all(isinstance(part, Phrased) and (part.phrases or part.signal) for part in self.listeners)

    def woken_by(self, turns: list[Turn]) -> Iterable[Turn]:
        """The turns of a batch that may matter to it. Each is handled before the next is asked for."""
        return turns

    def fires(self, turn: Turn) -> bool:
        """A turn comes here whoever spoke it, since a reply may settle the turn before."""
        return False

    @cached_property
    def key(self) -> str:
        """Has the kind in it, so that a rule which is rewritten does not read what the old one noted."""
        return f"{getattr(self, 'when', '')}:{self.name}"

    @cached_property
    def open_key(self) -> str:
        """For what it notes of the turns that are still open."""
        return f"open {self.key}"


class Entered(_Rule, Placed):
    when: Literal["entered"]

    def woken_by(self, turns: list[Turn]) -> Iterable[Turn]:
        topic = self.topic
        return turns if topic in (None, ANY) else (t for t in turns if t.recent and topic in t.recent.topics)

    def fires(self, turn: Turn) -> bool:
        if self.topic is None:
            return self.hears(turn.speaker) and self.place(turn) is not None
        return self.first_place(turn) is not None


class Said(_Rule, Phrased):
    when: Literal["said"]

    def fires(self, turn: Turn) -> bool:
        return self.said(turn)


class Stuck(_Rule, Placed):
    when: Literal["stuck"]
    turns: int | None = Field(None, ge=2)
    seconds: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.turns is None and self.seconds is None:
            raise ValueError("give turns, seconds or both")
        return self

    def applies_to(self, session: Session) -> bool:
        return (self.turns is not None or session.time is not None) and super().applies_to(session)

    def woken_by(self, turns: list[Turn]) -> Iterable[Turn]:
        topic, key = self.topic, self.key
        if topic in (None, ANY) or self.seconds:
            return turns
        return (t for t in turns if key in t.session.progress or (t.recent and topic in t.recent.topics))

    def fires(self, turn: Turn) -> bool:
        progress = turn.session.progress
        if self.topic is None:
            return self.hears(turn.speaker) and self._extend(
                _STAY.within(progress, self.key), self.place(turn), turn.time
            )
        recent = turn.recent
        assert recent
        is_elsewhere = self.topic not in recent.topics and self.topic != ANY
        stay, times = _STAY.within(progress, self.key), self._times(turn, len(recent.tags))
        for place in range(recent.final):
            self._extend_by_topic(stay, turn, place, times[place])
        if is_elsewhere and not self.seconds and stay.place is None:
            del progress[self.key]  # so that later turns do not wake it
        open_places = range(recent.final, len(recent.tags))
        if is_elsewhere or (not self.seconds and stay.turns + len(open_places) < (self.turns or 0)):
            return False
        stay = copy(stay)  # the open turns may yet be revised
        return any(self._extend_by_topic(stay, turn, place, times[place]) for place in open_places)

    def _times(self, turn: Turn, count: int) -> list[float | None]:
        """Of the call's last turns, as far as this rule has seen them."""
        if not self.seconds:
            return [None] * count
        earlier = _TIMES.restore(turn.session.progress.get(self.open_key))
        turn.session.progress[self.open_key] = times = [*[None] * count, *earlier, turn.time][-count:]
        return times

    def _extend_by_topic(self, stay: _Stay, turn: Turn, place: int, time: float | None) -> bool:
        """A turn that does not count neither lengthens a stay nor ends it, but it may start the stay's clock."""
        assert turn.recent
        if (topic := self.counts_as(turn, place)) is not None:
            return self._extend(stay, topic if self.names(topic) else None, time)
        if self.seconds and not (stay.turns or self.speaker) and (likely := turn.recent.topics[place]) != stay.place:
            stay.place, stay.since = (likely, time) if self.names(likely) else (None, None)
        return False

    def _extend(self, stay: _Stay, place: str | None, time: float | None) -> bool:
        """Add a turn to the stay, or begin another. Gives whether it is now too long."""
        if stay.place != place:
            stay.place, stay.turns, stay.since = place, 0, None
        if place is None:
            return False
        stay.turns += 1
        if stay.since is None:
            stay.since = time
        if self.seconds and time is not None and stay.since is not None and time - stay.since >= self.seconds:
            return True
        return bool(self.turns and stay.turns >= self.turns)


class Loop(_Rule, Placed):
    when: Literal["loop"]
    times: int = Field(3, ge=2)
    within: int = Field(12, ge=3, le=64)

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if 2 * self.times - 1 > self.within:
            raise ValueError(f"{self.times} visits need `within` of at least {2 * self.times - 1}")
        return self

    def woken_by(self, turns: list[Turn]) -> Iterable[Turn]:
        return turns if self.topic is None else filter(self._may_move, turns)

    def _may_move(self, turn: Turn) -> bool:
        """Whether a final turn may add a visit, or the call has changed topic often enough for a loop."""
        assert turn.recent
        topics, final = turn.recent.topics, turn.recent.final
        visits: Any = turn.session.progress.get(self.key, ())
        staying = topics.count(visits[-1]) if visits else 0
        if staying == len(topics):
            return False
        if final and not (staying and topics[:final].count(visits[-1]) == final):
            return True
        return len(visits) + sum(map(ne, topics, topics[1:])) >= 2 * self.times - 2

    def fires(self, turn: Turn) -> bool:
        visits = _VISITS.within(turn.session.progress, self.key)
        if self.topic is None:
            return self.hears(turn.speaker) and self._returns(visits, turn.state) and self.place(turn) is not None

        recent = turn.recent
        assert recent
        for place in range(recent.final):
            if not visits or visits[-1] != recent.topics[place]:
                self._returns(visits, self._visit(turn, place))
        if not self._may_return(visits, recent):
            return False
        visits = list(visits)  # the open turns may yet be revised
        topics = (self._visit(turn, place) for place in range(recent.final, len(recent.tags)))
        return any(self._returns(visits, topic) and self.names(topic) for topic in topics)

    def _may_return(self, visits: list[_Place], recent: Recent) -> bool:
        """A quick test that spares most turns the full count."""
        for topic in set(recent.topics):
            goes_on = recent.topics[0] == topic and recent.tags[0][0] == "I" and visits[-1:] != [topic]
            if visits.count(topic) + goes_on + recent.tags.count(f"B-{topic}") >= self.times:
                return True
        return False

    def _visit(self, turn: Turn, place: int) -> str | None:
        """The topic that a place counts for. A segment of one turn is a flicker, and no visit."""
        assert turn.recent
        tags = turn.recent.tags
        is_flicker = tags[place][0] == "B" and place + 1 < len(tags) and tags[place + 1][0] != "I"
        return None if self.confidence and is_flicker else self.counts_as(turn, place) or None

    def _returns(self, visits: list[_Place], place: _Place | None) -> bool:
        """Note a turn's place. Gives whether that begins one visit too many."""
        if place is None or (visits and visits[-1] == place):
            return False
        visits.append(place)
        del visits[: -self.within]
        return visits.count(place) >= self.times


class Unusual(_Rule):
    when: Literal["unusual"]
    surprise: float = Field(4.0, gt=0)
    turns: int = Field(4, ge=1, le=64)

    def fires(self, turn: Turn) -> bool:
        if self.speaker and not self.hears(turn.speaker):
            return False
        recent = _SURPRISES.within(turn.session.progress, self.key)
        recent.append(turn.surprise)
        del recent[: -self.turns]
        return len(recent) == self.turns and bool(sum(recent) >= self.surprise * self.turns)


class Unfamiliar(_Rule):
    """Fires when so many turns in a row are about something that the model was not trained on."""

    when: Literal["unfamiliar"]
    confidence: float = Field(UNFAMILIAR_FROM, gt=0, lt=1)
    turns: int = Field(3, ge=1, le=64)

    def woken_by(self, turns: list[Turn]) -> Iterable[Turn]:
        least, key = self.confidence, self.key
        return (turn for turn in turns if (turn.unfamiliar or 0) >= least or key in turn.session.progress)

    def fires(self, turn: Turn) -> bool:
        if self.speaker and not self.hears(turn.speaker):
            return False
        if (turn.unfamiliar or 0) < self.confidence:
            turn.session.progress.pop(self.key, None)
            return False
        streak = _STREAK.within(turn.session.progress, self.key)
        streak.turns += 1
        return streak.turns >= self.turns


class Missed(_Rule, Moment):
    """Fires unless a turn takes the step: at the first turn past a deadline, or else as the call ends."""

    when: Literal["missed"]
    before: Moment | None = None
    turns: int | None = Field(None, ge=1)
    seconds: float | None = Field(None, gt=0)

    @cached_property
    def has_deadline(self) -> bool:
        return self.before is not None or self.has_limit

    @cached_property
    def has_limit(self) -> bool:
        """Whether it has a deadline that every call comes to, if only by ending."""
        return self.turns is not None or self.seconds is not None

    @property
    def listeners(self) -> list[Listener]:
        return [*super().listeners, self.before] if self.before else super().listeners

    @cached_property
    def needs_only_speech(self) -> bool:
        return not self.has_limit and super().needs_only_speech

    @cached_property
    def fingerprint(self) -> int:
        """Changes with the rule's name, with what counts as its step, and with how it notes that step."""
        step = self.name, self.speaker, self.topic, self.state, self.signal, sorted(self.phrases), sorted(self.unless)
        return crc32(msgspec.json.encode([*step, self.has_deadline]))

    def follows(self, session: Session) -> bool:
        """Whether it has seen the call from its first turn. If not, the step may have come before the rule did."""
        followed: Any = session.progress.get(FOLLOWED)  # a worker of an earlier release notes none
        is_followed = followed is None or self.fingerprint in followed
        return is_followed and (not self.has_deadline or self._race_key in session.progress)

    def applies_to(self, session: Session) -> bool:
        if not (self.follows(session) and super().applies_to(session)):
            return False
        return self.has_limit or not self.before or self._race(session).cue is not None

    def begin(self, turn: Turn) -> None:
        if self.has_deadline:
            turn.session.progress[self._race_key] = _Race(turn.time)

    def fires(self, turn: Turn) -> bool:
        if self.has_deadline:
            return self.follows(turn.session) and self._advance(self._race(turn.session), turn).is_lost
        progress = turn.session.progress
        if self.key not in progress:
            seen = self.sighting(turn)
            if seen and seen.is_final:
                progress[self.key] = []
            elif self.topic is not None:
                progress[self.open_key] = _OpenStep(seen is not None)
        return False

    def fires_at_end(self, session: Session) -> bool:
        if not (self.follows(session) and self.is_in_scope(session)):
            return False
        if self.has_deadline:
            race = self._race(session)
            return race.is_lost or (self.has_limit and race.step is None)
        return self.key not in session.progress and not _OPEN_STEP.restore(session.progress.get(self.open_key)).is_taken

    @cached_property
    def _race_key(self) -> str:
        return f"deadline {self.key}"

    def _race(self, session: Session) -> _Race:
        return _RACE.within(session.progress, self._race_key)

    def _advance(self, race: _Race, turn: Turn) -> _Race:
        race.step = self.sighting(turn, race.step)
        if self.before:
            race.cue = self.before.sighting(turn, race.cue)
        if race.late_from is None and self._is_too_late(race, turn):
            race.late_from = turn.number
        return race

    def _is_too_late(self, race: _Race, turn: Turn) -> bool:
        if self.turns is not None and turn.number >= self.turns:
            return True
        if self.seconds is not None and _seconds_into_call(turn, race.began) > self.seconds:
            return True
        has_both = race.step is not None and race.cue is not None and race.step.turn == race.cue.turn == turn.number
        return has_both and self.before is not None and self.is_said_after(self.before, turn)


def _seconds_into_call(turn: Turn, began: float | None) -> float:
    """By the events' own times, so that a late delivery misses no deadline. Without them, by when they came."""
    if turn.elapsed is not None:
        return turn.elapsed
    return 0.0 if turn.time is None or began is None else turn.time - began


class Silence(_Rule):
    """Fires between turns: when the next event or a sweep shows how long it has been."""

    when: Literal["silence"]
    seconds: float = Field(gt=0)

    def applies_to(self, session: Session) -> bool:
        return session.time is not None and super().applies_to(session)
