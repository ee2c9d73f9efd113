"""Reads the files of model-written lines, and of labels for the corpora's lines, that lie beside this one.

A heading such as `[customer: upset, repeat_contact]` or `[agent: none]` gives the speaker and all the signals of the
lines below it. `#` starts a comment.
"""

import gzip
import json
import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
_HEADING = re.compile(r"\[([a-z]+(?:: [a-z_, ]+)?)\]")
_CHOICE, _PART = re.compile(r"\{([^{}]*)\}"), re.compile(r"<([a-z]+)>")


class Line(NamedTuple):
    speaker: str
    text: str
    signals: frozenset[str]


def _under_headings(path: Path) -> Iterator[tuple[str, str]]:
    heading = ""
    for text in map(str.strip, path.read_text(encoding="utf-8").splitlines()):
        if match := _HEADING.fullmatch(text):
            heading = match[1]
        elif text and not text.startswith("#"):
            yield heading, text


def read_lines(*paths: Path) -> Iterator[Line]:
    for path in paths:
        for heading, text in _under_headings(path):
            speaker, signals = heading.split(": ")
            yield Line(speaker, text, frozenset(signals.split(", ")) - {"none"})


def read_labels(path: Path) -> dict[str, set[str]]:
    """By the id of a corpus's turn, SESSION:TURN. Its text is not kept here."""
    labels: dict[str, set[str]] = {}
    for line in read_lines(path):
        for turn in line.text.split():
            labels.setdefault(turn, set()).update(line.signals)
    return labels


def read_turns(path: Path) -> dict[str, dict[str, str]]:
    """A corpus's records, by the same id."""
    with gzip.open(path) as lines:
        return {f"{record['session_id']}:{record['turn']}": record for record in map(json.loads, lines)}


@cache
def _parts() -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {}
    for name, text in _under_headings(FOLDER / "varied" / "parts.txt"):
        parts.setdefault(name, []).append(text)
    return parts


def one_wording(pattern: str, rng: random.Random) -> str:
    """A line of the folder `varied`, with each of its choices made at random."""
    while _PART.search(pattern) or _CHOICE.search(pattern):
        pattern = _CHOICE.sub(lambda match: rng.choice(match[1].split("|")), pattern)
        pattern = _PART.sub(lambda match: rng.choice(_parts()[match[1]]), pattern)
    return " ".join(pattern.split())
