"""Tells what a turn does, such as asking for details, from the example sentences in steps.toml. It reads English."""

import re
import tomllib
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from turntrack.intake.speakers import Roles
from turntrack.intake.text import tokenize, without_symbols
from turntrack_training.chain import Array
from turntrack_training.encoder.choice import shipped_encoder

# A turn that takes another step often has one of these too, so they name only a state that does nothing else.
_MINOR_STEPS = ("greets", "apologises", "acknowledges", "thanks", "agrees", "gives details")
_LEAST_CHANCE = 0.3
# Chat systems join a speaker's messages with no full stop, so a capital letter may be the only sign of a new sentence.
_OPENERS = "Please|Thanks?|Can|Could|May|Would|Is|Are|Do|Have|Let|So|If|The|This|It|We|Your?|My|What|When|How|Sorry"
_SENTENCE_END = re.compile(rf"(?<=[.?!])\s+|\s+(?=(?:{_OPENERS})\b|I(?: will| can see|'ll)\b)")
_STEPS = tomllib.loads(files(__package__).joinpath("steps.toml").read_text("utf-8"))
_BROADER: dict[str, list[str]] = _STEPS["broader"]


def usual_step(speaker: str, turns: Sequence[str], used: Collection[str | None] = ()) -> tuple[str | None, Array]:
    """The step that most of these turns take, and which of them do. Without one, all the turns count.

    Of two steps that are as exact, one that the speaker's other states have not `used` is better.
    """
    taken = _reader(Roles().of(speaker)).steps_of(turns)
    if usual := [step for step, rows in taken.items() if rows.mean() > 1 / 2]:
        best = min(usual, key=lambda step: (_is_minor(step), step in _BROADER, step in used, -taken[step].sum()))
        return best, taken[best]
    return None, np.ones(len(turns), bool)


def _is_minor(step: str) -> bool:
    return any(own in _MINOR_STEPS for own in _BROADER.get(step, [step]))


class _StepReader:
    """A linear classifier of sentences. The encoder gives it their meaning, and their words give it their form."""

    def __init__(self, roles: Sequence[str]) -> None:
        examples = [
            (step, tokenize(line))
            for role in roles
            for step, lines in _STEPS[role].items()
            for line in re.split(r" \| |\n", lines.strip())
        ]
        examples += [(step, without_symbols(tokens)) for step, tokens in examples]  # as a recogniser writes them
        steps, sentences = zip(*examples, strict=True)
        self._terms = TfidfVectorizer(analyzer=_terms, binary=True, use_idf=False).fit(sentences)
        self._model = LogisticRegression(C=30, max_iter=300).fit(self._features(sentences), steps)

    def _features(self, sentences: Sequence[list[str]]) -> sparse.csr_array:
        return sparse.hstack([self._terms.transform(sentences), 0.7 * shipped_encoder()(sentences)], format="csr")

    def steps_of(self, turns: Sequence[str]) -> dict[str, Array]:
        """For each step, whether each turn has a sentence that takes it."""
        sentences = [_SENTENCE_END.split(turn.strip()) for turn in turns]
        chances = self._model.predict_proba(self._features([tokenize(text) for turn in sentences for text in turn]))
        steps = self._model.classes_.tolist()
        is_taken = dict(zip(steps, (chances >= chances.max(1, keepdims=True).clip(_LEAST_CHANCE)).T, strict=True))
        for name, own in _BROADER.items():
            if (columns := np.isin(steps, own)).sum() > 1:
                is_taken[name] = chances[:, columns].sum(1) > 1 / 2
        firsts = np.cumsum([0, *map(len, sentences[:-1])])
        return {step: np.logical_or.reduceat(rows, firsts) for step, rows in is_taken.items()}


@cache
def _reader(role: str | None) -> _StepReader:
    return _StepReader([role] if role in ("agent", "customer") else ["agent", "customer"])


def _terms(tokens: list[str]) -> Iterator[str]:
    yield from tokens
    yield from map(" ".join, pairwise(["", *tokens, ""]))
