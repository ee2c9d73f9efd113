"""Keeps the label file in a bundle's folder up with the calls and with its topics file."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from turntrack.intake.preparation import Preparer
from turntrack.llm.client import LanguageModel
from turntrack.models.encoder import Encoder
from turntrack_training.corpus import Corpus, Dialogue, Utterance, read_corpus
from turntrack_training.discovery.findings import Labelling
from turntrack_training.discovery.proposal import apply_topics
from turntrack_training.discovery.survey import Options
from turntrack_training.discovery.topics import find_topics
from turntrack_training.discovery.topics_file import read_notes, read_phrases, topics_path
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.upkeep.topic_names import TopicNames

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    """The options of `discover`."""

    count: int | None = None
    per_call: str | None = None
    encoder: str | None = None
    seed: int = 0
    taught: Encoder | None = None  # what `encoder` has taught
    llm: LanguageModel | None = None


class Labelled(NamedTuple):
    calls: list[Dialogue]  # the input's, with their labels
    others: list[Dialogue]  # those that only the label file has
    found: Labelling | None = None  # where this run made the labels
    new_calls: int = 0  # that joined an earlier label file


def has_own_labels(calls: Corpus, labels: Path) -> bool:
    """Whether any call comes with tags other than those that it has in the label file.

    The tags that a tracker left in a store or an export do not count, since it may have had the wrong topics.
    """
    tagged = [call for call in calls if any(said.tag and not _is_a_trackers(said) for said in call.utterances)]
    if not (tagged and labels.exists()):
        return bool(tagged)
    file = LabelFile(labels)
    return any(
        place is None or [said.tag for said in call.utterances] != [turn.tag for turn in file.calls[place].turns]
        for call, place in zip(tagged, file.find(tagged), strict=True)
    )


def _is_a_trackers(said: Utterance) -> bool:
    return (said.labelled_by or "").startswith("model ")


def labelled(calls: Corpus, labels: Path, prepare: Preparer | None, choices: Choices) -> Labelled:
    """Make the label file, or tag it again if there are new calls or other topics."""
    topics, new_calls = topics_path(labels), 0
    found: Labelling | None
    if labels.exists():
        found, new_calls = _renew(calls, LabelFile(labels), prepare, choices)
        if choices.count or (choices.per_call and not found):
            log.warning("so --count and --per-call are not used")
    else:
        if topics.exists():
            log.info("applying %s", topics)
            if choices.count:
                log.warning("so --count is not used")
            notes = read_notes(topics)
            found = apply_topics(calls, read_phrases(topics), notes, labels, choices.per_call, choices.taught)
        else:
            options = Options(choices.count, choices.encoder, choices.seed)
            found = find_topics(calls, labels, choices.per_call, options, choices.llm, choices.taught)
        TopicNames(topics, read_phrases(topics)).note_applied(found)

    file = LabelFile(labels)
    known, places = file.with_its_labels(read_corpus(labels, prepare)), file.find(calls)
    merged = [
        _without_labels(call) if place is None else _with_labels(call, known[place])
        for call, place in zip(calls, places, strict=True)
    ]
    given = set(places)
    return Labelled(merged, [call for place, call in enumerate(known) if place not in given], found, new_calls)


def _renew(calls: Corpus, file: LabelFile, prepare: Preparer | None, choices: Choices) -> tuple[Labelling | None, int]:
    topics = topics_path(file.path)
    new = [call for call, place in zip(calls, file.find(calls), strict=True) if place is None]
    names = TopicNames(topics, read_phrases(topics)) if topics.exists() else None
    if names is None or not (new or names.is_edited):
        if new:
            log.warning("without %s, %d new calls cannot join the labels, and count as unlabelled", topics, len(new))
        log.info("using the labels in %s: to discover the topics afresh, name another --out", file.path)
        return None, 0

    log.info("applying %s to the calls in %s%s", topics, file.path, f", and to {len(new):,} new ones" if new else "")
    phrases = names.reconcile(file)
    # The file's own wording of its calls stays, since a person may have mended it.
    every_call = [*read_corpus(file.path, prepare), *new]
    found = apply_topics(every_call, phrases, read_notes(topics), file.path, choices.per_call, choices.taught)
    names.note_applied(found)
    return found, len(new)


def _with_labels(call: Dialogue, known: Dialogue) -> Dialogue:
    utterances = [
        replace(said, tag=kept.tag, labelled_by=kept.labelled_by, machine_tag=kept.machine_tag)
        for said, kept in zip(call.utterances, known.utterances, strict=True)
    ]
    return replace(call, utterances=utterances, checked=known.checked)


def _without_labels(call: Dialogue) -> Dialogue:
    return replace(call, utterances=[said if said.by_person else replace(said, tag=None) for said in call.utterances])
