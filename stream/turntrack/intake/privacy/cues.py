"""The words that announce a secret, link its parts or move the talk on. They are data, and users can add to them."""

import logging
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.intake.privacy.digits import NUMBER_WORDS
from turntrack.intake.privacy.spans import LETTERS, MARKUP, MASK, fold
from turntrack.intake.text import is_unspaced, tokenize

log = logging.getLogger(__name__)
DATA = Path(__file__).with_name("data")
SECRETS = ("card", "pin", "code", "password", "expiry", "phone", "identity", "email", "birth")
_ANNOUNCING = (*SECRETS, "hints", "keys")
_NAMING = ("harmless", "times", "amounts", *SECRETS, "hints")
_TALK = ("linking", "small_talk", "requests", "questions", "times")
_is_frequent = re.compile(
    r"[adist.']|are|can|for|good|how|in|me|my|new|no|on|please|should|the|to|we|what|with|you|your"
).fullmatch
_SEPARATOR = re.compile(r"[\s-]+")
_NO_WORD = "[<&\\"  # how masks and markup begin
NAMED_AFTER = re.compile(r",? (?:is|was|that's) (?:my|the|your) (?:[a-z]+ )?|(?:就)?是我的")  # as in "1596 is my PIN"
WORD = re.compile(rf"{MASK}|{MARKUP}|[{LETTERS}\d]+(?:'[a-z]+)?|[^\W_]")
Lists = dict[str, list[str]]


class Cue(msgspec.Struct, gc=False):
    start: int
    end: int
    kind: str


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for the longest of the phrases, as whole words. Grouping by first letter makes it fail sooner."""
    spaced, unspaced = ["(?!)"], ["(?!)"]
    for first, group in groupby(sorted(set(phrases)), lambda phrase: phrase[0]):
        endings = "|".join(map(_ending, sorted(group, key=len, reverse=True)))
        (unspaced if is_unspaced(first) else spaced).insert(0, f"{re.escape(first)}(?:{endings})")
    return rf"(?:(?<![a-z\[])(?:{'|'.join(spaced)})|(?![ -~])(?:{'|'.join(unspaced)}))"


def _ending(phrase: str) -> str:
    letters = r"[\s-]{1,3}".join(map(re.escape, phrase[1:].split(" ")))
    return letters if is_unspaced(phrase[-1]) else letters + "(?![a-z])"


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise TurntrackError(f"cannot read the cues in {path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise TurntrackError(
            f'{path} must be TOML in UTF-8, with lines such as pin = ["geheimzahl"]: {error}'
        ) from None


def _as_lists(table: Mapping[str, Any], source: object) -> Lists:
    for name, phrases in table.items():
        if not (isinstance(phrases, list) and all(isinstance(one, str) and WORD.search(one) for one in phrases)):
            raise TurntrackError(f'{source}: `{name}` must be a list of words or phrases, such as ["geheimzahl"]')
    return {name: [_SEPARATOR.sub(" ", fold(one)).strip() for one in phrases] for name, phrases in table.items()}


def _read_lists(path: Path) -> Lists:
    return _as_lists(_read_toml(path), path)


@cache
def shipped_glossaries() -> dict[str, Lists]:
    """By language: the phrases that are read as each English one."""
    return {path.stem: _read_lists(path) for path in sorted((DATA / "languages").glob("*.toml"))}


def _rarity(token: str) -> int:
    """A guess at how few turns have the token."""
    return 0 if _is_frequent(token) else 1 if token in ("number", "call") else len(token)


class CueIndex:
    """Tells from a turn's tokens, far sooner than a search could, which lists may have a phrase in it."""

    def __init__(self, lists: Mapping[str, list[str]]) -> None:
        self._by_rarest_token: dict[str, list[tuple[frozenset[str], str]]] = {}
        for name, phrases in lists.items():
            for tokens in map(tokenize, phrases):
                self._by_rarest_token.setdefault(max(tokens, key=_rarity), []).append((frozenset(tokens), name))
        self.triggers = frozenset(self._by_rarest_token)

    def possible(self, tokens: list[str], found: frozenset[str]) -> set[str]:
        """`found` holds at least those of the tokens that are `triggers`."""
        names, present = set(), set(tokens)
        for token in found:
            for needed, name in self._by_rarest_token.get(token, ()):
                if needed <= present:
                    names.add(name)
        return names


class Cues:
    """Every method takes folded text. Patterns are compiled when first needed, which keeps start-up quick."""

    def __init__(self, added: Path | str | Mapping[str, Any] | None = None) -> None:
        """`added` is the user's file of cues, or the content of one."""
        self.lists = _read_lists(DATA / "cues.toml")
        self._kinds = {one: kind for kind in _NAMING for one in self.lists[kind]}
        self.glossaries: dict[str, Lists] = {}  # of the languages that the user adds or adds to
        self.added: list[str] = []  # the user's own phrases
        self.content = dict(added) if isinstance(added, Mapping) else _read_toml(Path(added)) if added else {}
        # The small words of English, by which a turn is known to be in it.
        self.talk_tokens = frozenset(tokenize(" ".join(one for name in _TALK for one in self.lists[name])))
        if added:
            self._add(dict(self.content), "the stored cues" if isinstance(added, Mapping) else added)
        self._small_talk = frozenset(
            word for phrase in self.lists["linking"] + self.lists["small_talk"] for word in WORD.findall(phrase)
        )
        self._idle_tokens = NUMBER_WORDS.union(tokenize(" ".join(self._small_talk)), ("br", "p", "nbsp"))
        self.announcing = CueIndex({kind: self.lists[kind] for kind in _ANNOUNCING})
        self.pattern = cache(self._pattern)

    def _add(self, table: dict[str, Any], source: object) -> None:
        languages = table.pop("language", {})
        if not (isinstance(languages, dict) and all(isinstance(one, dict) for one in languages.values())):
            raise TurntrackError(f"{source}: a language has a table of its own, under a line such as [language.it]")
        for name, phrases in _as_lists(table, source).items():
            if name not in self.lists:
                raise TurntrackError(f"{source}: there is no list `{name}`; the lists are {', '.join(self.lists)}")
            self.lists[name] += phrases
            self.added += phrases
            if name in _NAMING:
                self._kinds |= dict.fromkeys(phrases, name)
        for code, entries in languages.items():
            glossary = self.glossaries[code] = dict(shipped_glossaries().get(code, {}))
            for english, phrases in _as_lists(entries, source).items():
                glossary[english] = glossary.get(english, []) + phrases
        if not (self.added or languages):
            log.warning("%s has no cues, so it hides nothing more", source)

    def _pattern(self, name: str) -> re.Pattern[str]:
        return re.compile(any_of(self.lists[name]))

    @cached_property
    def _cue(self) -> re.Pattern[str]:
        # Linking phrases are matched only to be passed over: the "by" of "followed by" is no cue.
        return re.compile(any_of([*self._kinds, *(phrase for phrase in self.lists["linking"] if " " in phrase)]))

    def is_all_small_talk(self, tokens: list[str]) -> bool:
        """Whether the turn has only numbers, punctuation and small talk."""
        for token in tokens:  # most turns fail at their first words
            if token not in self._idle_tokens and token.isalnum() and not token.isdecimal():
                return False
        return True

    def find(self, text: str) -> list[Cue]:
        found = []
        for match in self._cue.finditer(text):
            if kind := self._kinds.get(match[0]) or self._kinds.get(_SEPARATOR.sub(" ", match[0])):
                found.append(Cue(match.start(), match.end(), kind))
        return found

    def is_small_talk(self, word: str) -> bool:
        return word in self._small_talk or word[0] in _NO_WORD

    def substance(self, text: str) -> list[str]:
        """The words that are neither small talk nor masks."""
        return [word for word in WORD.findall(text) if word not in self._small_talk and word[0] not in _NO_WORD]
