"""Finds calls by their words, whatever the case, accents, apostrophes and punctuation.

Text is searched in its plain form, with a space before each word: " i cant pay". So `in` finds words and phrases.
"""

import itertools
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from turntrack.intake.text import UNSPACED, tokenize, without_symbols

MOST_TERMS = 12
_IGNORED = re.compile("[\u0300-\u036f'`\u00b4\u2018\u2019\u02bc]")  # accents and apostrophes
_QUOTES = '"“”„«»'
_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]*)([{_QUOTES}]?)|([^\s,;，、{_QUOTES}]+)")
_MARKABLE = re.compile(rf"[{UNSPACED}][\u3099\u309a]?|[^\s,.;:!?(){_QUOTES}，。！？、{UNSPACED}]+")
_changes = itertools.count(1)

Hits = dict[int, set[int]]  # by turn, the places of the words that match


def plain(text: str) -> str:
    letters = _IGNORED.sub("", text)
    if not letters.isascii():
        letters = _IGNORED.sub("", unicodedata.normalize("NFKD", letters))
    words = without_symbols(tokenize(letters))
    return "".join([" " + word.strip("[]") for word in words])  # a mask, such as [card], is found by its name


_cached_plain = lru_cache(8192)(plain)


class Term(NamedTuple):
    """In speech a term must begin a word, or "pin" would find "shopping". In an id or a name it may stand anywhere."""

    in_speech: str
    in_facts: str


class Wording:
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
            self.facts = "".join([f"\n{_cached_plain(fact)} " for fact in facts]) + "\n"

    def add_turn(self, turn: int, speaker: str, text: str) -> None:
        turns = self._turns.setdefault(speaker, {})
        is_late = bool(turns) and turn < next(reversed(turns))
        turns[turn] = plain(text)
        if is_late:
            self._turns[speaker] = dict(sorted(turns.items()))
        self._join()

    def drop_turn(self, turn: int, speaker: str) -> None:
        turns = self._turns.get(speaker, {})
        turns.pop(turn, None)
        if not turns:
            self._turns.pop(speaker, None)
        self._join()

    def _join(self) -> None:
        """Each speaker's turns run on, so that a phrase is found across two events and the other side's "mm-hm"."""
        self.speech = "".join(["".join(turns.values()) + " \n" for turns in self._turns.values()])
        self.changed = next(_changes)

    def hits(self, terms: Sequence[Term], most: int) -> Hits:
        """Where the terms were said: at most so many places for each term and speaker."""
        hits: Hits = {}
        for turns in self._turns.values():
            numbers, texts = list(turns), list(turns.values())
            speech, starts = "".join(texts) + " ", [0, *itertools.accumulate(map(len, texts))]
            for term in terms:
                for space in _spaces_before_words(speech, term.in_speech, most):
                    index = bisect_right(starts, space) - 1
                    hits.setdefault(numbers[index], set()).add(speech.count(" ", starts[index], space))
        return hits

    def fact_with(self, term: Term) -> str | None:
        """The shortest fact that has the term, which is the nearest to it."""
        having = (fact for fact in self._facts if term.in_facts in f"{_cached_plain(fact)} ")
        return min(having, key=len, default=None)


def _spaces_before_words(speech: str, phrase: str, most: int) -> Iterator[int]:
    spaces = [place for place, letter in enumerate(phrase.rstrip()) if letter == " "]
    start = -1
    for _ in range(most):
        if (start := speech.find(phrase, start + 1)) < 0:
            return
        yield from (start + space for space in spaces)


class Search:
    """Every term must be in a call. Words in quotes must be there whole, and in their order."""

    def __init__(self, text: str) -> None:
        self._phrase = plain(text)
        self.whole = Term(self._phrase, self._phrase[1:])
        self.terms = list(dict.fromkeys(_terms(text)))[:MOST_TERMS]
        self._ranks: dict[Wording, int] = {}
        self._ranked = -1  # the last change that `_ranks` takes in

    def ranks(self, wordings: list[Wording]) -> dict[Wording, int]:
        """The calls that match: 2 where the search is a whole fact, 1 where it is whole words of one, and else 0.

        A page asks the same three times a second, so only the calls that have changed are read again.
        """
        if not self.terms:
            return {}
        changed = [wording for wording in wordings if wording.changed > self._ranked]
        for wording in self._ranks.keys() & changed:
            del self._ranks[wording]
        matching = changed
        for in_speech, in_facts in sorted(self.terms, key=lambda term: -len(term.in_speech)):  # the rarest first
            matching = [wording for wording in matching if in_speech in wording.speech or in_facts in wording.facts]
        words, fact = f"{self._phrase} ", f"\n{self._phrase} \n"
        self._ranks |= {wording: 1 + (fact in wording.facts) if words in wording.facts else 0 for wording in matching}
        self._ranked = next(_changes)
        return self._ranks


def _terms(text: str) -> Iterator[Term]:
    for quoted, closing_quote, bare in _TERM.findall(text):
        if words := plain(quoted or bare):
            yield Term(f"{words} ", f"{words} ") if closing_quote else Term(words, words[1:])


def marked(text: str, places: set[int]) -> list[str]:
    """The text in pieces, of which every second one is a match. `places` count the words of its plain form."""
    pieces: list[str] = []
    done, place, last = 0, 0, max(places)
    for word in _MARKABLE.finditer(text):
        if place > last:
            break
        covered = range(place, place + _cached_plain(word[0]).count(" "))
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
