"""Names for states, from the phrases and words that tell each from the others."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from turntrack.intake.text import is_unspaced, without_symbols
from turntrack.models.bundle import State
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.states.bags import Bags, Lexicon
from turntrack_training.states.chain import Array

TELLING_WORDS = 8
PERSISTS = 0.5  # the overlap, as Dice's coefficient, at which a state is still the same one
_SAMPLE_TURNS = 600
_ONE_SPEAKER = 0.8
_CONTRACTED = frozenset(("s", "t", "m", "d", "ll", "re", "ve"))
_EMPTY = (ENGLISH_STOP_WORDS | _CONTRACTED | {"uh", "um", "mm", "like"}) - {"name", "else", "no", "where", "when"}
_WEAK_ENDS = frozenset(("a", "an", "the", "to", "of", "and", "that", "的"))
_WEAK_STARTS = frozenset(("'", "me", "like", "has", "to", "of", "and", "that", "的"))
_PARTICLES = frozenset("的是了")  # a pair of characters with one of these is seldom a word
Phrase = tuple[str, ...]


def describe(corpus: Corpus, lexicon: Lexicon, bags: Bags, states: Array, kept: dict[int, str]) -> list[State]:
    """`kept` holds the names of states that persist from an earlier bundle."""
    sizes = states.sum(0)
    counts = (bags.counts.T @ states).T
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    telling = counts * np.log((counts + 1) / (expected + 1))
    readable = np.array([is_readable(word) for word in lexicon.words])
    by_speaker = states.T @ bags.speakers
    phrases = _telling_phrases(corpus, set(lexicon.shares), states)
    names, described = set(kept.values()), []
    for state, ranked in enumerate(np.argsort(-telling * readable, axis=1, kind="stable")):
        words = [lexicon.words[i] for i in ranked[:TELLING_WORDS] if readable[i] and telling[state, i] > 0]
        mostly = [
            name for name, n in zip(lexicon.speakers, by_speaker[state], strict=True) if n > _ONE_SPEAKER * sizes[state]
        ]
        speaker = mostly[0] if mostly else "either"
        name = kept.get(state) or next(n for n in _names(state, phrases[state], words) if n not in names)
        names.add(name)
        described.append(State(name=name, words=words, speaker=speaker, share=round(sizes[state] / sizes.sum(), 4)))
    return described


def is_readable(word: str) -> bool:
    return bool(word and without_symbols([word])) and word not in _EMPTY and _PARTICLES.isdisjoint(word)


def _names(state: int, phrases: Sequence[str], words: Sequence[str]) -> Iterator[str]:
    for phrase in phrases or words:
        others = [word for word in words if word not in phrase and word[0].isalpha() and len(phrase + word) < 26]
        yield " / ".join([phrase, *others[:1]])[:60]
    yield from (f"state {state}" + "'" * repeat for repeat in range(60))


def _telling_phrases(corpus: Corpus, known: set[str], states: Array) -> list[list[str]]:
    """For each state, phrases that it uses often and others seldom. Only known words, so no one caller's name."""
    utterances, best = utterances_of(corpus), states.argmax(1)
    known |= {character for word in known if is_unspaced(word) for character in word}
    rates: list[dict[Phrase, float]] = []
    overall: defaultdict[Phrase, float] = defaultdict(float)
    for state in range(states.shape[1]):
        rows = np.flatnonzero(best == state)
        sample = rows[:: 1 + len(rows) // _SAMPLE_TURNS]
        counts = Counter(phrase for row in sample for phrase in _phrases(utterances[row].tokens, known))
        rates.append({phrase: count / len(sample) for phrase, count in counts.items() if count > 1})
        for phrase, rate in rates[-1].items():
            overall[phrase] += rate

    def worth(phrase: Phrase, rate: float) -> float:
        content = sum(word not in _EMPTY for word in phrase)
        return float(rate**2.6 / overall[phrase] * len(phrase) ** 0.6 * (0.15 + min(content, 2)))

    return [[_spelled(p) for p in sorted(rate, key=lambda p: (-worth(p, rate[p]), p))[:5]] for rate in rates]


def _phrases(tokens: list[str], known: set[str]) -> set[Phrase]:
    usable = set(without_symbols(tokens)) & known | {"'"}
    found = set()
    for begin, first in enumerate(tokens):
        if first in _CONTRACTED or first in _WEAK_STARTS:
            continue
        for end in range(begin, min(begin + 4, len(tokens))):
            if tokens[end] not in usable:
                break
            if "'" not in tokens[end : end + 2] and tokens[end] not in _WEAK_ENDS:
                found.add(tuple(tokens[begin : end + 1]))
    return found


def _spelled(phrase: Phrase) -> str:
    return ("" if is_unspaced(phrase[0]) else " ").join(phrase).replace(" ' ", "'")


def match(earlier: Array, states: Array) -> tuple[Array, dict[int, int]]:
    """An order for the new states under which those that persist keep their ids, and the old id at each of those."""
    overlap = 2 * (earlier.T @ states) / (earlier.sum(0)[:, None] + states.sum(0) + 1e-9)
    overlap[overlap < PERSISTS] = 0
    pairs = [(int(o), int(n)) for o, n in zip(*linear_sum_assignment(-overlap), strict=True) if overlap[o, n]]
    count = states.shape[1]
    placed = {old: new for old, new in pairs if old < count}
    rest = iter(new for new in range(count) if new not in placed.values())
    order = [placed[place] if place in placed else next(rest) for place in range(count)]
    return np.array(order), {order.index(new): old for old, new in pairs}
