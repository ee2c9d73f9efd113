"""A review of signals behind HTTP. The page and its guards are served as those of the review of tags are."""

from typing import Any, Literal

import msgspec

from turntrack.models.bundle import Signal
from turntrack_training.review.server import DecisionServer
from turntrack_training.signals.review.questions import Question, SignalReview
from turntrack_training.signals.review.recall import LEAST_ANSWERS
from turntrack_training.signals.review.writing import write_answers

_TURNS_BEFORE, _TURNS_AFTER = 4, 2
_EXAMPLES_SHOWN = 3


class SignalRequest(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["yes", "no", "skip", "undo", "next", "teach", "draw", "open", "stop"]
    version: str  # of the view on which it was made
    name: str = ""


class SignalServer(DecisionServer[SignalRequest]):
    page = "signals.html"

    def __init__(self, review: SignalReview, next_command: str) -> None:
        super().__init__(SignalRequest, next_command)
        self.review = review

    def _carry_out(self, decision: SignalRequest) -> None:
        match decision.action:
            case "yes" | "no":
                self.review.answer(decision.action == "yes")
            case "skip":
                self.review.skip()
            case "undo":
                self.review.undo()
            case "next":
                self.review.go_on()
            case "teach":
                self.review.teach_more()
            case "draw":
                self.review.draw_again()
            case "open":
                self.review.open(decision.name)

    def _follow_file(self) -> bool:
        return self.review.follow_file()

    def _finish(self) -> str:
        file = self.review.file
        write_answers(file)
        lines = [f"{name}: {self._trust(name)}" for name in file.signals]
        last = f"The answers are in {file.path}. To use them, run: {self._next_command}"
        return "\n".join(filter(None, [*lines, self._warning(), last]))

    def _warning(self) -> str:
        names = ", ".join(self.review.file.missing)
        return names and f"The file no longer has {names}. Those answers count again if you give the name back."

    def _view(self) -> dict[str, Any]:
        review, name = self.review, self.review.name
        view: dict[str, Any] = {
            "file": review.file.path.name,
            "name": name,
            "stage": review.stage,
            "signals": [self._listed(name) for name in review.file.signals],
            "canUndo": review.can_undo,
            "warning": self._warning(),
        }
        if name and review.question:
            view["question"] = self._in_context(review.question)
            view["examples"] = review.file.signals[name].examples[:_EXAMPLES_SHOWN]
            view["progress"] = review.progress(name, review.stage)
        elif name:
            view |= {"result": self._result(name), "hasSample": bool(review.file.signals[name].sampled)}
        return view

    def _trust(self, name: str) -> str:
        precision, recall = self.review.measured(name)
        return Signal(name=name, precision=precision, recall=recall).trust

    def _listed(self, name: str) -> dict[str, Any]:
        review = self.review
        # Each answer makes another detector, and to measure that, all the calls would have to be tracked.
        if (name, review.stage) == (review.name, "teach") and not self.stop.is_set():
            return {"name": name, "trust": "being taught"}
        precision, recall = (share and share.model_dump() for share in review.measured(name))
        return {"name": name, "trust": self._trust(name), "precision": precision, "recall": recall}

    def _result(self, name: str) -> list[str]:
        taught, sampler = self.review.file.signals[name], self.review.sampler(name)
        precision, recall = self.review.measured(name)
        if sampler.is_stale(taught):
            return ["It is unchecked, since its sample was drawn from other matches. Press D to draw a new sample."]
        if precision:
            sentences = [f"It has {self._trust(name)}."]
        elif sampler.matches:
            found, checked = len(sampler.matches), len(taught.sample_right + taught.sample_wrong)
            sentences = [f"It is unchecked, since too few matches have an answer: {checked} of {found:,}."]
        else:
            sentences = ["It is unchecked. None was found beyond its examples, but calls may have it in other words."]
        if precision and not recall:
            sentences.append(f"Recall needs {LEAST_ANSWERS} answers about turns that did not match.")
        if missed := len(taught.sample_missed):
            asked = missed + len(taught.sample_without)
            sentences.append(
                f"You found it in {missed} of {asked} turns that did not match. Press D to teach it from them."
            )
        return sentences

    def _in_context(self, question: Question) -> dict[str, Any]:
        call, asked, text = self.review.corpus[question.about.call], question.about.turn, question.about.text
        first = max(0, asked - _TURNS_BEFORE)
        turns = [
            {"speaker": said.speaker, "text": text if turn == asked else said.text}
            for turn, said in enumerate(call.utterances[first : asked + 1 + _TURNS_AFTER], first)
        ]
        return {"call": call.id, "turns": turns, "asked": asked - first, "why": question.why}
