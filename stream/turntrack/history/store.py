"""Writes the store. Each method is one transaction, and only one may run at a time."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.core.packing import pack, unpack
from turntrack.core.session import Session
from turntrack.core.updates import Alert, Note, Quote, StateUpdate, Summary, TopicUpdate, call_of
from turntrack.history import disk
from turntrack.history.calls import Kept, StoredCall, Timed, load_call
from turntrack.history.database import Damaged, StoreError, explaining, writing
from turntrack.history.search import SearchableText, as_text, facts_of
from turntrack.intake.calls import deleted

CALLS_AT_ONCE = 25  # in one step of a chore: few enough to be deleted within the reserve of a full disk
_PROBE_BYTES = 256 << 10
_WAIT_MS = 250  # for another program's lock, while a request waits for us
WAIT_FOR_READERS_MS = 3000
_IN_LIST = "IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Storing:
    """What the user has asked of the store. It remembers each answer, and None leaves it as it was."""

    path: Path
    keep_days: float | None = None
    keeps_text: bool | None = None

    def __post_init__(self) -> None:
        if self.keep_days is not None and not self.keep_days > 0:
            raise TurntrackError("--keep-days must be more than 0: inf keeps calls for good")


class Store:
    def __init__(self, path: Path, keep_days: float | None = None, keeps_text: bool | None = None) -> None:
        self.path = path
        with ExitStack() as opened:
            self._database = opened.enter_context(writing(self.path))
            self._database.execute(f"PRAGMA busy_timeout = {_WAIT_MS}")
            self.keep_days: float | None = self._setting("keep_days", keep_days)
            self.keeps_text = self._setting("keeps_text", keeps_text) != 0
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    def _setting(self, name: str, given: float | None = None) -> Any:
        """The value that the store remembers, if any. One that is `given` takes its place."""
        if given is not None:
            with explaining(self.path), disk.using_reserve(self.path):
                self._rows("REPLACE INTO settings VALUES (?, ?)", name, given)
        return dict(self._rows("SELECT * FROM settings")).get(name)

    def sync(self) -> None:
        """Put what has been written on the disk itself.

        The writer's own connection checkpoints: beside a write, another's can corrupt the file up to SQLite 3.51.2.
        """
        with explaining(self.path):
            disk.sync_log(self.path)
            self._rows("PRAGMA wal_checkpoint(PASSIVE)")

    def probe(self) -> None:
        """Raises `StoreError` unless a write of a fair size succeeds."""
        with self._transaction() as database:
            database.execute("REPLACE INTO settings VALUES ('probe', zeroblob(?))", [_PROBE_BYTES])
            database.execute("DELETE FROM settings WHERE name = 'probe'")
        self.sync()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with explaining(self.path), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database

    def _rows(self, query: str, *values: object) -> list[Any]:
        with explaining(self.path):
            return self._database.execute(query, values).fetchall()

    def write(
        self,
        updates: Iterable[Timed],
        sessions: Mapping[str, Session | None] | None = None,
        positions: Mapping[str, float] | None = None,
        undelivered: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Updates may repeat, and come in any order. A session of None is forgotten.

        `undelivered` has pairs of one of these alerts' ids and a receiver, which are kept until they are settled.
        """
        by_call: defaultdict[str, list[Timed]] = defaultdict(list)
        for time, update in updates:
            by_call[call_of(update)].append((time, update if self.keeps_text else _without_text(update)))
        with self._transaction() as database:
            for (name,) in self._rows(f"SELECT call FROM deleted WHERE call {_IN_LIST}", _json(list(by_call))):
                del by_call[name]
            self._write_sessions(sessions or {})
            self._write_updates(by_call)
            self._write_undelivered(by_call, undelivered)
            database.executemany("REPLACE INTO positions VALUES (?, ?)", (positions or {}).items())

    def _write_sessions(self, sessions: Mapping[str, Session | None]) -> None:
        database = self._database
        for name, session in sessions.items():
            if session is None:
                database.execute("DELETE FROM sessions WHERE session_id = ?", [name])
                continue
            if not self.keeps_text:
                session = msgspec.structs.replace(session, window=[(speaker, "") for speaker, _ in session.window])
            database.execute(
                "INSERT INTO sessions VALUES (?, ?) ON CONFLICT (session_id) DO UPDATE SET record = excluded.record",
                [name, pack(session)],
            )
            if not session.turns and not session.ended:  # a start event gives no update, but the call began with it
                database.execute("INSERT INTO journal VALUES (?, ?, ?, '[]')", [session.call, name, session.time])

    def _write_updates(self, by_call: Mapping[str, list[Timed]]) -> None:
        ended = {name for (name,) in self._rows(f"SELECT id FROM calls WHERE id {_IN_LIST}", _json(list(by_call)))}
        journal = []
        for name, updates in by_call.items():
            time, session_id = updates[-1][0], updates[-1][1].session_id
            ends = [time for time, update in updates if isinstance(update, Summary)]
            if ends or name in ended:
                call = load_call(self._database, name) or StoredCall(name, session_id, time)
                call.add(updates)
                self._file(call, ends[0] if ends else call.ended)
            else:
                journal.append((name, session_id, time, msgspec.json.encode(updates)))
        self._database.executemany("INSERT INTO journal VALUES (?, ?, ?, ?)", journal)

    def _file(self, call: StoredCall, ended: float | None) -> None:
        """Move a call from the journal to those that can be searched, or bring it up to date there."""
        database, transcript, alerts = self._database, call.transcript, [alert for _, alert in call.alerts]
        searchable = SearchableText()
        searchable.add_turns(transcript.in_order())
        searchable.set_facts(facts_of(call.session_id, call.meta, transcript, alerts))
        self._remove(call.id)
        number = database.execute(
            "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                *(call.id, call.session_id, call.began, ended),
                *(as_text(call.meta.get(key)) for key in ("agent", "queue")),
                _json(sorted(transcript.subjects)),
                _json(sorted({alert.rule for alert in alerts})),
                searchable.facts,
            ],
        ).lastrowid
        database.execute("INSERT INTO transcripts VALUES (?, ?)", [number, call.packed()])
        database.execute("INSERT INTO speech VALUES (?, ?)", [number, searchable.speech])

    def _remove(self, name: str) -> None:
        self._database.execute("DELETE FROM journal WHERE call = ?", [name])
        for (number,) in self._rows("SELECT number FROM calls WHERE id = ?", name):
            for table in ("calls", "transcripts", "speech"):
                self._database.execute(f"DELETE FROM {table} WHERE number = ?", [number])

    def file_abandoned(self, before: float) -> bool:
        """End some calls that have been silent since then, and whose summary never came. False if there are none."""
        silent = """
            SELECT call FROM journal WHERE session_id NOT IN (SELECT session_id FROM sessions)
            GROUP BY call HAVING max(time) < ? LIMIT ?
        """
        with self._transaction() as database:
            rows = self._rows(silent, before, CALLS_AT_ONCE)
            for (name,) in rows:
                if call := load_call(database, name):
                    self._file(call, call.heard)
        return bool(rows)

    def reindex(self) -> bool:
        """File some of an upgraded store's calls again, newest first. Gives whether there were any left."""
        stale = "SELECT number, id FROM calls WHERE number <= ? ORDER BY number DESC LIMIT ?"
        with self._transaction() as database:
            rows = self._rows(stale, self._setting("last_to_reindex") or 0, CALLS_AT_ONCE)
            for _, name in rows:
                if call := load_call(database, name):
                    self._file(call, call.ended)
            if rows:
                database.execute("UPDATE settings SET value = ? WHERE name = 'last_to_reindex'", [rows[-1][0] - 1])
        return bool(rows)

    def sessions(self, names: Iterable[str] | None = None) -> dict[str, Session]:
        """These, or all of them."""
        if names is None:
            rows = self._rows("SELECT * FROM sessions")
        else:  # one by one, since SQLite's JSON would cut a name at a NUL
            rows = [row for name in names for row in self._rows("SELECT * FROM sessions WHERE session_id = ?", name)]
        with explaining(self.path):
            try:
                return {name: unpack(record) for name, record in rows}
            except ValueError:
                raise Damaged from None

    def positions(self) -> dict[str, float]:
        return dict(self._rows("SELECT * FROM positions"))

    def acknowledge(self, alert_id: str, time: float | None, made_after: float = 0) -> None:
        """A time of None takes the acknowledgement back, if it was `made_after` that moment."""
        key = [alert_id.partition(".")[0], alert_id]
        with self._transaction() as database:
            if time is None:
                undo = "DELETE FROM acknowledgements WHERE call = ? AND alert = ? AND time > ?"
                database.execute(undo, [*key, made_after])
            else:
                database.execute("REPLACE INTO acknowledgements VALUES (?, ?, ?)", [*key, time])

    def _write_undelivered(self, by_call: Mapping[str, list[Timed]], undelivered: Iterable[tuple[str, str]]) -> None:
        for alert_id, receiver in undelivered:
            name = alert_id.partition(".")[0]
            for time, alert in by_call.get(name, ()):
                if alert.id == alert_id:
                    row = [alert_id, receiver, name, time, msgspec.json.encode(alert)]
                    self._database.execute("INSERT OR IGNORE INTO undelivered VALUES (?, ?, ?, ?, ?)", row)

    def undelivered(self) -> list[tuple[str, Alert, float]]:
        """Each receiver, its alert and when that was raised, oldest first."""
        rows = self._rows("SELECT receiver, body, time FROM undelivered ORDER BY time, rowid")
        with explaining(self.path):
            return [(receiver, msgspec.json.decode(body, type=Alert), time) for receiver, body, time in rows]

    def settle(self, settled: Iterable[tuple[str, str]]) -> None:
        """Each pair is an alert's id and a receiver, for which it has been sent or given up."""
        with self._transaction() as database:
            database.executemany("DELETE FROM undelivered WHERE alert = ? AND receiver = ?", settled)

    def delete(self, name: str, now: float, others: Iterable[str] = ()) -> list[str]:
        """The call with this id, or every call with this session id, and the calls with the ids `others`.

        Gives their ids. What they leave in the file's unused space stays there until `wipe`. A session leaves a
        remnant under its `pseudonym`, which knows a retry and that a secret is due.
        """
        named = """
            SELECT id, session_id FROM calls WHERE ?1 IN (id, session_id)
            UNION SELECT call, session_id FROM journal WHERE ?1 IN (call, session_id)
        """
        with self._transaction():
            rows = self._rows(named, name)
            calls = sorted({call for call, _ in rows} | set(others))
            for session_id, session in self.sessions({session_id for _, session_id in rows}).items():
                if session.call in calls:
                    remnant = msgspec.structs.replace(deleted(session), id="")
                    self._write_sessions({session_id: None, pseudonym(session_id): remnant})
            self._forget(calls, now)
        return calls

    def deleted(self) -> list[str]:
        return [name for (name,) in self._rows("SELECT call FROM deleted")]

    def expire(self, before: float) -> list[str]:
        """Delete some of the calls that ended before then, and give their ids. None are left when it gives none."""
        with explaining(self.path), disk.using_reserve(self.path):
            with self._transaction() as database:
                old = self._rows("SELECT id FROM calls WHERE ended < ? LIMIT ?", before, CALLS_AT_ONCE)
                calls = [name for (name,) in old]
                self._forget(calls, before)
                if not calls:
                    is_gone = "call NOT IN (SELECT id FROM calls UNION ALL SELECT call FROM journal)"
                    database.execute(f"DELETE FROM acknowledgements WHERE time < ? AND {is_gone}", [before])
                    database.execute("DELETE FROM deleted WHERE time < ? AND is_wiped", [before])
            # The file shrinks at once, since a wipe needs more room than a full disk has.
            database.executescript("PRAGMA incremental_vacuum(250); PRAGMA wal_checkpoint(PASSIVE)")
        return calls

    def _forget(self, calls: list[str], time: float) -> None:
        for name in calls:
            self._remove(name)
            self._database.execute("REPLACE INTO deleted (call, time) VALUES (?, ?)", [name, time])
        for table in ("acknowledgements", "undelivered"):
            self._database.execute(f"DELETE FROM {table} WHERE call {_IN_LIST}", [_json(calls)])

    @property
    def needs_wiping(self) -> bool:
        return bool(self._rows("SELECT 1 FROM deleted WHERE NOT is_wiped LIMIT 1"))

    def wipe(self) -> None:
        """Leave no trace of what has been deleted, by rewriting the file."""
        self._empty_log()
        with explaining(self.path):
            if disk.free_bytes(self.path) < 2 * self.path.stat().st_size:
                raise StoreError(f"{self.path} needs twice its size in free space to wipe deleted calls")
        with explaining(self.path):  # `secure_delete` misses the copies that rows leave when they move between pages
            disk.rewrite(self.path, self._database)
        self._empty_log()
        with self._transaction() as database:
            database.execute("UPDATE deleted SET is_wiped = 1 WHERE NOT is_wiped")

    def _empty_log(self) -> None:
        self._rows(f"PRAGMA busy_timeout = {WAIT_FOR_READERS_MS}")
        try:
            ((is_blocked, *_),) = self._rows("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._rows(f"PRAGMA busy_timeout = {_WAIT_MS}")
        if is_blocked:
            raise StoreError(f"{self.path} is held by another program, so deleted calls cannot be wiped yet")


def pseudonym(session_id: str) -> str:
    return f"deleted {blake2b(session_id.encode(), digest_size=16).hexdigest()}"


def _without_text(update: Kept) -> Kept:
    replace = msgspec.structs.replace
    if isinstance(update, TopicUpdate):
        return replace(update, text=None, reason=update.reason and Quote(update.reason.turn))
    if isinstance(update, StateUpdate):
        return replace(update, text=None)
    if isinstance(update, Summary):
        return replace(update, keywords=[], note=update.note and _without_quotes(update.note))
    return update


def _without_quotes(note: Note) -> Note:
    promises = note.promises and [Quote(promise.turn) for promise in note.promises]
    return Note(note.reason and Quote(note.reason.turn), promises, note.ending)


def _json(names: list[str]) -> str:
    return msgspec.json.encode(names).decode()
