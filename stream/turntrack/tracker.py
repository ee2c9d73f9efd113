"""The step with its sessions in memory: the Python API, and what `track` and the demo run."""

import gc
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from turntrack.core.errors import InvalidEvent
from turntrack.core.events import Event
from turntrack.core.session import Session
from turntrack.core.updates import Update
from turntrack.intake.calls import HANGUP_SECONDS, IDLE_SECONDS, REMEMBERED_RECORDS
from turntrack.intake.feeds import Feed
from turntrack.step import Arrival, Settings, Step

log = logging.getLogger(__name__)


class RecordTracker:
    """Tracks the records of one input. A record's position, such as its line number, must only grow."""

    def __init__(self, settings: Settings) -> None:
        self.step = Step(settings)
        self.sessions: dict[str, Session] = {}
        self._opened: dict[str, int] = {}  # the position at which each open call began
        self._hung_up: dict[str, tuple[int, float]] = {}  # the position and the moment of each vendor's end event
        self._closed: deque[tuple[int, Session]] = deque()

    def apply(self, events: Sequence[tuple[int, Event]]) -> list[tuple[int, list[Update]]]:
        """Each event's position and updates."""
        arrivals, index, previous = [], 0, None
        for position, event in events:
            index, previous = index + 1 if position == previous else 0, position  # a record may hold several events
            arrivals.append(Arrival(str(event.session_id), event, event.seconds, (position, index)))
        results = self.step.run(arrivals, self.sessions)
        for position, event in events:
            name = str(event.session_id)
            if event.type == "end" or name not in self._opened:
                self._note(name, position, event.type == "end")
        return [(position, updates) for (position, _), updates in zip(events, results, strict=True)]

    def _note(self, name: str, position: int, is_end: bool) -> None:
        session = self.sessions[name]
        if is_end and (session.ended or not session.hung_up):
            self._opened.pop(name, None)
            self._closed.append((position, session))
        if not session.ended:
            self._opened.setdefault(name, position)
            if session.hung_up:
                self._hung_up.setdefault(name, (position, time.monotonic()))

    def end_waits(self, position: int, is_live: bool = False) -> list[tuple[int, list[Update]]]:
        """End the calls that hung up long before this record or, in live input, ten seconds ago."""
        ended = []
        while self._hung_up:
            name, (at, moment) = next(iter(self._hung_up.items()))
            if at >= position - REMEMBERED_RECORDS and not (is_live and time.monotonic() >= moment + HANGUP_SECONDS):
                break
            del self._hung_up[name]
            if (session := self.sessions.get(name)) and session.hung_up and not session.ended:
                updates, self.sessions[name] = self.step.end(session, "end")
                self._note(name, position, is_end=True)
                ended.append((at, updates))
        return ended

    def forget_before(self, position: int) -> None:
        """Drop the calls that had ended long before this record."""
        while self._closed and self._closed[0][0] < position - REMEMBERED_RECORDS:
            _, session = self._closed.popleft()
            if session.ended and self.sessions.get(session.id) is session:
                del self.sessions[session.id]

    def close(self) -> list[tuple[int, list[Update]]]:
        """End every open call. Each comes with the position at which its session began."""
        return list(self.closing())

    def closing(self) -> Iterator[tuple[int, list[Update]]]:
        """As `close`, a call at a time."""
        for name, position in sorted(self._opened.items(), key=itemgetter(1)):
            yield position, self.step.end(self.sessions.pop(name), "end-of-input")[0]
        self.sessions.clear()
        self._opened.clear()
        self._hung_up.clear()
        self._closed.clear()


class Tracker:
    """Follows any number of calls. Not safe for use from several threads at once.

    `model` is a bundle's folder, `rules` a TOML file, `speakers` maps further names to roles, and `masks` are
    further regular expressions to hide. `feed` or `fields` gives the shape of the events. `privacy` is "default" or
    "strict", and `cues` is a TOML file of further words that announce a secret. The bundle's own settings hold too.
    """

    def __init__(
        self,
        model: Path | str | None = None,
        *,
        rules: Path | str | None = None,
        feed: str = "turntrack",
        fields: Mapping[str, str] | None = None,
        speakers: Mapping[str, str] | None = None,
        masks: Sequence[str] = (),
        idle_seconds: float = IDLE_SECONDS,
        send_text: bool = True,
        privacy: str | None = None,
        cues: Path | str | None = None,
    ) -> None:
        settings = Settings(
            model=Path(model) if model else None,
            rules=Path(rules) if rules else None,
            speakers=dict(speakers or {}),
            masks=[masks] if isinstance(masks, str) else masks,
            idle_seconds=idle_seconds,
            send_text=send_text,
            privacy=privacy,
            cues=Path(cues) if cues else None,
        )
        self._calls = RecordTracker(settings)
        self._feed = Feed(feed, fields)
        self._seen = 0

    def track(self, events: Mapping[str, Any] | Iterable[Mapping[str, Any] | bytes]) -> list[Update]:
        """The updates for one event or a batch, in order. If any raises `InvalidEvent`, none has been applied."""
        if isinstance(events, Mapping):
            return self._track([events])
        records = list(events)
        with _without_collections():
            return self._track(records)

    def _track(self, records: Sequence[Mapping[str, Any] | bytes]) -> list[Update]:
        decoded = [
            (position, event)
            for position, record in enumerate(records, self._seen + 1)
            for event in self._feed.decode(record if isinstance(record, bytes) else _as_json(record))
        ]
        self._calls.forget_before(self._seen)
        results = self._calls.end_waits(self._seen, is_live=True) + self._calls.apply(decoded)
        self._seen += len(records)
        return [update for _, updates in results for update in updates]

    def close(self) -> list[Update]:
        """End every open call, and give the summaries."""
        alerts = self._calls.step.alerts
        for message in alerts.unheard(alerts.speakers):
            log.warning("%s", message)
        return [update for _, updates in self._calls.close() for update in updates]


@contextmanager
def _without_collections() -> Iterator[None]:
    """A batch makes thousands of short-lived lists and no cycle, so the garbage collector would search them in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _as_json(record: Mapping[str, Any]) -> bytes:
    """Going through JSON holds Python's events to the same limits as Kafka's."""
    try:
        return msgspec.json.encode(dict(record) if type(record) is not dict and isinstance(record, Mapping) else record)
    except (TypeError, UnicodeError, RecursionError):
        raise InvalidEvent("the event holds a value that JSON cannot") from None
