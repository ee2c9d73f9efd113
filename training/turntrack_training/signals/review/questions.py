"""A review of signals in progress: the turn that is shown, and what a person can answer about it."""

from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple

from turntrack.core.errors import TurntrackError
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import Precision, Recall
from turntrack_training.corpus import Corpus
from turntrack_training.encoder.choice import encoder_for
from turntrack_training.signals.file import Answer, Decision, ListName, SampleSpent, SignalsFile, Taught
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.review.lines import TEACHING_ANSWERS, TeachingLines
from turntrack_training.signals.review.sample import Sampler
from turntrack_training.signals.served import Match

Stage = Literal["teach", "precision", "recall", "result"]
_NEXT: dict[Stage, Stage] = {"teach": "precision", "precision": "recall", "recall": "result"}
_LISTS: dict[Stage, tuple[ListName, ListName]] = {  # for yes, and for no
    "teach": ("examples", "unlike"),
    "precision": ("sample_right", "sample_wrong"),
    "recall": ("sample_missed", "sample_without"),
}


class Question(NamedTuple):
    about: Match
    why: Literal["common", "doubtful", "match", "unmatched"]


class _Undo(NamedTuple):
    mark: str | None  # in the log, which a skip is not
    name: str
    stage: Stage


class SignalReview:
    """Each answer is in the file's log by the time that its method returns, so a review can stop at any point."""

    def __init__(
        self, path: Path, corpus: Corpus, sample_size: int, prepare: Preparer | None = None, encoder: str | None = None
    ) -> None:
        self.corpus, self.sample_size = corpus, sample_size
        self._prepare, self._encoder = prepare, encoder_for(corpus, encoder)
        self.name: str | None = None  # of the signal, and None after the last
        self.stage: Stage = "result"
        self.question: Question | None = None
        self._history: list[_Undo] = []
        self._skipped: dict[str, list[str]] = defaultdict(list)
        self._round_from: dict[str, int] = defaultdict(int)  # the answers that a signal had before this round
        self._first_said: dict[tuple[str | None, str], Match] = {}
        for call, dialogue in enumerate(corpus):
            for turn, said in enumerate(dialogue.utterances):
                for speaker in said.speaker.casefold(), None:
                    self._first_said.setdefault((speaker, said.text), Match(call, turn, said.text))
        self._take_up(SignalsFile(path))
        self._open_first_unfinished()

    def _take_up(self, file: SignalsFile) -> None:
        self._lessons = Lessons.taught_by(self._encoder, self.corpus, file.signals, self._prepare)
        self.file = file
        self._lines = TeachingLines(self._lessons)
        self._samplers: dict[str, Sampler] = {}
        self._measured: dict[str, tuple[Taught, tuple[Precision | None, Recall | None]]] = {}

    def _open_first_unfinished(self) -> None:
        for name in self.file.signals:
            self.open(name)
            if self.question:
                return
        self.open(None)

    def follow_file(self) -> bool:
        """Read the file again if another program has changed it, and say whether one has."""
        if not self.file.has_changed:
            return False
        self._take_up(SignalsFile(self.file.path))
        if self.name is None or self.name in self.file.signals:
            self._show(self.name, self.stage)
        else:
            self._open_first_unfinished()
        return True

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def progress(self, name: str, stage: Stage) -> tuple[int, int]:
        """The answers that a stage has, and those that it takes."""
        if stage == "teach":
            return self._teaching_answers(name) - self._round_from[name], TEACHING_ANSWERS
        return sum(len(getattr(self.file.signals[name], key)) for key in _LISTS[stage]), self.sample_size

    def sampler(self, name: str) -> Sampler:
        teaching = self.file.signals[name].without_sample()
        if name not in self._samplers or self._samplers[name].teaching != teaching:
            self._samplers[name] = Sampler(self._lessons, name, teaching, self._lessons.matches(teaching, name))
        return self._samplers[name]

    def measured(self, name: str) -> tuple[Precision | None, Recall | None]:
        taught = self.file.signals[name]
        if name not in self._measured or self._measured[name][0] != taught:
            self._measured[name] = taught, self.sampler(name).measure(taught) if taught.sampled else (None, None)
        return self._measured[name][1]

    def open(self, name: str | None) -> None:
        """Show a signal where it stands. One with a sample is past its teaching."""
        if name is not None and name not in self.file.signals:
            raise TurntrackError("there is no signal of that name")
        self._show(name, "precision" if name and self.file.signals[name].sampled else "teach")

    def go_on(self) -> None:
        """To the signal's next stage, or from its result to the next signal."""
        names = [*self.file.signals, None]
        if self.stage == "result":
            self.open(names[names.index(self._require_signal()) + 1])
        else:
            self._show(self.name, _NEXT[self.stage])

    def teach_more(self) -> None:
        name = self._require_signal()
        self._round_from[name] = self._teaching_answers(name)
        self._show(name, "teach")

    def draw_again(self) -> None:
        name = self._require_signal()
        if not self.file.signals[name].sampled:
            raise TurntrackError("the signal has no sample yet")
        self._decide(SampleSpent(name, self._first_example(name)), "precision")

    def answer(self, has_signal: bool) -> None:
        name, text = self._require_signal(), self._require_question().about.text
        share = 0.0 if self.stage == "teach" else self.sampler(name).match_share
        goes_to = _LISTS[self.stage][not has_signal]
        self._decide(Answer(name, self._first_example(name), goes_to, text, share), self.stage)

    def skip(self) -> None:
        name, text = self._require_signal(), self._require_question().about.text
        if self.stage != "teach":
            raise TurntrackError("a turn of the sample cannot be skipped: the hard ones belong in the figures")
        self._skipped[name].append(text)
        self._history.append(_Undo(None, name, self.stage))
        self._show(name, self.stage)

    def undo(self) -> None:
        if not self._history:
            raise TurntrackError("there is no answer to undo")
        mark, name, stage = self._history[-1]
        if mark:
            self.file.undo(mark)
        else:
            self._skipped[name].pop()
        self._history.pop()
        if name not in self.file.signals:  # an editor has renamed it
            self._open_first_unfinished()
            return
        self._round_from[name] = min(self._round_from[name], self._teaching_answers(name))
        self._show(name, stage)

    def _require_signal(self) -> str:
        if self.name is None:
            raise TurntrackError("no signal is open")
        return self.name

    def _require_question(self) -> Question:
        if self.question is None:
            raise TurntrackError("there is no turn to answer about")
        return self.question

    def _first_example(self, name: str) -> str | None:
        return next(iter(self.file.written[name].examples), None)

    def _teaching_answers(self, name: str) -> int:
        return sum(isinstance(each, Answer) and each.goes_to in _LISTS["teach"] for each in self.file.decisions(name))

    def _decide(self, decision: Decision, then: Stage) -> None:
        self._history.append(_Undo(self.file.decide(decision), decision.signal, self.stage))
        self._show(decision.signal, then)

    def _show(self, name: str | None, stage: Stage) -> None:
        """That stage, or the first after it that has something to ask."""
        question = None
        while name and stage != "result" and not (question := self._next_question(name, stage)):
            stage = _NEXT[stage]
        self.name, self.stage, self.question = name, stage if name else "result", question

    def _next_question(self, name: str, stage: Stage) -> Question | None:
        done, goal = self.progress(name, stage)
        if done >= goal:
            return None
        taught = self.file.signals[name]
        if stage == "teach":
            line = self._lines.choose(name, taught, done, self._skipped[name])
            return line and Question(self._where_said(taught, line.text), line.why)
        sampler = self.sampler(name)
        if sampler.is_stale(taught):
            return None
        if stage == "precision":
            return (match := sampler.next_match(taught)) and Question(match, "match")
        text = sampler.next_unmatched(taught)
        return None if text is None else Question(self._where_said(taught, text), "unmatched")

    def _where_said(self, taught: Taught, text: str) -> Match:
        speaker = self._lessons.speaker(taught)
        return self._first_said[speaker and speaker.casefold(), text]
