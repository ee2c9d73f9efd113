"""One call on the wall: its transcript, its alerts, and the row and page that show them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from turntrack.core.events import Meta
from turntrack.core.transcript import TrackedTurn, Transcript
from turntrack.core.updates import SEVERITIES, Alert, StateUpdate, Summary, TopicUpdate
from turntrack.history.calls import Kept, StoredCall
from turntrack.history.search import Search, SearchableText, as_text, facts_of
from turntrack.monitor.excerpts import excerpts, marked_turns

KEPT_TURNS = 1000
STRIP_SEGMENTS = 24
AFTERMATH_SECONDS = 600.0
UNCLEAR_STEP = "unclear step"
CRITICAL = SEVERITIES["critical"]


class Priority(NamedTuple):
    """How much a call's alerts ask for a supervisor. The greater comes first."""

    worst_unseen: int = 0  # the severity of the worst alert that nobody has acknowledged
    unseen: int = 0
    worst: int = 0
    alerts: int = 0


NO_PRIORITY = Priority()


@dataclass(slots=True)
class ShownCall:
    id: str
    session_id: str
    began: float
    heard: float
    ended: float | None = None
    reason: str | None = None
    meta: Meta = field(default_factory=dict)
    transcript: Transcript = field(default_factory=Transcript)
    alerts: dict[str, Alert] = field(default_factory=dict)
    raised: dict[str, float] = field(default_factory=dict)  # when each rule fired
    seen: dict[str, float | None] = field(default_factory=dict)  # when its alert was acknowledged
    key: str | None = None  # names its row where `id` cannot, since it was listed before it had one

    # These follow from the rest. They are kept because each request reads them of every call.
    topic: str | None = None
    topics: set[str] = field(default_factory=set)
    queue: str = ""
    priority: Priority = NO_PRIORITY
    searchable: SearchableText = field(default_factory=SearchableText, compare=False)

    @classmethod
    def restored(cls, stored: StoredCall) -> Self:
        transcript = stored.transcript
        call = cls(stored.id, stored.session_id, stored.began, stored.heard, stored.ended, transcript=transcript)
        if stored.ended is not None:
            call.reason = transcript.summary.reason if transcript.summary else "idle"
        for time, alert in stored.alerts:
            call.alerts[alert.rule], call.raised[alert.rule] = alert, time
            call.acknowledge(alert.rule, stored.acknowledged.get(alert.id))
        call.topic, call.topics = transcript.subject, set(transcript.subjects)
        call.searchable.add_turns(transcript.in_order())
        call.describe(stored.meta)
        return call

    @property
    def lines(self) -> dict[int, TrackedTurn]:
        return self.transcript.lines

    @property
    def has_lost_turns(self) -> bool:
        """Whether it has ended, and was longer than what the board keeps or has read back."""
        summary = self.transcript.summary
        return summary is not None and len(self.lines) < summary.turns

    def apply(self, update: Kept, time: float) -> None:
        self.began, self.heard = min(self.began, time), max(self.heard, time)
        if isinstance(update, Alert):
            self.alerts.setdefault(update.rule, update)
            self.raised[update.rule] = min(time, self.raised.get(update.rule, time))
        elif isinstance(update, Summary):
            self.transcript.apply(update)
            if self.ended is None:
                self.ended, self.reason = time, update.reason
        else:
            self.add(update, time)
        self.topic, self.topics = self.transcript.subject, set(self.transcript.subjects)
        self.describe(update.meta)

    def add(self, update: TopicUpdate | StateUpdate, time: float) -> None:
        had_text = update.turn in self.lines and self.lines[update.turn].text is not None
        self.transcript.apply(update, time)
        if not had_text and update.text is not None and update.turn in self.lines:
            self.searchable.add_turns([self.lines[update.turn]])
        if len(self.lines) > KEPT_TURNS:
            self.searchable.drop_turn(self.transcript.drop_first())

    def describe(self, meta: Meta | None) -> None:
        """Take in more `meta`, and renew the facts that a search reads."""
        self.meta |= meta or {}
        self.queue = as_text(self.meta.get("queue"))
        self.searchable.set_facts(facts_of(self.session_id, self.meta, self.transcript, self.alerts.values()))

    def acknowledge(self, rule: str, time: float | None) -> None:
        """Note when someone acknowledged the rule's alert, or None if nobody has."""
        self.seen[rule] = time
        every = [_severity(alert) for alert in self.alerts.values()]
        unseen = [_severity(alert) for alert in self.alerts.values() if self.seen.get(alert.rule) is None]
        self.priority = Priority(max(unseen, default=0), len(unseen), max(every, default=0), len(every))

    def awaits_supervisor(self, now: float) -> bool:
        """Whether it has a critical alert that nobody has acknowledged, and is live or has only just ended."""
        return self.priority.worst_unseen == CRITICAL and (self.ended is None or now - self.ended < AFTERMATH_SECONDS)

    def urgency(self) -> tuple[Priority, float]:
        return self.priority, -self.began

    def is_on(self, topic: str) -> bool:
        """A live call is on its present topic, and an ended one on all that it had."""
        return topic == self.topic if self.ended is None else topic in self.topics

    def row(self, now: float, search: Search | None = None) -> dict[str, Any]:
        transcript, until = self.transcript, self.ended or now
        stretches, placed = transcript.stretches(), transcript.last_placed if self.ended is None else None
        entered = _entered_state(transcript.in_order()) if placed and placed.sure_name else None
        alerts = sorted(self.alerts.values(), key=lambda alert: -_severity(alert))
        return {
            "id": self.id,
            "key": self.key or self.id,
            "session_id": self.session_id,
            "agent": as_text(self.meta.get("agent")),
            "queue": self.queue,
            "began": self.began,
            "seconds": _seconds(self.began, until) if transcript.seconds is None else int(transcript.seconds),
            "topic": self.topic,
            "main_topic": transcript.main_topic,
            "main_subject": transcript.main_subject,
            "state": placed and (placed.sure_name or UNCLEAR_STEP),
            "next": placed.next_name if placed and placed.sure_name else None,
            "state_seconds": None if entered is None else _seconds(entered, until),
            "strip": [(stretch[0].subject, len(stretch)) for stretch in stretches[-STRIP_SEGMENTS:]],
            "alerts": [self._alert_row(alert, now) for alert in alerts],
            "ended": self.reason,
            "note": transcript.note,
            "found": excerpts(search, self.searchable, self.lines) if search else [],
        }

    def _alert_row(self, alert: Alert, now: float) -> dict[str, Any]:
        # The turn at which a path became unusual, say, shows nothing. It is worth its room only if someone must act.
        line = None if alert.severity == "info" else self.lines.get(alert.turn)
        return {
            "id": alert.id,
            "rule": alert.rule,
            "message": alert.message,
            "severity": alert.severity,
            "turn": alert.turn,
            "seconds": _seconds(self.raised[alert.rule], now),
            "words": alert.phrase or (line.text if line else None),
            "caution": alert.caution,
            "acknowledged": self.seen.get(alert.rule) is not None,
        }

    def detail(self, now: float, search: Search | None = None) -> dict[str, Any]:
        return self.row(now) | {
            "lines": self.transcript.in_order(),
            "headings": {stretch[0].turn: stretch[0].subject for stretch in self.transcript.stretches()},
            "unclear": [line.turn for line in self.lines.values() if line.name and not line.sure_name],
            "marked": marked_turns(search, self.searchable, self.lines) if search else {},
        }


def _entered_state(lines: list[TrackedTurn]) -> float | None:
    """When the call came into its present state."""
    stay: list[TrackedTurn] = []
    for line in reversed(lines):
        if line.state is None:
            continue
        if stay and line.state != stay[0].state:
            break
        stay.append(line)
    return min((line.time for line in stay), default=None)


def _severity(alert: Alert) -> int:
    return SEVERITIES.get(alert.severity, 1)


def _seconds(start: float, end: float) -> int:
    return int(max(0, end - start))
