"""Writes rows as JSON Lines, CSV, TSV or Parquet. A file takes its name only once it is whole."""

import csv
import gzip
import io
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO, cast

import msgspec

from turntrack.core.errors import TurntrackError, require_extra
from turntrack.core.timestamps import epoch_seconds
from turntrack.files.formulas import guarded
from turntrack.runtime.atomic import replacing

Row = Mapping[str, Any]
Columns = Mapping[str, type]  # a `datetime` column holds events' timestamps

# One row for each update. A cell that its type lacks is empty, and lists are JSON.
UPDATE_COLUMNS: Columns = (
    {"type": str, "session_id": str, "turn": int, "speaker": str, "text": str, "tag": str, "topic": str}
    | {"confidence": float, "segment": int, "topic_changed": bool, "state": int, "name": str, "next_state": int}
    | {"next_name": str, "surprise": float, "rule": str, "message": str, "severity": str, "reason": str, "turns": int}
    | dict.fromkeys(("segments", "path", "keywords", "alerts", "cut", "posterior", "utterance_id"), str)
    | {"timestamp": datetime, "out_of_order": bool, "meta": str, "model": str, "id": str}
    | {"audio_time": float, "truncated": bool, "unfamiliar": float, "revised": str, "settled_segments": str}
    | {"main_topic": str, "start": datetime, "seconds": float, "customer_share": float, "phrase": str}
    | {"topics": str, "unfamiliar_since": int, "signals": str, "fit": float, "note": str, "upset_share": float}
    | {"caution": str}
)
TRAINING_COLUMNS: Columns = {
    "session_id": str,
    "turn": int,
    "speaker": str,
    "text": str,
    "timestamp": str,
    "tag": str,
    "confidence": float,
    "labelled_by": str,
    "checked": str,
    "audio_time": float,
    "meta": str,
}


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    tsv = "tsv"
    parquet = "parquet"


def format_of(path: Path | None) -> Format:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix[1:] if path else ""
    if ending in ("", "json", "ndjson"):
        return Format.jsonl
    if ending not in list(Format):
        raise TurntrackError(f"cannot write {path}: end the name in {', '.join(f'.{name}' for name in Format)}")
    return Format(ending)


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    if path is None or str(path) == "-":
        if isinstance(sys.stdout.buffer, io.RawIOBase):  # under PYTHONUNBUFFERED, where a write may stop halfway
            with open(sys.stdout.fileno(), "wb", closefd=False) as whole:
                yield whole
        else:
            yield sys.stdout.buffer
        return
    with replacing(path) as draft, ExitStack() as stack:
        stream: Any = stack.enter_context(draft.open("wb"))
        if path.suffix.lower() == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream))
        yield cast(BinaryIO, stream)


@contextmanager
def writing_updates(path: Path | None, chosen: Format | None) -> Iterator[Callable[[bytes], object]]:
    """Yields a function that takes updates as JSON Lines."""
    if (chosen or format_of(path)) == Format.jsonl:
        with _opened(path) as stream:
            yield lambda lines: (stream.write(lines), stream.flush())
    else:
        with writing_rows(path, UPDATE_COLUMNS, chosen) as write:
            yield lambda lines: write(msgspec.json.Decoder().decode_lines(lines))


@contextmanager
def writing_rows(
    path: Path | None, columns: Columns, chosen: Format | None = None
) -> Iterator[Callable[[Sequence[Row]], object]]:
    form = chosen or format_of(path)
    with _opened(path) as stream:
        if form == Format.jsonl:
            yield lambda rows: _put_lines(stream, rows)
        elif form == Format.parquet:
            with _parquet(stream, columns) as write:
                yield write
        else:
            yield _delimited(stream, columns, "\t" if form == Format.tsv else ",", mark=path is not None)


def _put_lines(stream: BinaryIO, rows: Sequence[Row]) -> None:
    filled = [{name: value for name, value in row.items() if value is not None} for row in rows]
    stream.write(msgspec.json.Encoder().encode_lines(filled))
    stream.flush()


def _cells(row: Row, columns: Columns) -> list[Any]:
    return [
        value if kind is not str or value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
        for name, kind in columns.items()
        for value in (row.get(name),)
    ]


def _delimited(stream: BinaryIO, columns: Columns, delimiter: str, mark: bool) -> Callable[[Sequence[Row]], None]:
    def put(rows: Iterator[list[Any]]) -> None:
        text = io.StringIO()
        # Quoted, so that a spreadsheet which splits at semicolons finds no new cell to start a formula in.
        csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
        stream.write(text.getvalue().encode())
        stream.flush()

    # Without the byte-order mark, Excel garbles all but ASCII.
    stream.write((delimiter.join(map(_heading, columns)) + "\r\n").encode("utf-8-sig" if mark else "utf-8"))
    return lambda rows: put(_cells(row, columns) for row in rows)


def _heading(column: str) -> str:
    """A column may be named after a key of `meta`, which is the user's text."""
    if column.replace(".", "_").isidentifier():
        return column
    return '"' + guarded(column).replace('"', '""') + '"'


def _moments(timestamps: Sequence[Any]) -> list[datetime | None]:
    return [None if time is None else datetime.fromtimestamp(epoch_seconds(time), UTC) for time in timestamps]


@contextmanager
def _parquet(stream: BinaryIO, columns: Columns) -> Iterator[Callable[[Sequence[Row]], None]]:
    require_extra("tables", "pyarrow", "writing Parquet")
    import pyarrow
    import pyarrow.parquet

    types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
    schema = pyarrow.schema({name: types.get(kind, pyarrow.timestamp("us", "UTC")) for name, kind in columns.items()})

    def write(rows: Sequence[Row]) -> None:
        if rows:
            cells = zip(*(_cells(row, columns) for row in rows), strict=True)
            typed = [_moments(c) if kind is datetime else c for c, kind in zip(cells, columns.values(), strict=True)]
            writer.write_table(pyarrow.table(typed, schema=schema))

    with pyarrow.parquet.ParquetWriter(stream, schema) as writer:
        yield write
