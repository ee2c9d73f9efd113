"""Fits the two linear models: how names are spelled, and where they stand."""

import math
from collections.abc import Iterable, Iterator, Mapping
from random import Random
from typing import Any

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from turntrack.intake.privacy import lexicon as marks
from turntrack.intake.privacy.lexicon import Lexicon, letter_groups
from turntrack.intake.privacy.strict.tagger import Describer
from turntrack_training.privacy.chats import MarkedTurn
from turntrack_training.privacy.examples import Example, Variations, from_capitals, from_marks
from turntrack_training.privacy.word_lists import frame_words

HIDDEN_FROM = 0.25  # the probability of being a name; a miss costs more than a lost word
_LEAST_WEIGHT = 0.1  # smaller ones are dropped, to keep the files small
_ORDINARY_SAMPLE = 6000
_SHORT_ANSWERS = 4000
_FOLDS = 3

Labelled = tuple[list[str], bool]  # features, and whether the word is a name


def _fit(labelled: Iterable[Labelled], strength: float) -> dict[str, float]:
    """Logistic regression. The feature "" is the bias."""
    features, labels = zip(*labelled, strict=True)
    coder = DictVectorizer()
    table = coder.fit_transform(dict.fromkeys(row, 1) for row in features)
    model = LogisticRegression(C=strength, fit_intercept=False, max_iter=1000).fit(table, labels)
    weights = zip(coder.feature_names_, model.coef_[0].tolist(), strict=True)
    return {name: round(weight, 2) for name, weight in weights if abs(weight) >= _LEAST_WEIGHT or not name}


def _fit_spelling(names: list[str], others: list[str]) -> dict[str, float]:
    words = [*((name, True) for name in names), *((other, False) for other in others)]
    return _fit(((["", *letter_groups(word)], is_name) for word, is_name in words), strength=0.2)


class _UnseenDescriber(Describer):
    """Judges the spelling of each of the corpus's names by a model that did not see it, as will be so in use."""

    def __init__(self, lexicon: Lexicon, frames: frozenset[str], odds: Mapping[str, float]) -> None:
        super().__init__(lexicon, frames)
        self._odds = odds

    def name_odds(self, word: str) -> float:
        return self._odds.get(word, super().name_odds(word))


def _labelled(example: Example, describer: Describer) -> Iterator[Labelled]:
    for (start, end, _), setting in describer.candidates(example.text, example.is_asked):
        word = example.text[start:end].lower()
        if word not in example.unsure:
            yield setting.features(), word in example.names


def fit(words: dict[str, str], marked: list[MarkedTurn], unmarked: list[list[MarkedTurn]], seed: int) -> dict[str, Any]:
    """The data files' contents, by name."""
    random, listed = Random(seed), Lexicon(words, {})
    everyday = {word for word, traits in listed.traits.items() if marks.COMMON in traits or marks.CHAT in traits}
    frames = frozenset(word for word in frame_words([marked, *unmarked]) if word.replace("'", "") in everyday)
    frames |= {"a", "i", "mr", "mrs", "ms", "dr", "myself", "im"}
    examples = [*from_marks(marked, listed), *(one for lines in unmarked for one in from_capitals(lines, listed))]
    variations = Variations(listed, frames, random)

    # The spelling model is for words that no list has, so it learns from the corpus's unlisted names above all.
    unlisted = sorted({name for example in examples for name in example.names if name.isalpha()} - set(listed.traits))
    names = [word for word, traits in listed.traits.items() if traits.lstrip(marks.PROPER)[:1] in ("g", "f")]
    ordinary = [word for word, traits in listed.traits.items() if traits[0] in "123"]
    sample_size = min(_ORDINARY_SAMPLE, len(ordinary))
    others = [
        *random.sample(ordinary, sample_size),
        *(variations.mistyped() for _ in range(sample_size)),
        *(word for word, traits in listed.traits.items() if traits in (marks.FOREIGN, marks.CHAT)),
    ]
    unseen_odds: dict[str, float] = {}
    for part in range(_FOLDS):
        seen = [name for place, name in enumerate(unlisted) if place % _FOLDS != part]
        partial = Lexicon({}, _fit_spelling(names + 3 * seen, others))
        unseen_odds |= {name: partial.name_odds(name) for name in unlisted[part::_FOLDS]}
    spelling = _fit_spelling(names + 3 * unlisted, others)

    describer = _UnseenDescriber(Lexicon(words, spelling), frames, unseen_odds)
    varied = [one for example in dict.fromkeys(examples) for one in variations.of(example)]
    varied += [variations.short_answer() for _ in range(_SHORT_ANSWERS)]
    weights = _fit((row for example in varied for row in _labelled(example, describer)), strength=1.0)
    weights[""] = round(weights[""] - math.log(HIDDEN_FROM / (1 - HIDDEN_FROM)), 2)
    return {"words": words, "spelling": spelling, "tagger": {"frame_words": sorted(frames), "weights": weights}}
