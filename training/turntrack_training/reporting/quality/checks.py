"""The rules and signals of a report, each with the calls that it applies to and the calls that have it."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from turntrack.alerts.kinds import Missed
from turntrack.alerts.rules import Rule
from turntrack.models.bundle import Signal
from turntrack_training.chain import Array
from turntrack_training.corpus import utterances_of
from turntrack_training.reporting.calls import CallTable
from turntrack_training.reporting.examples import NO_TURNS, Marks
from turntrack_training.reporting.replay import Replay

log = logging.getLogger(__name__)
MISSED, RULE, SIGNAL, OUTCOME = "missed check", "rule", "signal", "outcome"
SEVERITIES = ("critical", "warning", "info")
# Of a signal that the user defined, the report cannot know whether it is good or bad.
_TROUBLE = ("upset", "threatens_to_leave", "asks_for_person", "repeat_contact")


class Check(NamedTuple):
    """Something that each call has or lacks, such as a rule that fired or a signal."""

    kind: str  # as the page names it
    name: str
    applies: Array  # [call]
    has: Array  # [call]
    marks: Marks = NO_TURNS
    signals: Sequence[Signal] = ()  # those that it rests on
    notes: Sequence[str] = ()
    severity: str = ""  # only a rule has one
    message: str = ""
    is_guess: Array | None = None  # [call]: it depends on who spoke, and the call's roles were guessed from one channel

    def guessed_among(self, calls: Array) -> int:
        return 0 if self.is_guess is None else int(self.is_guess[calls].sum())

    @property
    def is_unchecked(self) -> bool:
        return not all(signal.precision for signal in self.signals)

    @property
    def label(self) -> str:
        return f"{self.name} (unchecked)" if self.is_unchecked else self.name

    @property
    def is_trouble(self) -> bool:
        return self.severity in ("critical", "warning") or (self.kind == SIGNAL and self.name in _TROUBLE)

    @property
    def is_everyday(self) -> bool:
        return self.kind == SIGNAL and self.signals[0].ready and not self.is_trouble

    @property
    def share(self) -> float:
        return float(self.has.sum() / max(1, self.applies.sum()))


def checks_of(calls: CallTable, replay: Replay) -> list[Check]:
    """The rules by severity, then the signals of trouble, then the other signals. Within each, the commonest first."""
    signals = replay.manifest.signals.signals if replay.manifest.signals else []
    rules = sorted(_of_rules(calls, replay, signals), key=lambda rule: (SEVERITIES.index(rule.severity), -rule.share))
    return rules + sorted(_of_signals(calls, replay, signals), key=lambda check: (not check.is_trouble, -check.share))


def _of_signals(calls: CallTable, replay: Replay, signals: list[Signal]) -> Iterator[Check]:
    speakers = np.array([said.speaker.casefold() for said in utterances_of(calls.corpus)], object)
    for signal in signals:
        marks = Marks(np.array(replay.signal_rows[signal.name], int), "with this signal", signal.name)
        applies = calls.with_any(speakers == signal.speaker) if signal.speaker else np.ones(len(calls), bool)
        is_guess = calls.has_guessed_roles if signal.speaker else None
        yield Check(SIGNAL, signal.name, applies, calls.with_any(marks.turns), marks, [signal], is_guess=is_guess)


def _of_rules(calls: CallTable, replay: Replay, signals: list[Signal]) -> Iterator[Check]:
    speakers = replay.alerts.speakers
    for message in replay.alerts.unheard(speakers):
        log.warning("%s", message)
    for rule, applies in zip(replay.alerts.rules, np.array(replay.applies, bool).T, strict=True):
        marks = Marks(np.array(replay.alert_rows[rule.name], int), "at or after which it fired", rule.name)
        yield Check(
            kind=MISSED if isinstance(rule, Missed) else RULE,
            name=rule.name,
            applies=applies,
            has=calls.with_any(marks.turns),
            marks=marks,
            signals=[signal for signal in signals if signal.name in rule.signals],
            notes=list(_notes(rule, speakers, np.isnan(calls.seconds[applies]).sum())),
            severity=rule.severity,
            message=rule.message,
            is_guess=calls.has_guessed_roles if any(part.speaker for part in rule.listeners) else None,
        )


def _notes(rule: Rule, speakers: set[str], untimed: int) -> Iterator[str]:
    """Why its share may mislead."""
    for part in rule.listeners:
        if not any(map(part.hears, speakers)):
            yield f"It listens to “{part.speaker}”, who never speaks in these calls."
    if isinstance(rule, Missed) and rule.seconds and untimed:
        yield f"In calls without times ({untimed:,}), its limit in seconds cannot be checked."
