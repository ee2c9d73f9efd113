"""Runs the rules over a call. Each fires once a call."""

from collections.abc import Callable, Iterable

from turntrack.alerts.rules import Missed, Rule, Silence
from turntrack.core.events import Meta
from turntrack.core.session import Session, Turn
from turntrack.core.updates import Alert, Summary, Update


class Alerts:
    def __init__(self, rules: Iterable[Rule], role: Callable[[str], str]) -> None:
        rules = list(rules)
        for rule in rules:
            rule.speaker = rule.speaker and role(rule.speaker).casefold()
        self._silences = [rule for rule in rules if isinstance(rule, Silence)]
        self._required = [rule for rule in rules if isinstance(rule, Missed)]
        self._each_turn = [(r, r.name, r.speaker, r.fires) for r in rules if not isinstance(r, Silence)]
        self.shortest_silence = min((rule.seconds for rule in self._silences), default=float("inf"))

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        return [(index, alert) for index, turn in enumerate(turns) for alert in self.after_turn(turn)]

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        missed = self.at_end(session, summary.meta)
        summary.alerts = sorted(session.alerts)  # a batch finds its silences before its other alerts
        return missed

    def after_turn(self, turn: Turn) -> list[Alert]:
        fired, speaker = turn.session.alerts, turn.speaker.casefold()
        return [
            _fire(rule, turn.session, turn.number, turn.meta)
            for rule, name, only, fires in self._each_turn
            if (only is None or only == speaker) and name not in fired and fires(turn) and rule.covers(turn.meta)
        ]

    def silences(self, session: Session) -> list[Silence]:
        """The rules that a silence from now on would fire. One with a speaker counts from that speaker's turns."""
        return [
            rule
            for rule in self._silences
            if session.window
            and rule.name not in session.alerts
            and rule.speaker in (None, session.window[-1][0].casefold())
            and (not rule.meta or rule.covers(session.read_meta()))
        ]

    def after_silence(self, session: Session, seconds: float) -> list[Alert]:
        return [
            _fire(rule, session, session.turns - 1, session.read_meta())
            for rule in self.silences(session)
            if seconds >= rule.seconds
        ]

    def at_end(self, session: Session, meta: Meta | None) -> list[Alert]:
        return [
            _fire(rule, session, session.turns - 1, meta)
            for rule in self._required
            if session.turns and rule.key not in session.progress and rule.covers(meta)
        ]


def _fire(rule: Rule, session: Session, turn: int, meta: Meta | None) -> Alert:
    session.alerts.append(rule.name)
    name = f"{session.call}.alert.{rule.name}"
    return Alert(name, session.id, turn, rule.name, rule.message or rule.name, rule.severity, meta)
