"""The phrases that tell clusters apart, and a name for each."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from turntrack.intake.function_words import function_words
from turntrack.intake.privacy.lexicon import looks_personal
from turntrack.intake.text import is_unspaced
from turntrack.intake.words import shown_words
from turntrack_training.chain import Array
from turntrack_training.labels import settings
from turntrack_training.labels.edges import NO_TOPICS
from turntrack_training.labels.turns import Sparse, Turns, spelling

MAX_PHRASES, NAME_WORDS = 15, 3
_PAIR = 0.7  # what a longer phrase is worth beside a single word
_REPEAT = 0.3  # what a phrase is worth in a segment that already has one


class Phrasebook:
    """The words and short phrases that may be shown, and what they say of each cluster."""

    def __init__(self, turns: Turns, clusters: Array, weights: Array) -> None:
        """`clusters` and `weights` are [turn]."""
        self._turns, self._starts = turns, turns.segments(clusters)
        said = [
            [] if is_stock else shown_words(u.text)
            for u, is_stock in zip(turns.utterances, turns.is_stock, strict=True)
        ]
        calls = turns.in_calls(said)
        may_be_shown = set(filter(_may_be_shown, set().union(*calls)))
        self._fit = fit = may_be_shown - function_words(calls)
        self._terms, says = turns.table([_terms(words, fit, may_be_shown) for words in said])
        self._is_word = np.array([term in fit for term in self._terms], bool)

        members = np.equal.outer(clusters, np.arange(clusters.max() + 1))
        self._segments = members[self._starts] & (np.maximum.reduceat(weights, self._starts) > 0.5)[:, None]
        heard = self._heard(says, weights)  # [segment, term]
        weighted = members * weights[:, None]
        self._precision = (says.T @ weighted) / ((says.T @ weights)[:, None] + 2)  # [term, cluster]
        # A topic is named by what callers say. An agent's script would outweigh that.
        by_caller = np.array([0.2 if said.speaker == "agent" else 1 for said in turns.utterances])
        self._recall = (self._heard(says, weights * by_caller).T @ self._segments) / (self._segments.sum(0) + 1e-9)
        self._chance = weighted.sum(0) / (weights.sum() + 1e-9)
        taken: set[str] = set()
        owned = self._precision * (self._precision == self._precision.max(1, keepdims=True))
        self.phrases: list[list[str]] = [[] for _ in self._chance]
        for precision in (owned, self._precision):  # a cluster that has no term of its own takes one that is left
            for cluster, rows in enumerate(self._segments.T):
                if not self.phrases[cluster]:
                    is_free = [_stem(term) not in taken for term in self._terms] if precision is not owned else True
                    self.phrases[cluster] = self._cover(heard[rows], precision[:, cluster] * is_free, cluster, taken)

    def reach(self, phrases: Sequence[str]) -> Array:
        """[cluster]: the share of its segments in which one of the phrases is said."""
        is_heard = np.logical_or.reduceat(self._turns.saying(phrases), self._starts)
        return np.asarray(is_heard.astype(float) @ self._segments / (self._segments.sum(0) + 1e-9))

    def name(self, cluster: int, taken: Collection[str]) -> str:
        """From the word that is commonest in it and rarest elsewhere, with a second if that alone would mislead."""
        beyond_chance = np.maximum(0, self._precision[:, cluster] - self._chance[cluster])
        is_readable = [len(term) > 2 or not term.isascii() for term in self._terms]
        worth = self._recall[:, cluster] * beyond_chance * is_readable
        best = int((worth * self._is_word).argmax())
        ranked = np.argsort(-worth, kind="stable")[:MAX_PHRASES]
        # Such as "air pollution", where that is how the word is mostly used.
        pairs = [term for term in ranked if not self._is_word[term] and self._terms[best] in self._terms[term]]
        first = pairs[0] if pairs and worth[pairs[0]] > worth[best] / 2 else best
        is_enough = self._precision[first, cluster] > settings.PRECISION
        terms = [self._terms[term] for term in (first, *ranked)]
        bare = [" ".join(filter(self._fit.__contains__, shown_words(term))) or term for term in terms]
        return name_for(bare, taken, 1 if is_enough else 2)

    def _heard(self, says: Sparse, weights: Array) -> Sparse:
        """[segment, term], from 0 to 1."""
        rows = np.arange(len(self._turns))
        segment = np.searchsorted(self._starts, rows, "right") - 1
        return (sparse.csr_array((weights, (segment, rows))) @ says).minimum(1).tocsr()

    def _cover(self, heard: Sparse, precision: Array, cluster: int, taken: set[str]) -> list[str]:
        """Take phrases one by one, each for the segments that those before it have missed."""
        # A cluster that no phrase sets well apart, as one that an encoder found, takes the best that there are.
        least = min(max(settings.PRECISION, (1 + self._chance[cluster]) / 2), 0.8 * precision.max(initial=0))
        quality = np.maximum(0, precision - least) * np.where(self._is_word, 1, _PAIR)
        chosen: list[str] = []
        wanting = np.ones(heard.shape[0])
        while len(chosen) < MAX_PHRASES and (worth := quality * (heard.T @ wanting)).any():
            best = int(worth.argmax())
            phrase, quality[best] = self._terms[best], 0
            stem = _stem(phrase)
            if stem not in taken and not any(f" {spelling(other)} " in f" {spelling(phrase)} " for other in chosen):
                taken.add(stem)
                chosen.append(phrase)
                wanting *= 1 - (1 - _REPEAT) * heard[:, [best]].toarray().ravel()
        return chosen


def _may_be_shown(word: str) -> bool:
    return bool(spelling(word)) and not any(map(str.isdigit, word)) and not looks_personal(word)


def _stem(phrase: str) -> str:
    return spelling(phrase).removesuffix("s")


def _terms(words: list[str], fit: set[str], may_be_shown: set[str]) -> list[str]:
    """Each fit word, and each run of up to three words from one to the next, such as "verify my identity"."""
    places = [place for place, word in enumerate(words) if word in fit]
    runs = [words[first : last + 1] for first, last in pairwise(places) if last - first < NAME_WORDS]
    joined = [
        "".join(run) if all(map(is_unspaced, run)) else " ".join(run) for run in filter(may_be_shown.issuperset, runs)
    ]
    return [words[place] for place in places if len(words[place]) > 1] + joined


def name_for(phrases: Sequence[str], taken: Collection[str], length: int = 1) -> str:
    """The first phrase in capitals, with more words up to `length`, or if that name is taken."""
    used = {name.upper() for name in (*taken, *NO_TOPICS)}
    words: list[str] = []
    for word in re.sub("['.]", "", " ".join(phrases)).upper().split():
        if not any(word[:4] == other[:4] or word in other or other in word for other in words):  # its other forms
            words.append(word)
    shortest = min(NAME_WORDS, len(words), max(length, len(phrases[0].split())))
    names = ["_".join(words[:count]) for count in range(shortest, NAME_WORDS + 1)]
    names += [f"{words[0]}_{number}" for number in range(2, len(used) + 3)]
    return next(name for name in names if name not in used)
