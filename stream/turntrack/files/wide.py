"""Writes rows that bring columns of their own, such as one for each key of `meta`."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import msgspec

from turntrack.core.errors import TurntrackError, require_extra
from turntrack.files.writers import Columns, Format, Row, format_of, writing_rows

MAX_COLUMNS = 1000
_BATCH_ROWS = 4096
_EXACT_INTEGERS = 2**53  # a spreadsheet or a float column would round any beyond


@contextmanager
def writing_wide_rows(
    path: Path | None, columns: Columns, chosen: Format | None = None
) -> Iterator[Callable[[Iterable[Row]], None]]:
    """JSON Lines go out as they come. A table names its columns first, so its rows wait in a temporary file."""
    form = chosen or format_of(path)
    if form == Format.jsonl:
        with writing_rows(path, columns, form) as write:
            yield lambda rows: _in_batches(rows, write)
        return
    if form == Format.parquet:
        require_extra("tables", "pyarrow", "writing Parquet")
    further: dict[str, set[type]] = {}
    with tempfile.TemporaryFile() as spool:

        def keep(rows: Iterable[Row]) -> None:
            for row in rows:
                for name in row.keys() - columns.keys():
                    further.setdefault(name, set()).add(_type_of(row[name]))
                if len(further) > MAX_COLUMNS:
                    raise TurntrackError(f"`meta` has over {MAX_COLUMNS:,} keys, too many for a table: write .jsonl")
                spool.write(msgspec.json.encode(row) + b"\n")

        yield keep
        spool.seek(0)
        all_columns = {**columns, **{name: _common_type(further[name]) for name in sorted(further)}}
        with writing_rows(path, all_columns, form) as write:
            _in_batches(map(msgspec.json.decode, spool), write)


def _in_batches(rows: Iterable[Row], write: Callable[[list[Row]], object]) -> None:
    rest = iter(rows)
    while batch := list(islice(rest, _BATCH_ROWS)):
        write(batch)


def _type_of(value: object) -> type:
    return str if isinstance(value, int) and abs(value) > _EXACT_INTEGERS else type(value)


def _common_type(types: set[type]) -> type:
    """Numbers and flags keep their type if the whole column has it. Anything else is text."""
    types = types - {type(None)}
    if types in ({bool}, {int}):
        return types.pop()
    return float if types in ({float}, {int, float}) else str
