"""The calls as the monitor knows them. Updates may come twice, and in any order between topics."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from turntrack.core.events import Meta
from turntrack.core.updates import Alert, StateUpdate, Summary, TopicUpdate, call_of

KEPT_TURNS = 1000
KEPT_ENDED = 200
STRIP_SEGMENTS = 24
_SEVERITY = {"critical": 3, "warning": 2, "info": 1}
Shown = TopicUpdate | StateUpdate | Summary | Alert


class TranscriptLine(msgspec.Struct, gc=False):
    """One turn, put together from its two updates."""

    turn: int
    speaker: str
    time: float
    text: str | None = None
    tag: str | None = None
    topic: str | None = None
    segment: int | None = None
    state: int | None = None
    name: str | None = None
    next_name: str | None = None
    out_of_order: bool = False


class Filter(NamedTuple):
    search: str = ""
    topic: str = ""
    queue: str = ""
    alerted: bool = False


@dataclass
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

    @property
    def topic(self) -> str | None:
        return self.tagged.topic if self.tagged else None

    @property
    def queue(self) -> str:
        return _as_text(self.meta.get("queue"))

    def add(self, update: TopicUpdate | StateUpdate, time: float) -> None:
        if update.turn not in self.lines:
            self.lines[update.turn] = TranscriptLine(
                update.turn, update.speaker, time, out_of_order=update.out_of_order
            )
        line = self.lines[update.turn]
        line.text = line.text if update.text is None else update.text
        if isinstance(update, TopicUpdate) and line.tag is None:
            line.tag, line.topic, line.segment = update.tag, update.topic, update.segment
            self.tagged = self.tagged if self.tagged and self.tagged.turn > line.turn else line
        elif isinstance(update, StateUpdate) and line.state is None:
            line.state, line.name, line.next_name = update.state, update.name, update.next_name
            self.placed = self.placed if self.placed and self.placed.turn > line.turn else line
        if len(self.lines) > KEPT_TURNS:
            del self.lines[min(self.lines)]

    def urgency(self) -> tuple[int, int, float]:
        worst = max((_SEVERITY.get(alert.severity, 1) for alert in self.alerts.values()), default=0)
        return worst, len(self.alerts), -self.began

    def passes(self, wanted: Filter) -> bool:
        if (wanted.topic and wanted.topic != self.topic) or (wanted.queue and wanted.queue != self.queue):
            return False
        if wanted.alerted and not self.alerts:
            return False
        if not wanted.search:
            return True
        facts = [self.session_id, self.topic, self.placed and self.placed.name, *self.meta.values(), *self.alerts]
        facts += [line.text for line in self.lines.values()]
        return wanted.search.casefold() in "\n".join(map(_as_text, facts)).casefold()

    def row(self, now: float) -> dict[str, Any]:
        lines, until, since = self._in_order(), self.ended or now, None
        if self.placed:
            stays = groupby((line for line in lines[::-1] if line.state is not None), lambda line: line.state)
            since = next((min(line.time for line in stay) for _, stay in stays), None)
        segments = groupby((line for line in lines if line.tag), lambda line: (line.topic, line.segment))
        alerts = sorted(self.alerts.values(), key=lambda alert: -_SEVERITY.get(alert.severity, 1))
        return {
            "id": self.id,
            "session_id": self.session_id,
            "agent": _as_text(self.meta.get("agent")),
            "queue": self.queue,
            "seconds": int(max(0, until - self.began)),
            "topic": self.topic,
            "state": self.placed and self.placed.name,
            "next": self.placed and self.placed.next_name,
            "state_seconds": None if since is None else int(max(0, until - since)),
            "strip": [(topic, sum(1 for _ in turns)) for (topic, _), turns in segments][-STRIP_SEGMENTS:],
            "alerts": [{"rule": a.rule, "message": a.message, "severity": a.severity, "turn": a.turn} for a in alerts],
            "ended": self.reason,
        }

    def detail(self, now: float) -> dict[str, Any]:
        return self.row(now) | {"lines": self._in_order()}

    def _in_order(self) -> list[TranscriptLine]:
        return [self.lines[turn] for turn in sorted(self.lines)]


class Board:
    def __init__(self) -> None:
        self.live: dict[str, Call] = {}
        self.ended: dict[str, Call] = {}
        self._gone: dict[str, float] = {}  # ended calls that are no longer shown, whose repeats must not reopen them

    def apply(self, update: Shown, time: float) -> None:
        name = call_of(update)
        if name in self._gone:
            return
        call = self.live.get(name) or self.ended.get(name)
        if call is None:
            call = self.live[name] = Call(name, update.session_id, time, time)
        call.began, call.heard = min(call.began, time), max(call.heard, time)
        call.meta |= update.meta or {}
        if isinstance(update, Alert):
            call.alerts.setdefault(update.rule, update)
        elif not isinstance(update, Summary):
            call.add(update, time)
        elif call.ended is None:
            call.ended, call.reason = time, update.reason
            self.ended[name] = self.live.pop(name)
            if len(self.ended) > 2 * KEPT_ENDED:
                for old in sorted(self.ended.values(), key=_end)[:-KEPT_ENDED]:
                    self._gone[old.id] = self.ended.pop(old.id).heard

    def forget_before(self, time: float) -> None:
        """Drop calls whose summary never came, and the memory of those that ended long ago."""
        self.live = {name: call for name, call in self.live.items() if call.heard >= time}
        self._gone = {name: heard for name, heard in self._gone.items() if heard >= time}

    def find(self, name: str) -> Call | None:
        """By its own id, or the latest call with this session id."""
        if call := self.live.get(name) or self.ended.get(name):
            return call
        calls = (call for calls in (self.live, self.ended) for call in calls.values() if call.session_id == name)
        return max(calls, key=lambda call: call.began, default=None)

    def overview(self, wanted: Filter, most: int, now: float) -> dict[str, Any]:
        everyone = self.live.values()
        live, ended = ([call for call in calls.values() if call.passes(wanted)] for calls in (self.live, self.ended))
        return {
            "live": len(everyone),
            "alerted": sum(bool(call.alerts) for call in everyone),
            "critical": sum(any(a.severity == "critical" for a in c.alerts.values()) for c in everyone if c.alerts),
            "topics": sorted(Counter(call.topic for call in everyone if call.topic).items()),
            "queues": sorted({call.queue for call in everyone} - {""})[:200],
            "matching": len(live),
            "calls": [call.row(now) for call in heapq.nlargest(most, live, Call.urgency)],
            "ended": [call.row(now) for call in heapq.nlargest(10, ended, _end)],
        }


def _end(call: Call) -> float:
    return call.ended or 0


def _as_text(value: object) -> str:
    return "" if value is None else str(value)
