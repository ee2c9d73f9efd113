"""Runs the rules over a batch of turns. Each rule fires once in a call."""

from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

from turntrack.alerts.kinds import FOLLOWED, Missed, Silence
from turntrack.alerts.rules import Rule
from turntrack.alerts.speech import PhraseList
from turntrack.alerts.subjects import Phrased
from turntrack.core.errors import TurntrackError
from turntrack.core.events import Meta
from turntrack.core.session import Session, Turn
from turntrack.core.updates import Alert, Summary, Update
from turntrack.intake.speakers import is_masked

_KEPT_SPEAKERS, _LISTED_SPEAKERS = 100, 10


class Alerts:
    def __init__(self, rules: Iterable[Rule], role: Callable[[str], str]) -> None:
        self.rules = rules = list(rules)
        self._listeners = [part for rule in rules for part in rule.listeners]
        for part in self._listeners:
            part.speaker = part.speaker and _role_named(part.speaker, role)
        self._silences = [rule for rule in rules if isinstance(rule, Silence)]
        self._required = [rule for rule in rules if isinstance(rule, Missed)]
        self._followed = [rule.fingerprint for rule in self._required]
        self._at_turns = [rule for rule in rules if rule.only_if or not isinstance(rule, Silence)]
        self._signals = {signal for rule in rules for signal in rule.signals}
        self._phrases_of = lru_cache(_KEPT_SPEAKERS)(self._awaited_phrases)
        self.needs_elapsed = any(rule.seconds for rule in self._required)
        self.shortest_silence = min((rule.seconds for rule in self._silences), default=float("inf"))
        self.speakers: set[str] = set()  # those heard so far, for `unheard` alone

    def track(self, turns: list[Turn]) -> None:
        """Rule by rule, since none depends on another, and most turns wake few."""
        for turn in turns:
            if not turn.number:
                turn.session.progress[FOLLOWED] = self._followed
                for required in self._required:
                    required.begin(turn)
        if not self.rules:
            return
        self._note_speakers({turn.speaker for turn in turns})
        telling = list(filter(self._may_tell, turns))
        for rule in self._at_turns:
            heard = telling if rule.needs_only_speech else turns
            if rule.only_if:
                _track_in_scope(rule, heard)
                continue
            name, fires = rule.name, rule.fires
            for turn in rule.woken_by(heard):
                if name not in turn.session.alerts and fires(turn) and rule.covers(turn.meta):
                    turn.updates.append(_fire(rule, turn.session, turn.number, turn.meta, rule.phrase_in(turn)))

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        missed = self.at_end(session, summary.meta)
        summary.alerts = sorted(session.alerts)  # a batch finds its silences before its other alerts
        return missed

    def _may_tell(self, turn: Turn) -> bool:
        """Whether the turn has a signal that a rule names, or may have a phrase."""
        if turn.signals and not self._signals.isdisjoint(turn.signals):
            return True
        awaited = self._phrases_of(turn.speaker)
        return bool(awaited.phrases and awaited.candidates(turn))

    def _awaited_phrases(self, speaker: str) -> PhraseList:
        parts = [part for part in self._listeners if isinstance(part, Phrased) and part.hears(speaker)]
        return PhraseList(phrase for part in parts for phrase in part.compiled[0].phrases)

    def _note_speakers(self, speakers: set[str]) -> None:
        if len(self.speakers) >= _KEPT_SPEAKERS:
            speakers = {name for name in speakers if any(part.speaker == name.casefold() for part in self._listeners)}
        self.speakers |= speakers

    def unheard(self, speakers: Collection[str]) -> list[str]:
        """A message for each rule whose speaker is none of these, so that it can never work."""
        heard = {speaker.casefold() for speaker in speakers}
        listed = ", ".join(map(repr, sorted(speakers)[:_LISTED_SPEAKERS]))
        return [
            f"the rule {rule.name!r} listens to {speaker!r}, who never speaks. The speakers are {listed}: "
            f"map one with --speaker NAME={speaker}"
            for rule in self.rules
            for speaker in dict.fromkeys(part.speaker for part in rule.listeners)
            if speaker and heard and speaker not in heard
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
            and (not rule.only_if or rule.scope(session).held_from is None)
        ]

    def after_silence(self, session: Session, seconds: float) -> list[Alert]:
        alerts, last = [], session.turns - 1
        for rule in self.silences(session):
            if seconds < rule.seconds:
                continue
            # In a batch, the turns before the silence may be still to track. The last of them then decides.
            if rule.only_if and not (rule.is_in_scope(session) and rule.scope(session).last_turn == last):
                rule.scope(session).held_from = last
            else:
                alerts.append(_fire(rule, session, last, session.read_meta()))
        return alerts

    def at_end(self, session: Session, meta: Meta | None) -> list[Alert]:
        return [
            _fire(rule, session, session.turns - 1, meta)
            for rule in self._required
            if session.turns and rule.name not in session.alerts and rule.fires_at_end(session) and rule.covers(meta)
        ]


def _role_named(speaker: str, role: Callable[[str], str]) -> str:
    if is_masked(role(speaker)) and not is_masked(speaker.upper()):
        raise TurntrackError(
            f"a rule listens to a speaker whose name is masked as {role(speaker)}, so it would hear other people too: "
            "give that speaker a role with --speaker NAME=ROLE, and name the role in the rule"
        )
    return role(speaker).casefold()


def _track_in_scope(rule: Rule, turns: list[Turn]) -> None:
    """A rule with `only_if` holds its alert back until the call has shown that too."""
    assert rule.only_if
    for turn in turns:
        if rule.name in turn.session.alerts:
            continue
        scope = rule.scope(turn.session)
        scope.last_turn, scope.seen = turn.number, rule.only_if.sighting(turn, scope.seen)
        if scope.held_from is None and rule.fires(turn) and rule.covers(turn.meta):
            scope.held_from, scope.phrase = turn.number, rule.phrase_in(turn)
        if scope.seen and scope.held_from is not None and scope.held_from <= turn.number:
            turn.updates.append(_fire(rule, turn.session, turn.number, turn.meta, scope.phrase))


def _fire(rule: Rule, session: Session, turn: int, meta: Meta | None, phrase: str | None = None) -> Alert:
    session.alerts.append(rule.name)
    name, caution = f"{session.call}.alert.{rule.name}", " ".join(rule.cautions) or None
    return Alert(name, session.id, turn, rule.name, rule.message or rule.name, rule.severity, meta, phrase, caution)
