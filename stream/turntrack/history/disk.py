"""What the store needs of its disk: writes that outlive a power cut, room to delete in, and a rewrite in place."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

RESERVE_BYTES = 4 << 20


def beside(path: Path, ending: str) -> Path:
    return Path(f"{path.resolve()}-{ending}")


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(path.resolve().parent).free


def sync_log(path: Path) -> None:
    """A checkpoint does this too, but not while a reader leaves it nothing to copy. SQLite holds no lock on the log."""
    with suppress(FileNotFoundError), beside(path, "wal").open("r+b") as log:
        os.fsync(log.fileno())


@contextmanager
def using_reserve(path: Path) -> Iterator[None]:
    """Opening a store and deleting from it take room too. A spare file holds that room, and lends it to the block."""
    reserve = beside(path, "reserve")
    reserve.touch(0o600)
    held = reserve.stat().st_size
    if free_bytes(path) < RESERVE_BYTES:
        os.truncate(reserve, 0)
    try:
        yield
    finally:
        wanted = min(RESERVE_BYTES, max(held, free_bytes(path) // 2))
        with suppress(OSError), reserve.open("ab") as file:  # a part of it is better than none
            file.write(bytes(max(0, wanted - file.tell())))


def rewrite(path: Path, database: sqlite3.Connection) -> None:
    """As VACUUM, whose own copy of every call would go to the temporary folder. This one stays beside the store."""
    copy = beside(path, "rewrite")
    try:
        copy.touch(0o600)
        database.execute("PRAGMA auto_vacuum = INCREMENTAL")  # which a store of format 1 gains here
        database.execute("VACUUM INTO ?", [str(copy)])
        with closing(sqlite3.connect(copy)) as compacted:
            compacted.backup(database, progress=_give_up_if_locked)
    finally:
        copy.unlink(missing_ok=True)


def _give_up_if_locked(status: int, *_: int) -> None:
    """Python would otherwise try again for as long as another program holds the store."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("another program has locked it")
