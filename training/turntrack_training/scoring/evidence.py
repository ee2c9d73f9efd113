"""What a topic score is worth. It is accuracy only against a person's labels that training did not see."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from turntrack_training.corpus import Corpus, Dialogue
from turntrack_training.labels.file.records import DOUBT
from turntrack_training.scoring.scores import Prediction, score

Measure = Literal["accuracy", "agreement", "fit"]
NOTES: dict[Measure, str] = {
    "accuracy": "Accuracy on {calls:,} calls that {source}, and that training did not learn from.",
    "agreement": (
        "Agreement with a machine's labels on {calls:,} calls. It is not accuracy, as both may be wrong alike. "
        "For a real figure, check a random sample with `turntrack review`, and train again."
    ),
    "fit": "Fit to {calls:,} calls that the model was trained on. For accuracy, score calls that it has not seen.",
}
USABLE_TAG_F = 70
UNUSABLE = "Do not rely on this tracker, whose scores are poor. Give it more calls, or fewer topics."


def is_usable(scores: dict[str, Any]) -> bool:
    return bool(scores["settled_tag_f"] >= USABLE_TAG_F)


def is_checked(dialogue: Dialogue) -> bool:
    """Whether it has labels, and all of them are a person's. A review that stopped halfway leaves both kinds."""
    return {said.by_person for said in dialogue.utterances if said.tag} == {True}


def fair_sample(corpus: Corpus) -> list[Dialogue]:
    """The checked calls, but for those that were chosen for being hard."""
    return [dialogue for dialogue in corpus if is_checked(dialogue) and dialogue.checked != DOUBT]


def best_evidence(corpus: Corpus, was_learned: Callable[[Dialogue], bool]) -> tuple[Measure, list[Dialogue]]:
    """The calls to score a model on, and what that score may be called."""
    labelled = [dialogue for dialogue in corpus if any(said.tag for said in dialogue.utterances)]
    unseen = [dialogue for dialogue in labelled if not was_learned(dialogue)]
    if checked := fair_sample(unseen) or list(filter(is_checked, unseen)):
        return "accuracy", checked
    return ("agreement", unseen) if unseen else ("fit", labelled)


def basis(measure: Measure, calls: Sequence[Dialogue], *remarks: str) -> dict[str, Any]:
    """The fields that go with a set of scores, to say what they are."""
    if any(dialogue.checked == DOUBT for dialogue in calls) and measure == "accuracy":
        remarks = (*remarks, "They were chosen for being hard, so other calls score higher.")
    are_own = any(said.tag and said.labelled_by is None for dialogue in calls for said in dialogue.utterances)
    source = "have the file's own labels" if are_own else "a person labelled"
    note = " ".join([NOTES[measure].format(calls=len(calls), source=source), *remarks])
    return {"measure": measure, "calls": len(calls), "note": note}


def scored(
    predict: Callable[[Corpus], Prediction], corpus: Corpus, was_learned: Callable[[Dialogue], bool]
) -> dict[str, Any]:
    """A model's scores on the best evidence that the corpus has."""
    measure, calls = best_evidence(corpus, was_learned)
    return score(calls, predict(calls)) | basis(measure, calls)
