"""Sentences with their names marked, from the chats and from variations that stand in for other industries."""

import re
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from turntrack.intake.privacy import lexicon as marks
from turntrack.intake.privacy.lexicon import Lexicon
from turntrack_training.privacy.chats import MarkedTurn

_WORD = re.compile(r"[A-Za-z]+(?:'(?!s\b)[a-z]+)?")
_asks_for_name = re.compile(r"\b(?:your|maiden|full) name\b", re.IGNORECASE).search
_SWAPPED_SHARE = 0.25


class Example(NamedTuple):
    text: str
    names: frozenset[str]  # in lower case
    unsure: frozenset[str]  # words that may be names, and so teach nothing
    is_asked: bool = False


def _is_only_a_name(traits: str) -> bool:
    is_listed = marks.GIVEN in traits or marks.FAMILY in traits
    return is_listed and not set(traits) & {marks.COMMON, marks.CHAT, marks.PLACE}


def from_marks(lines: list[MarkedTurn], lexicon: Lexicon) -> Iterator[Example]:
    """The marks miss many names, so an unmarked word is left out if it is a name elsewhere."""
    uses = Counter(word for line in lines for word in set(line.text.split()))
    as_name = Counter(word for line in lines for word, kind in line.marks.items() if kind == "name")
    for line in lines:
        names = {word for word, kind in line.marks.items() if kind == "name" and 4 * as_name[word] >= uses[word]}
        doubtful = {
            word
            for word in line.text.split()
            if word in line.marks or 4 * as_name[word] >= uses[word] or _is_only_a_name(lexicon.traits.get(word, ""))
        }
        yield Example(line.text, frozenset(names), frozenset(doubtful - names))


def from_capitals(lines: list[MarkedTurn], lexicon: Lexicon) -> Iterator[Example]:
    """In chats without marks, a given name with a capital is taken as a name, and so is a family name after it."""
    is_asked = False
    for line in lines:
        names, unsure, follows_name = set(), set(), False
        for written in _WORD.findall(line.text):
            word = written.lower()
            traits = lexicon.traits.get(word, "")
            is_given = marks.GIVEN in traits and _is_only_a_name(traits)
            is_family = follows_name and (marks.FAMILY in traits or not traits)
            if written.istitle() and (is_given or is_family):
                names.add(word)
            elif _is_only_a_name(traits) or (
                written.istitle() and (not traits or (is_asked and marks.GIVEN in traits))
            ):
                unsure.add(word)
            follows_name = word in names or word in ("mr", "mrs", "ms", "dr")
        yield Example(line.text, frozenset(names), frozenset(unsure - names), is_asked)
        is_asked = bool(_asks_for_name(line.text))


class Variations:
    """Other names in the place of names, and other industries' words in the place of topic words."""

    def __init__(self, lexicon: Lexicon, frame_words: frozenset[str], random: Random) -> None:
        self._frame_words, self._random = frame_words, random
        pools = {mark: [word for word, traits in lexicon.traits.items() if mark in traits] for mark in "123gfltp"}
        words = [word for mark in "12" for word in pools[mark] if word not in frame_words]
        both = [word for word in words if set(lexicon.traits[word]) & {marks.GIVEN, marks.FAMILY}]
        seldom_names = [word for word in both if marks.POPULAR not in lexicon.traits[word]]
        brands = [word for word in pools[marks.PROPER] if lexicon.traits[word] == marks.PROPER]
        self._names = [pools[marks.GIVEN], pools[marks.FAMILY], pools[marks.POPULAR], pools[marks.POPULAR]]
        self._others = [both, seldom_names, seldom_names, pools[marks.RARE], pools[marks.PLACE], brands]
        self._words, self._everyday = words, pools[marks.COMMON]

    def of(self, example: Example) -> Iterator[Example]:
        """The example, the same in lower case without punctuation, and perhaps variations of both."""
        varied = [example]
        if example.names:
            varied.append(self._renamed(example))
        elif self._random.random() < _SWAPPED_SHARE:
            varied.append(self._reworded(example))
        for one in varied:
            yield one
            if not one.text.islower():
                yield one._replace(text=re.sub(r"[^\w\s]", "", one.text.lower()))

    def short_answer(self) -> Example:
        """Such as "ginger ale". The chats have few, and would teach that a short answer is a name."""
        first, second = self._draw(self._others), self._draw([self._words, self._everyday])
        shape = self._random.choice(["{0}", "{0} {1}", "{0} {1}", "{1} {0}", "{0} and {1}", "{0} {1} please"])
        return Example(shape.format(first, second), frozenset(), frozenset())

    def _renamed(self, example: Example) -> Example:
        swaps = {name: self._draw(self._names) for name in sorted(example.names)}
        return example._replace(text=_swapped(example.text, swaps), names=frozenset(swaps.values()))

    def _reworded(self, example: Example) -> Example:
        words = sorted(set(_WORD.findall(example.text.lower())) - self._frame_words - example.unsure)
        chosen = self._random.sample(words, min(2, len(words)))
        swaps = {word: self._draw(self._others) if self._random.random() < 0.8 else self.mistyped() for word in chosen}
        return example._replace(text=_swapped(example.text, swaps))

    def _draw(self, pools: list[list[str]]) -> str:
        return self._random.choice(self._random.choice(pools))

    def mistyped(self) -> str:
        word = self._random.choice(self._words)
        place = self._random.randrange(len(word))
        return word[:place] + self._random.choice(["", word[place] * 2, *"aeio"]) + word[place + 1 :]


def _swapped(text: str, swaps: dict[str, str]) -> str:
    def swap(match: re.Match[str]) -> str:
        new = swaps.get(match[0].lower())
        return match[0] if new is None else new.title() if match[0].istitle() else new

    return _WORD.sub(swap, text)
