"""A detector's precision and recall, from a person's answers about turns that were drawn at random."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from turntrack.models.bundle import Precision, Recall
from turntrack_training.chain import Array
from turntrack_training.scoring.intervals import share_interval
from turntrack_training.signals.file import Taught
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.review.recall import Unmatched
from turntrack_training.signals.served import Match

LEAST_SAMPLE = 5
_LEAST_COVERED = 0.8


class Sampler:
    """Draws turns for one detector, and measures it. The turns that taught it are left out, as it knows those."""

    def __init__(self, lessons: Lessons, name: str, teaching: Taught, matches: Sequence[Match]) -> None:
        self.teaching, self._lessons, self._name = teaching, lessons, name
        self.match_share = lessons.share_of_turns(teaching, len(matches))
        self._matched = Counter(lessons.corpus[call].utterances[turn].text for call, turn, _ in matches)
        self._taught = _answers(lessons.as_turns(teaching.examples), lessons.as_turns(teaching.unlike))
        others = _without(matches, list(self._taught))
        self.matches = random.Random(name).sample(others, len(others))

    def next_match(self, taught: Taught) -> Match | None:
        return next(iter(_without(self.matches, taught.sample_right + taught.sample_wrong)), None)

    def next_unmatched(self, taught: Taught) -> str | None:
        return self._unmatched.draw(self._name, self._known(taught))

    def covered(self, taught: Taught) -> float:
        """The share of today's matches for which the sample speaks.

        The detector may differ from the one whose matches were drawn, as after more answers or with other calls.
        The sample speaks only for the matches that the two have in common.
        """
        if not (taught.sampled and self.match_share):
            return 1.0
        drawn = len(taught.sample_right + taught.sample_wrong)
        kept = len(self._still_matched(taught)) / drawn if drawn else 1
        return min(1.0, kept * taught.sample_from / self.match_share)

    def is_stale(self, taught: Taught) -> bool:
        return self.covered(taught) < _LEAST_COVERED

    def measure(self, taught: Taught) -> tuple[Precision | None, Recall | None]:
        """The interval of the precision allows any answer for the matches that the sample does not cover."""
        right = self._still_matched(taught)
        if len(right) < LEAST_SAMPLE or not self.match_share or self.is_stale(taught):
            return None, None
        covered, (low, high) = self.covered(taught), share_interval(right, [1] * len(right))
        precision = Precision(
            share=sum(right) / len(right), low=covered * low, high=covered * high + 1 - covered, turns=len(right)
        )
        answers = _answers(taught.sample_missed, taught.sample_without)
        log_odds = self._log_odds(answers)
        has_signal, unmatched = np.array(list(answers.values()), bool), log_odds < 0
        return precision, self._unmatched.recall(right, log_odds[unmatched], has_signal[unmatched], self._known(taught))

    def _still_matched(self, taught: Taught) -> list[bool]:
        """For each match of the sample that this detector has too, whether it is right."""
        texts = taught.sample_right + taught.sample_wrong
        log_odds = self._log_odds(texts)
        kept = (place for place, text in enumerate(texts) if log_odds[place] >= 0 or text in self._matched)
        return [place < len(taught.sample_right) for place in kept]

    def _known(self, taught: Taught) -> dict[str, bool]:
        has_it, lacks_it = taught.sample_right + taught.sample_missed, taught.sample_wrong + taught.sample_without
        return self._taught | _answers(has_it, lacks_it)

    @cached_property
    def _unmatched(self) -> Unmatched:
        said = Counter(turn.text for turn in self._lessons.turns_for(self.teaching))
        counts = said - self._matched - Counter(self._taught.keys())
        return Unmatched(counts, self._log_odds(counts), len(self.matches))

    def _log_odds(self, texts: Collection[str]) -> Array:
        return self._lessons.judge(self.teaching, self._name, texts) if texts else np.empty(0)


def _answers(has_it: Sequence[str], lacks_it: Sequence[str]) -> dict[str, bool]:
    return dict.fromkeys(lacks_it, False) | dict.fromkeys(has_it, True)


def _without(matches: Sequence[Match], texts: list[str]) -> list[Match]:
    """Each text takes away one match, since a common line is drawn as often as it is said."""
    owed, kept = Counter(texts), []
    for match in matches:
        owed[match.text] -= 1
        if owed[match.text] < 0:
            kept.append(match)
    return kept
