"""The example calls behind the report's numbers, within a fixed size however many calls there are."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np
from markupsafe import Markup

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics

SHOWN_TURNS = 200
SHOWN_CHARS = 400
WHOLE_BYTES = 3_000_000  # beyond these, a number gets one example, and only a few of its turns
MOST_BYTES = 4_500_000  # and beyond these, only its session id
_FEW_TURNS = 4


class Marks(NamedTuple):
    """The turns that a number is about."""

    turns: Array  # their rows, in order
    which: str  # ends "the turns..."
    label: str = ""  # stands on each of them, in place of its topic


NO_TURNS = Marks(np.empty(0, int), "")


class _Example(NamedTuple):
    call: int
    marked: tuple[int, ...]  # the first turn of each marked run, and the turn after it


class _Link(NamedTuple):
    caption: str
    which: str
    label: str
    calls: int
    examples: tuple[_Example, ...]


class Examples:
    def __init__(self, calls: CallTable, topics: Topics | None, describe: Callable[[int], str] = str) -> None:
        """`describe` gives the line of facts that stands over a call."""
        self._calls, self._topics, self._describe = calls, topics, describe
        # Every number takes the first of its calls in one random order, so that many share their examples.
        self._places = np.random.default_rng(0).permutation(len(calls))
        self._links: dict[_Link, int] = {}
        self._on_topic: dict[str, Marks] = {"": NO_TURNS}
        for column, topic in enumerate(topics.names) if topics else ():
            assert topics is not None
            self._on_topic[topic] = Marks(np.flatnonzero(topics.columns == column), f"under {topic}")

    def link(self, text: object, calls: Array, caption: str, about: str | Marks = "", most: int = 4) -> Markup:
        """`text` as a button that opens up to `most` of the calls, at the turns or the topic that it is `about`."""
        if not len(calls):
            return Markup("{}").format(text)
        marks = about if isinstance(about, Marks) else self._on_topic[about]
        chosen = self._drawn(calls, most)
        examples = tuple(_Example(call, self._runs(call, marks.turns)) for call in chosen)
        number = self._links.setdefault(
            _Link(caption, marks.which, marks.label, len(calls), examples), len(self._links)
        )
        return Markup('<button data-examples="{}">{}</button>').format(number, text)

    def ids_of(self, calls: Array, most: int = 3) -> list[str]:
        """The session ids of the first examples that a link opens, for a reader who has the page on paper."""
        return [self._calls.corpus[call].id for call in self._drawn(calls, most)]

    def _drawn(self, calls: Array, most: int) -> list[int]:
        return list(map(int, calls[self._places[calls].argsort()[:most]]))

    def _runs(self, call: int, rows: Array) -> tuple[int, ...]:
        own = self._calls.turns_of(call)
        turns = set((rows[slice(*rows.searchsorted([own.start, own.stop]))] - own.start).tolist())
        return tuple(sorted(turns ^ {turn + 1 for turn in turns}))

    def data(self) -> dict[str, Any]:
        """What the page's script needs, once every link has been made."""
        held: dict[int, dict[str, Any]] = {}
        spent = 0
        for link in sorted(self._links, key=lambda link: -len(link.examples)):  # the headline numbers first
            for call, marked in link.examples if spent < WHOLE_BYTES else link.examples[:1]:
                if call not in held:
                    held[call] = self._heading(call) | {"lines": {}}
                    spent += len(msgspec.json.encode(held[call]))
                most = SHOWN_TURNS if spent < WHOLE_BYTES else _FEW_TURNS if spent < MOST_BYTES else 0
                turns = _around(marked[0] if marked else 0, most, held[call]["turns"])
                lines = {turn: self._line(call, turn) for turn in turns if turn not in held[call]["lines"]}
                held[call]["lines"] |= lines
                spent += len(msgspec.json.encode(lines))

        def is_held(example: _Example) -> bool:
            return example.call in held and (example.marked or [0])[0] in held[example.call]["lines"]

        links = [(*link[:-1], [*filter(is_held, link.examples)] or link.examples[:1]) for link in self._links]
        return {"links": links, "calls": held}

    def _heading(self, call: int) -> dict[str, Any]:
        dialogue = self._calls.corpus[call]
        heading = {"id": dialogue.id, "facts": self._describe(call), "turns": len(dialogue.utterances)}
        return heading | {"answerer": self._calls.answerer(call)}

    def _line(self, call: int, turn: int) -> list[str]:
        said = self._calls.corpus[call].utterances[turn]
        topic = self._topics.shown[self._calls.layout.first[call] + turn] if self._topics else ""
        return [said.speaker, shortened(said.text), topic]


def _around(turn: int, most: int, turns: int) -> range:
    """Up to `most` of a call's turns, of which a quarter lead up to this one."""
    first = max(0, min(turn - most // 4, turns - most))
    return range(first, min(turns, first + most))


def shortened(text: str) -> str:
    return text if len(text) <= SHOWN_CHARS else text[:SHOWN_CHARS] + "…"
