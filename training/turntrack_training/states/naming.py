"""Names for states: who speaks in each, and a short line that is typical of it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import accumulate, chain, count

import numpy as np
from scipy.optimize import linear_sum_assignment

from turntrack.intake.function_words import function_words
from turntrack.intake.privacy.lexicon import looks_personal
from turntrack.intake.text import is_unspaced, tokenize, without_symbols
from turntrack.intake.words import shown_words
from turntrack.models.bundle import State
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.states.bags import Bags, Lexicon

TELLING_WORDS = 8
LINE_WIDTH = 48  # a character of a script without spaces counts twice
PERSISTS = 0.5  # the overlap, as Dice's coefficient, at which a state is still the same one
_SAMPLE_TURNS = 600
_ONE_SPEAKER = 0.8
_LONGEST_WORD = 31
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|[，、；]")
_is_identifying = re.compile(r"\d{3}|@|[^\W_]_[^\W_]").search


def fillers_in(corpus: Corpus) -> set[str]:
    """The words of these calls that are only grammar, greetings or hesitation."""
    return function_words([word for said in call.utterances for word in shown_words(said.text)] for call in corpus)


def is_readable(word: str, fillers: Container[str] = ()) -> bool:
    """Whether a word says something when it stands alone, and says it of nobody in particular."""
    return 1 < len(word) <= _LONGEST_WORD and word[0].isalpha() and word not in fillers and not looks_personal(word)


class Wording:
    """What is said in each state, from an even sample of its turns. `states` has the state of each of the corpus's."""

    def __init__(self, corpus: Corpus, states: Array, size: int, is_allowed: Callable[[str], bool] = bool) -> None:
        self._utterances = utterances_of(corpus)
        rows = [np.flatnonzero(states == state) for state in range(size)]
        self._samples: list[list[int]] = [own[:: 1 + len(own) // _SAMPLE_TURNS].tolist() for own in rows]
        self._words = {row: set(shown_words(self._utterances[row].text)) for row in chain(*self._samples)}

        call_of = np.repeat(np.arange(len(corpus)), [len(dialogue.utterances) for dialogue in corpus]).tolist()
        calls = Counter(
            word for word, _ in {(word, call_of[row]) for row, said in self._words.items() for word in said}
        )
        self._safe = {word for word, n in calls.items() if n > 1 and is_allowed(word) and not looks_personal(word)}

        said_in: defaultdict[int, list[str]] = defaultdict(list)  # by call, since one turn may not tell its language
        for row, words in self._words.items():
            said_in[call_of[row]] += words
        self._fillers = function_words(said_in.values())

        self._rates = rates = [self._rates_in(sample) for sample in self._samples]
        overall: Counter[str] = Counter()
        for own, rate in zip(rows, rates, strict=True):
            overall.update({word: share * len(own) / len(states) for word, share in rate.items()})
        # A word tells of a state if it is said there often, and more often than elsewhere.
        self._worth = [{word: r * math.log(r / overall[word]) for word, r in rate.items()} for rate in rates]

    def _rates_in(self, sample: list[int]) -> dict[str, float]:
        uses = Counter(word for row in sample for word in self._words[row])
        return {word: n / len(sample) for word, n in uses.items()}

    def telling_words(self, state: int) -> list[str]:
        worth = self._worth[state]
        fit = [word for word in worth if worth[word] > 0 and word in self._safe and is_readable(word, self._fillers)]
        return sorted(fit, key=lambda word: (-worth[word], word))[:TELLING_WORDS]

    def typical_turns(self, state: int, most: int) -> list[int]:
        """The rows of typical turns, no two of them alike."""
        chosen: list[int] = []
        for row in sorted(self._samples[state], key=lambda row: -self._typicality(state, self._words[row])):
            words = self._words[row]
            if not any(2 * len(words & self._words[o]) >= min(len(words), len(self._words[o])) for o in chosen):
                chosen.append(row)
            if len(chosen) == most:
                break
        return chosen

    def typical_lines(self, state: int, most_turns: int = _SAMPLE_TURNS) -> list[str]:
        """Short lines, the most typical first. None has a word that looks personal, or that only one call used."""
        rows = self._samples[state][:: math.ceil(len(self._samples[state]) / most_turns) or 1]
        said = Counter(line for row in rows for line in short_lines(self._utterances[row].text))
        words = {line: set(shown_words(line)) for line in said}
        safe = [line for line in said if words[line] and words[line] <= self._safe and not _is_identifying(line)]
        safe.sort(key=lambda line: (-self._typicality(state, words[line]), -said[line], line))
        # "Uh-huh" names a state of backchannels well, but "and, uh, you know" does not name one that says things.
        saying = [self._words[row] for row in self._samples[state] if not self._words[row] <= self._fillers]
        if 2 * len(saying) > len(self._samples[state]):
            safe.sort(key=lambda line: words[line] <= self._fillers)
        return safe

    def _typicality(self, state: int, words: set[str]) -> float:
        """Telling words count, and so do usual ones. Neither the longest line should win, nor a single word."""
        worth, rates = self._worth[state], self._rates[state]
        return math.fsum(worth.get(word, 0.0) + rates.get(word, 0.0) / 2 for word in words) / math.sqrt(len(words) + 2)


def short_lines(turn: str) -> list[str]:
    """The turn if it is short, and else its sentences, cut to fit."""
    text = " ".join(turn.split())
    sentences = [text] if _fitted(text) == text else _SENTENCE_END.split(text)
    return [_fitted(sentence) for sentence in sentences if sentence.isprintable()]


def _fitted(line: str) -> str:
    widths = accumulate(2 if is_unspaced(character) else 1 for character in line[: LINE_WIDTH + 1])
    start = line[: sum(width <= LINE_WIDTH for width in widths)]
    return line if start == line else (start.rpartition(" ")[0] or start).rstrip(",;:") + "…"


def describe(corpus: Corpus, lexicon: Lexicon, bags: Bags, states: Array, kept: dict[int, str]) -> list[State]:
    """`kept` holds the names of states that persist from an earlier bundle."""

    def is_known(word: str) -> bool:
        """What the vocabulary left out stays out. In a script without spaces it has no words to go by."""
        return bool(is_unspaced(word)) or all(token in lexicon.shares for token in without_symbols(tokenize(word)))

    sizes, by_speaker = states.sum(0), states.T @ bags.speakers
    wording = Wording(corpus, states.argmax(1), len(sizes), is_known)
    names, described = set(kept.values()), []
    for state, size in enumerate(sizes):
        mostly = [name for name, n in zip(lexicon.speakers, by_speaker[state], strict=True) if n > _ONE_SPEAKER * size]
        speaker, words = mostly[0] if mostly else "either", wording.telling_words(state)
        offered = names_for(state, speaker, wording.typical_lines(state))
        name = kept.get(state) or next(name for name in offered if name not in names)
        names.add(name)
        described.append(State(name=name, words=words, speaker=speaker, share=round(size / sizes.sum(), 4)))
    return described


def names_for(state: int, speaker: str, lines: Sequence[str]) -> Iterator[str]:
    """The best first, and without end, so that one is free."""
    yield from (f"{speaker[:30]}: {line}" for line in lines)
    yield from (f"state {state}" + "'" * repeat for repeat in count())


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
