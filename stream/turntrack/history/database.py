"""The store's file: its format, how it is opened, and what can be wrong with it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.history.disk import beside, using_reserve

FORMAT = 2
KEEP_DAYS = 30.0  # of a new store
APPLICATION_ID = int.from_bytes(b"turn")
_SQLITE_HEADER = b"SQLite format 3\0"

# Times are epoch seconds, at arrival. `updates` is a JSON list of [time, update], so an update may gain fields.
# `facts` and `speech` are in the plain form of `search.py`, which is therefore part of the format.
_TABLES_OF_FORMAT_2 = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE speech (number INTEGER PRIMARY KEY, words TEXT NOT NULL);  -- by the call's number
"""
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
{_TABLES_OF_FORMAT_2}
INSERT INTO settings VALUES ('keep_days', {KEEP_DAYS});

-- Calls under way. The journal gains a row with each write, and a session is in MessagePack.
CREATE TABLE journal (call TEXT NOT NULL, session_id TEXT NOT NULL, time REAL NOT NULL, updates BLOB NOT NULL);
CREATE INDEX journal_by_call ON journal (call);
CREATE TABLE sessions (session_id TEXT PRIMARY KEY, record BLOB NOT NULL);

-- Calls that have ended. `topics` and `rules` are JSON lists, and a transcript is compressed with zlib.
CREATE TABLE calls (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, session_id TEXT NOT NULL, began REAL NOT NULL,
    ended REAL NOT NULL, agent TEXT NOT NULL, queue TEXT NOT NULL, topics TEXT NOT NULL, rules TEXT NOT NULL,
    facts TEXT NOT NULL
);
CREATE INDEX calls_by_session ON calls (session_id);
CREATE INDEX calls_by_end ON calls (ended);
CREATE TABLE transcripts (number INTEGER PRIMARY KEY, updates BLOB NOT NULL);

CREATE TABLE acknowledgements (call TEXT, alert TEXT, time REAL NOT NULL, PRIMARY KEY (call, alert)) WITHOUT ROWID;
CREATE TABLE undelivered (
    alert TEXT, receiver TEXT, call TEXT NOT NULL, time REAL NOT NULL, body BLOB NOT NULL, PRIMARY KEY (alert, receiver)
);
-- So that an update which is read again does not bring a deleted call back.
CREATE TABLE deleted (call TEXT PRIMARY KEY, time REAL NOT NULL, is_wiped INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
-- For each input, the time of the last record that is stored.
CREATE TABLE positions (input TEXT PRIMARY KEY, time REAL NOT NULL) WITHOUT ROWID;
COMMIT;
"""
# Format 1 did not say how long its calls are kept. It had another plain form, which `Store.reindex` replaces.
_FROM_FORMAT_1 = f"""
PRAGMA secure_delete = OFF;  -- or dropping the table would need its size in free space
BEGIN;
PRAGMA user_version = 2;
{_TABLES_OF_FORMAT_2}
INSERT INTO settings SELECT 'last_to_reindex', coalesce(max(number), 0) FROM calls;
DROP TABLE words;
COMMIT;
PRAGMA secure_delete = ON;
"""

_DAMAGED = "is damaged: restore it from a copy, or move it away to start anew"
_CAUSES = {
    sqlite3.SQLITE_BUSY: "is locked by another program",
    sqlite3.SQLITE_FULL: "cannot grow, since the disk is full: free some space, or lower --keep-days",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk is full, over its quota, or failing",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: "is damaged, or is not a turntrack store",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: check that it is there, and that this user may use it and its folder",
    sqlite3.SQLITE_READONLY: "cannot be written: check that this user may write to it and to its folder",
}


class StoreError(TurntrackError):
    """The store cannot be used. What was being written is not in it."""


class Damaged(Exception):
    """A value in the store is not what was written there."""


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        raise StoreError(f"{path} {_CAUSES.get(primary_code, f'cannot be used: {error}')}") from None
    except (Damaged, msgspec.DecodeError, UnicodeDecodeError):
        raise StoreError(f"{path} {_DAMAGED}") from None
    except OSError as error:
        raise StoreError(f"{path} cannot be used: {error.strerror}") from None


def is_database(path: Path) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One moment's view, while the writer goes on. Keep it short, since a deletion waits for it."""
    address = f"{path.resolve().as_uri()}?mode=ro"
    with explaining(path), closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
        database.executescript("PRAGMA temp_store = MEMORY; BEGIN")
        _checked_format(path, database)
        yield database


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """The one connection that changes the store, which it creates if need be."""
    with ExitStack() as opened:
        with explaining(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            opened.enter_context(_claim(path))
            beside(path, "rewrite").unlink(missing_ok=True)  # a kill may have left one
            path.touch(0o600)
            database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            opened.enter_context(closing(database))
            _prepare(path, database)
        yield database
        with suppress(sqlite3.Error):  # at rest it is one file, which can be copied, or read from a read-only folder
            database.execute("PRAGMA journal_mode = DELETE")


@contextmanager
def _claim(path: Path) -> Iterator[None]:
    """Two servers would each go on with the same calls. SQLite's lock on an empty file ends with its process."""
    lock = beside(path, "lock")
    with closing(sqlite3.connect(lock, timeout=0, isolation_level=None, check_same_thread=False)) as holder:
        lock.chmod(0o600)
        try:
            holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise StoreError(f"{path} is locked by another turntrack: give each server a store of its own") from None
        yield


def _prepare(path: Path, database: sqlite3.Connection) -> None:
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        database.executescript(_SCHEMA)
    version = _checked_format(path, database)
    if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise Damaged
    path.chmod(0o600)  # SQLite gives the log the same mode
    with using_reserve(path):
        database.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;  -- a commit outlives the process at once, and a power cut after `Store.sync`
            PRAGMA wal_autocheckpoint = 10000;  -- pages; `Store.sync` usually comes first
            PRAGMA secure_delete = ON;
            PRAGMA temp_store = MEMORY;  -- so that no call's words go to the temporary folder
            PRAGMA journal_size_limit = 67108864;
            SELECT 1 FROM sqlite_master;  -- a first read makes the log's index, which takes room
            """
        )
        if version == 1:
            database.executescript(_FROM_FORMAT_1)


def _checked_format(path: Path, database: sqlite3.Connection) -> int:
    if database.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise StoreError(f"{path} is an SQLite file, but not a turntrack store")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise StoreError(f"{path} is of format {version}, and this release reads {FORMAT}: upgrade turntrack")
    return int(version)
