"""Searches the calls in memory, and finds the words that match."""

import itertools
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from turntrack.core.transcript import Line
from turntrack.history.terms import (
    QUOTES,
    Query,
    Term,
    cached_plain,
    plain,
    searchable_facts,
    searchable_speech,
    spellings,
)
from turntrack.intake.text import UNSPACED

_MARKABLE = re.compile(rf"[{UNSPACED}][\u3099\u309a]?|[^\s,.;:!?(){QUOTES}，。！？、{UNSPACED}]+")
_changes = itertools.count(1)

Hits = dict[int, set[int]]  # by turn, the places of the words that match


class SearchableText:
    """One call's searchable text: what was said, and facts such as its agent and its alerts."""

    __slots__ = ("_facts", "_turns", "changed", "facts", "speech")

    def __init__(self) -> None:
        self.speech = self.facts = ""
        self.changed = 0
        self._facts: list[str] = []
        self._turns: dict[str, dict[int, str]] = {}  # by speaker, and then in order of turn

    def set_facts(self, facts: list[str]) -> None:
        if facts != self._facts:
            self._facts, self.changed = facts, next(_changes)
            self.facts = searchable_facts(facts)

    def add_turn(self, turn: int, speaker: str, text: str) -> None:
        turns = self._turns.setdefault(speaker, {})
        is_late = bool(turns) and turn < next(reversed(turns))
        turns[turn] = plain(text)
        if is_late:
            self._turns[speaker] = dict(sorted(turns.items()))
        self._join()

    def set_turns(self, lines: Iterable[Line]) -> None:
        """All of a call's turns at once, in order."""
        self._turns = {}
        for line in lines:
            if line.text is not None:
                self._turns.setdefault(line.speaker, {})[line.turn] = plain(line.text)
        self._join()

    def drop_turn(self, turn: int, speaker: str) -> None:
        turns = self._turns.get(speaker, {})
        turns.pop(turn, None)
        if not turns:
            self._turns.pop(speaker, None)
        self._join()

    def _join(self) -> None:
        self.speech = searchable_speech("".join(turns.values()) for turns in self._turns.values())
        self.changed = next(_changes)

    def hits(self, terms: Sequence[Term], most: int) -> Hits:
        """Where the terms were said: at most so many places for each term and speaker."""
        hits: Hits = {}
        phrases = [spelling for term in terms for spelling in term.in_speech]
        for turns in self._turns.values():
            numbers = list(turns)
            starts = [0, *itertools.accumulate(text.count(" ") for text in turns.values())]  # counted in words
            for place in _places("".join(turns.values()), phrases, most):
                index = bisect_right(starts, place) - 1
                hits.setdefault(numbers[index], set()).add(place - starts[index])
        return hits

    def fact_with(self, term: Term) -> str | None:
        """The shortest fact that has the term, which is the nearest to it."""
        having = (fact for fact in self._facts if term.is_among(searchable_facts([fact])))
        return min(having, key=len, default=None)


def _places(run: str, phrases: list[str], most: int) -> Iterator[int]:
    """Which words of a plain form the phrases cover."""
    for number, spelling in enumerate(spellings(run)):
        gaps = spelling if number else run  # a space that stands for a hyphen begins no word
        for phrase in phrases:
            words = counted = 0
            for space in sorted(_spaces_before_words(f"{spelling} ", phrase, most)):
                words += gaps.count(" ", counted, space + 1)
                counted = space + 1
                yield words - 1


def _spaces_before_words(speech: str, phrase: str, most: int) -> Iterator[int]:
    spaces = [place for place, letter in enumerate(phrase.rstrip()) if letter == " "]
    start = -1
    for _ in range(most):
        if (start := speech.find(phrase, start + 1)) < 0:
            return
        yield from (start + space for space in spaces)


class Search(Query):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._ranks: dict[SearchableText, int] = {}
        self._ranked = -1  # the last change that `_ranks` takes in

    def ranks(self, calls: list[SearchableText]) -> dict[SearchableText, int]:
        """The calls that match: 2 where the search is a whole fact, 1 where it is whole words of one, and else 0.

        A page asks the same three times a second, so only the calls that have changed are read again.
        """
        if not self.terms:
            return {}
        changed = [searchable for searchable in calls if searchable.changed > self._ranked]
        for searchable in self._ranks.keys() & changed:
            del self._ranks[searchable]
        matching = changed
        for term in sorted(self.terms, key=lambda term: -len(term.in_speech[0])):  # the rarest first
            matching = [
                searchable
                for in_speech, in_facts in zip(*term, strict=True)
                for searchable in matching
                if in_speech in searchable.speech or in_facts in searchable.facts
            ]
            if len(term.in_speech) > 1:
                matching = list(dict.fromkeys(matching))
        words, fact = self.as_words, self.as_fact
        self._ranks |= {
            searchable: 1 + (fact in searchable.facts) if words in searchable.facts else 0 for searchable in matching
        }
        self._ranked = next(_changes)
        return self._ranks


def marked(text: str, places: set[int]) -> list[str]:
    """The text in pieces, of which every second one is a match. `places` count the words of its plain form."""
    pieces: list[str] = []
    done, place, last = 0, 0, max(places)
    for word in _MARKABLE.finditer(text):
        if place > last:
            break
        covered = range(place, place + cached_plain(word[0]).count(" "))
        place = covered.stop
        if places.isdisjoint(covered):
            continue
        between = text[done : word.start()]
        if pieces and not between.strip():
            pieces[-1] += between + word[0]
        else:
            pieces += [between, word[0]]
        done = word.end()
    return [*pieces, text[done:]]
