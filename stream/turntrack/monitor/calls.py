"""One call, put together from its updates. They may come twice, and in any order."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from turntrack.core.events import Meta
from turntrack.core.updates import Alert, Revision, StateUpdate, Summary, TopicUpdate
from turntrack.monitor.search import Search, Wording
from turntrack.monitor.transcript import (
    TranscriptLine,
    entered_state,
    excerpts,
    main_subject,
    marked_turns,
    number_segments,
    stretches_of,
)

KEPT_TURNS = 1000
STRIP_SEGMENTS = 24
CRITICAL = 3
_SEVERITY = {"critical": CRITICAL, "warning": 2, "info": 1}
Shown = TopicUpdate | StateUpdate | Summary | Alert


class Filter(NamedTuple):
    search: str = ""
    topic: str = ""
    queue: str = ""
    alerted: bool = False


class Concern(NamedTuple):
    """How much a call's alerts ask for a supervisor. The greater comes first."""

    worst_unseen: int = 0  # the severity of the worst alert that nobody has acknowledged
    unseen: int = 0
    worst: int = 0
    alerts: int = 0


NO_CONCERN = Concern()


@dataclass(slots=True)
class Call:
    id: str
    session_id: str
    began: float
    heard: float
    ended: float | None = None
    reason: str | None = None
    meta: Meta = field(default_factory=dict)
    lines: dict[int, TranscriptLine] = field(default_factory=dict)
    alerts: dict[str, Alert] = field(default_factory=dict)
    tagged: TranscriptLine | None = None  # the latest turn with a tag
    placed: TranscriptLine | None = None  # the latest turn with a state
    raised: dict[str, float] = field(default_factory=dict)  # when each rule fired
    seen: dict[str, float | None] = field(default_factory=dict)  # when its alert was acknowledged
    revisions: dict[int, tuple[float, str]] = field(default_factory=dict)  # by turn: the reviser's turn, and its tag
    key: str | None = None  # names its row where `id` cannot, since it was listed before it had one

    # These follow from the rest. They are kept because each request reads them of every call.
    topic: str | None = None
    topics: set[str] = field(default_factory=set)
    queue: str = ""
    concern: Concern = NO_CONCERN
    wording: Wording = field(default_factory=Wording, compare=False)

    def apply(self, update: Shown, time: float) -> None:
        self.began, self.heard = min(self.began, time), max(self.heard, time)
        if isinstance(update, Alert):
            self.alerts.setdefault(update.rule, update)
            self.raised[update.rule] = min(time, self.raised.get(update.rule, time))
        elif isinstance(update, Summary):
            self._revise(update.revised, by=math.inf)
            if self.ended is None:
                self.ended, self.reason = time, update.reason
        else:
            self.add(update, time)
        self.describe(update.meta)

    def add(self, update: TopicUpdate | StateUpdate, time: float) -> None:
        turn = update.turn
        if turn not in self.lines:
            self.lines[turn] = TranscriptLine(turn, update.speaker, time, out_of_order=update.out_of_order)
        line = self.lines[turn]
        if line.text is None and update.text is not None:
            line.text = update.text
            self.wording.add_turn(turn, line.speaker, line.text)
        if isinstance(update, TopicUpdate) and line.tag is None:
            line.segment, line.unfamiliar = update.segment, update.unfamiliar
            line.set_tag(self.revisions[turn][1] if turn in self.revisions else update.tag)
            self.tagged = self.tagged if self.tagged and self.tagged.turn > turn else line
            self._revise(update.revised, by=turn)
        elif isinstance(update, StateUpdate) and line.state is None:
            line.state, line.name, line.next_name = update.state, update.name, update.next_name
            self.placed = self.placed if self.placed and self.placed.turn > turn else line
        if len(self.lines) > KEPT_TURNS:
            oldest = self.lines.pop(min(self.lines))
            self.revisions.pop(oldest.turn, None)
            self.wording.drop_turn(oldest.turn, oldest.speaker)

    def _revise(self, revised: list[Revision] | None, by: float) -> None:
        """The word of the latest turn stands, whichever update came last."""
        for revision in revised or ():
            if revision.turn in self.revisions and self.revisions[revision.turn][0] > by:
                continue
            self.revisions[revision.turn] = by, revision.tag
            line = self.lines.get(revision.turn)
            if line and line.tag:
                line.set_tag(revision.tag)
        self.topic = self.tagged.subject if self.tagged else None
        self.topics = {line.subject for line in self.lines.values() if line.subject}

    def describe(self, meta: Meta | None) -> None:
        """Take in more `meta`, and renew the facts that a search reads."""
        self.meta |= meta or {}
        self.queue = _as_text(self.meta.get("queue"))
        facts = [self.session_id, *map(_as_text, self.meta.values()), *self.topics]
        if self.placed and self.placed.name:
            facts.append(self.placed.name)
        for alert in self.alerts.values():
            facts += [alert.rule, alert.message]
        self.wording.set_facts(facts)

    def acknowledge(self, rule: str, time: float | None) -> None:
        """Note when someone acknowledged the rule's alert, or None if nobody has."""
        self.seen[rule] = time
        every = [_severity(alert) for alert in self.alerts.values()]
        unseen = [_severity(alert) for alert in self.alerts.values() if self.seen.get(alert.rule) is None]
        self.concern = Concern(max(unseen, default=0), len(unseen), max(every, default=0), len(every))

    def urgency(self) -> tuple[Concern, float]:
        return self.concern, -self.began

    def passes(self, wanted: Filter) -> bool:
        """A live call is on its present topic, and an ended one on all that it had."""
        if wanted.queue and wanted.queue != self.queue:
            return False
        if wanted.topic and wanted.topic not in ((self.topic,) if self.ended is None else self.topics):
            return False
        if wanted.alerted and not self.alerts:
            return False
        return not wanted.search or bool(Search(wanted.search).ranks([self.wording]))

    def row(self, now: float, search: Search | None = None) -> dict[str, Any]:
        lines, until = self._in_order(), self.ended or now
        stretches = stretches_of(lines)
        entered = entered_state(lines)
        alerts = sorted(self.alerts.values(), key=lambda alert: -_severity(alert))
        return {
            "id": self.id,
            "key": self.key or self.id,
            "session_id": self.session_id,
            "agent": _as_text(self.meta.get("agent")),
            "queue": self.queue,
            "seconds": _seconds(self.began, until),
            "topic": self.topic,
            "main_topic": main_subject(stretches),
            "state": self.placed and self.placed.name,
            "next": self.placed and self.placed.next_name,
            "state_seconds": None if entered is None else _seconds(entered, until),
            "strip": [(stretch[0].subject, len(stretch)) for stretch in stretches[-STRIP_SEGMENTS:]],
            "alerts": [self._alert_row(alert, now) for alert in alerts],
            "ended": self.reason,
            "found": excerpts(search, self.wording, self.lines) if search else [],
        }

    def _alert_row(self, alert: Alert, now: float) -> dict[str, Any]:
        line = self.lines.get(alert.turn)
        return {
            "id": alert.id,
            "rule": alert.rule,
            "message": alert.message,
            "severity": alert.severity,
            "turn": alert.turn,
            "seconds": _seconds(self.raised[alert.rule], now),
            "words": alert.phrase or (line.text if line else None),
            "acknowledged": self.seen.get(alert.rule) is not None,
        }

    def detail(self, now: float, search: Search | None = None) -> dict[str, Any]:
        lines = self._in_order()
        number_segments(lines)
        return self.row(now) | {
            "lines": lines,
            "headings": {stretch[0].turn: stretch[0].subject for stretch in stretches_of(lines)},
            "marked": marked_turns(search, self.wording, self.lines) if search else {},
        }

    def _in_order(self) -> list[TranscriptLine]:
        return [self.lines[turn] for turn in sorted(self.lines)]


def _severity(alert: Alert) -> int:
    return _SEVERITY.get(alert.severity, 1)


def _seconds(start: float, end: float) -> int:
    return int(max(0, end - start))


def _as_text(value: object) -> str:
    return "" if value is None else str(value)
