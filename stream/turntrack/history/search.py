"""The search, for live and stored calls alike.

A call is searched in its plain form, with a space before each word: " i cant pay". So `in` finds words and phrases.
A word with a hyphen is read in two ways, as "wi fi" and as "wifi", in the call and in the search alike.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from turntrack.core.events import Meta
from turntrack.core.reading import is_framing
from turntrack.core.transcript import TrackedTurn, Transcript
from turntrack.core.updates import Alert
from turntrack.phrases.normaliser import plain, spellings

MOST_TERMS = 12
QUOTES = '"“”„«»'
_TERM = re.compile(rf"[{QUOTES}]([^{QUOTES}]*)([{QUOTES}]?)|([^\s,;，、{QUOTES}]+)")
_changes = itertools.count(1)


def words_of(text: str) -> str:
    """The plain form, in which a mask such as [CARD] is found by its name. SQLite would take a NUL for the end."""
    return plain(text.replace("\0", "")).replace("[", "").replace("]", "")


cached_words_of = lru_cache(8192)(words_of)


def as_text(value: object) -> str:
    return "" if value is None else str(value)


def facts_of(session_id: str, meta: Meta, transcript: Transcript, alerts: Iterable[Alert]) -> list[str]:
    """What a call is found by, apart from what was said. Every call has a CLOSE, and ends in a closing state."""
    facts = [session_id, *map(as_text, meta.values()), *itertools.filterfalse(is_framing, transcript.subjects)]
    if transcript.summary is None and (placed := transcript.last_placed) and placed.sure_name:
        facts.append(placed.sure_name)
    for alert in alerts:
        facts += [alert.rule, alert.message]
    return facts


def _lines_of(facts: Iterable[str]) -> str:
    """A line for each spelling of each."""
    return "".join([f"\n{spelling} " for fact in facts for spelling in spellings(cached_words_of(fact))]) + "\n"


class Term(NamedTuple):
    """In speech a term must begin a word, or "pin" would find "shopping". In an id or a name it may stand anywhere."""

    in_speech: tuple[str, ...]  # its spellings
    in_facts: tuple[str, ...]
    stem: str  # which all of those hold

    def is_said(self, speech: str) -> bool:
        return any(spelling in speech for spelling in self.in_speech)

    def is_among(self, facts: str) -> bool:
        return any(spelling in facts for spelling in self.in_facts)


class SearchableText:
    """One call's `speech`, and its `facts`, such as its agent and its alerts."""

    __slots__ = ("_facts", "changed", "facts", "speech", "turns")

    def __init__(self) -> None:
        self.speech = self.facts = ""
        self.changed = 0
        self.turns: dict[str, dict[int, str]] = {}  # by speaker, and then in order of turn
        self._facts: list[str] = []

    def set_facts(self, facts: list[str]) -> None:
        if facts != self._facts:
            self._facts, self.facts, self.changed = facts, _lines_of(facts), next(_changes)

    def add_turns(self, lines: Iterable[TrackedTurn]) -> None:
        for line in lines:
            if line.text is not None:
                turns = self.turns.setdefault(line.speaker, {})
                is_late = bool(turns) and line.turn < next(reversed(turns))
                turns[line.turn] = words_of(line.text)
                if is_late:
                    self.turns[line.speaker] = dict(sorted(turns.items()))
        self._join()

    def drop_turn(self, line: TrackedTurn) -> None:
        turns = self.turns.get(line.speaker, {})
        turns.pop(line.turn, None)
        if not turns:
            self.turns.pop(line.speaker, None)
        self._join()

    def _join(self) -> None:
        """Each speaker's turns run on, so that a phrase is found across two events and the other side's "mm-hm"."""
        runs = ("".join(turns.values()) for turns in self.turns.values())
        self.speech = "".join([f"{spelling} \n" for run in runs for spelling in spellings(run)])
        self.changed = next(_changes)

    def fact_with(self, term: Term) -> str | None:
        """The shortest fact that has the term, which is the nearest to it."""
        return min((fact for fact in self._facts if term.is_among(_lines_of([fact]))), key=len, default=None)


class Search:
    """Every term must be in a call. Words in quotes must be there whole, and in their order."""

    def __init__(self, text: str) -> None:
        self.whole = _term(words_of(text), is_closed=False)
        terms = list(dict.fromkeys(_terms(text)))[:MOST_TERMS]
        self.terms = sorted(terms, key=lambda term: -len(term.stem))  # the rarest first
        self._spellings = [list(zip(term.in_speech, term.in_facts, strict=True)) for term in self.terms]
        self._as_words = f"{self.whole.in_speech[0]} "
        self._ranks: dict[SearchableText, int] = {}
        self._ranked = -1  # the last change that `_ranks` takes in

    def rank(self, speech: str, facts: str) -> int | None:
        """None if the call does not match. Else 2 if the search is a whole fact, 1 if it is words of one, or 0."""
        for term in self._spellings:
            for in_speech, in_facts in term:
                if in_speech in speech or in_facts in facts:
                    break
            else:
                return None
        if not self.terms:
            return None
        return 1 + (f"\n{self._as_words}\n" in facts) if self._as_words in facts else 0

    def ranks(self, calls: list[SearchableText]) -> dict[SearchableText, int]:
        """Of the calls that match. A page asks three times a second, so only calls that have changed are read again."""
        for call in [call for call in calls if call.changed > self._ranked]:
            if (rank := self.rank(call.speech, call.facts)) is None:
                self._ranks.pop(call, None)
            else:
                self._ranks[call] = rank
        self._ranked = next(_changes)
        return self._ranks


def _terms(text: str) -> Iterator[Term]:
    for quoted, closing_quote, bare in _TERM.findall(text):
        if words := words_of(quoted or bare):
            yield _term(words, is_closed=bool(closing_quote))


def _term(words: str, is_closed: bool) -> Term:
    stem, whole_words = max(words[1:].split("-"), key=len), spellings(f"{words} ")
    return Term(whole_words, whole_words, stem) if is_closed else Term(spellings(words), spellings(words[1:]), stem)
