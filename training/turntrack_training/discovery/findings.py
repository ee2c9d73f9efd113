"""What `discover` and `propose` tell their caller."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from turntrack.intake.privacy.lexicon import looks_personal
from turntrack_training.chain import Array
from turntrack_training.keywords import Keywords
from turntrack_training.labels.rows import Row
from turntrack_training.labels.turns import Turns

LINE_CHARS = 120


@dataclass(frozen=True)
class Topic:
    name: str
    share: float  # of the calls. A call may have several topics, so shares can add up to more than 1
    phrases: Sequence[str]
    line: str  # a typical way to raise it
    is_firm: bool | None = None  # whether each half of the calls gave it too, where that was tried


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


def typical_lines(turns: Turns, keywords: Keywords, reasons: Array, most: int) -> list[str]:
    """Typical ways to raise a topic, from the rows of its reasons. They are short and impersonal, if any is so."""
    impersonal = [row for row in reasons if not any(map(looks_personal, keywords.said[row]))]
    short = [row for row in impersonal if len(turns.texts[row]) <= LINE_CHARS]
    whole = [row for row in short if turns.texts[row] == turns.utterances[row].text]
    rows = np.array(whole or short or impersonal or reasons, int)
    return [one_line(turns.texts[row]) for row in keywords.typical(rows, most)]


def one_line(text: str) -> str:
    """Fit for a terminal, and for a comment in a topics file."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return line if len(line) <= LINE_CHARS else f"{line[: LINE_CHARS - 3]}..."
