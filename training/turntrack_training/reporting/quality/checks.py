"""What the rules and signals make of a report's calls. The live step runs the rules, so the two cannot disagree."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from turntrack.alerts.kinds import Missed
from turntrack.alerts.rules import Rule
from turntrack.core.events import Event
from turntrack.core.session import Session
from turntrack.core.updates import Alert
from turntrack.intake.preparation import Prepared, Preparer
from turntrack.intake.text import tokenize
from turntrack.models.bundle import Bundle, Signal
from turntrack.step import Arrival, Settings, Step
from turntrack_training.chain import Array
from turntrack_training.corpus import Dialogue, utterances_of
from turntrack_training.reporting.calls import CallTable
from turntrack_training.reporting.examples import Marks
from turntrack_training.signals.served import signals_of

log = logging.getLogger(__name__)
_BATCH_EVENTS = 1024


class Check(NamedTuple):
    """Something that each call has or lacks, such as a rule that fired or a signal."""

    kind: str  # as the page names it
    name: str
    applies: Array  # [call]
    has: Array  # [call]
    marks: Marks
    signals: Sequence[Signal] = ()  # those that it rests on
    notes: Sequence[str] = ()

    @property
    def is_unchecked(self) -> bool:
        return not all(signal.precision for signal in self.signals)

    @property
    def label(self) -> str:
        return f"{self.name} (unchecked)" if self.is_unchecked else self.name


def checks_of(calls: CallTable, bundle: Bundle, rules: Path | None, prepare: Preparer | None = None) -> list[Check]:
    """The rules in their file's order, then the bundle's signals. `prepare` is how the calls were prepared."""
    return [*(_of_rules(calls, bundle, rules, prepare or Preparer()) if rules else ()), *_of_signals(calls, bundle)]


def _of_signals(calls: CallTable, bundle: Bundle) -> Iterator[Check]:
    if bundle.manifest.signals is None:
        return
    rows = defaultdict(list)
    for row, heard in enumerate(signals_of(calls.corpus, bundle)):
        for name in heard or ():
            rows[name].append(row)
    speakers = np.array([said.speaker.casefold() for said in utterances_of(calls.corpus)], object)
    for signal in bundle.manifest.signals.signals:
        marks = Marks(np.array(rows[signal.name], int), "with this signal", signal.name)
        applies = calls.with_any(speakers == signal.speaker) if signal.speaker else np.ones(len(calls), bool)
        yield Check("signal", signal.name, applies, calls.with_any(marks.turns), marks, [signal])


class _AlreadyPrepared(Preparer):
    """A second pass could hide more, or swap back the roles that the first one swapped."""

    def __init__(self, first: Preparer) -> None:
        self.privacy, self.role = first.privacy, first.role

    def next_turn(self, session: Session, speaker: str | int, text: str) -> Prepared:
        return Prepared(str(speaker), text, tokenize(text), False)


def _of_rules(calls: CallTable, bundle: Bundle, path: Path, prepare: Preparer) -> Iterator[Check]:
    step = Step(Settings(bundle.folder, path, idle_seconds=math.inf, send_text=False), _AlreadyPrepared(prepare))
    rules = step.alerts.rules
    applies, rows = np.zeros((len(calls), len(rules)), bool), defaultdict(list)
    for call, session, alerts in _replay(step, calls):
        applies[call] = [rule.name in session.alerts or rule.applies_to(session) for rule in rules]
        for alert in alerts:
            rows[alert.rule].append(calls.layout.first[call] + alert.turn)

    for message in step.alerts.unheard(step.alerts.speakers):
        log.warning("%s", message)
    known = bundle.manifest.signals.signals if bundle.manifest.signals else []
    for column, rule in enumerate(rules):
        marks = Marks(np.array(rows[rule.name], int), "at or after which it fired", rule.name)
        yield Check(
            kind="missed check" if isinstance(rule, Missed) else "rule",
            name=rule.name,
            applies=applies[:, column],
            has=calls.with_any(marks.turns),
            marks=marks,
            signals=[signal for signal in known if signal.name in rule.signals],
            notes=list(_notes(rule, step.alerts.speakers, np.isnan(calls.seconds[applies[:, column]]).sum())),
        )


def _replay(step: Step, calls: CallTable) -> Iterator[tuple[int, Session, list[Alert]]]:
    """Each call, with its session as it ended and its alerts."""
    for batch in _batches(calls):
        sessions: dict[int, Session] = {}
        events = [(call, event) for call in batch for event in _events(call, calls.corpus[call])]
        results = step.run([_arrival(call, event) for call, event in events], sessions)
        open_sessions = dict(sessions)  # an end puts another record in each one's place
        ends = [(call, calls.corpus[call].ending or Event(call, "end")) for call in batch]
        results += step.run([_arrival(call, end) for call, end in ends], sessions)
        alerts = defaultdict(list)
        for updates in results:
            for update in updates:
                if isinstance(update, Alert):
                    alerts[int(update.session_id)].append(update)
        yield from ((call, open_sessions[call], alerts[call]) for call in batch)


def _batches(calls: CallTable) -> list[list[int]]:
    """Whole calls, with about as many turns in each batch."""
    edges = np.flatnonzero(np.diff(calls.layout.first // _BATCH_EVENTS)) + 1
    return [batch.tolist() for batch in np.split(np.arange(len(calls)), edges)]


def _arrival(call: int, event: Event) -> Arrival:
    return Arrival(call, event, event.seconds, call)


def _events(call: int, dialogue: Dialogue) -> Iterator[Event]:
    """Up to its end. They bear the call's number, since two calls may have one session id."""
    if dialogue.opening:
        yield replace(dialogue.opening, session_id=call)
    known = None
    for said in dialogue.utterances:
        news = said.meta if said.meta is not known else None
        yield Event(
            call, "utterance", said.speaker, said.text, timestamp=said.timestamp, audio_time=said.audio_time, meta=news
        )
        known = said.meta


def _notes(rule: Rule, speakers: set[str], untimed: int) -> Iterator[str]:
    """Why its share may mislead."""
    for part in rule.listeners:
        if not any(map(part.hears, speakers)):
            yield f"It listens to “{part.speaker}”, who never speaks in these calls."
    if isinstance(rule, Missed) and rule.seconds and untimed:
        yield f"In calls without times ({untimed:,}), its limit in seconds cannot be checked."
