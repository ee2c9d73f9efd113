"""Finds calls in the store. Each function has a connection of its own, so it may run in any thread."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from turntrack.history.calls import StoredCall, load_call
from turntrack.history.database import reading
from turntrack.history.search import Search

PAGE_CALLS = 25
PAGE_UPDATES = 2500  # so that a page of long calls takes no longer than one of short calls
MOST_CHOICES = 1000


class Wanted(NamedTuple):
    """The filters of the wall and History. `since` and `until` bound when a call began, and `rule` names its alert."""

    search: str = ""
    since: float = -math.inf
    until: float = math.inf
    agent: str = ""
    queue: str = ""
    topic: str = ""
    rule: str = ""
    alerted: bool = False


def find_call(path: Path, name: str) -> StoredCall | None:
    """By its own id, or the latest ended call with this session id."""
    with reading(path) as database:
        latest = database.execute("SELECT id FROM calls WHERE session_id = ? ORDER BY began DESC", [name]).fetchone()
        return load_call(database, name) or (load_call(database, latest[0]) if latest else None)


def all_calls(path: Path) -> Iterator[StoredCall]:
    """Those that are there now, ended or not, in the order in which they began."""
    with reading(path) as database:
        begun = "SELECT id, began FROM calls UNION ALL SELECT call, min(time) FROM journal GROUP BY call ORDER BY 2"
        names = [name for name, _ in database.execute(begun)]
    return calls_named(path, names)


def latest_calls(path: Path, count: int) -> Iterator[StoredCall]:
    """The last to have ended."""
    with reading(path) as database:
        names = [name for (name,) in database.execute("SELECT id FROM calls ORDER BY ended DESC LIMIT ?", [count])]
    return calls_named(path, names[::-1])


def calls_named(path: Path, names: list[str]) -> Iterator[StoredCall]:
    """A page at a time, so that a slow reader does not hold the file."""
    for start in range(0, len(names), PAGE_CALLS):
        with reading(path) as database:
            page = [load_call(database, name) for name in names[start : start + PAGE_CALLS]]
        yield from filter(None, page)


def search(path: Path, wanted: Wanted, skip: int = 0) -> tuple[int, list[StoredCall]]:
    """How many ended calls match, and a page of them. The best matches come first, and then the newest."""
    search, conditions = Search(wanted.search), list(_filters(wanted))
    ranked = "0 AS rank FROM calls"
    if wanted.search:
        ranked = "rank(coalesce(words, ''), facts) AS rank FROM calls LEFT JOIN speech USING (number)"
        # Only to spare `rank` the calls that cannot match. A plain form has none of GLOB's special characters.
        conditions += [("(words GLOB ? OR facts GLOB ?)", [f"*{term.stem}*"] * 2) for term in search.terms[:1]]
    statement = f"""
        WITH ranked AS (SELECT id, began, {ranked} WHERE {" AND ".join(sql for sql, _ in conditions)})
        SELECT id, (SELECT count(rank) FROM ranked) FROM ranked WHERE rank IS NOT NULL
        ORDER BY rank DESC, began DESC, id LIMIT ? OFFSET ?
    """
    values = [*(value for _, values in conditions for value in values), PAGE_CALLS, skip]
    matching, calls, updates = 0, list[StoredCall](), 0
    with reading(path) as database:
        database.create_function("rank", 2, search.rank)
        for name, count in database.execute(statement, values).fetchall():
            if updates < PAGE_UPDATES and (call := load_call(database, name)):
                calls.append(call)
                matching, updates = count, updates + len(call.updates)
    return matching, calls


def _filters(wanted: Wanted) -> Iterator[tuple[str, Sequence[object]]]:
    """Each is SQL, with the values for its question marks."""
    yield "began >= ? AND began < ?", [wanted.since, wanted.until]
    for column, value in (("agent", wanted.agent), ("queue", wanted.queue)):
        if value:
            yield f"{column} = ?", [value]
    for column, value in (("topics", wanted.topic), ("rules", wanted.rule)):
        if value:
            yield f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value = ?)", [value]
    if wanted.alerted:
        yield "rules != '[]'", []


def choices(path: Path) -> dict[str, list[str]]:
    """The values that the stored calls have, for each filter."""
    found: dict[str, set[str]] = {}
    with reading(path) as database:
        for name in ("agent", "queue"):
            found[name] = {value for (value,) in database.execute(f"SELECT DISTINCT {name} FROM calls")}
        for name in ("topic", "rule"):
            lists = database.execute(f"SELECT DISTINCT {name}s FROM calls")
            found[name] = {value for (values,) in lists for value in msgspec.json.decode(values)}
    return {name: sorted(values - {""})[:MOST_CHOICES] for name, values in found.items()}
