"""The cells of CSV, TSV, xlsx and Parquet files, as text, with the header found."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from operator import eq
from typing import Any, NamedTuple

import msgspec

from turntrack.core.errors import InvalidEvent, TurntrackError, require_extra
from turntrack.core.events import MAX_EVENT_BYTES
from turntrack.files.columns import REQUIRED, match_columns, plain, required_among, row_id_column, transcript_column
from turntrack.files.contents import UTF_8, decode, text_lines
from turntrack.files.entries import Entry, check_few, problem, problems_among
from turntrack.files.formulas import unguarded

HEADER_WITHIN = 50
_COLUMNS_SHOWN = 12
_EXACT_FLOATS = 1e16  # a larger one is shown as 1e+17, since its last digits are lost
_could_name_column = re.compile(r"\D{0,30}").fullmatch
Row = tuple[int, list[str]]  # line number, cells


class Sheet(NamedTuple):
    name: str
    header: list[str]
    columns: dict[str, str]
    rows: list[Row]
    header_line: int = 1
    problems: Sequence[Entry] = ()  # in the place of rows that cannot be read
    delimiter: str = ","
    quoted: bool = True  # in plain TSV a quotation mark is only text


def read_delimited(name: str, content: bytes, chosen: Mapping[str, str], encoding: str = UTF_8) -> list[Sheet]:
    text = decode(name, content, encoding)
    csv.field_size_limit(MAX_EVENT_BYTES)
    first_lines = list(islice(filter(str.strip, text_lines(text)), HEADER_WITHIN))

    def known_columns(delimiter: str) -> int:
        return _best_header([(0, line.split(delimiter)) for line in first_lines], chosen)[0]

    delimiter, quoted = max(",;\t|", key=known_columns), True
    try:
        rows = _split(name, text, delimiter, csv.QUOTE_MINIMAL)
    except TurntrackError:
        if delimiter != "\t":
            raise
        rows, quoted = _split(name, text, delimiter, csv.QUOTE_NONE), False
    return [_with_header(name, rows, chosen)._replace(delimiter=delimiter, quoted=quoted)]


def _split(name: str, text: str, delimiter: str, quoting: Any) -> list[Row]:
    reader = csv.reader(text_lines(text), delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise TurntrackError(f"{name}, line {line}: a cell's quotation marks do not pair up ({error})") from None
    return rows


def read_xlsx(name: str, content: bytes, chosen: Mapping[str, str]) -> list[Sheet]:
    require_extra("tables", "openpyxl", "reading xlsx")
    import openpyxl

    pages: dict[str, list[Row]] = {}
    try:
        for page in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            page.reset_dimensions()  # exporters often state them wrongly
            if page.sheet_state == "visible":
                rows = ([_shown(cell.value, cell.number_format) for cell in row] for row in page.iter_rows())
                pages[f"{name}, sheet {page.title!r}"] = [(line, row) for line, row in enumerate(rows, 1) if any(row)]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise TurntrackError(f"{name} is not an xlsx workbook: {error}") from None
    # A sheet of notes is passed over. One that lacks a single column is a mistake, and gets its message.
    wanted = [page for page, rows in pages.items() if _best_header(rows, chosen)[0] >= len(REQUIRED) - 1]
    return [_with_header(page, pages[page], chosen) for page in wanted or list(pages)[:1]]


def read_parquet(name: str, content: bytes, chosen: Mapping[str, str]) -> list[Sheet]:
    require_extra("tables", "pyarrow", "reading Parquet")
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read()
        columns = [
            # Python's datetime has no nanoseconds, which pandas writes.
            column.cast(pyarrow.timestamp("us", column.type.tz), safe=False).to_pylist()
            if pyarrow.types.is_timestamp(column.type)
            else column.to_pylist()
            for column in table.columns
        ]
        rows = [(line, [_shown(value) for value in row]) for line, row in enumerate(zip(*columns, strict=True), 1)]
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise TurntrackError(f"{name} is not a Parquet file: {error}") from None
    return [_with_header(name, [(0, table.column_names), *rows], chosen, has_guards=False)]


def _shown(value: object, number_format: str | None = None) -> str:
    """A cell as its owner sees it: 17.0 is 17, and 0017 under the format 0000."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        value = int(value)
    if isinstance(value, int) and re.fullmatch("0+", number_format or ""):
        return str(value).zfill(len(number_format or ""))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, dict | list):
        return msgspec.json.encode(value).decode()
    return value.decode() if isinstance(value, bytes) else str(value)


def _best_header(rows: Sequence[Row], chosen: Mapping[str, str]) -> tuple[int, int]:
    """How many of the required columns the likeliest header has, and its place among the rows."""
    best = 0, 0, 0
    for place, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
        found = required_among(cells, chosen)
        if transcript_column(cells, chosen):
            found.add("text")
        width = sum(map(bool, cells)) if found else 0  # a title such as "Transcript" is narrower than the header
        best = max(best, (len(found), width, -place))
        if len(found) == len(REQUIRED):
            break
    return best[0], -best[2]


def _find_columns(header: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """A table may lack the session id, as one call does, or the speaker, as whole transcripts do."""
    whole = None if "speaker" in required_among(header, chosen) else transcript_column(header, chosen)
    columns = match_columns(header, {**chosen, "text": whole} if whole else chosen)
    if whole and "session_id" not in (*columns, *chosen) and (row_id := row_id_column(header)):
        columns["session_id"] = row_id
    for field in (*chosen, "text", *(() if whole else ("speaker",))):
        if field not in columns:
            raise InvalidEvent(no_column(field, header, chosen))
    return columns


def no_column(field: str, header: list[str], chosen: Mapping[str, str]) -> str:
    cause = f"no column is named {chosen[field]!r}" if field in chosen else f"no column holds the {field}"
    advice = f"{cause}: name it with --field {field}=COLUMN. A table needs a speaker and a text, or whole transcripts"
    # A row of what somebody said may have a cell such as "call" too, and must not be printed.
    if len(required_among(header, chosen)) < len(REQUIRED) - 1 or not all(map(_could_name_column, header)):
        return f"{advice}, below a row that names its columns"
    return f"{advice}. Its columns are {', '.join(header[:_COLUMNS_SHOWN])}"


def _with_header(name: str, rows: Iterable[Row], chosen: Mapping[str, str], has_guards: bool = True) -> Sheet:
    """All but Parquet may have apostrophes as guards against formulas."""
    rows = [(line, stripped) for line, cells in rows if any(stripped := list(map(str.strip, cells)))]
    if not rows:
        raise TurntrackError(f"{name} is empty")
    place = _best_header(rows, chosen)[1]
    header_line, header = rows[place]
    try:
        columns = _find_columns(header, chosen)
    except InvalidEvent as error:
        raise TurntrackError(f"{name}, line {header_line}: {error}") from None
    body, problems, names, width = [], [], list(map(plain, header)), sum(map(bool, header))
    for line, cells in rows[place + 1 :]:
        if any(cells[len(header) :]):
            problems.append(problem(name, line, "the row has more cells than the header: quote its text"))
        elif not all(map(eq, map(plain, cells), names)) or len(cells) < width:  # joined exports repeat their header
            is_guarded = has_guards and "\0'" in "\0" + "\0".join(cells)
            body.append((line, list(map(unguarded, cells)) if is_guarded else cells))
    check_few(problems_among(problems), len(body) + len(problems))
    return Sheet(name, header, columns, body, header_line, problems=problems)
