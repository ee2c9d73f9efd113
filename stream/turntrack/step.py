"""The batched step that every way of running the tracker shares."""

from collections.abc import Hashable, MutableMapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec

from turntrack.alerts.evaluation import Alerts
from turntrack.alerts.rules import read_rules
from turntrack.core.errors import TurntrackError
from turntrack.core.events import MAX_META_BYTES, Event, Meta, epoch_seconds
from turntrack.core.session import ID_DIGEST_BYTES, MAX_RECENT_IDS, Session, Turn
from turntrack.core.updates import EndReason, Refusal, Segment, StateUpdate, Stay, Summary, TopicUpdate, Update, call_of
from turntrack.intake.preparation import Preparer
from turntrack.intake.text import to_words
from turntrack.models import hindsight
from turntrack.models.bundle import Bundle
from turntrack.models.keywords import Keywords
from turntrack.models.states import StateModel
from turntrack.models.topics import TopicModel

CLOSED_SECONDS = 600.0
IDLE_SECONDS = 1800.0


@dataclass(frozen=True)
class Settings:
    model: Path | None = None
    rules: Path | None = None
    speakers: dict[str, str] = field(default_factory=dict)
    masks: Sequence[str] = ()
    idle_seconds: float = IDLE_SECONDS
    send_text: bool = True


class Arrival(msgspec.Struct, gc=False):
    """An event, where its session is kept, its time, and its place in the input, which a replay must give again."""

    slot: Hashable
    event: Event
    time: float | None
    origin: object
    updates: list[Update] = []


class Step:
    """Holds the models and no session, so that its results depend on its arguments alone."""

    def __init__(self, settings: Settings) -> None:
        if not settings.idle_seconds > 0:
            raise TurntrackError("the idle time must be more than 0 seconds")
        self.settings = settings
        bundle = Bundle(settings.model)
        self.manifest = manifest = bundle.manifest
        self.prepare = Preparer(settings.speakers, settings.masks)
        self.topics = TopicModel(bundle) if manifest.topics else None
        self.states = StateModel(bundle) if manifest.states else None
        self._window = max(part.window for part in manifest.parts)
        self._keywords = Keywords(next(model for model in (self.states, self.topics) if model).graphs.shares)
        self._alerts = Alerts(read_rules(settings.rules, manifest) if settings.rules else [], self.prepare.role)
        self.least_patience = min(settings.idle_seconds, CLOSED_SECONDS, self._alerts.shortest_silence)

    def __call__(self, arrivals: Sequence[Arrival], sessions: MutableMapping[Any, Session]) -> None:
        """Fill in each arrival's updates, and bring `sessions` up to date.

        Events are admitted in order, the models run once over all the turns, and then the calls that ended are
        summed up. An error leaves `sessions` half done, so the caller must drop them.
        """
        turns: list[Turn] = []
        outputs: list[list[Update]] = []
        endings: list[tuple[Session, EndReason, list[Update]]] = []
        for arrival in arrivals:
            session = self._session_for(arrival, sessions, endings)
            if session is None:
                continue
            event = arrival.event
            if event.meta:
                _merge_meta(session, event.meta)
            if event.type == "end":
                sessions[arrival.slot] = _closed(session, "end")
                endings.append((session, "end", arrival.updates))
            elif event.type == "utterance":
                turns.append(self._admit(session, event))
                outputs.append(arrival.updates)
        if turns:
            self._track(turns, outputs)
        for session, reason, updates in endings:
            # After the old call's own alerts, and before the first turn of a call that follows an idle one.
            place = sum(call_of(update) == session.call for update in updates)
            updates[place:place] = self._sum_up(session, reason)

    def _session_for(
        self,
        arrival: Arrival,
        sessions: MutableMapping[Any, Session],
        endings: list[tuple[Session, EndReason, list[Update]]],
    ) -> Session | None:
        """The open call that takes the event, moved on to its time; or None if the event changes no call."""
        event, time = arrival.event, arrival.time
        name = str(event.session_id)
        session = sessions.get(arrival.slot)
        gap = 0.0 if session is None or session.time is None or time is None else time - session.time
        if session is not None and session.ended == "end" and gap <= CLOSED_SECONDS:
            if event.type == "utterance":
                reason = "the utterance came within ten minutes after its call's end event"
                arrival.updates.append(Refusal(f"{session.call}.refusal.{arrival.origin}", name, reason))
            return None
        if session is not None and not session.ended:
            idle = gap > self.settings.idle_seconds and event.type != "end"
            if not idle and _is_repeat(session, event):
                return None
            if gap >= self._alerts.shortest_silence:
                arrival.updates += self._alerts.after_silence(session, gap)
            if not idle:
                if gap > 0 or session.time is None:
                    session.time = time
                return session
            endings.append((session, "idle", arrival.updates))
        call = blake2b(f"{arrival.origin} {name}".encode(), digest_size=8).hexdigest()
        sessions[arrival.slot] = session = Session(name, call, time=time)
        if event.type == "end":  # nothing to sum up, but late utterances must not open a call
            session.ended = "end"
            return None
        _is_repeat(session, event)
        return session

    def _admit(self, session: Session, event: Event) -> Turn:
        assert event.speaker is not None and event.text is not None
        speaker, text, tokens = self.prepare(event.speaker, event.text)
        spoken = event.audio_time
        if spoken is None and event.timestamp is not None:
            spoken = epoch_seconds(event.timestamp)
        late = spoken is not None and session.spoken is not None and spoken < session.spoken
        if spoken is not None and not late:
            session.spoken = spoken
        words, earlier = to_words(text, tokens), session.window
        turn = Turn(
            session,
            session.turns,
            speaker,
            text,
            tokens,
            words,
            earlier,
            event,
            session.time,
            session.read_meta(),
            late,
        )
        session.turns += 1
        session.window = [*earlier, (speaker, text)][-self._window :]
        return turn

    def _track(self, turns: list[Turn], outputs: list[list[Update]]) -> None:
        by_model: list[Sequence[TopicUpdate | StateUpdate]] = [
            model.update(turns) for model in (self.topics, self.states) if model
        ]
        send_text = self.settings.send_text
        for turn, output, updates in zip(turns, outputs, zip(*by_model, strict=True), strict=True):
            event = turn.event
            assert event is not None
            for update in updates:
                update.utterance_id, update.timestamp = event.utterance_id, event.timestamp
                update.meta, update.out_of_order = event.meta or turn.meta, turn.out_of_order
            if send_text:
                updates[0].text = turn.text
                self._keywords.count(turn.session, turn.words)
            output += updates
            output += self._alerts.after_turn(turn)

    def end(self, session: Session, reason: EndReason) -> tuple[list[Update], Session]:
        """End an open call without an event. Gives its last updates, and the record that takes its place."""
        return self._sum_up(session, reason), _closed(session, reason)

    def wait(self, session: Session, seconds: float) -> tuple[list[Update], Session]:
        """Tell an open call that nothing has come for so long since its last event."""
        alerts: list[Update] = list(self._alerts.after_silence(session, seconds))
        if seconds < self.settings.idle_seconds:
            return alerts, session
        updates, closed = self.end(session, "idle")
        return alerts + updates, closed

    def patience(self, session: Session) -> float:
        """The seconds after a call's last event at which there is something to do for it."""
        if session.ended:
            return CLOSED_SECONDS
        return min([self.settings.idle_seconds, *(rule.seconds for rule in self._alerts.silences(session))])

    def _sum_up(self, session: Session, reason: EndReason) -> list[Update]:
        meta = session.read_meta()
        alerts = self._alerts.at_end(session, meta)
        names = dict(enumerate(self.states.names if self.states else []))
        path = [Stay(state, names.get(state, str(state)), turns) for state, turns in hindsight.finish(session)]
        summary = Summary(
            id=f"{session.call}.session",
            session_id=session.id,
            reason=reason,
            turns=session.turns,
            segments=[Segment(*segment) for segment in session.segments],
            path=path,
            keywords=self._keywords.best(session) if self.settings.send_text else [],
            alerts=sorted(session.alerts),  # a batch finds its silences before its other alerts
            cut=sorted(session.cut),
            meta=meta,
        )
        return [*alerts, summary]


def _closed(session: Session, reason: EndReason) -> Session:
    return Session(session.id, session.call, reason, time=session.time)


def _is_repeat(session: Session, event: Event) -> bool:
    """Whether the call has had this utterance id lately. Remembers it if not."""
    if event.utterance_id is None or event.type != "utterance":
        return False
    digest = blake2b(str(event.utterance_id).encode(), digest_size=ID_DIGEST_BYTES).digest()
    if digest in session.recent_ids:
        return True
    session.recent_ids = (session.recent_ids + digest)[-MAX_RECENT_IDS * ID_DIGEST_BYTES :]
    return False


def _merge_meta(session: Session, meta: Meta) -> None:
    merged = msgspec.json.encode((session.read_meta() or {}) | meta)
    if len(merged) > MAX_META_BYTES:
        merged = msgspec.json.encode(meta)
        session.note_cut("meta")
    session.meta = merged
