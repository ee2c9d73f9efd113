"""What the page shows of a review, and what the terminal says at its end."""

from collections import Counter
from typing import Any

from turntrack_training.labels.file.calls import NO_TOPIC, Call, Turn
from turntrack_training.labels.file.records import SAMPLE
from turntrack_training.review.decisions import Review
from turntrack_training.review.folding import Folding

DOUBTFUL_BELOW = 0.7


def describe(review: Review, folding: Folding) -> dict[str, Any]:
    checked = review.checked
    in_calls = Counter(topic for call in review.file.calls for topic in call.topics)
    in_checked = Counter(topic for call in checked for topic in call.topics)
    accuracy = review.accuracy()
    topics = [
        {"name": name, "number": review.numbers[name], "calls": in_calls[name], "checked": in_checked[name]}
        for name in sorted(review.topics, key=review.numbers.__getitem__)
    ]
    return {
        "file": review.file.path.name,
        "calls": len(review.calls),
        "checked": len(checked),
        "sample": len(review.sample),
        "sampled": sum(call.checked == SAMPLE for call in review.sample),
        "accuracy": accuracy and accuracy._asdict(),
        "topics": topics,
        "call": review.shown and _call(review.shown, review, folding),
        "checkedCalls": [_summary(call) for call in checked],
        "canUndo": review.can_undo,
    }


def _summary(call: Call) -> dict[str, Any]:
    hits, tagged = call.score()
    return {"id": call.id, "topics": sorted(call.topics), "corrected": tagged - hits, "drawn": call.checked == SAMPLE}


def _call(call: Call, review: Review, folding: Folding) -> dict[str, Any]:
    drawn = call in review.sample
    return {
        "id": call.id,
        "drawn": drawn,
        "checked": call.checked == SAMPLE if drawn else bool(call.checked),
        "place": review.checked.index(call) if call.checked else None,
        "turns": list(map(_turn, call.turns, folding.folded(call))),
    }


def _turn(turn: Turn, folded: bool) -> dict[str, Any]:
    return {
        "speaker": turn.speaker,
        "text": turn.text,
        "tag": turn.tag or NO_TOPIC,
        "proposed": turn.proposed,
        "folded": folded,
        "doubtful": not turn.by_person and turn.confidence is not None and turn.confidence < DOUBTFUL_BELOW,
    }


def missing_calls(review: Review) -> str | None:
    if not (missing := sorted(review.file.decided.missing)):
        return None
    return (
        f"The file no longer has {len(missing):,} of the calls that you checked, or words them differently, "
        f"so those are left out. The first is {missing[0]}."
    )


def closing_words(review: Review, next_command: str) -> str:
    lines = [f"{len(review.checked):,} of {len(review.calls):,} calls are checked, and saved in {review.file.path}."]
    if accuracy := review.accuracy():
        lines.append(
            f"The machine had the right topic on {accuracy.share:.1%} of turns "
            f"(95% interval {accuracy.low:.1%} to {accuracy.high:.1%}; calls of the random sample: {accuracy.calls})."
        )
    if left := sum(call.checked != SAMPLE for call in review.sample):
        lines.append(f"The sample has {left} to go: run the same command to go on.")
    return "\n".join(filter(None, [*lines, missing_calls(review), f"To train on them, run: {next_command}"]))
