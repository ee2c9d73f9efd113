"""The review of tags behind HTTP."""

from typing import Any, Literal

import msgspec

from turntrack_training.review.decisions import Review
from turntrack_training.review.folding import Folding
from turntrack_training.review.server import DecisionServer
from turntrack_training.review.view import closing_words, describe, missing_calls


class Decision(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["accept", "retag", "rename", "undo", "skip", "back", "forward", "open", "stop"]
    version: str  # of the view on which it was made
    tags: tuple[str, ...] = ()
    old: str = ""
    new: str = ""
    place: int = 0  # among the checked calls


class ReviewServer(DecisionServer[Decision]):
    page = "index.html"

    def __init__(self, review: Review, next_command: str) -> None:
        super().__init__(Decision, next_command)
        self.review, self._folding = review, Folding(review.calls)

    def _carry_out(self, decision: Decision) -> None:
        match decision.action:
            case "accept":
                self.review.accept()
            case "retag":
                self.review.retag(decision.tags)
            case "rename":
                self.review.rename(decision.old, decision.new)
            case "undo":
                self.review.undo()
            case "skip":
                self.review.skip()
            case "back":
                self.review.go_back()
            case "forward":
                self.review.go_forward()
            case "open":
                self.review.open(decision.place)

    def _follow_file(self) -> bool:
        return self.review.follow_file()

    def _view(self) -> dict[str, Any]:
        return describe(self.review, self._folding) | {"warning": missing_calls(self.review)}

    def _finish(self) -> str:
        words = closing_words(self.review, self._next_command)
        self.review.file.write_decisions()
        return words
