"""What is known of a word out of context: how common it is, whether it is a name, and whether it is spelled like one.

`python -m turntrack_training.privacy` rebuilds the data.
"""

import gzip
import json
import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import repeat
from typing import Any

from turntrack.intake.privacy.cues import DATA

# A word's traits are a string of these marks.
COMMON, ORDINARY, RARE = "1", "2", "3"  # in an English dictionary, by how small a dictionary has it
CHAT = "c"  # written in lower case in many service chats
FOREIGN = "x"  # a frequent word of another language
PROPER = "p"  # has a capital in the dictionary: a person, a place or a brand
PLACE = "l"  # a country, state or city, or a day or month
GIVEN, FAMILY = "g", "f"
POPULAR = "t"  # among the commonest given or family names

_NAME_LIKE = -1.0  # the log odds from its spelling above which an unknown word counts as a name
# "mp3", "covid19", "5g" and "401k" name things.
_product_name = re.compile(r"([^\W\d]*)\d{1,2}|\d{1,2}[^\W\d]+|\d{3,4}[kp]").fullmatch
_is_address = re.compile(r"@|(?:mail|yahoo|outlook)(?:com|co)").search


def read_data(name: str) -> Any:
    return json.loads(gzip.decompress((DATA / f"{name}.json.gz").read_bytes()))


def without_accents(word: str) -> str:
    return word if word.isascii() else unicodedata.normalize("NFKD", word[:40]).encode("ascii", "ignore").decode()


def letter_groups(word: str) -> list[str]:
    """Every run of two to four characters, with the word's ends marked."""
    marked = f"^{word[:20]}$"
    return [marked[start : start + size] for size in (2, 3, 4) for start in range(len(marked) - size + 1)]


class Lexicon:
    def __init__(self, words: Mapping[str, str], spelling: Mapping[str, float]) -> None:
        """`words` has the words of each set of traits, joined by spaces. `spelling` has weights of letter groups."""
        self.traits: dict[str, str] = {}
        for traits, listed in words.items():
            self.traits.update(zip(listed.split(), repeat(traits)))
        self._spelling = spelling

    def name_odds(self, word: str) -> float:
        """The log odds that an unknown word is a name, by its spelling alone."""
        return sum(self._spelling.get(group, 0.0) for group in ("", *letter_groups(word)))

    def is_run_together(self, word: str) -> bool:
        """Whether it is two everyday words that have lost the space between them."""
        halves = ((word[:cut], word[cut:]) for cut in range(2, min(len(word), 16)))
        return any(self._is_everyday(first) and self._is_everyday(rest) for first, rest in halves)

    def is_slip(self, word: str) -> bool:
        """Whether it is an everyday word with one letter added, or two swapped."""
        places = range(min(len(word), 16))
        shorter = (word[:place] + word[place + 1 :] for place in places)
        swapped = (word[:place] + word[place : place + 2][::-1] + word[place + 2 :] for place in places)
        return any(len(other) > 3 and self._is_everyday(other) for other in (*shorter, *swapped))

    def _is_everyday(self, word: str) -> bool:
        traits = self.traits.get(word, "")
        return (len(word) > 1 or word == "i") and (
            COMMON in traits or (CHAT in traits and len(word) > 3) or word == "ok"
        )


@cache
def shipped_lexicon() -> Lexicon:
    return Lexicon(read_data("words"), read_data("spelling"))


def is_known_word(word: str) -> bool:
    """Whether a lower-case word has a meaning or is a well-known name."""
    return word in shipped_lexicon().traits


def is_everyday_word(word: str) -> bool:
    """Whether a lower-case word is common in English, or in service chats."""
    traits = shipped_lexicon().traits.get(word.replace("'", ""), "")
    return COMMON in traits or CHAT in traits


def is_listed_name(word: str) -> bool:
    """Whether some people have this name, though it may be an everyday word too."""
    traits = shipped_lexicon().traits.get(word, "")
    return GIVEN in traits or FAMILY in traits


@lru_cache(4096)
def looks_personal(word: str) -> bool:
    """Whether a lower-case word, seen alone, is a listed name or looks like an identifier."""
    word = word.removesuffix("'s")
    if _is_address(word):
        return True
    if any(map(str.isdecimal, word)):
        product = _product_name(word)
        return not product or looks_personal(product[1] or "")
    plain = without_accents(word).replace("'", "")
    traits = set(shipped_lexicon().traits.get(plain, "") if len(plain) > 2 else "")
    if traits & {COMMON, CHAT, PLACE} or not traits & {GIVEN, FAMILY}:
        return False
    if traits & {ORDINARY, RARE, FOREIGN}:  # "john" and "sam" are words too, but "pepper" and "sim" are seldom names
        return POPULAR in traits or (ORDINARY not in traits and {GIVEN, PROPER} <= traits)
    return True


def is_spelled_like_a_name(word: str) -> bool:
    """For a word that no list has. It is a guess, which takes "biryani" for a name too."""
    plain, lexicon = without_accents(word), shipped_lexicon()
    if len(plain) < 3 or not plain.isalpha() or plain in lexicon.traits:
        return False
    return lexicon.name_odds(plain) > _NAME_LIKE and not lexicon.is_run_together(plain)
