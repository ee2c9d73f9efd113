"""A review of signals behind HTTP. The page and its guards are served as those of the review of tags are."""

from typing import Any, Literal

import msgspec

from turntrack_training.review.server import DecisionServer
from turntrack_training.signals.questions import DOUBTFUL_TURNS, SignalReview
from turntrack_training.signals.served import Match

_TURNS_BEFORE, _TURNS_AFTER = 4, 2
_EXAMPLES_SHOWN = 3


class Decision(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["yes", "no", "skip", "undo", "next", "open", "stop"]
    version: str  # of the view on which it was made
    place: int = 0  # among the steps


class SignalServer(DecisionServer[Decision]):
    page = "signals.html"

    def __init__(self, review: SignalReview, next_command: str) -> None:
        super().__init__(Decision, next_command)
        self.review = review

    def _follow_file(self) -> bool:
        return False

    def _finish(self) -> str:
        lines = [f"{name}: {self.review.precision(name) or 'unchecked'}" for name in self.review.signals]
        return "\n".join([*lines, f"The answers are in {self.review.path}. To use them, run: {self._next_command}"])

    def _carry_out(self, decision: Decision) -> None:
        match decision.action:
            case "yes" | "no":
                self.review.answer(decision.action == "yes")
            case "skip":
                self.review.skip()
            case "undo":
                self.review.undo()
            case "next":
                self.review.go_on()
            case "open":
                self.review.go_to(decision.place)

    def _view(self) -> dict[str, Any]:
        review = self.review
        return {
            "file": review.path.name,
            "step": review.step and review.step._asdict(),
            "question": review.question and self._in_context(review.question),
            "signals": [self._signal(name) for name in review.signals],
            "goals": {"teach": DOUBTFUL_TURNS, "check": review.sample_size},
            "can_undo": review.can_undo,
        }

    def _signal(self, name: str) -> dict[str, Any]:
        review, precision = self.review, self.review.precision(name)
        return {
            "name": name,
            "examples": review.signals[name].examples[:_EXAMPLES_SHOWN],
            "done": {"teach": review.answers(name), "check": len(review.sample(name))},
            "matches": review.matches(name),
            "trust": str(precision or "unchecked"),
            "precision": precision and precision.model_dump(),
        }

    def _in_context(self, question: Match) -> dict[str, Any]:
        call = self.review.lessons.corpus[question.call]
        first = max(0, question.turn - _TURNS_BEFORE)
        turns = [
            {"speaker": said.speaker, "text": question.text if turn == question.turn else said.text}
            for turn, said in enumerate(call.utterances[first : question.turn + 1 + _TURNS_AFTER], first)
        ]
        return {"call": call.id, "turns": turns, "asked": question.turn - first}
