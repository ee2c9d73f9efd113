"""The words that set some turns apart from the rest, for topics, states, subjects and single calls alike."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

from turntrack.intake.function_words import function_words
from turntrack.intake.privacy.lexicon import looks_personal
from turntrack.intake.text import is_unspaced
from turntrack.intake.words import shown_words
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, by_dialogue, utterances_of
from turntrack_training.notices import spoken_texts

_LONGEST_WORD = 31
_SAMPLED_CALLS = 1000  # enough to tell which words are function words
_CANDIDATES = 500  # for the typical turns
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|\s\s|[\n，。；：！？、]")  # two spaces stand where a mark was


class Keywords:
    """A table of the words that may be shown. None is a function word, looks personal, or is of one call alone.

    `turns` and `among` are row numbers in the corpus's utterances. `turns` are set against `among`, or against all.
    """

    def __init__(
        self,
        corpus: Corpus,
        is_allowed: Callable[[str], bool] = bool,
        *,
        longest: int = 1,
        spoken: Sequence[str] | None = None,
    ) -> None:
        """A phrase of up to `longest` words counts as a word. `spoken` is `spoken_texts`, where that is known."""
        self.texts = [said.text for said in utterances_of(corpus)]
        spoken = spoken or spoken_texts(corpus)
        words_of = {text: shown_words(text) for text in dict.fromkeys(spoken)}
        self.said = [words_of[text] for text in spoken]
        calls = _by_call(corpus, self.said)
        self.function_words = function_words(calls[:: 1 + len(calls) // _SAMPLED_CALLS])
        fit = {word for word in _shared(calls) - self.function_words if _is_readable(word) and is_allowed(word)}
        if longest > 1:
            words_of = {text: _phrases(text, fit, self.function_words, longest) for text in words_of}
            calls = _by_call(corpus, [words_of[text] for text in spoken])
        self.words = sorted(_shared(calls) if longest > 1 else fit)
        self.in_turns = word_table([words_of[text] for text in spoken], self.words)
        self.in_calls = word_table(calls, self.words)
        self._rates = self.in_turns.sum(0) / max(1, len(self.said))

    def worth(self, turns: Array, among: Array | None = None) -> Array:
        """[word]: a word is telling if these turns say it often, and more often than the others do."""
        rates = self._rates_in(turns)
        usual = self._rates if among is None else self._rates_in(among)
        return np.asarray(np.maximum(0, rel_entr(rates, usual + 1e-9)))

    def best(self, turns: Array, most: int, among: Array | None = None) -> list[str]:
        """The keywords of these turns, the most telling first."""
        return self.ranked(self.worth(turns, among), most)

    def ranked(self, worth: Array, most: int) -> list[str]:
        """The words that are worth anything, the best first."""
        telling = np.flatnonzero(worth)
        return [self.words[word] for word in telling[np.argsort(-worth[telling], kind="stable")[:most]]]

    def typical(self, turns: Array, most: int, among: Array | None = None) -> list[int]:
        """The rows of short turns that have the keywords, no two of them alike."""
        lengths = np.array([len(self.texts[turn]) for turn in turns])
        typicality = self.in_turns[turns] @ self.worth(turns, among) / np.sqrt(20 + lengths)
        chosen: dict[int, set[str]] = {}
        for row in turns[np.argsort(-typicality, kind="stable")[:_CANDIDATES]].tolist():
            words = set(self.said[row])
            if all(2 * len(words & other) < min(len(words), len(other)) for other in chosen.values()):
                chosen[row] = words
            if len(chosen) == most:
                break
        return list(chosen)

    def _rates_in(self, turns: Array) -> Array:
        return np.asarray(self.in_turns[turns].sum(0) / max(1, len(turns)))


def _by_call(corpus: Corpus, turns: Sequence[list[str]]) -> list[list[str]]:
    return [list(dict.fromkeys(chain.from_iterable(call))) for call in by_dialogue(corpus, turns)]


def _shared(calls: Sequence[list[str]]) -> set[str]:
    return {word for word, count in Counter(chain.from_iterable(calls)).items() if count > 1}


def _phrases(text: str, fit: set[str], between: set[str], longest: int) -> list[str]:
    """The runs of words within a clause that start and end with a fit word, such as "file a claim"."""
    found = []
    for words in map(shown_words, _CLAUSE_END.split(text)):
        for first in (place for place, word in enumerate(words) if word in fit):
            joint = "" if is_unspaced(words[first]) else " "
            for end, word in enumerate(words[first : first + longest], first + 1):
                if word in fit:
                    found.append(joint.join(words[first:end]))
                elif word not in between:
                    break
    return found


def _is_readable(word: str) -> bool:
    return 1 < len(word) <= _LONGEST_WORD and word[0].isalpha() and not looks_personal(word)


def word_table(texts: Sequence[Collection[str]], words: Sequence[str]) -> sparse.csr_array:
    """[text, word]: 1 where the text has the word."""
    columns = {word: column for column, word in enumerate(words)}
    found = [sorted({columns[word] for word in text if word in columns}) for text in texts]
    indices = np.fromiter(chain.from_iterable(found), np.int32)
    starts = np.cumsum([0, *map(len, found)], dtype=np.int32)
    return sparse.csr_array((np.ones(len(indices)), indices, starts), (len(found), len(words)))
