"""Real dialogues as traffic, and a way to keep the measured process on a core of its own."""

import itertools
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from turntrack.files.source import Source, read_events
from turntrack_models import DEFAULT_BUNDLE, SAMPLE_RULES

Event = dict[str, Any]
CORES = sorted(os.sched_getaffinity(0))
TURNTRACK = [sys.executable, "-m", "turntrack"]
ROLES = {"a": "customer", "b": "agent"}  # for switchboard, so that the rules and signals listen to its speakers


class Setup(NamedTuple):
    """The turntrack that is measured. By default it is today's code, with the shipped bundle and the sample rules."""

    model: Path = DEFAULT_BUNDLE
    rules: Path = SAMPLE_RULES
    python: Sequence[str] = (sys.executable,)  # which may be given an earlier release's code

    def command(self, *arguments: object) -> list[object]:
        return [*self.python, "-m", "turntrack", *arguments, "--model", self.model, "--rules", self.rules]


def read_turns(file: Path) -> list[Event]:
    events, _ = read_events(Source(file))
    return [
        {"session_id": event.session_id, "speaker": ROLES.get(str(event.speaker), event.speaker), "text": event.text}
        for event in events
        if event.text is not None
    ]


def _rewording(turns: Sequence[Event]) -> Callable[[Event], Event]:
    """A line that the dialogues have only once gains a word at each use, so that replays flatter no cache."""
    uses = Counter(turn["text"] for turn in turns)
    words = itertools.cycle(sorted({word for text in uses for word in text.split() if word.isalpha()}))
    return lambda turn: turn | {"text": f"{turn['text']} {next(words)}"} if uses[turn["text"]] == 1 else turn


def open_calls(turns: Sequence[Event], calls: int) -> Iterator[Event]:
    """So many calls that speak in rotation and never end, each reading on through the dialogues."""
    reworded = _rewording(turns)
    for number in itertools.count():
        turn, call = divmod(number, calls)
        yield reworded(turns[(call * 31 + turn) % len(turns)]) | {"session_id": f"call-{call}", "utterance_id": number}


def whole_calls(turns: Sequence[Event], count: int) -> Iterator[Event]:
    """At least so many turns of whole dialogues, each followed by its end."""
    reworded = _rewording(turns)
    for copy in range(-(-count // len(turns))):
        for name, call in itertools.groupby(turns, lambda turn: turn["session_id"]):
            yield from ((reworded(turn) if copy else turn) | {"session_id": f"{name}-{copy}"} for turn in call)
            yield {"session_id": f"{name}-{copy}", "type": "end"}


def spawn(command: Sequence[object], cores: int = 1, **options: Any) -> subprocess.Popen[bytes]:
    """On the last cores. The broker and the driver have the others."""
    return subprocess.Popen(["taskset", "-c", ",".join(map(str, CORES[-cores:])), *map(str, command)], **options)
