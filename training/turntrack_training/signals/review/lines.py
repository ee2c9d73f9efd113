"""Which lines to ask about in teaching: the commonest that come near the signal, and then the most doubtful."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from turntrack_training.chain import Array
from turntrack_training.labels.turns import spelling
from turntrack_training.signals.file import Taught
from turntrack_training.signals.lessons import Lessons

TEACHING_ANSWERS, COMMON_LINES = 40, 10  # in one round, and those among them that are about common lines
_RUN_WORDS = 4
_LEAST_COMMON = 3  # times said


class ChosenLine(NamedTuple):
    text: str
    why: Literal["common", "doubtful"]


class TeachingLines:
    def __init__(self, lessons: Lessons) -> None:
        self._lessons = lessons
        self._by_speaker: dict[str | None, _SpeakerLines] = {}

    def choose(self, name: str, taught: Taught, answers: int, skipped: Sequence[str] = ()) -> ChosenLine | None:
        """The line to ask about after so many answers of a round."""
        texts, counts, log_odds = self._lessons.log_odds(taught.without_sample(), name)
        if taught.speaker not in self._by_speaker:
            self._by_speaker[taught.speaker] = _SpeakerLines(texts, counts)
        lines = self._by_speaker[taught.speaker]
        # A line of the sample must not teach, or the sample would flatter the detector.
        known = [*self._lessons.as_turns(taught.examples + taught.unlike), *taught.sampled, *skipped]
        answered = set(map(spelling, known))
        if answers < COMMON_LINES and (text := lines.commonest_near(log_odds, answered)):
            return ChosenLine(text, "common")
        text = lines.first_open(np.abs(log_odds).argsort(), answered)
        return None if text is None else ChosenLine(text, "doubtful")


class _SpeakerLines:
    """A speaker's distinct texts. `answered` has the spellings of those that are not to be asked about."""

    def __init__(self, texts: Sequence[str], counts: Array) -> None:
        self._texts, self._spellings = texts, list(map(spelling, texts))
        self._runs = CountVectorizer(analyzer=_runs_of_words, binary=True)
        has_run = self._runs.fit_transform(self._spellings)
        self._log_uses, self._mean_of_runs = np.log(counts @ has_run), normalize(has_run, "l1")

    def commonest_near(self, log_odds: Array, answered: set[str]) -> str | None:
        """A detector that is sure and wrong about a line of a script is wrong in many calls, and never in doubt.

        Agents vary a script, so a line is as common as its runs of words are, by their geometric mean. A run that is
        in a line with an answer counts as said once, which keeps that line's variants from being asked about in turn.
        """
        log_uses = self._log_uses.copy()
        log_uses[self._runs.transform(answered or [""]).indices] = 0
        uses = np.exp(self._mean_of_runs @ log_uses)
        nearness = log_odds.argsort().argsort() / len(log_odds)  # the share of the lines that score lower
        order = np.argsort(-uses * nearness**2)
        return self.first_open(order[uses[order].round() >= _LEAST_COMMON], answered)

    def first_open(self, order: Array, answered: set[str]) -> str | None:
        return next((self._texts[place] for place in order if self._spellings[place] not in answered), None)


def _runs_of_words(spelled: str) -> list[str]:
    words = spelled.split()
    return [" ".join(words[start : start + _RUN_WORDS]) for start in range(max(1, len(words) - _RUN_WORDS + 1))]
