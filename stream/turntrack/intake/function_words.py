"""Tells the words that name things from pronouns, articles, fillers and greetings, in 58 languages."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain

from turntrack.core.memo import memoised
from turntrack.intake.privacy.lexicon import without_accents

_KNOWN_WORDS = 1 << 15
_ANY = -1  # stands for a language, where a word is a function word whichever the text is in
_ENGLISH = 0
_is_latin = re.compile("[a-z\u00df-\u024f\u1e00-\u1eff]").match
_is_hiragana = re.compile("[\u3040-\u309f]+").fullmatch  # the script of Japanese endings and particles


def content_words(words: Sequence[str], text: Sequence[str] | None = None) -> Sequence[str]:
    """These words, but for the function words of their language: "car" goes from French, and stays in English.

    The language is the one whose list has most words of the `text` that they come from, or of themselves.
    """
    if not any(map(_languages_of, words)):
        return words
    votes = Counter(chain.from_iterable(map(_languages_of, text or words)))
    del votes[_ANY]
    language = max(sorted(votes), key=votes.__getitem__, default=_ANY)
    return [word for word in words if _languages_of(word).isdisjoint((language, _ANY))]


def is_always_function_word(word: str) -> bool:
    """Whether that is known without the rest of its text, as it is for most of them."""
    return _ANY in _languages_of(word)


def function_words(texts: Iterable[Sequence[str]]) -> set[str]:
    """The words that are function words in most of the texts that have them. The texts may differ in language."""
    uses, kept = Counter[str](), Counter[str]()
    for words in texts:
        uses.update(set(words))
        kept.update(set(content_words(words)))
    return {word for word in uses if 2 * kept[word] <= uses[word]}


def _look_up(word: str) -> frozenset[int]:
    word = word.casefold()
    found = _lists_with(word)
    if "'" in word:  # as in "c'est", whose parts are listed
        found |= frozenset.intersection(*map(_lists_with, word.split("'")))
    # Only in the Latin script do many languages spell different words alike.
    if _is_hiragana(word) or (found and not _is_latin(word)):
        return frozenset([_ANY])
    return found | {_ANY} if _ENGLISH in found else found  # English finds its way into every language


_languages_of = memoised(_look_up, _KNOWN_WORDS)


def _lists_with(word: str) -> frozenset[int]:
    return frozenset([language for language, words in enumerate(_lists()) if word in words])


@cache
def _lists() -> list[set[str]]:
    """The function words of each language."""
    import stopwordsiso

    ours = tomllib.loads(files(__package__).joinpath("function_words.toml").read_text(encoding="utf-8"))
    whole = (words.casefold().split() for words in ours["whole"].values())
    lists = [{*words, *filter(None, map(without_accents, words))} for words in whole]  # as people type in a hurry
    for language in sorted(stopwordsiso.langs() - ours["whole"].keys()):
        lists.append({*stopwordsiso.stopwords(language), *ours["spoken"].get(language, "").split()})
    return lists
