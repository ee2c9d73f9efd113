"""Tells what people said from what a system put among their words, such as "Visitor uploaded: URL: Type: Size:"."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from turntrack.intake.speakers import ALIASES, NOT_SPEAKERS
from turntrack.intake.words import without_marks
from turntrack_training.corpus import Corpus, utterances_of

_SAMPLED_CALLS, _LEAST_CALLS = 1000, 5
_RUN, _FILLED_IN = 4, 2  # words
_BOUND = 0.75  # the share of a word's uses from which it is bound to one run of words
_FIRST_PERSON = {"i", "me", "my", "we", "our"}  # a button such as "I want to track my order" speaks for the caller
_WORD = re.compile(r"\w+:?")
Run = tuple[str, ...]


def spoken_texts(corpus: Corpus) -> list[str]:
    """Each turn's text without notices and redaction marks. An agent's script stays, since it tells a call's steps."""
    notices, texts = _Notices(corpus[:: 1 + len(corpus) // _SAMPLED_CALLS]), []
    for said in utterances_of(corpus):
        text = "" if said.speaker.casefold() in NOT_SPEAKERS else without_marks(said.text)
        texts.append(text if said.speaker == "agent" else notices.removed_from(text))
    return texts


class _Notices:
    """People repeat phrases too, but use their words elsewhere. A notice has words that occur nowhere else."""

    def __init__(self, corpus: Corpus) -> None:
        words, runs, calls, openings = Counter[str](), Counter[Run](), Counter[Run](), Counter[Run]()
        for call in corpus:
            turns = [_WORD.findall(without_marks(u.text).lower()) for u in call.utterances if u.speaker != "agent"]
            own = [run for turn in turns for run in _runs(turn)]
            words.update(word for turn in turns for word in turn)
            runs.update(own)
            calls.update(set(own))
            openings.update(set(next(filter(None, map(_runs, turns)), ())))
        self._recurring = {run for run, count in calls.items() if count >= _LEAST_CALLS}
        bound = {run: {word for word in run if runs[run] >= _BOUND * words[word]} for run in self._recurring}
        # A fixed line that opens calls may be their reason, as from a menu, unless it is worded as notices are.
        may_be_reason = {run for run in bound if 4 * openings[run] > calls[run] and not any(map(_is_formal, run))}
        self._rigid = {run for run in bound if len(bound[run]) > 1} - may_be_reason
        self._hints = set().union(*(bound[run] for run in self._rigid))

    def removed_from(self, text: str) -> str:
        if not self._hints or self._hints.isdisjoint(_WORD.findall(text.lower())):
            return text
        found = list(_WORD.finditer(text))
        words = [word[0].lower() for word in found]
        runs, places = _runs(words), set[int]()
        for recurs, group in groupby(range(len(runs)), lambda place: runs[place] in self._recurring):
            starts = list(group)
            own = [runs[start] for start in starts]
            if recurs and not self._rigid.isdisjoint(own) and all(map(_FIRST_PERSON.isdisjoint, own)):
                places.update(range(starts[0], starts[-1] + _RUN))
        # What is filled in, such as a file's name, may cut a notice's other words off from the run.
        places |= {place for place, word in enumerate(words) if places and word in self._hints}
        for before, after in pairwise(found[place] for place in sorted(places)):
            if len(text[before.end() : after.start()].split()) <= _FILLED_IN:
                text = text[: before.start()] + " " * (after.end() - before.start()) + text[after.end() :]
        return text


def _is_formal(word: str) -> bool:
    """Whether it labels a field, or names a party to the call."""
    return word.endswith(":") or word in ALIASES or word == "chat"


def _runs(words: Sequence[str]) -> list[Run]:
    return list(zip(*(words[start:] for start in range(_RUN)), strict=False))
