"""The whole product in one process: events come by HTTP, and their calls are kept in memory and in any store."""

import asyncio
import itertools
import logging
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace

import msgspec
from aiohttp import web

from turntrack.core.events import Event
from turntrack.core.session import Session
from turntrack.core.updates import Refusal, Update
from turntrack.history.calls import Timed
from turntrack.history.database import StoreError
from turntrack.history.queries import calls_named, latest_calls
from turntrack.history.store import Store, Storing, pseudonym
from turntrack.intake.calls import CLOSED_SECONDS
from turntrack.intake.feeds import Feed
from turntrack.monitor.archive import RETRY_SECONDS, Archive
from turntrack.monitor.board import KEPT_ENDED, Board
from turntrack.monitor.calls import ShownCall
from turntrack.monitor.notifications import Notifications
from turntrack.monitor.posting import BATCH_EVENTS, Posting
from turntrack.monitor.web import address_of, make_app
from turntrack.notify.notifier import Notifying
from turntrack.runtime.access import SIGNED_PATH, require_token
from turntrack.runtime.logs import log_as_json
from turntrack.runtime.serving import serve, stop_on_signals
from turntrack.runtime.twilio import TwilioSignatures
from turntrack.step import Arrival, Settings, Step

log = logging.getLogger(__name__)
MAX_OPEN_CALLS = 25_000
REMEMBERED_IDS = 100_000  # more than a request can hold, so that no part of a retry counts twice
_SPEAKERS_AFTER = 200  # events, by which every speaker that a rule names should have spoken
_TICK_SECONDS = 0.1
_TIDY_SECONDS = 60.0


class LocalSource:
    """Does a worker's job, and shows the results on its own board."""

    timed = True  # whether the pauses between posted events count as silence

    def __init__(
        self,
        settings: Settings,
        feed: Feed,
        max_calls: int = MAX_OPEN_CALLS,
        storing: Storing | None = None,
        notifying: Notifying | None = None,
        signatures: TwilioSignatures | None = None,
    ) -> None:
        self.board = Board()
        self.archive = Archive(storing, self.board, self._note_deleted) if storing else None
        send_text = settings.send_text and (self.archive is None or self.archive.store.keeps_text)
        self.step = Step(replace(settings, remembered_ids=REMEMBERED_IDS, send_text=send_text))
        self.open_calls: set[str] = set()
        self._posting = Posting(self, feed, max_calls, signatures)
        self._memory = max(2 * settings.idle_seconds, CLOSED_SECONDS)
        self._sessions: dict[str, Session] = {}
        self._due: dict[str, float] = {}  # when each session should next be looked at
        self._unlike_stored: set[str] = set()  # sessions to read from the store again before they are used
        self._origins = itertools.count(time.time_ns())  # so that no call has the id of one before a restart
        self._down_until = -math.inf  # the last moment at which no event could be taken
        self._tidied = 0.0
        self._events = 0
        self.notifications = Notifications(notifying, self.board, self.archive) if notifying else None
        if self.archive:
            self._resume(self.archive.store)

    def _resume(self, store: Store) -> None:
        for name, session in store.sessions().items():
            self._keep(name, session, self.now())
        for stored in latest_calls(store.path, KEPT_ENDED):
            self.board.restore(ShownCall.restored(stored))
        for stored in calls_named(store.path, [self._sessions[name].call for name in self.open_calls]):
            call = ShownCall.restored(stored)
            call.describe(self._sessions[call.session_id].read_meta())
            self.board.restore(call)
        self._down_until = self.now()

    def now(self) -> float:
        return time.time()

    def trouble(self) -> None:
        return None

    def _writing(self) -> AbstractAsyncContextManager[object]:
        return self.archive.writing() if self.archive else nullcontext()

    async def take(self, events: Sequence[Event], moment: float) -> list[Update]:
        async with self._writing():
            return self.track(events, moment, self.timed)

    def track(self, events: Sequence[Event], moment: float, timed: bool = True) -> list[Update]:
        """If the store cannot take the events, they have had no effect."""
        self._reload()
        names = {str(event.session_id) for event in events}
        remnants = self._remnants_of(names)
        events = [event for event in events if not _restarts(event, remnants, moment)] if remnants else events
        self._sessions |= remnants
        self._excuse_downtime(names)
        arrivals = [
            Arrival(str(event.session_id), event, moment if timed else None, next(self._origins)) for event in events
        ]
        results = self.step.run(arrivals, self._sessions)
        updates = list(itertools.chain.from_iterable(results))
        changed: dict[str, Session | None] = {name: self._sessions[name] for name in names}
        for name, remnant in remnants.items():
            if changed[name] is remnant:  # it was only a retry, of which not even the id may be stored
                del changed[name], self._sessions[name]
            else:
                changed[pseudonym(name)] = None
        self._commit(_shown(updates, moment), changed, moment)
        for event, own_updates in zip(events, results, strict=True):
            self._show(_shown(own_updates, moment))
            self.board.note(event, moment)
        self._check_speakers(len(events))
        return updates

    def _remnants_of(self, names: set[str]) -> dict[str, Session]:
        """What is left of the deleted calls that had these session ids."""
        found = ((name, self._sessions.get(pseudonym(name))) for name in names if name not in self._sessions)
        return {name: msgspec.structs.replace(remnant, id=name) for name, remnant in found if remnant}

    def _excuse_downtime(self, names: Iterable[str]) -> None:
        for session in filter(None, map(self._sessions.get, names)):
            if session.time is not None and session.time < self._down_until:
                self.step.resume(session, self._down_until)

    def _commit(self, updates: list[Timed], sessions: Mapping[str, Session | None], moment: float) -> None:
        if self.archive:
            try:
                with self.archive.reporting():
                    owed = self.notifications.owed(updates) if self.notifications else []
                    self.archive.store.write(updates, sessions, undelivered=owed)
            except StoreError:
                self._unlike_stored.update(sessions)  # the step has changed them in place
                self._down_until = moment
                raise
        if self.notifications:
            self.notifications.send(updates)
        for name, session in sessions.items():
            self._keep(name, session, moment)

    def _note_deleted(self, calls: list[str]) -> None:
        deleted = set(calls)
        if self.notifications:
            self.notifications.withdraw(deleted)
        for name in [name for name, session in self._sessions.items() if session.call in deleted]:
            self._unlike_stored |= {name, pseudonym(name)}
            self.board.remove(name, self.now())  # a call with no turn yet is listed by its session id

    def _reload(self) -> None:
        if self.archive and self._unlike_stored:
            stored = self.archive.store.sessions(self._unlike_stored)
            for name in self._unlike_stored:
                self._keep(name, stored.get(name), self.now())
            self._unlike_stored.clear()

    def _check_speakers(self, events: int) -> None:
        if self._events < _SPEAKERS_AFTER <= self._events + events:
            for message in self.step.alerts.unheard(self.step.alerts.speakers):
                log.warning("%s", message)
        self._events += events

    def _keep(self, name: str, session: Session | None, moment: float) -> None:
        """A session of None is forgotten."""
        self.open_calls.discard(name)
        self._due.pop(name, None)
        if session is None:
            self._sessions.pop(name, None)
            return
        self._sessions[name] = session
        if session.ended:
            self._due[name] = (session.time or moment) + self.step.patience(session)
        else:
            self.open_calls.add(name)
            if session.time is not None:
                self._due[name] = session.time + self.step.patience(session)

    def _show(self, updates: list[Timed]) -> None:
        for moment, update in updates:
            self.board.apply(update, moment)

    def advance(self) -> None:
        """Alert on silence, end idle calls, and forget those that ended long ago."""
        self._reload()
        now = self.now()
        due = (name for name, due in self._due.items() if due <= now and name not in self._posting.busy)
        self._wait(list(itertools.islice(due, BATCH_EVENTS)), now)
        if now - self._tidied > _TIDY_SECONDS:
            self._tidied = now
            self.board.forget_before(now - self._memory)
            for alert_id in self.board.spent_acknowledgements(now):
                self.board.acknowledge(alert_id, None)

    def _wait(self, names: list[str], now: float) -> None:
        """Tell these calls that nothing has come until now."""
        self._excuse_downtime(names)
        updates, sessions = list[Timed](), dict[str, Session | None].fromkeys(names)
        for name in names:
            session = self._sessions[name]
            if not session.ended and session.time is not None:
                own_updates, sessions[name] = self.step.wait(session, now - session.time)
                # A call does not last through the wait after its hang-up, or past its idle time if the server was down.
                lasted = 0 if session.hung_up else self.step.settings.idle_seconds
                updates += _shown(own_updates, min(now, session.time + lasted))
        if sessions:
            self._commit(updates, sessions, now)
            self._show(updates)

    async def run_until(self, stop: asyncio.Event, address: str = "") -> None:
        """`address` is the one that it is served on."""
        async with (
            self.archive.kept_up(self._memory) if self.archive else nullcontext(),
            self.notifications.running(address) if self.notifications else nullcontext(),
        ):
            while not stop.is_set():
                pause = _TICK_SECONDS
                try:
                    async with self._writing():
                        self.advance()
                except StoreError:
                    pause = RETRY_SECONDS
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), pause)
            if not self.archive:  # nothing will outlive the process to end these, and to send their alerts
                self._wait([name for name in self.open_calls if self._sessions[name].hung_up], math.inf)

    def app(self, token: str | None, demo: bool = False) -> web.Application:
        app = make_app(self, self.step.manifest, token, demo, archive=self.archive)
        app.router.add_post("/api/events", self._posting.handle)
        if self._posting.signatures:
            app[SIGNED_PATH] = "/api/events"
        return app


def _restarts(event: Event, remnants: Mapping[str, Session], moment: float) -> bool:
    """Whether it is a retry of a deleted call's start, which has no id to be known by."""
    remnant = remnants.get(str(event.session_id))
    return event.type == "start" and remnant is not None and moment - (remnant.time or moment) <= CLOSED_SECONDS


def _shown(updates: list[Update], moment: float) -> list[Timed]:
    return [(moment, update) for update in updates if not isinstance(update, Refusal)]


async def run_server(source: LocalSource, host: str, port: int, token: str | None) -> None:
    require_token(host, token)
    stop = stop_on_signals()
    async with serve(source.app(token), host, port) as bound:
        log_as_json()
        log.info("the wall is at %s, and events go to its /api/events", address_of(host, bound))
        await source.run_until(stop, address_of(host, bound))
    stop.log_done()
