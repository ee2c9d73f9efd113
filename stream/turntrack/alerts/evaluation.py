"""Runs the rules over a call. Each fires once a call."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain

from turntrack.alerts.kinds import Missed, Phrased, Silence
from turntrack.alerts.phrases import fold, screen
from turntrack.alerts.rules import Rule
from turntrack.core.events import Meta
from turntrack.core.session import Session, Turn
from turntrack.core.updates import Alert, Summary, Update

_KEPT_SPEAKERS, _LISTED_SPEAKERS = 100, 10


class Alerts:
    def __init__(self, rules: Iterable[Rule], role: Callable[[str], str]) -> None:
        self.rules = rules = list(rules)
        for rule in rules:
            rule.speaker = rule.speaker and role(rule.speaker).casefold()
        self._silences = [rule for rule in rules if isinstance(rule, Silence)]
        self._required = [rule for rule in rules if isinstance(rule, Missed)]
        self._each_turn = [(rule, rule.name, rule.fires) for rule in rules if not isinstance(rule, Silence)]
        phrased = {rule.name: rule.compiled[0] for rule in rules if isinstance(rule, Phrased) and rule.phrases}
        self._without_phrases = [entry for entry in self._each_turn if entry[1] not in phrased]
        self._may_hold_phrase = screen(chain(*phrased.values())) if phrased else None
        self.shortest_silence = min((rule.seconds for rule in self._silences), default=float("inf"))
        self.speakers: set[str] = set()  # those heard so far, for `unheard` alone

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        if not self.rules:
            return ()
        speakers = {turn.speaker for turn in turns}
        if len(self.speakers) >= _KEPT_SPEAKERS:
            speakers = {name for name in speakers if any(rule.speaker == name.casefold() for rule in self.rules)}
        self.speakers |= speakers
        return [(index, alert) for index, turn in enumerate(turns) for alert in self.after_turn(turn)]

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        missed = self.at_end(session, summary.meta)
        summary.alerts = sorted(session.alerts)  # a batch finds its silences before its other alerts
        return missed

    def after_turn(self, turn: Turn) -> list[Alert]:
        rules = self._without_phrases
        if self._may_hold_phrase:  # as it was said: masking or the cut may have taken a phrase out of `turn.text`
            turn.heard = fold(turn.event.text or "" if turn.event else turn.text)
            if self._may_hold_phrase(turn.heard):
                rules = self._each_turn
        alerts, fired = [], turn.session.alerts
        for rule, name, fires in rules:
            if name not in fired and fires(turn) and rule.covers(turn.meta):
                alerts.append(_fire(rule, turn.session, turn.number, turn.meta, rule.phrase_in(turn)))
        return alerts

    def unheard(self, speakers: Collection[str]) -> list[str]:
        """A message for each rule whose speaker is none of these, so that it can never work."""
        heard = {speaker.casefold() for speaker in speakers}
        listed = ", ".join(map(repr, sorted(speakers)[:_LISTED_SPEAKERS]))
        return [
            f"the rule {rule.name!r} listens to {rule.speaker!r}, who never speaks. The speakers are {listed}: "
            f"map one with --speaker NAME={rule.speaker}"
            for rule in self.rules
            if rule.speaker and heard and rule.speaker not in heard
        ]

    def silences(self, session: Session) -> list[Silence]:
        """The rules that a silence from now on would fire. One with a speaker counts from that speaker's turns."""
        return [
            rule
            for rule in self._silences
            if session.window
            and rule.name not in session.alerts
            and rule.hears(session.window[-1][0])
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
            if session.turns and not rule.was_taken(session) and rule.covers(meta)
        ]


def _fire(rule: Rule, session: Session, turn: int, meta: Meta | None, phrase: str | None = None) -> Alert:
    session.alerts.append(rule.name)
    name = f"{session.call}.alert.{rule.name}"
    return Alert(name, session.id, turn, rule.name, rule.message or rule.name, rule.severity, meta, phrase)
