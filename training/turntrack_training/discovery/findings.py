"""What `discover` and `propose` tell their caller."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from turntrack_training.labels.rows import Row

LINE_CHARS = 120


@dataclass(frozen=True)
class Topic:
    name: str
    share: float  # of the calls. A call may have several topics, so shares can add up to more than 1
    phrases: Sequence[str]
    line: str  # a typical way to raise it
    is_firm: bool | None = None  # whether each half of the calls gave it too, where that was tried
    named_by: str | None = None  # the mark of the language model that wrote its name


@dataclass(frozen=True)
class Labelling:
    topics: list[Topic]  # the commonest first
    per_call: str  # "one" or "several"
    reason: str  # why `per_call` was chosen
    other: float  # the share of turns that fit no topic
    rows: list[Row] = field(repr=False)  # those of the label file
    topics_file: Path | None = None
    calls_without: float = 0.0  # the share of calls that have no topic at all
    firmness: float | None = None  # from 0 to 1: how far each half of the calls gave these topics too
    warnings: Sequence[str] = ()  # why not to rely on them, and what to try


def one_line(text: str) -> str:
    """Fit for a terminal, and for a comment in a topics file."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return line if len(line) <= LINE_CHARS else f"{line[: LINE_CHARS - 3]}..."
