"""The words that set some turns apart from the rest, for topics, states, subjects and single calls alike."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import chain, pairwise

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
_PARTICLES = {"up", "out", "off", "back"}  # these end a phrase too, as in "top up" and "money back"
_is_negation = re.compile(r"no|not|never|cannot|\w+n't").fullmatch  # "not received" must not become "received"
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
        self._rates = self._rates_among = self.in_turns.sum(0) / max(1, len(self.said))
        self._among: Array | None = None

    def worth(self, turns: Array, among: Array | None = None) -> Array:
        """[word]: a word is telling if these turns say it often, and more often than the others do."""
        rates = self._rates_in(turns)
        if among is not None and among is not self._among:  # one group after another is set against the same turns
            self._among, self._rates_among = among, self._rates_in(among)
        return np.asarray(np.maximum(0, rel_entr(rates, (self._rates if among is None else self._rates_among) + 1e-9)))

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
    """The fit words, and the whole phrases of each clause: "file a life insurance claim", but not "file a life"."""
    found: list[str] = []
    for words in map(shown_words, _CLAUSE_END.split(text)):
        found += filter(fit.__contains__, words)
        for first, (before, word) in enumerate(pairwise(["", *words])):
            is_cut = before in fit or before == "how" or _is_negation(before)
            if not (_is_negation(word) or (word in fit and not is_cut)):
                continue
            for last in range(first + 1, min(first + longest, len(words))):
                can_end = words[last] in fit or (words[last] in _PARTICLES and words[last - 1] in fit)
                if not (can_end or words[last] in between):
                    break
                after = "".join(words[last + 1 : last + 2])
                if can_end and after not in fit and after not in _PARTICLES:
                    found.append(("" if is_unspaced(word) else " ").join(words[first : last + 1]))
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
