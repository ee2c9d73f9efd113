"""A state's name says who speaks, what they do, and in which words: "agent asks for details: order, number"."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import count

from turntrack.models.bundle import State
from turntrack_training.chain import Array
from turntrack_training.keywords import Keywords

OURS, USER, QUOTATION = "turntrack", "user", "quotation"  # who named a state; any other is a language model
EITHER = "either"
TELLING_WORDS = 8
LONGEST_NAME = 64
_SAMPLED_TURNS = 500
# The share of a state's turns that must have a word: for any name, for a noun after a step, and for another word there.
_LEAST_USE, _USE_WITH_STEP, _NEARLY_ALL = 0.12, 0.2, 0.9
_FEW_WORDS = 8  # in a turn
# These steps get words only to tell two states apart.
_COURTESIES = ("greets", "thanks", "offers more help", "asks for feedback", "says goodbye", "closes the call")
_NOUN_SHARE = 0.2  # of the turns with a word, those in which it must end a noun phrase, for it to count as a noun
_AFTER_ARTICLE = re.compile(r"\b(?:an?|the|my|y?our|what|which) (?=(\w+)(?: (\w+))?(?: (\w+))?)")


def names_within(states: Sequence[State], keywords: Keywords, turns: Array, path: Array, fits: Array) -> list[str]:
    """Names that are true of these turns alone, such as one topic's. A user's names stay.

    `path` has each of these turns' state, and `fits` whether that state's name is true of the turn.
    """
    holds = [2 * fits[path == number].sum() > (path == number).sum() for number in range(len(states))]
    names = [
        state.name if state.named_by == USER or (is_true and state.named_by not in (OURS, QUOTATION)) else ""
        for state, is_true in zip(states, holds, strict=True)
    ]
    for number in sorted(range(len(states)), key=lambda number: -(path == number).sum()):  # the best names go first
        state = states[number]
        step = head_of(state.name).removeprefix(who(state.speaker)).strip()
        step = step if holds[number] and state.named_by == OURS else ""
        names[number] = names[number] or free_name(state.speaker, step, keywords, turns[path == number], turns, names)
    return names


def head_of(name: str) -> str:
    """The speaker and the step, in a name of ours."""
    return name.partition(":")[0].partition(" (")[0]


def who(speaker: str) -> str:
    return "either speaker" if speaker == EITHER else speaker[:20]


def free_name(
    speaker: str, step: str | None, keywords: Keywords, turns: Array, among: Array | None, taken: Collection[str]
) -> str:
    """A name for these turns that is not `taken`. Its words set them apart from the turns `among`, or from all."""
    head = f"{who(speaker)} {step}" if step else who(speaker)
    sample = turns[:: 1 + len(turns) // _SAMPLED_TURNS].tolist()
    uses = Counter(word for turn in sample for word in dict.fromkeys(keywords.said[turn]))
    telling = [word for word in keywords.best(turns, 3 * TELLING_WORDS, among) if word[:5] not in head]
    words = [word for word in telling if uses[word] >= (_USE_WITH_STEP if step else _LEAST_USE) * len(sample)]
    as_noun = Counter(word for turn in sample for word in set(_nouns(keywords.texts[turn], keywords.function_words)))
    nouns = [word for word in words if as_noun[word] >= _NOUN_SHARE * uses[word]]  # "account" says more than "provide"
    if step:
        words = nouns or [word for word in words if uses[word] >= _NEARLY_ALL * len(sample)]
        least = 0 if step in _COURTESIES else min(2, len(nouns))
    else:
        usual = [word for word, n in uses.most_common() if n >= _USE_WITH_STEP * len(sample)]
        is_brief = uses.total() <= _FEW_WORDS * len(sample)  # a state of "uh-huh" has no keywords
        fillers = [word for word in usual if is_brief and word in keywords.function_words]
        words, least = list(dict.fromkeys([*nouns, *words])) or fillers or telling, 3
    return next(name for name in _names(head, words, least) if name not in taken)


def _nouns(text: str, function_words: Collection[str]) -> Iterator[str]:
    """The last words of short English noun phrases: "name" in "your full name, please"."""
    for first, second, third in _AFTER_ARTICLE.findall(text.lower()):
        if not second or second in function_words:
            yield first
        elif not third or third in function_words:
            yield second


def _names(head: str, words: list[str], least: int) -> Iterator[str]:
    """From `least` words on, the shortest first, and without end, so that one is free."""
    longer = (f"{head}: {', '.join(words[:size])}" for size in range(1, len(words) + 1))
    fitting = [head, *(name for name in longer if len(name) <= LONGEST_NAME)]
    fitting = fitting[min(least, len(fitting) - 1) :]
    yield from fitting
    yield from (f"{fitting[0]} ({number})" for number in count(2))
