"""The batched step that every way of running the tracker shares."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from turntrack.alerts.evaluation import Alerts
from turntrack.alerts.rules import read_rules
from turntrack.core import timing
from turntrack.core.events import Event
from turntrack.core.parts import StepPart
from turntrack.core.reading import HORIZON
from turntrack.core.session import MAX_RECENT_IDS, Session, Turn
from turntrack.core.updates import EndReason, Refusal, Segment, Summary, Update
from turntrack.intake.calls import (
    CLOSED_SECONDS,
    HANGUP_SECONDS,
    IDLE_SECONDS,
    TOO_LATE,
    UNANSWERED_SECONDS,
    CallRules,
    Sessions,
    closed,
)
from turntrack.intake.preparation import Preparer
from turntrack.intake.text import to_words
from turntrack.models import hindsight
from turntrack.models.bundle import Bundle
from turntrack.models.signals import SignalModel
from turntrack.models.states import StateModel
from turntrack.models.summary.keywords import Keywords
from turntrack.models.summary.note import Notes
from turntrack.models.summary.shares import Shares
from turntrack.models.topics import TopicModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    model: Path | None = None
    rules: Path | None = None
    speakers: dict[str, str] = field(default_factory=dict)
    masks: Sequence[str] = ()
    idle_seconds: float = IDLE_SECONDS
    send_text: bool = True
    privacy: str | None = None  # the bundle's own level
    cues: Path | None = None
    remembered_ids: int = MAX_RECENT_IDS  # how far back in a call a repeated utterance id is noticed


class Arrival(msgspec.Struct, gc=False):
    """An event, where its session is kept, its time, and its place in the input, which a replay must give again."""

    slot: Hashable
    event: Event
    time: float | None
    origin: object


class _Interlude(msgspec.Struct, gc=False):
    """What the rare event brings about beside its turn. It goes out before the turn's updates, in this order."""

    notices: Sequence[Update]  # a refusal, or alerts for the silence before the event
    ending: tuple[Session, EndReason] | None = None


class Step:
    """Holds the models and no session, so that its results depend on its arguments alone."""

    def __init__(self, settings: Settings, prepare: Preparer | None = None) -> None:
        """`prepare` stands in for the preparer that the settings describe."""
        self._calls = CallRules(settings.idle_seconds, settings.remembered_ids)
        self.settings = settings
        bundle = Bundle(settings.model)
        self.manifest = manifest = bundle.manifest
        trained = manifest.preparation
        self.prepare = prepare or trained.preparer(settings.speakers, settings.masks, settings.privacy, settings.cues)
        if self.prepare.privacy != trained.privacy:
            log.warning(
                "the bundle was trained with --privacy %s and is served with %s, so its tags may be less accurate",
                trained.privacy,
                self.prepare.privacy,
            )
        self.alerts = Alerts(read_rules(settings.rules, manifest) if settings.rules else [], self.prepare.role)
        parts: list[StepPart | None] = [  # each runs once over a whole batch, in this order
            TopicModel(bundle) if manifest.topics else None,
            StateModel(bundle) if manifest.states else None,
            Keywords(bundle.word_shares(manifest.parts[-1])) if settings.send_text else None,
            Shares(),
            SignalModel(bundle) if manifest.signals else None,
            Notes(settings.send_text, tells_upset=bool(manifest.signals and "upset" in manifest.signals.names)),
            self.alerts,
        ]
        self.parts = [part for part in parts if part]
        self._window = max(HORIZON, *(model.window for model in manifest.parts))  # settling needs their speakers
        self.least_patience = min(settings.idle_seconds, CLOSED_SECONDS, self.alerts.shortest_silence)

    def run(self, arrivals: Sequence[Arrival], sessions: Sessions) -> list[list[Update]]:
        """The updates for each arrival. It brings `sessions` up to date, so after an error they must be dropped."""
        results: list[list[Update]] = []
        turns, interludes = [], []
        for arrival in arrivals:
            turn, interlude = self._admit(arrival, sessions)
            results.append(turn.updates if turn else [])
            if turn:
                turns.append(turn)
            if interlude:
                interludes.append((results[-1], interlude))
        for part in self.parts if turns else ():
            part.track(turns)
        for updates, interlude in interludes:  # a call is summed up only once its turns have been tracked
            updates[:0] = [*interlude.notices, *(self._sum_up(*interlude.ending) if interlude.ending else ())]
        return results

    def _admit(self, arrival: Arrival, sessions: Sessions) -> tuple[Turn | None, _Interlude | None]:
        """Find the event's call or open one, and prepare its turn."""
        event, interlude = arrival.event, None
        placement = self._calls.place(event, arrival.time, arrival.origin, arrival.slot, sessions)
        session, ended = placement.session, placement.ended
        if late := placement.refused_by:
            interlude = _Interlude([Refusal(f"{late.call}.refusal.{arrival.origin}", late.id, TOO_LATE)])
        elif ended:
            interlude = _Interlude(self._after_silence(ended, placement.silence), (ended, "idle"))
        elif session and placement.silence >= self.alerts.shortest_silence:
            interlude = _Interlude(self._after_silence(session, placement.silence))
        if session is None:
            return None, interlude

        out_of_order = self._calls.enter(event, arrival.time, arrival.slot, sessions)
        if event.type == "utterance":
            return self._next_turn(session, event, out_of_order), interlude
        if sessions[arrival.slot].ended:
            interlude = _Interlude(interlude.notices if interlude else (), (session, "end"))
        return None, interlude

    def _next_turn(self, session: Session, event: Event, out_of_order: bool) -> Turn:
        assert event.speaker is not None and event.text is not None
        speaker, text, tokens, truncated = self.prepare.next_turn(session, event.speaker, event.text, out_of_order)
        earlier, meta = session.window, session.read_meta()
        turn = Turn(
            session,
            session.turns,
            speaker,
            text,
            tokens,
            to_words(text, tokens),
            earlier,
            event,
            session.time,
            meta,
            text if self.settings.send_text else None,
            (event.utterance_id, event.timestamp, event.meta or meta, out_of_order, event.audio_time, truncated),
        )
        if self.alerts.needs_elapsed:
            turn.elapsed = timing.elapsed_at(session, event)
        session.turns += 1
        session.window = earlier[1 - self._window :]  # a new list, since the turn keeps the old one
        session.window.append((speaker, text))
        return turn

    def _sum_up(self, session: Session, reason: EndReason) -> list[Update]:
        # Segments and path come from the session, so that a call keeps them under a bundle that lacks their model.
        summary = Summary(
            id=f"{session.call}.session",
            session_id=session.id,
            reason="end" if session.hung_up else reason,
            turns=session.turns,
            segments=[Segment(*segment) for segment in session.segments],
            path=hindsight.finish(session),
            keywords=[],
            alerts=[],
            cut=[],
            meta=session.read_meta(),
            start=timing.call_start(session),
            seconds=timing.call_seconds(session),
        )
        updates = [update for part in self.parts for update in part.sum_up(session, summary) or ()]
        summary.cut = sorted(session.cut)
        if session.totals.is_partial:
            summary.start = summary.seconds = summary.unfamiliar = summary.customer_share = None
        return [*updates, summary]

    def end(self, session: Session, reason: EndReason) -> tuple[list[Update], Session]:
        """End an open call without an event. Gives its last updates, and the record that takes its place."""
        return self._sum_up(session, reason), closed(session, "end" if session.hung_up else reason)

    def wait(self, session: Session, seconds: float) -> tuple[list[Update], Session]:
        """Tell an open call that nothing has come for so long since its last event."""
        alerts = self._after_silence(session, seconds)
        if seconds < self._seconds_to_end(session):
            return alerts, session
        updates, record = self.end(session, "idle")
        return alerts + updates, record

    def resume(self, session: Session, now: float) -> None:
        """Tell an open call that nothing was listening until now. That is no silence, but it may end the call."""
        if session.time is not None:
            session.downtime = max(0.0, now - session.time)

    def patience(self, session: Session) -> float:
        """The seconds after a call's last event at which there is something to do for it."""
        if session.ended:
            return UNANSWERED_SECONDS if session.masking or session.recent_ids else CLOSED_SECONDS
        silences = () if session.hung_up else self.alerts.silences(session)
        return min([self._seconds_to_end(session), *(session.downtime + rule.seconds for rule in silences)])

    def _seconds_to_end(self, session: Session) -> float:
        if session.ends_at is None:
            return self.settings.idle_seconds
        return min(HANGUP_SECONDS, session.ends_at - (session.time or 0))

    def _after_silence(self, session: Session, seconds: float) -> list[Update]:
        return [] if session.hung_up else [*self.alerts.after_silence(session, seconds - session.downtime)]
