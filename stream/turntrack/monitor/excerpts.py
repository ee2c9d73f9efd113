"""The words of a call that a search found. A marked text is a list of pieces, of which every second one is a match."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from turntrack.core.transcript import TrackedTurn
from turntrack.history.search import QUOTES, Search, SearchableText, Term, cached_words_of
from turntrack.intake.text import UNSPACED
from turntrack.phrases.normaliser import SPLIT_NEGATION, spellings

_EXCERPTS = 3  # in one row
_CONTEXT_CHARS = 60  # on each side of a match
_MARKS = 200  # for each term and speaker
_MARKABLE = re.compile(rf"(?i:{SPLIT_NEGATION})|[{UNSPACED}][\u3099\u309a]?|[^\s,.;:!?(){QUOTES}，。！？、{UNSPACED}]+")


def marked_turns(search: Search, searchable: SearchableText, lines: Mapping[int, TrackedTurn]) -> dict[int, list[str]]:
    hits = _hits(searchable, search.terms, _MARKS)
    return {turn: marked(lines[turn].text or "", places) for turn, places in hits.items()}


def excerpts(search: Search, searchable: SearchableText, lines: Mapping[int, TrackedTurn]) -> list[list[str]]:
    """Why a call was found: where the search stands as a whole, or else where each term does."""
    is_whole = search.whole.is_said(searchable.speech) or search.whole.is_among(searchable.facts)
    terms = [search.whole] if is_whole else search.terms
    hits = _hits(searchable, terms, most=1)
    said = [_shortened(marked(lines[turn].text or "", hits[turn])) for turn in sorted(hits)[:_EXCERPTS]]
    facts = dict.fromkeys(searchable.fact_with(term) for term in terms if not term.is_said(searchable.speech))
    return [*(["", fact, ""] for fact in facts if fact), *said]


def _hits(searchable: SearchableText, terms: Sequence[Term], most: int) -> dict[int, set[int]]:
    """By turn, the places of the words that match: at most so many for each term and speaker."""
    hits: dict[int, set[int]] = {}
    phrases = [spelling for term in terms for spelling in term.in_speech]
    for turns in searchable.turns.values():
        numbers = list(turns)
        starts = [0, *accumulate(text.count(" ") for text in turns.values())]  # counted in words
        for place in _places("".join(turns.values()), phrases, most):
            index = bisect_right(starts, place) - 1
            hits.setdefault(numbers[index], set()).add(place - starts[index])
    return hits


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


def marked(text: str, places: set[int]) -> list[str]:
    """`places` count the words of the text's plain form."""
    pieces: list[str] = []
    done, place, last = 0, 0, max(places)
    for word in _MARKABLE.finditer(text):
        if place > last:
            break
        covered = range(place, place + cached_words_of(word[0]).count(" "))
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


def _shortened(pieces: list[str]) -> list[str]:
    if len(pieces) == 1:
        return pieces
    before, *matches, after = pieces
    if len(before) > _CONTEXT_CHARS:
        before = "…" + before[-_CONTEXT_CHARS:].split(" ", 1)[-1]
    if len(after) > _CONTEXT_CHARS:
        after = after[:_CONTEXT_CHARS].rsplit(" ", 1)[0] + "…"
    return [before, *matches, after]
