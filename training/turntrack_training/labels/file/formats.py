"""Changes the cells of a file's rows, and leaves the rest as its owner saved it.

A row is named by its line, as the readers in `turntrack.files` number them. They have accepted the file already.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.files.columns import REQUIRED, match_columns, plain
from turntrack.files.formulas import guarded
from turntrack.files.tabular.sheets import read_delimited
from turntrack_training.labels.file.calls import LABELS, Cells
from turntrack_training.labels.rows import LABEL_COLUMNS

COLUMNS = {**LABEL_COLUMNS, "review_mark": str}  # a file gets those beyond LABELS only once a cell needs them


class Rows(Protocol):
    def put(self, line: int, cells: Cells) -> None: ...

    def add(self, cells: Cells) -> None:
        """A row at the end."""

    def remove(self, line: int) -> None: ...

    def has_own_cells(self, line: int) -> bool:
        """Whether the row has anything in a column that the user added."""

    def content(self) -> bytes: ...


def _columns(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The file's own name for each field of a label file, or ours where it has none."""
    columns = match_columns(names, chosen)
    return {field: columns.get(field, field) for field in COLUMNS}


def _as_text(value: object) -> str:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else str(value)


class Delimited:
    """CSV or TSV, with the delimiter, quoting, line ends and title rows that it came with."""

    def __init__(self, content: bytes, chosen: Mapping[str, str], encoding: str) -> None:
        text = content.decode(encoding)
        self._encoding = encoding
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        lines = io.StringIO(text.removeprefix(self._mark), newline="").readlines()
        (sheet,) = read_delimited("the table", content, chosen, encoding)
        if not sheet.columns.keys() >= set(REQUIRED):
            raise TurntrackError(f"no line names the columns {', '.join(REQUIRED)}")
        self._delimiter, self._quoted = sheet.delimiter, sheet.quoted
        self._header_line, self._header = sheet.header_line, sheet.header
        self._names = _columns(self._header, chosen)
        self._own_places = [place for place, name in enumerate(self._header) if name not in self._names.values()]
        self._next_line = len(lines) + 1
        self._headers: set[int] = set()  # joined files repeat theirs
        self._records = dict(self._padded(lines, csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE))
        delimiter = re.escape(self._delimiter)
        quoted_cell = ' *"(?:[^"]++|"")*+"|' if self._quoted else ""
        self._cell = re.compile(f"{delimiter}({quoted_cell}[^{delimiter}]*)")
        self._widen(LABELS)

    def _padded(self, lines: list[str], quoting: Literal[0, 3]) -> Iterator[tuple[int, str]]:
        """Each record's line and text, with a cell for every column."""
        reader = csv.reader(lines, delimiter=self._delimiter, quoting=quoting, skipinitialspace=True, strict=True)
        names = [plain(name) for name in self._header]
        first = 1
        for cells in reader:
            body, ending = _split_ending("".join(lines[first - 1 : reader.line_num]))
            if cells and first >= self._header_line:
                if plain(cells[0].strip()) == names[0] and [plain(cell.strip()) for cell in cells] == names:
                    self._headers.add(first)
                body += self._delimiter * (len(names) - len(cells))
            yield first, body + ending
            first = reader.line_num + 1

    def _widen(self, fields: Iterable[str]) -> None:
        """Add a column for each of these fields that has none."""
        added = [self._names[field] for field in fields if self._names[field] not in self._header]
        if not added:
            return
        self._header += added
        for line, record in self._records.items():
            body, ending = _split_ending(record)
            if body and line >= self._header_line:
                more = added if line in self._headers else [""] * len(added)
                self._records[line] = self._delimiter.join([body, *more]) + ending

    def _split(self, line: int) -> tuple[list[str], str]:
        """A record's cells just as they are written, quotation marks and all, and its line end."""
        body, ending = _split_ending(self._records[line])
        return self._cell.findall(self._delimiter + body), ending

    def put(self, line: int, cells: Cells) -> None:
        if not cells:
            return
        self._widen(cells)
        written, ending = self._split(line)
        for field, value in cells.items():
            written[self._header.index(self._names[field])] = self._written(value)
        self._records[line] = self._delimiter.join(written) + ending

    def _written(self, value: object) -> str:
        if isinstance(value, int | float):
            return str(value)
        cell = guarded("" if value is None else _as_text(value))
        return '"' + cell.replace('"', '""') + '"' if self._quoted else " ".join(cell.split())

    def add(self, cells: Cells) -> None:
        ending = _split_ending(self._records[self._header_line])[1]
        last = next(reversed(self._records))
        self._records[last] = _split_ending(self._records[last])[0] + ending  # it may have had none
        self._records[self._next_line] = self._delimiter * (len(self._header) - 1) + ending
        self.put(self._next_line, cells)
        self._next_line += 1

    def remove(self, line: int) -> None:
        del self._records[line]

    def has_own_cells(self, line: int) -> bool:
        return any(self._split(line)[0][place].strip('" ') for place in self._own_places)

    def content(self) -> bytes:
        return "".join([self._mark, *self._records.values()]).encode(self._encoding)


def _split_ending(record: str) -> tuple[str, str]:
    body = record.rstrip("\r\n")
    return body, record[len(body) :]


class JsonLines:
    def __init__(self, content: bytes, chosen: Mapping[str, str], encoding: str) -> None:
        self._encoding, self._chosen = encoding, chosen
        self._lines = dict(enumerate(content.decode(encoding).removesuffix("\n").split("\n"), 1))
        self._next_line = len(self._lines) + 1
        self._keys: dict[tuple[str, ...], dict[str, str]] = {}
        try:
            for text in self._lines.values():
                if text.strip("\ufeff \t\r"):
                    _values(text)
        except msgspec.DecodeError:
            raise TurntrackError("a label file in JSON has one record on each line") from None
        if nested := [path for field, path in chosen.items() if field in LABELS and "." in path]:
            raise TurntrackError(f"{nested[0]} is a nested key, and labels are written at the top of a record")

    def _record(self, line: int) -> tuple[dict[str, msgspec.Raw], dict[str, str]]:
        """A record, and its key for each field."""
        record = _values(self._lines[line])
        if (shape := tuple(record)) not in self._keys:
            self._keys[shape] = _columns(shape, self._chosen)
        return record, self._keys[shape]

    def put(self, line: int, cells: Cells) -> None:
        record, keys = self._record(line)
        for field, value in cells.items():
            if value is None:
                record.pop(keys[field], None)
            else:
                record[keys[field]] = msgspec.Raw(msgspec.json.encode(value))
        self._lines[line] = msgspec.json.encode(record).decode()

    def add(self, cells: Cells) -> None:
        self._lines[self._next_line] = msgspec.json.encode(cells).decode()
        self._next_line += 1

    def remove(self, line: int) -> None:
        del self._lines[line]

    def has_own_cells(self, line: int) -> bool:
        record, keys = self._record(line)
        return any(bytes(record[key]) not in (b"null", b'""') for key in record.keys() - keys.values())

    def content(self) -> bytes:
        return "\n".join([*self._lines.values(), ""]).encode(self._encoding)


def _values(line: str) -> dict[str, msgspec.Raw]:
    """A record's values just as they are written."""
    return msgspec.json.decode(line.removeprefix("\ufeff"), type=dict[str, msgspec.Raw])


class Parquet:
    """A column that is not written to keeps its type."""

    def __init__(self, content: bytes, chosen: Mapping[str, str], encoding: str) -> None:
        import pyarrow.parquet

        self._table: Any = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read()
        self._names = _columns(self._table.column_names, chosen)
        self._own_columns = [name for name in self._table.column_names if name not in self._names.values()]
        self._written: dict[str, dict[int, Any]] = {field: {} for field in LABELS}  # by field and line
        self._lines = dict.fromkeys(range(1, len(self._table) + 1))
        self._next_line = len(self._table) + 1

    def put(self, line: int, cells: Cells) -> None:
        for field, value in cells.items():
            self._written.setdefault(field, {})[line] = value

    def add(self, cells: Cells) -> None:
        self._lines[self._next_line] = None
        self.put(self._next_line, cells)
        self._next_line += 1

    def remove(self, line: int) -> None:
        del self._lines[line]

    def has_own_cells(self, line: int) -> bool:
        return any(_is_filled(self._table[name][line - 1].as_py()) for name in self._own_columns)

    def content(self) -> bytes:
        import pyarrow.parquet

        places = [line - 1 if line <= len(self._table) else None for line in self._lines]
        table = self._table.take(pyarrow.array(places, pyarrow.int64()))  # a row that was added is empty so far
        types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64()}
        for field, written in self._written.items():
            name, kind = self._names[field], COLUMNS[field]
            if name not in table.column_names:
                table = table.append_column(name, pyarrow.nulls(len(table)))
            values = (written.get(line, old) for line, old in zip(self._lines, table[name].to_pylist(), strict=True))
            convert = _as_text if kind is str else kind
            column = pyarrow.array([convert(value) if _is_filled(value) else None for value in values], types[kind])
            table = table.set_column(table.column_names.index(name), name, column)
        stream = io.BytesIO()
        pyarrow.parquet.write_table(table, stream)
        return stream.getvalue()


def _is_filled(value: object) -> bool:
    """From pandas, an empty column comes as floats that are not a number."""
    return value not in (None, "") and value == value


Format = Callable[[bytes, Mapping[str, str], str], Rows]
_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv"), Delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ""), JsonLines),
    ".parquet": Parquet,
}


def _ending(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def can_hold_labels(path: Path) -> bool:
    return path.is_file() and _ending(path) in _FORMATS


def format_of(path: Path) -> Format:
    ending = _ending(path)
    if ending not in _FORMATS:
        raise TurntrackError(f"{path}: labels cannot be saved in a {ending} file: save it as CSV UTF-8")
    return _FORMATS[ending]
