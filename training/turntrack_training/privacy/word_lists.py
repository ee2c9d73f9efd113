"""Gives each word its traits, from the SCOWL dictionary, Faker's lists of names and places, and the open chats."""

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.intake.privacy import lexicon as marks
from turntrack.intake.privacy.lexicon import without_accents
from turntrack_training.privacy.chats import MarkedTurn

_SCOWL_SIZES = {marks.COMMON: (10, 20), marks.ORDINARY: (35,), marks.RARE: (40, 50)}
_NAME_LOCALES = (
    "en",
    "en_US",
    "en_GB",
    "en_IE",
    "en_IN",
    "en_NZ",
    "en_PK",
    "es_MX",
    "fr_FR",
    "de_DE",
    "it_IT",
    "pt_BR",
)
_WORD_LOCALES = ("de_DE", "es_ES", "fr_FR", "it_IT", "nl_BE", "pl_PL")
_POPULAR_NAMES = 200  # of each of Faker's lists for the United States
_CHAT_CALLS = 4
_FRAME_SHARE = 0.01


def _is_possessive(entry: str) -> bool:
    return entry.endswith("'s") and entry[:-2] not in ("there", "here", "that", "what", "where", "who", "how", "she")


def _plain(entries: Iterable[str]) -> set[str]:
    words = (without_accents(entry).lower() for entry in entries if not _is_possessive(entry))
    return {word.replace("'", "") for word in words if re.fullmatch("[a-z']{2,20}", word)}


def _scowl(folder: Path, kinds: Iterable[str], sizes: Iterable[int]) -> set[str]:
    names = [
        f"{spelling}-{kind}.{size}"
        for spelling in ("english", "american", "british")
        for kind in kinds
        for size in sizes
    ]
    files = [folder / name for name in names if (folder / name).exists()]
    if not files:
        raise TurntrackError(f"{folder} holds none of SCOWL's word lists; on Debian, install the package scowl")
    return _plain(line for file in files for line in file.read_text(encoding="utf-8").split())


def _faker(kind: str, locale: str = "") -> Any:
    return import_module(f"faker.providers.{kind}.{locale}".rstrip(".")).Provider


def _places() -> Iterator[str]:
    yield from (*calendar.month_name, *calendar.day_name)
    yield from _faker("address", "en_US").countries
    yield from (word for state in _faker("address", "en_US").states for word in state.split())
    yield from _faker("address", "en_IN").cities
    for *_, city, country, zone in _faker("geo").land_coords:
        yield from zone.split("/")[-1].split("_")
        yield from city.split() if country == "US" and city.startswith(("San ", "Las ", "Los ")) else [city]
    for country in _faker("date_time").countries:
        yield country.capital


def listed_names() -> tuple[set[str], set[str]]:
    """Given names and family names."""
    people = [_faker("person", locale) for locale in _NAME_LOCALES]
    given = _plain(name for person in people for name in person.first_names)
    return given, _plain(name for person in people for name in person.last_names)


def _popular_names() -> Iterator[str]:
    person = _faker("person", "en_US")
    for shares in (person.first_names_male, person.first_names_female, person.last_names):
        yield from (name for name, _ in Counter(shares).most_common(_POPULAR_NAMES))


def foreign_words() -> set[str]:
    return _plain(word for locale in _WORD_LOCALES for word in _faker("lorem", locale).word_list)


def _calls_by_word(lines: Iterable[MarkedTurn]) -> Counter[str]:
    """In how many calls each word is written in lower case."""
    uses = {(line.call, word) for line in lines for word in re.findall(r"\b[a-z]+(?:'[a-z]+)?\b", line.text)}
    return Counter(word for _, word in uses)


def _chat_words(lines: list[MarkedTurn], dictionary: set[str], names: set[str]) -> set[str]:
    """The words of the chats, but for those that could be someone's name."""
    calls = _calls_by_word(lines)
    capitals = Counter(word.lower() for line in lines for word in re.findall(r"(?<=[a-z,] )[A-Z][a-z]+", line.text))
    marked = Counter(word for line in lines for word in line.marks)
    frequent = (
        word for word, count in calls.items() if count >= _CHAT_CALLS and count > capitals[word] + 10 * marked[word]
    )
    return {word for word in _plain(frequent) if word in dictionary or word not in names}


def _mostly_names(lines: list[MarkedTurn]) -> set[str]:
    """Words such as "smith", which are common in a dictionary, but in chats are nearly always names."""
    uses = Counter(word for line in lines for word in set(line.text.split()))
    as_name = Counter(word for line in lines for word, kind in line.marks.items() if kind == "name")
    return {word for word, count in as_name.items() if count >= 8 and count >= 0.8 * uses[word]}


def frame_words(corpora: Iterable[list[MarkedTurn]]) -> frozenset[str]:
    """The words that are frequent in at least two of the corpora, and so belong to no one industry."""
    corpora_using: Counter[str] = Counter()
    for lines in corpora:
        least = _FRAME_SHARE * len({line.call for line in lines})
        lowered = (line._replace(text=line.text.lower()) for line in lines)
        corpora_using.update(word for word, count in _calls_by_word(lowered).items() if count >= least)
    return frozenset(word for word, count in corpora_using.items() if count >= 2)


def word_lists(scowl: Path, lines: list[MarkedTurn]) -> dict[str, str]:
    """The words of each set of traits, joined by spaces."""
    members: dict[str, set[str]] = {}
    dictionary: set[str] = set()
    for mark, sizes in _SCOWL_SIZES.items():
        members[mark] = _scowl(scowl, ("words", "contractions"), sizes) - dictionary
        dictionary |= members[mark]
    given, family = listed_names()
    members |= {
        marks.CHAT: _chat_words(lines, members[marks.COMMON] | members[marks.ORDINARY], given | family),
        marks.FOREIGN: foreign_words() - dictionary,
        marks.PROPER: _scowl(scowl, ("upper", "proper-names", "abbreviations"), (10, 20, 35, 40, 50)),
        marks.PLACE: _plain(_places()),
        marks.GIVEN: given,
        marks.FAMILY: family,
        marks.POPULAR: _plain(_popular_names()),
    }
    mostly_names = _mostly_names(lines) & members[marks.POPULAR] & dictionary
    members[marks.COMMON] -= mostly_names
    members[marks.ORDINARY] |= mostly_names - members[marks.RARE]
    by_traits = defaultdict(list)
    for word in sorted(set().union(*members.values())):
        by_traits["".join(mark for mark, words in members.items() if word in words)].append(word)
    return {traits: " ".join(words) for traits, words in by_traits.items()}
