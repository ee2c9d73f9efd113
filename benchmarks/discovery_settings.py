"""Takes out each setting of discovery and the tagger in turn, and prints how the scores move."""

import argparse
import logging
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from unittest.mock import patch

from benchmarks.discovery_scores import RUNS, Task, topics_of
from benchmarks.few_labels import mostly_unlabelled
from turntrack_training.corpus import utterances_of
from turntrack_training.discovery import settings
from turntrack_training.discovery.clustering import clusters, described, passages, stretches
from turntrack_training.discovery.proposal import label
from turntrack_training.discovery.survey import Options, Survey
from turntrack_training.discovery.topics_file import read_phrases
from turntrack_training.labels import settings as tagger_settings
from turntrack_training.scoring.scores import tag_f
from turntrack_training.topics.few_labels.teacher import taught

NEVER = 10**9
# The value that takes a setting out, and the runs that it bears on. A run has the true count, or after a colon:
# "free" has none, "phrases" is `propose`, and "few" has 30 labelled calls. Those two score whole tags.
TAKEN_OUT: dict[str, tuple[object, str]] = {
    "FUNCTION_WEIGHT": (1, "banking switchboard-joined"),
    "PRIOR_WORDS": (1, "multiwoz crosswoz:free"),
    "RAMBLING": (NEVER, "switchboard-joined"),
    "WORD_WEIGHT": (2, "multiwoz:phrases crosswoz:free"),
    "SENTENCE": (1, "finance"),
    "PASSAGE_START": (2, "finance:free"),
    "STRETCH_START": (2, "star multiwoz"),
    "DIMENSIONS": (500, "banking+ complaints+"),
    "SIZE_POWER": (1, "finance languages+"),
    "LONG_CALL": (0, "crosswoz:free"),
    "PASSAGES": ((40,), "switchboard-joined"),
    "NEIGHBOURS": (1, "banking banking+"),
    "PULLS": (1, "banking banking+"),
    "SHORT_CALL": (0, "banking complaints"),
    "MEANING": (0, "banking complaints"),
    "SHARED": (NEVER, "spokenwoz:free"),
    "ALIKE_SHARED": (1, "spokenwoz:free"),
    "OWN_WORD": (0, "spokenwoz:free finance:free"),
    "CONTINUES": (-NEVER, "star-single:free"),
    "SAME_MEANING": (1, "star:free multiwoz:free"),
    "MANY_TOPICS": (NEVER, "banking banking+"),
    "ALIKE": (1, "finance:free switchboard:free"),
    "RECUTS": (0, "switchboard-joined"),
    "TURN_DIMENSIONS": (24, "crosswoz:free star:free"),
    "REACH": (1, "crosswoz:free star:free"),
    "HABIT": (0, "crosswoz:free"),
    "STAY": (0.5, "crosswoz:free multiwoz"),
    "RELATED": (NEVER, "star"),
    "SEQUEL_WEIGHT": (0, "star spokenwoz:free"),
    "DISTINCT": (0, "crosswoz:free spokenwoz:free finance:free"),
    "DISTINCT_A_WORD": (NEVER, "multiwoz:free crosswoz:free"),
    "PRECISION": (0, "finance multiwoz"),
    "LISTED": (0, "star:some"),
    "ROUNDS": (0, "multiwoz:phrases multiwoz:few"),
    "PHRASE": (0, "multiwoz:phrases star:phrases"),
    "CLUSTER": (0, "banking+ finance"),
    "UNANNOUNCED": (0, "multiwoz:phrases star:phrases"),
    "SECOND_REASON": (0, "switchboard"),
    "BEGINNING_WEIGHT": (0, "multiwoz:phrases star:phrases"),
    "PERSON_WEIGHT": (1, "multiwoz:few star:few"),
    "VECTOR_WEIGHT": (0, "multiwoz:few star:few"),
    "FOLDS": (2, "switchboard-joined"),
}
load = cache(Task)


def outcome(folder: Path, run: str) -> str:
    name, _, kind = run.partition(":")
    corpus, encoder = RUNS[name]
    task = load(folder / corpus / "train.jsonl.gz")
    if kind == "few":
        tags = [said.tag or "" for said in utterances_of(taught(mostly_unlabelled(task.labelled, 30, 0)))]
        return f"{tag_f(task.labelled, tags):.1f}"
    survey = Survey(task.calls, options=Options(None if kind else task.count, encoder))
    if kind in ("phrases", "some"):  # "some" lists only half of the topics, and the others should be O
        listed = list(read_phrases(Path(__file__).with_name(f"{name}-phrases.toml")).items())
        phrases = dict(listed[::2] if kind == "some" else listed)
        kept = [*phrases, "OPEN", "CLOSE"]
        truth = [tag if topic in kept else "O" for tag, topic in zip(task.tags, task.topics, strict=True)]
        right = [row["tag"] == tag for row, tag in zip(label(survey, phrases).rows, truth, strict=True)]
        return f"{100 * sum(right) / len(right):.1f}"
    phrases = {f"T{cluster}": each for cluster, each in enumerate(survey.phrasebook.phrases) if each}
    topics = topics_of([row["tag"] for row in label(survey, phrases).rows]).tolist()
    return f"{task.score(topics, merged=bool(kind)):.1f}" + (f" with {len(phrases)} topics" if kind else "")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.discovery_settings", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME/train.jsonl.gz")
    parser.add_argument("names", nargs="*", default=list(TAKEN_OUT))
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    usual = cache(outcome)
    for name in options.names:
        value, runs = TAKEN_OUT[name]
        for run in runs.split():
            before = usual(options.folder, run)
            with ExitStack() as patches:
                for module in (settings, tagger_settings, clusters, described, passages, stretches):
                    if hasattr(module, name):  # a module that imports a setting by its name has a copy of it
                        patches.enter_context(patch.object(module, name, value))
                print(f"{name} = {value}, {run}: from {before} to {outcome(options.folder, run)}", flush=True)


if __name__ == "__main__":
    main()
