"""The log of a review: its decisions in order, in a hidden file beside the file that they are about.

A review page writes only to this log, and a spreadsheet or an editor only to the file, so neither can overwrite the
other. Every reader lays the log over the file. Each line has a random mark. When decisions are written into the file,
the log's last mark goes with them, and readers then apply only the lines after it. An older copy of the file has an
older mark or none, so it gets its decisions again.
"""

import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from turntrack.core.errors import TurntrackError

Decision = TypeVar("Decision")


class _Line(msgspec.Struct, omit_defaults=True):
    mark: str = ""
    decision: Any = None
    undoes: str | None = None  # the mark of an earlier line


def log_path(file: Path) -> Path:
    file = file.resolve()
    return file.with_name(f".{file.name}.review")


class DecisionLog(Generic[Decision]):
    """Lines are only ever appended. A line's position counts from 1, so 0 stands for a file with no decisions."""

    def __init__(self, file: Path, kind: Any, upgrade: Callable[[bytes], Decision] | None = None) -> None:
        """`kind` is the type of the decisions. `upgrade` reads a line of the format that had no marks."""
        self.path, self._file = log_path(file), file
        self.decisions: dict[int, Decision] = {}  # by position, without those that were undone
        self._positions: dict[str, int] = {}
        self._content = self._read()
        for number, text in enumerate(self._content.splitlines(), 1):
            try:
                line = msgspec.json.decode(text, type=_Line)
                if upgrade and not line.mark:
                    self._take(f"line{number}", upgrade(text), None)
                else:
                    self._take(line.mark, None if line.undoes else msgspec.convert(line.decision, kind), line.undoes)
            except msgspec.ValidationError:
                raise TurntrackError(f"{self.path}, line {number} is no known decision: upgrade turntrack") from None
            except (msgspec.DecodeError, UnicodeError):
                continue  # cut short by a kill or a full disk, so the page never showed it as saved

    @property
    def mark(self) -> str | None:
        """For a file that holds every decision so far."""
        return next(reversed(self._positions), None)

    @property
    def has_changed(self) -> bool:
        """Whether another review of the same file has added to it."""
        return self._read() != self._content

    def position(self, mark: str | None) -> int:
        """A mark from another log, as on a file that a colleague reviewed, says nothing about this one."""
        return self._positions.get(mark or "", 0)

    def after(self, position: int) -> dict[int, Decision]:
        return {later: decision for later, decision in self.decisions.items() if later > position}

    def add(self, decision: Decision) -> str:
        """Returns its mark, once it is on the disk."""
        return self._append(decision, None)

    def undo(self, mark: str) -> None:
        self._append(None, mark)

    def _append(self, decision: Decision | None, undoes: str | None) -> str:
        mark = f"r{secrets.token_hex(4)}"  # the letter keeps a spreadsheet from taking it for a number
        line = b"\n" + msgspec.json.encode(_Line(mark, decision, undoes))  # the last may have been cut short
        try:
            # Whoever may read the file must be able to read its log, and nobody else.
            mode = self._file.stat().st_mode & 0o666 if self._file.exists() else 0o600
            with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
                end = stream.tell()
                stream.write(line)
                stream.flush()
                try:
                    os.fsync(stream.fileno())
                except OSError:
                    stream.truncate(end)  # or a decision that the page refused would count
                    raise
        except OSError as error:
            raise TurntrackError(f"the decision could not be saved in {self.path}: {error.strerror}") from None
        self._content += line
        self._take(mark, decision, undoes)
        return mark

    def _take(self, mark: str, decision: Decision | None, undoes: str | None) -> None:
        position = self._positions.setdefault(mark, len(self._positions) + 1)
        if decision is None:
            self.decisions.pop(self.position(undoes), None)
        else:
            self.decisions[position] = decision

    def _read(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""
