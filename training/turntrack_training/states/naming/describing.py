"""Describes the states that training found: who speaks in each, which step they take, and in which words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from turntrack.intake.text import is_unspaced, tokenize, without_symbols
from turntrack.llm.client import LanguageModel
from turntrack.llm.names import Group, state_names
from turntrack.models.bundle import State
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus
from turntrack_training.encoder.choice import is_english
from turntrack_training.keywords import Keywords
from turntrack_training.states.bags import Bags, StateLexicon
from turntrack_training.states.naming.names import EITHER, OURS, QUOTATION, TELLING_WORDS, free_name, head_of, who
from turntrack_training.states.naming.steps import usual_step

_ONE_SPEAKER = 0.8
_SHOWN_LINES = 8  # to a language model


def describe(
    corpus: Corpus, lexicon: StateLexicon, bags: Bags, found: Array, earlier: Mapping[int, State]
) -> tuple[list[State], Array, Keywords]:
    """The states, from each turn's shares in them, and [turn, state]: the turns that each name is true of.

    `earlier` has the old state that a new one continues. Rules may still use any name that it had.
    """

    def is_known(word: str) -> bool:
        """What the vocabulary left out stays out. In a script without spaces it has no words to go by."""
        return bool(is_unspaced(word)) or all(token in lexicon.shares for token in without_symbols(tokenize(word)))

    keywords, has_steps, path = Keywords(corpus, is_known), is_english(corpus), found.argmax(1)
    reserved = {name: number for number, old in earlier.items() for name in [old.name, *old.former_names]}
    states, is_true, used = [], np.zeros(found.shape, bool), defaultdict[str, list[str | None]](list)
    for number, shares in enumerate(found.T):
        turns = np.flatnonzero(path == number)
        by_speaker = zip(lexicon.speakers, shares @ bags.speakers, strict=True)
        speaker = next((name for name, n in by_speaker if n > _ONE_SPEAKER * shares.sum()), EITHER)
        step, is_true[turns, number] = None, True
        if has_steps and len(turns):
            step, is_true[turns, number] = usual_step(speaker, [keywords.texts[turn] for turn in turns], used[speaker])
        used[speaker].append(step)
        taken = [name for name, owner in reserved.items() if owner != number]
        name, words = free_name(speaker, step, keywords, turns, None, taken), keywords.best(turns, TELLING_WORDS)
        state = State(name=name, named_by=OURS, words=words, speaker=speaker, share=round(shares.mean(), 4))
        if old := earlier.get(number):
            if old.named_by not in (OURS, QUOTATION) or _still_holds(old.name, state):
                state.name, state.named_by = old.name, old.named_by
            state.former_names = [former for former in [*old.former_names, old.name] if former != state.name]
        reserved[state.name] = number
        states.append(state)
    return states, is_true, keywords


def _still_holds(name: str, state: State) -> bool:
    """Whether an earlier name of ours has the state's step and telling words, so that screens need not change."""
    words = filter(None, name.partition(" (")[0].partition(": ")[2].split(", "))
    return head_of(name) == head_of(state.name) and set(words) <= set(state.words)


def rename_by(llm: LanguageModel, states: Sequence[State], keywords: Keywords, path: Array) -> None:
    """Let a language model name the states that have a name of ours. `path` has each turn's state."""
    ours = {number: state for number, state in enumerate(states) if state.named_by == OURS and number in path}
    groups = []
    for number, state in ours.items():
        lines = [keywords.texts[turn] for turn in keywords.typical(np.flatnonzero(path == number), _SHOWN_LINES)]
        groups.append(Group(state.words, lines, who(state.speaker)))
    taken = {name for state in states for name in [state.name, *state.former_names]}
    for state, name in zip(ours.values(), state_names(llm, groups), strict=True):
        if name and name not in taken:
            state.name, state.named_by, state.former_names = name, llm.mark, [*state.former_names, state.name]
