"""Tags for unlabelled calls, from a few phrases a topic."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus, by_dialogue, utterances_of
from turntrack_training.discovery.findings import Labelling, describe
from turntrack_training.discovery.survey import Survey
from turntrack_training.discovery.tagging import Anchors, tag
from turntrack_training.discovery.topics_file import (
    Notes,
    Phrases,
    checked_phrases,
    read_notes,
    read_phrases,
)
from turntrack_training.labels.edges import NO_TOPICS, OTHER
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.rows import Row, label_rows
from turntrack_training.labels.turns import CALLS_A_TOPIC, Turns

log = logging.getLogger(__name__)
_SPARE_CLUSTERS = 3


def propose(
    corpus: CorpusLike, topics: Phrases | Path | str, out: Path | str, *, per_call: str | None = None
) -> Labelling:
    """Tag every turn, and write a label file. `topics` is a topics file, or the phrases of each topic.

    A person's labels are kept, whether they are in the corpus or already in `out`.
    """
    if isinstance(topics, Path | str):
        return apply_topics(corpus, read_phrases(Path(topics)), read_notes(Path(topics)), out, per_call)
    return apply_topics(corpus, checked_phrases(topics), Notes(), out, per_call)


def apply_topics(
    corpus: CorpusLike, phrases: Phrases, notes: Notes, out: Path | str, per_call: str | None
) -> Labelling:
    file, options = LabelFile(out), notes.options
    calls = file.with_its_labels(as_corpus(corpus))
    if options.count and options.calls != len(calls):  # other calls may have other subjects too
        roomier = min(max(options.count, len(phrases)) + _SPARE_CLUSTERS, len(calls) // CALLS_A_TOPIC)
        options = replace(options, count=max(2, roomier))
    labelling = label(Survey(calls, per_call, options), phrases)
    for topic in labelling.topics:
        if not topic.share:
            log.warning("no turn is about %s: give it phrases that the calls use", topic.name)
    file.write(labelling.rows)
    return replace(labelling, warnings=notes.warnings)


def propose_tags(corpus: Corpus, phrases: Phrases) -> list[Row]:
    """A row for each turn with the machine's own tag, whatever label the turn has. No file is touched."""
    unlabelled = [
        replace(dialogue, utterances=[replace(said, tag=None) for said in dialogue.utterances], checked=None)
        for dialogue in corpus
    ]
    return label(Survey(unlabelled), checked_phrases(phrases)).rows


def label(survey: Survey, phrases: Phrases) -> Labelling:
    corpus = survey.parts.corpus
    # O, OPEN and CLOSE are found unasked, and phrases that are given for them help.
    listed = {name: each for name, each in phrases.items() if name.upper() not in NO_TOPICS}
    given = {name.upper(): each for name, each in phrases.items()}
    spelled = {name.upper(): name for name in phrases if name.upper() != OTHER}
    if not listed:
        raise TurntrackError("O, OPEN and CLOSE are found unasked: list at least one topic besides them")
    if not survey.sample.saying(chain.from_iterable(listed.values())).any():
        raise TurntrackError("none of the phrases occurs in the dialogues")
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
        tagged = tag(
            turns, Anchors(said, survey.members(turns) @ cover, _labels(turns, names)), names, survey.switch_cost
        )
        is_own = np.equal.outer([tag[2:] for tag in tagged[:, 0]], np.array(names, object))
        return np.column_stack([tagged, (said & is_own).any(1)])

    tags, confidences, has_phrase = survey.parts.map(tag_part).T.tolist()
    topics = describe(corpus, tags, listed, has_phrase)
    rows = label_rows(corpus, tags, confidences)
    without = [listed.keys().isdisjoint(tag[2:] for tag in call) for call in by_dialogue(corpus, tags)]
    other = tags.count(OTHER) / len(tags)
    return Labelling(topics, survey.per_call, survey.reason, other, rows, calls_without=float(np.mean(without)))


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
