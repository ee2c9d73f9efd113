"""Tags for unlabelled calls, from each topic's phrases, or from its name or a sentence about it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack.intake.function_words import content_words
from turntrack.intake.words import shown_words
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus, by_dialogue, utterances_of
from turntrack_training.discovery.findings import Labelling, Topic
from turntrack_training.discovery.survey import Survey
from turntrack_training.discovery.tagging import Anchors, tag
from turntrack_training.discovery.topics_file import (
    Description,
    Notes,
    Phrases,
    checked_phrases,
    name_as_words,
    read_notes,
    read_phrases,
)
from turntrack_training.labels.edges import NO_TOPICS, OTHER
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.rows import label_rows
from turntrack_training.labels.turns import CALLS_A_TOPIC, Turns

log = logging.getLogger(__name__)
_SPARE_CLUSTERS = 3


def propose(
    corpus: CorpusLike, topics: Phrases | Path | str, out: Path | str, *, per_call: str | None = None
) -> Labelling:
    """Tag every turn, and write a label file. `topics` is a topics file, or a mapping with the same content.

    A person's labels are kept, whether they are in the corpus or already in `out`.
    """
    if isinstance(topics, Path | str):
        return apply_topics(corpus, read_phrases(Path(topics)), read_notes(Path(topics)), out, per_call)
    return apply_topics(corpus, checked_phrases(topics), Notes(), out, per_call)


def apply_topics(
    corpus: CorpusLike,
    phrases: Phrases,
    notes: Notes,
    out: Path | str,
    per_call: str | None,
    taught: Encoder | None = None,
) -> Labelling:
    file, options = LabelFile(out), notes.options
    calls = file.with_its_labels(as_corpus(corpus))
    if options.count and options.calls != len(calls):  # other calls may have other subjects too
        roomier = min(max(options.count, len(phrases)) + _SPARE_CLUSTERS, len(calls) // CALLS_A_TOPIC)
        options = replace(options, count=max(2, roomier))
    survey = Survey(calls, per_call, options, taught)
    labelling = label(survey, _with_phrases_found(survey, phrases))
    for topic in labelling.topics:
        if not topic.share:
            log.warning("no turn is about %s: give it phrases that the calls use", topic.name)
    file.write(labelling.rows)
    return replace(labelling, warnings=notes.warnings)


def _with_phrases_found(survey: Survey, phrases: Phrases) -> Phrases:
    """A topic that is only named or described gets the phrases of the turns that come nearest to it in meaning."""
    listed = [name for name in phrases if name.upper() not in NO_TOPICS]
    described = {name: [text for text in phrases[name] if isinstance(text, Description)] for name in listed}
    if not any(described.values()):
        return phrases
    texts = [". ".join(dict.fromkeys([name_as_words(name), *phrases[name]])) for name in listed]
    found = [content_words(shown_words(text)) for text in texts]
    if survey.has_enough:
        survey.regroup(texts)
        found = [*survey.phrasebook.phrases, *[[]] * len(listed)]
    return dict(phrases) | {
        name: [*(phrase for phrase in phrases[name] if not isinstance(phrase, Description)), *own]
        for name, own in zip(listed, found, strict=False)
        if described[name]
    }


def label(survey: Survey, phrases: Phrases) -> Labelling:
    corpus = survey.parts.corpus
    # O, OPEN and CLOSE are found unasked, and phrases that are given for them help.
    listed = {name: each for name, each in phrases.items() if name.upper() not in NO_TOPICS}
    given = {name.upper(): each for name, each in phrases.items()}
    spelled = {name.upper(): name for name in phrases if name.upper() != OTHER}
    if not listed:
        raise TurntrackError("O, OPEN and CLOSE are found unasked: list at least one topic besides them")
    if not survey.sample.saying(chain.from_iterable(listed.values())).any():
        raise TurntrackError("none of the phrases occurs in the calls, and no call comes near the name of a topic")
    # A subject that no list covers is a topic too, or it would be forced into one. It is written as O.
    cover = survey.cover(list(listed.values()))
    unlisted = [cluster for cluster, row in enumerate(cover) if not row.any() and survey.phrasebook.phrases[cluster]]
    cover = np.hstack([cover, np.eye(len(cover))[:, unlisted], np.zeros((len(cover), len(NO_TOPICS)))])
    names = [*listed, *[OTHER] * len(unlisted), *(spelled.get(name, name) for name in NO_TOPICS)]
    lists = [*listed.values(), *(survey.phrasebook.phrases[cluster] for cluster in unlisted)]
    lists += [given.get(name, ()) for name in NO_TOPICS]
    _check_labels(corpus, names)

    def tag_part(turns: Turns) -> Array:
        said = np.column_stack([turns.saying(each) for each in lists])
        anchors = Anchors(said, survey.members(turns) @ cover, _labels(turns, names))
        return tag(turns, anchors, names, survey.switch_cost)

    in_sample = tag_part(survey.sample)
    tags, confidences = survey.parts.map(lambda part: in_sample if part is survey.sample else tag_part(part)).T.tolist()
    calls = [{tag[2:] for tag in call} for call in by_dialogue(corpus, tags)]
    lines = _lines(survey, np.array([tag[2:] for tag in in_sample[:, 0]]))
    topics = [
        Topic(name, sum(name in call for call in calls) / len(calls), each, lines.get(name, ""))
        for name, each in listed.items()
    ]
    topics.sort(key=lambda topic: -topic.share)
    without = sum(map(listed.keys().isdisjoint, calls)) / len(calls)
    rows, other = label_rows(corpus, tags, confidences), tags.count(OTHER) / len(tags)
    return Labelling(topics, survey.per_call, survey.reason, other, rows, calls_without=without)


def _lines(survey: Survey, topics: Array) -> dict[str, str]:
    """A typical line for each topic, from the topic of each turn of the sample."""
    reasons = survey.sample.reasons(topics)
    return {
        topic: line
        for topic in set(topics[reasons].tolist())
        for line in survey.typical_lines(reasons[topics[reasons] == topic], 1)
    }


def _labels(turns: Turns, names: Sequence[str]) -> Array:
    """[turn, topic]: a person's labels. Several topics may be called O, and a label stands for the last of them."""
    columns = {name.casefold(): column for column, name in enumerate(names)}
    given = [columns.get((said.topic or OTHER).casefold(), -1) if said.by_person else -1 for said in turns.utterances]
    return np.equal.outer(given, np.arange(len(names)))


def _check_labels(corpus: Corpus, names: Sequence[str]) -> None:
    utterances = utterances_of(corpus)
    kept = [said.topic or OTHER for said in utterances if said.by_person]
    if len(kept) == len(utterances):
        log.warning("every turn has a person's label, and keeps it: to have new tags, take the labels out of the file")
    elif kept:
        log.info("%d turns keep the labels that a person gave them", len(kept))
    known = {name.casefold() for name in names}
    if strangers := sorted({topic for topic in kept if topic.casefold() not in known}):
        log.warning("a person's labels have topics that are not listed, so no other turn gets them: %s", strangers)
