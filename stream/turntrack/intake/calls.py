"""Which call an event belongs to: ends, idle gaps, repeats and `meta`. The step and every reader ask here."""

import logging
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, MutableMapping
from hashlib import blake2b
from typing import Any

import msgspec

from turntrack.core import timing
from turntrack.core.errors import TurntrackError
from turntrack.core.events import Event, Hangup, LabelledStart, Meta
from turntrack.core.meta import merge_meta
from turntrack.core.session import ID_DIGEST_BYTES, MAX_RECENT_IDS, Session
from turntrack.core.updates import EndReason
from turntrack.intake.preparation import masking_parts

log = logging.getLogger(__name__)
IDLE_SECONDS = 1800.0
HANGUP_SECONDS = 10.0  # after a vendor's end event, for which its recogniser's last words are awaited
CLOSED_SECONDS = 600.0  # after an end event, for which its call's id stays taken
# After an idle end at which a secret was due, for which a service still knows to hide the answer.
UNANSWERED_SECONDS = 86_400.0
# Input without timestamps has no minutes to count, so an ended call is forgotten after this many records.
REMEMBERED_RECORDS = 100_000
TOO_LATE = "the utterance came within ten minutes after its call's end event"
Sessions = MutableMapping[Any, Session]


class Placement(msgspec.Struct, gc=False):
    """Where an event goes. With no `session`, it is dropped."""

    session: Session | None = None
    silence: float = 0.0  # the seconds since the open call's last event
    ended: Session | None = None  # the call that this silence has ended
    refused_by: Session | None = None  # the ended call, for an utterance that came too late


class CallRules:
    """Holds no session. `place` finds or opens an event's call, and `enter` then notes the event in it."""

    def __init__(self, idle_seconds: float = IDLE_SECONDS, remembered_ids: int = MAX_RECENT_IDS) -> None:
        if not idle_seconds > 0:
            raise TurntrackError("the idle time must be more than 0 seconds")
        self._idle_seconds, self._remembered_ids = idle_seconds, remembered_ids

    def place(self, event: Event, time: float | None, origin: object, slot: Hashable, sessions: Sessions) -> Placement:
        """`origin` is the event's place in the input, which names a call that it opens."""
        before, silence, goes_on = sessions.get(slot), 0.0, False
        if before is not None:
            silence = timing.silence_before(before, event, time)
            if _has_ended(before, silence):
                if silence <= CLOSED_SECONDS:
                    return Placement(refused_by=before if event.type == "utterance" else None)
            elif goes_on := silence <= self._idle_seconds or event.type == "end":
                if event.utterance_id is not None and self._is_repeat(before, event):
                    return Placement()
                if not before.ended:
                    return Placement(before, silence)

        name = str(event.session_id)
        call = blake2b(f"{origin} {name}".encode(), digest_size=8).hexdigest()
        sessions[slot] = session = Session(name, call, time=time)
        if before is not None:
            _hand_on(before, session)
            if goes_on:  # the call before was deleted, or was only a hang-up that overtook its words
                session.recent_ids, session.ends_at = before.recent_ids, before.ends_at
        ended = before if before and not before.ended else None
        if event.type == "end":  # nothing to sum up, but late utterances must not open a call
            session.ended = "end"
            _note_hangup(session, event, time)
            return Placement(None, silence, ended)
        self._is_repeat(session, event)  # only to remember its id
        return Placement(session, silence, ended)

    def enter(self, event: Event, time: float | None, slot: Hashable, sessions: Sessions) -> bool:
        """Take in the event's time and `meta`, and an end. Gives whether it was spoken before an earlier turn."""
        session = sessions[slot]
        session.downtime = 0.0
        out_of_order = timing.note_time(session, event)
        if time is not None:
            timing.move_clock(session, event, time)
        if event.meta:
            merged, was_cut = merge_meta(session.read_meta(), event.meta)
            session.meta = msgspec.json.encode(merged)
            if was_cut:
                session.note_cut("meta")
        if event.type == "utterance":
            if session.roles:
                event.speaker = session.roles.get(str(event.speaker), event.speaker)
        elif isinstance(event, LabelledStart):
            session.roles = event.roles
        elif event.type == "end" and not _note_hangup(session, event, time):
            sessions[slot] = closed(session, "end")
        return out_of_order

    def _is_repeat(self, session: Session, event: Event) -> bool:
        """Whether the speaker has used this utterance id lately. Remembers it if not."""
        if event.utterance_id is None or event.type != "utterance":
            return False
        name = f"{str(event.speaker).casefold()}\n{event.utterance_id}"  # each channel may count its ids from 0
        # An empty final repeats the words under its id, but must leave the id free for words that follow.
        names = [name] if event.has_words else [name, f"\n{name}"]
        if session.totals.is_partial:  # the first release kept a hash of the bare id, which cannot be upgraded
            names.insert(0, str(event.utterance_id))
        for name in names:
            digest = blake2b(name.encode(), digest_size=ID_DIGEST_BYTES).digest()
            if digest in session.recent_ids:
                return True
        session.recent_ids = (session.recent_ids + digest)[-self._remembered_ids * ID_DIGEST_BYTES :]
        return False


def _has_ended(session: Session, silence: float) -> bool:
    """Whether an end event has closed the call by then. A vendor's does so only once the wait after it is over."""
    if session.ends_at is None:
        return session.ended == "end"
    return (session.time or 0) + silence > session.ends_at


def _note_hangup(session: Session, end: Event, time: float | None) -> bool:
    """Gives whether the end is a vendor's, which starts a wait. One without a time waits for whatever runs the step."""
    if isinstance(end, Hangup) and session.ends_at is None:
        session.ends_at = math.inf if time is None or session.time is None else session.time + HANGUP_SECONDS
    return isinstance(end, Hangup)


def _hand_on(old: Session, new: Session) -> None:
    """A secret may be given long after it was asked for, so the next call under the id is masked as this one was."""
    new.masking, new.parts, new.roles = old.masking, masking_parts(old), old.roles


def closed(session: Session, reason: EndReason) -> Session:
    """The record that takes an ended call's place."""
    record = Session(session.id, session.call, reason, time=session.time and session.time - session.clock_offset)
    if reason == "idle":
        _hand_on(session, record)
    return record


def deleted(session: Session) -> Session:
    """The record that takes a deleted call's place. It has no words, but knows a retry, and that a secret is due."""
    if session.ended:
        return session
    record = closed(session, "idle")
    record.recent_ids, record.ends_at = session.recent_ids, session.ends_at
    return record


class RecordedCall:
    """A call that a `CallReader` has found. `name` is its session id, with `#2` and so on if that was used before."""

    def __init__(self, session: Session, name: str) -> None:
        self.session, self.name = session, name
        self.meta: Meta | None = None  # so far; it is replaced and never changed, so turns can share it
        self.out_of_order = False  # whether its last event was spoken before an earlier turn

    @property
    def seconds(self) -> float | None:
        return timing.call_seconds(self.session)


class CallReader:
    """Sorts recorded events into calls just as the step does, for readers that need no model."""

    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self.split_ids: set[str] = set()
        self.refused = 0
        self._idle_seconds, self._rules = idle_seconds, CallRules(idle_seconds)
        self._sessions: dict[str, Session] = {}
        self._latest: dict[str, RecordedCall] = {}
        self._ended_at: dict[str, int] = {}
        self._uses: Counter[str] = Counter()
        self._position = 0

    def read(
        self, event: Event, time: float | None, as_written: bool = False, is_first: bool = False
    ) -> RecordedCall | None:
        """The event's call, or None for a repeat, a late utterance or a stray end.

        An event `as_written` is a label file's. No silence parts it from its call, and after an end it opens the next.
        But rows that `track` wrote keep a reused id, so a silence still counts before a turn that `is_first` by number.
        """
        name, sessions = str(event.session_id), self._sessions
        self._position += 1
        ended_at = self._ended_at.get(name)
        if ended_at is not None and (as_written or self._position - ended_at > REMEMBERED_RECORDS):
            del sessions[name]
        is_timed = is_first or not as_written
        placement = self._rules.place(event, time if is_timed else None, self._position, name, sessions)
        self.refused += placement.refused_by is not None
        if placement.ended and not placement.ended.hung_up:
            self.split_ids.add(name)
        session = placement.session
        if session is None:
            if event.type == "end":
                self._ended_at[name] = self._position
            return None

        call = self._latest.get(name)
        if call is None or call.session is not session:
            self._uses[name] += 1
            uses = self._uses[name]
            call = self._latest[name] = RecordedCall(session, name if uses == 1 else f"{name}#{uses}")
            self._ended_at.pop(name, None)
        meta_before = session.meta
        call.out_of_order = self._rules.enter(event, time, name, sessions)
        if session.meta != meta_before:
            call.meta = session.read_meta()
        session.turns += event.type == "utterance"
        if event.type == "end":
            self._ended_at[name] = self._position
        return call

    def name_of(self, event: Event) -> str:
        """Of the latest call with the event's session id."""
        name = str(event.session_id)
        return self._latest[name].name if name in self._latest else name

    def warn(self) -> None:
        """Say what was split or left out."""
        warn_of_splits(len(self.split_ids), self._idle_seconds)
        if self.refused:
            log.warning(
                "left out %s that came within ten minutes after the end event of the same session id",
                "1 utterance" if self.refused == 1 else f"{self.refused:,} utterances",
            )


def warn_of_splits(calls: int, idle_seconds: float) -> None:
    if calls:
        log.warning(
            "%s split at a silence of over %g minutes. To keep slow threads such as e-mail whole, use "
            "--idle-seconds inf. If the times are milliseconds into the call, use --time-unit ms",
            "1 call was" if calls == 1 else f"{calls:,} calls were",
            idle_seconds / 60,
        )


def with_own_ids(events: Iterable[Event], idle_seconds: float) -> Iterator[Event]:
    """For playing a recording at another pace: a call that reuses a session id gets an id of its own."""
    reader = CallReader(idle_seconds)
    for event in events:
        reader.read(event, event.seconds)
        name = reader.name_of(event)
        yield event if name == str(event.session_id) else msgspec.structs.replace(event, session_id=name)
    warn_of_splits(len(reader.split_ids), idle_seconds)
