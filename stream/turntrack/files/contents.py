"""From the bytes of a file to its text, or to its JSON records."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.events import NotUtf8, parse_object
from turntrack.files.entries import BLOCK_RECORDS, Block
from turntrack.intake.markup import TERMINAL_CODE, without_terminal_codes

UTF_8 = "utf-8"
_CHUNK_BYTES = 1 << 20
_MAX_LINE_BYTES = 16 << 20  # a line may hold a whole call, with a time for each word
# Past this size, a file that is read whole may not have grown more than so many times by being unpacked.
_UNPACKED_BYTES, _MAX_GROWTH = 64 << 20, 300
_NAME_THE_ENCODING = "name its encoding with --encoding, such as --encoding cp1252 or --encoding utf-16"
_terminal_codes = re.compile(TERMINAL_CODE.encode())


def check_encoding(encoding: str) -> None:
    try:
        " ".encode(encoding)
    except (LookupError, ValueError):
        raise TurntrackError(f"there is no encoding {encoding!r}: --encoding takes names such as cp1252") from None


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedIOBase]:
    try:
        with gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TurntrackError(f"{path} is not a whole gzip file: {error}") from None


def read_whole(path: Path) -> bytes:
    """A file's bytes, unpacked. What a small gzip file unpacks to cannot fill the memory."""
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    limit = max(_UNPACKED_BYTES, _MAX_GROWTH * path.stat().st_size)
    content = io.BytesIO()
    with opened(path) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            content.write(b"\n" if chunk.isspace() and len(chunk) == _CHUNK_BYTES else chunk)
            if content.tell() > limit:
                raise TurntrackError(f"{path} unpacks to more than {_MAX_GROWTH} times its size: unpack it first")
    return content.getvalue()


def decode(name: str, content: bytes, encoding: str = UTF_8) -> str:
    try:
        return without_terminal_codes(content.decode(encoding).removeprefix("\ufeff"))
    except UnicodeError as error:
        raise _wrong_encoding(name, content.count(b"\n", 0, getattr(error, "start", 0)) + 1, encoding) from None


def _wrong_encoding(name: str, line: int, encoding: str) -> TurntrackError:
    return TurntrackError(f"{name}, line {line}: the file is not {encoding.upper()}: {_NAME_THE_ENCODING}")


def text_lines(text: str) -> Iterator[str]:
    """The lines, whatever ends them. StringIO would take four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), UTF_8)


def parse_record(raw: bytes) -> dict[str, Any]:
    try:
        return parse_object(raw)
    except NotUtf8:
        raise InvalidEvent(f"the file is not UTF-8: {_NAME_THE_ENCODING}") from None


def read_lines(name: str, stream: io.BufferedIOBase, encoding: str = UTF_8) -> Iterator[Block]:
    """The records of JSON Lines, as they come."""
    number, rest = 1, b""
    chunks = _chunks(stream)
    if encoding != UTF_8:
        chunks = map(str.encode, codecs.iterdecode(chunks, encoding))
    try:
        for chunk in chunks:
            if number == 1 and not rest and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise _wrong_encoding(name, 1, encoding)
            lines, ending, rest = (rest + chunk).rpartition(b"\n")
            rest = rest[:_MAX_LINE_BYTES]  # enough to be refused, so that an endless line takes no more memory
            yield from _filled_lines(name, number, lines)
            number += lines.count(b"\n") + len(ending)
    except UnicodeError:
        raise _wrong_encoding(name, number, encoding) from None
    yield from _filled_lines(name, number, rest)


def _chunks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    # A pipe gives what has come so far, so that live input is answered at once.
    read = stream.read if stream.seekable() else stream.read1
    while chunk := read(_CHUNK_BYTES):
        yield chunk


def _filled_lines(name: str, first: int, lines: bytes) -> Iterable[Block]:
    if lines.isspace():
        return ()
    if b"\x1b" in lines:
        lines = _terminal_codes.sub(b"", lines)
    filled = {
        number: record
        for number, line in enumerate(lines.split(b"\n"), first)
        if (record := line.removeprefix(codecs.BOM_UTF8)) and not record.isspace()
    }
    return _in_blocks(name, list(filled), list(filled.values()))


def _in_blocks(name: str, lines: list[int], records: list[bytes]) -> Iterator[Block]:
    for start in range(0, len(records), BLOCK_RECORDS):
        part = slice(start, start + BLOCK_RECORDS)
        yield Block(name, lines[part], records[part], native=False)


def read_json(name: str, content: bytes, encoding: str = UTF_8) -> Iterator[Block]:
    """A .json file holds JSON Lines, one record, or an array of records, whose places stand in for line numbers."""
    text = decode(name, content, encoding)
    first_line = text.lstrip().partition("\n")[0].rstrip()
    has_lines = "\n" in text.strip() and (first_line.endswith("}") or "\n{" in text)
    if not first_line or (has_lines and not first_line.startswith("[")):
        return read_lines(name, io.BytesIO(text.encode()))
    records = _split_document(name, text)
    return _in_blocks(name, list(range(1, len(records) + 1)), records)


def _split_document(name: str, text: str) -> list[bytes]:
    with suppress(msgspec.DecodeError, RecursionError):
        if text.lstrip().startswith("["):
            return list(map(bytes, msgspec.json.decode(text, type=list[msgspec.Raw])))
        return [bytes(msgspec.json.decode(text, type=msgspec.Raw))]
    try:
        document = json.loads(text)  # slower, but it names the line of a fault, and takes the NaN of WhisperX
        return [json.dumps(record).encode() for record in (document if isinstance(document, list) else [document])]
    except json.JSONDecodeError as error:
        raise TurntrackError(f"{name}, line {error.lineno}: the file is not JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise TurntrackError(f"{name}, line 1: the JSON is nested too deep, or holds an endless number") from None
