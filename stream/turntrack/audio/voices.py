"""Tells the agent from the customer where both are on one channel, by their voices and their words together.

A moment of speech sounds most like the same sound from the same mouth. So two sentences whose frames are often each
other's nearest neighbours have one speaker. That needs no model of voices. The words then say which is the agent.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from turntrack.audio.sound import RATE, Samples
from turntrack.files.roles.evidence import Evidence

Values = NDArray[np.float32]
_FRAME, _HOP, _SPECTRUM = 480, 160, 1024  # samples
_BANDS, _COEFFICIENTS = 32, 19
_QUIET = 0.35  # the share of a sentence's frames that is left out
_NEIGHBOURS, _ROUNDS = 10, 12

# Weights in log odds: of a frame's vote, of the words, and for the same speaker going on after each kind of ending.
_VOTE, _WORDS = 0.25, 0.5
_AFTER_QUESTION, _AFTER_STOP, _MID_SENTENCE = -1.5, 0.7, 2.0
_ANSWERED = -10.0  # figures after a question: if they were given to the asker, masking would not take them for a secret
_has_figures = re.compile(r"(?:\d\W{0,2}){3}").search
STOPS, QUESTION_MARKS = tuple(".!。！"), tuple("?？؟")

_edges = np.geomspace(800, 4600, _BANDS + 2) - 700  # mel bands, over what a telephone carries
_hertz = np.fft.rfftfreq(_SPECTRUM, 1 / RATE)
_FILTERS = np.array([np.interp(_hertz, _edges[band : band + 3], [0, 1, 0]) for band in range(_BANDS)]).T
_COSINES = np.cos(np.pi / _BANDS * np.outer(np.arange(_BANDS) + 0.5, np.arange(1, _COEFFICIENTS + 1)))


def voice_of(samples: Samples) -> Values:
    """[frame, coefficient]: the MFCCs of a sentence's louder frames, without the one for loudness."""
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (0, _FRAME)), _FRAME)[::_HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME), _SPECTRUM)) ** 2
    loud = power[power.sum(1) >= np.quantile(power.sum(1), _QUIET)]
    return np.asarray(np.log(loud @ _FILTERS + 1e-7) @ _COSINES, np.float32)


def are_agents(texts: Sequence[str], voices: Sequence[Values]) -> list[bool]:
    """For each sentence, in order, whether the agent speaks. The work grows with the square of their length."""
    words = _WORDS * np.array([_log_odds(text) for text in texts])
    likeness = _likeness(voices)
    onward = np.diag([_goes_on(*pair) for pair in pairwise(texts)], 1)
    bonds = _VOTE * likeness + onward + onward.T

    def settled(start: NDArray[np.float64]) -> NDArray[np.float64]:
        """Mean-field updates of each sentence's side, from -1 for the customer to 1 for the agent."""
        sides = np.asarray(np.sign(start) / 2)
        for place in list(range(len(sides))) * _ROUNDS:
            sides[place] = np.tanh((words[place] + bonds[place] @ sides) / 2)
        return sides

    splits = np.linalg.eigh(likeness)[1][:, -3:].T  # the likeliest divisions into two voices
    best = max(map(settled, [words, *splits, *-splits]), key=lambda sides: (words + bonds @ sides / 2) @ sides)
    return [bool(side > 0) for side in best]


def _log_odds(text: str) -> float:
    evidence = Evidence()
    evidence.add(text)
    return evidence.log_odds


def _goes_on(text: str, following: str) -> float:
    if text.endswith(QUESTION_MARKS):
        return _ANSWERED if _has_figures(following) else _AFTER_QUESTION
    return _AFTER_STOP if text.endswith(STOPS) else _MID_SENTENCE


def _likeness(voices: Sequence[Values]) -> NDArray[np.float64]:
    """[sentence, sentence]: how many more of their frames are nearest neighbours than chance would give."""
    owners, frames = np.repeat(np.arange(len(voices)), list(map(len, voices))), np.vstack(voices)
    frames = (frames - frames.mean(0)) / (frames.std(0) + 1e-6)
    votes = np.zeros((len(voices), len(voices)))
    for number in range(len(voices)):
        is_own = owners == number
        if len(others := frames[~is_own]) > _NEIGHBOURS:
            distances = (others**2).sum(1) - 2 * frames[is_own] @ others.T
            nearest = owners[~is_own][np.argpartition(distances, _NEIGHBOURS)[:, :_NEIGHBOURS]]
            votes[number] = np.bincount(nearest.ravel(), minlength=len(voices)) / _NEIGHBOURS
    by_chance = votes.sum(0) * (1 - np.eye(len(votes)))  # some sentences draw votes from all, and none has its own
    by_chance *= votes.sum(1, keepdims=True) / by_chance.sum(1, keepdims=True).clip(1e-9)
    excess: NDArray[np.float64] = votes - by_chance
    return (excess + excess.T) / 2
