"""One partition's sessions in memory, backed by the changelog partition of the same number."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from turntrack.core.session import Session
from turntrack.kafka.client.delivery import Outgoing
from turntrack.kafka.worker import records

_STAMP_HEADER = "stamp"


class Fault(NamedTuple):
    """A changelog record that could not be read."""

    key: bytes | None
    offset: int
    error: records.Unreadable


class Table:
    def __init__(self, patience: Callable[[Session], float]) -> None:
        """`patience` gives the seconds after a call's last event at which a sweep has something to do for it."""
        self.records: dict[bytes, bytes] = {}
        self.due: dict[bytes, float] = {}  # when a sweep should next look at each session
        self.open: set[bytes] = set()
        self.position = 0  # the changelog before this offset is in `records`
        self.overwritten: set[bytes] = set()  # keys whose last changelog record is stale, unreadable or gone
        self.faults: dict[bytes | None, Fault] = {}  # those that no later record has replaced
        self._patience = patience

    def put(self, key: bytes, record: bytes, touched: float, session: Session) -> None:
        self.records[key] = record
        self.due[key] = touched + self._patience(session)
        if session.ended:
            self.open.discard(key)
        else:
            self.open.add(key)

    def delete(self, key: bytes) -> Outgoing:
        """Gives the tombstone. It bears the record's stamp, so that a stale tombstone deletes no newer call."""
        self.open.discard(key)
        del self.due[key]
        return key, None, [(_STAMP_HEADER, records.head(self.records.pop(key)))]

    def restore(self, changelog: Iterable[Any]) -> None:
        for entry in changelog:
            try:
                self._restore(entry)
            except records.Unreadable as error:
                self.faults[entry.key] = Fault(entry.key, entry.offset, error)
                self.overwritten.add(entry.key)
            else:
                self.faults.pop(entry.key, None)

    def _restore(self, entry: Any) -> None:
        """Keep the newest record of each session. A broker that does not fence can let an old one in later."""
        key, held = entry.key, self.records.get(entry.key)
        if key is None:
            raise records.Unreadable("the record has no key")
        headers: Mapping[str, bytes] = dict(entry.headers)
        stamped = entry.value or headers.get(_STAMP_HEADER) or held  # an operator's tombstone always counts
        if stamped is None:
            return
        stamp = records.stamp_of(stamped)
        if held is not None and stamp[:3] < records.stamp_of(held)[:3]:
            self.overwritten.add(key)
            return
        self.overwritten.discard(key)
        if entry.value:
            self.put(key, entry.value, stamp.touched, records.session_of(entry.value))
        elif held is not None:
            self.delete(key)

    def forget_changelog(self) -> None:
        """For one that has been made anew: all of it is to be read, and all of the table to be written."""
        self.position = 0
        self.overwritten |= self.records.keys()

    def repairs(self) -> list[Outgoing]:
        """The newest records to write again, before compaction keeps the stale ones in their place."""
        keys, self.overwritten = self.overwritten, set()
        return [(key, self.records[key], ()) for key in keys if key in self.records]
