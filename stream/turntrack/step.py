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
from turntrack.core.updates import EndReason, Refusal, Segment, StateUpdate, Stay, Summary, TopicUpdate, Update
from turntrack.intake.calls import (
    CLOSED_SECONDS,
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
from turntrack.models.keywords import Keywords
from turntrack.models.shares import Shares
from turntrack.models.signals import SignalModel
from turntrack.models.states import StateModel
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
    privacy: str = "default"
    cues: Path | None = None
    remembered_ids: int = MAX_RECENT_IDS  # how far back in a call a repeated utterance id is noticed


class Arrival(msgspec.Struct, gc=False):
    """An event, where its session is kept, its time, and its place in the input, which a replay must give again."""

    slot: Hashable
    event: Event
    time: float | None
    origin: object


class _Admission(msgspec.Struct, gc=False):
    """What one event brings about, in the order in which its updates go out."""

    notices: list[Update] = []  # a refusal, or alerts for the silence before the event
    ending: tuple[Session, EndReason] | None = None
    turn: Turn | None = None


class Step:
    """Holds the models and no session, so that its results depend on its arguments alone."""

    def __init__(self, settings: Settings, prepare: Preparer | None = None) -> None:
        """`prepare` stands in for the preparer that the settings describe."""
        self._calls = CallRules(settings.idle_seconds, settings.remembered_ids)
        self.settings = settings
        bundle = Bundle(settings.model)
        self.manifest = manifest = bundle.manifest
        self.prepare = prepare or Preparer(settings.speakers, settings.masks, settings.privacy, settings.cues)
        for level in sorted({model.privacy for model in manifest.all_parts} - {self.prepare.privacy}):
            log.warning(
                "the bundle was trained with --privacy %s and is served with %s, so its tags may be less accurate",
                level,
                self.prepare.privacy,
            )
        self.topics = TopicModel(bundle) if manifest.topics else None
        self.states = StateModel(bundle) if manifest.states else None
        self.alerts = Alerts(read_rules(settings.rules, manifest) if settings.rules else [], self.prepare.role)
        parts: list[StepPart | None] = [
            self.topics,
            self.states,
            Keywords(bundle.word_shares(manifest.parts[-1])) if settings.send_text else None,
            Shares(),
            SignalModel(bundle) if manifest.signals else None,
            self.alerts,
        ]
        self._parts = [part for part in parts if part]
        self._window = max(HORIZON, *(model.window for model in manifest.parts))  # settling needs their speakers
        self.least_patience = min(settings.idle_seconds, CLOSED_SECONDS, self.alerts.shortest_silence)

    def run(self, arrivals: Sequence[Arrival], sessions: Sessions) -> list[list[Update]]:
        """The updates for each arrival. It brings `sessions` up to date, so after an error they must be dropped."""
        admissions = [self._admit(arrival, sessions) for arrival in arrivals]
        tracked = iter(self._track([admission.turn for admission in admissions if admission.turn]))
        results = []
        for admission in admissions:
            updates = admission.notices
            if admission.ending:
                updates += self._sum_up(*admission.ending)
            if admission.turn:
                updates += next(tracked)
            results.append(updates)
        return results

    def _admit(self, arrival: Arrival, sessions: Sessions) -> _Admission:
        """Find the event's call or open one, and prepare its turn."""
        event, admission = arrival.event, _Admission()
        placement = self._calls.place(event, arrival.time, arrival.origin, arrival.slot, sessions)
        if ended := placement.refused_by:
            admission.notices.append(Refusal(f"{ended.call}.refusal.{arrival.origin}", ended.id, TOO_LATE))
        session = placement.session
        if session is None:
            return admission
        if placement.silence >= self.alerts.shortest_silence:
            admission.notices += self.alerts.after_silence(placement.idle or session, placement.silence)
        if placement.idle:
            admission.ending = placement.idle, "idle"

        out_of_order = self._calls.enter(event, arrival.time, arrival.slot, sessions)
        if event.type == "utterance":
            admission.turn = self._next_turn(session, event, out_of_order)
        elif event.type == "end":
            admission.ending = session, "end"
        return admission

    def _next_turn(self, session: Session, event: Event, out_of_order: bool) -> Turn:
        assert event.speaker is not None and event.text is not None
        speaker, text, tokens, truncated = self.prepare.next_turn(session, event.speaker, event.text)
        words, meta = to_words(text, tokens), session.read_meta()
        turn = Turn(session, session.turns, speaker, text, tokens, words, session.window, event, session.time, meta)
        turn.out_of_order, turn.truncated = out_of_order, truncated
        if self.alerts.needs_elapsed:
            turn.elapsed = timing.elapsed_at(session, event)
        session.turns += 1
        session.window = [*session.window, (speaker, text)][-self._window :]
        return turn

    def _track(self, turns: list[Turn]) -> list[list[Update]]:
        """Each turn's updates. Every part runs once, over the whole batch."""
        for part in self._parts if turns else ():
            for index, update in part.track(turns) or ():
                turns[index].updates.append(update)
        for turn in turns:
            _pass_on(turn, turn.updates, turn.text if self.settings.send_text else None)
        return [turn.updates for turn in turns]

    def _sum_up(self, session: Session, reason: EndReason) -> list[Update]:
        # Segments and path come from the session, so that a call keeps them under a bundle that lacks their model.
        summary = Summary(
            id=f"{session.call}.session",
            session_id=session.id,
            reason=reason,
            turns=session.turns,
            segments=[Segment(*segment) for segment in session.segments],
            path=[Stay(state, str(state), turns) for state, turns in hindsight.finish(session)],
            keywords=[],
            alerts=[],
            cut=[],
            meta=session.read_meta(),
        )
        timing.sum_up(session, summary)
        updates = [update for part in self._parts for update in part.sum_up(session, summary)]
        summary.cut = sorted(session.cut)
        return [*updates, summary]

    def end(self, session: Session, reason: EndReason) -> tuple[list[Update], Session]:
        """End an open call without an event. Gives its last updates, and the record that takes its place."""
        return self._sum_up(session, reason), closed(session, reason)

    def wait(self, session: Session, seconds: float) -> tuple[list[Update], Session]:
        """Tell an open call that nothing has come for so long since its last event."""
        alerts: list[Update] = list(self.alerts.after_silence(session, seconds))
        if seconds < self.settings.idle_seconds:
            return alerts, session
        updates, record = self.end(session, "idle")
        return alerts + updates, record

    def patience(self, session: Session) -> float:
        """The seconds after a call's last event at which there is something to do for it."""
        if session.ended:
            return UNANSWERED_SECONDS if session.masking else CLOSED_SECONDS
        return min([self.settings.idle_seconds, *(rule.seconds for rule in self.alerts.silences(session))])


def _pass_on(turn: Turn, updates: list[Update], text: str | None) -> None:
    """Copy the event's own fields to the models' updates. The first of them carries the text and the signals."""
    event, signals = turn.event, turn.signals
    assert event is not None
    for update in updates:
        if isinstance(update, (TopicUpdate, StateUpdate)):
            update.utterance_id, update.timestamp = event.utterance_id, event.timestamp
            update.meta, update.out_of_order = event.meta or turn.meta, turn.out_of_order
            update.audio_time, update.truncated = event.audio_time, turn.truncated
            update.text, text = text, None
            update.signals, signals = signals, None
