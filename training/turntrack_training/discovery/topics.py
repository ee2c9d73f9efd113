"""Topics from calls that have no labels and no list of topics."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack_training.chain import Array
from turntrack_training.corpus import CorpusLike, as_corpus
from turntrack_training.discovery.findings import Labelling
from turntrack_training.discovery.firmness import judged
from turntrack_training.discovery.names import name_for, offered_names
from turntrack_training.discovery.proposal import label
from turntrack_training.discovery.survey import MIN_CALLS, ONE, Options, Survey
from turntrack_training.discovery.topics_file import MAX_TOPICS, Notes, is_edited, topics_path, write_topics
from turntrack_training.labels.edges import NO_TOPICS
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.turns import CALLS_A_TOPIC, Turns

log = logging.getLogger(__name__)
STEADY_CALLS = 200  # with fewer, another sample of calls often gives other topics
_BY_PHRASES = "or give your own topics and phrases to `turntrack propose`"


def discover(
    corpus: CorpusLike,
    out: Path | str,
    *,
    count: int | None = None,
    per_call: str | None = None,
    encoder: str | None = None,
    seed: int = 0,
) -> Labelling:
    """Find the topics and tag every turn. Writes a label file, and beside it a topics file for `propose`.

    `per_call` is "one" or "several", and `encoder` is "hf:NAME". A person's labels are kept, as by `propose`.
    """
    if count is not None and not 2 <= count <= MAX_TOPICS:
        raise TurntrackError(f"--count takes 2 to {MAX_TOPICS}; to pick out one topic, use `turntrack propose`")
    file = LabelFile(out)
    if str(out) == "-" or file.path.is_dir():
        raise TurntrackError("--out must name a file, since the topics file is written beside it")
    topics_file = topics_path(file.path)
    _spare(topics_file)
    calls = file.with_its_labels(as_corpus(corpus))
    survey = Survey(calls, per_call, Options(count, encoder, seed, len(calls)))
    _check_size(survey, count)
    clusters = _named(survey)
    if not clusters:
        raise _one_topic(count)

    labelling = label(survey, {name: survey.phrasebook.phrases[cluster] for name, cluster in clusters.items()})
    labelling = replace(labelling, topics=[topic for topic in labelling.topics if topic.share])
    labelling = judged(labelling, survey, clusters)
    _check_topics(survey, labelling, count)
    _spare(topics_file)
    file.write(labelling.rows)
    write_topics(topics_file, labelling.topics, Notes(survey.options, labelling.warnings))
    return replace(labelling, topics_file=topics_file)


def _named(survey: Survey) -> dict[str, int]:
    """The clusters that have phrases, by name. The largest choose first."""
    clusters, named = survey.clusters, dict[str, int]()
    members, reasons = clusters.members, survey.sample.reasons(clusters.of_turn)
    for cluster in np.argsort(-members.sum(0), kind="stable").tolist():
        if phrases := survey.phrasebook.phrases[cluster]:
            name = _persons_name(survey.sample, members[:, cluster])
            if not name or name in named:
                offered = offered_names(survey.sample, survey.keywords, members[:, cluster], reasons, survey._encode)
                name = name_for([*offered, *phrases], named)
            named[name] = cluster
    return named


def _persons_name(turns: Turns, members: Array) -> str | None:
    """What a person has called most of these turns, of those that they have labelled."""
    labelled = (turns.utterances[row] for row in np.flatnonzero(members))
    names = Counter(said.topic for said in labelled if said.by_person)
    for name, uses in names.most_common(1):
        if name and name.upper() not in NO_TOPICS and 2 * uses > names.total():
            return name
    return None


def _spare(topics_file: Path) -> None:
    if is_edited(topics_file):
        raise TurntrackError(
            f"{topics_file} has been edited, and would be lost: apply it with `turntrack propose --topics`, "
            "or to start afresh, delete it or name another --out"
        )


def _check_size(survey: Survey, count: int | None) -> None:
    calls, needed = survey.parts.distinct, max(MIN_CALLS, CALLS_A_TOPIC * (count or 0))
    if calls < MIN_CALLS or (calls < needed and survey.sample.most_topics < (count or 0)):
        raise TurntrackError(
            f"there are too few calls to discover {count or 'any'} topics: {calls} that differ, of at least {needed} "
            f"needed. Give more calls, {_BY_PHRASES}"
        )
    if not survey.has_enough:
        raise TurntrackError(f"the calls share too few words to discover topics. Give more calls, {_BY_PHRASES}")
    if calls < STEADY_CALLS:
        log.warning("%d calls are few, so these topics may be chance: a few hundred give steadier ones", calls)


def _check_topics(survey: Survey, labelling: Labelling, count: int | None) -> None:
    found = len(labelling.topics)
    # Long calls share most of their words on any subject, so like clusters are one topic only if they are shaky too.
    are_one = survey.clusters.are_alike and labelling.warnings and survey.per_call == ONE
    if found < 2 or (are_one and not count):
        raise _one_topic(count)
    if count and found < count:
        log.warning("only %d of the %d topics asked for have words of their own", found, count)


def _one_topic(count: int | None) -> TurntrackError:
    return TurntrackError(
        "the calls seem to be about one topic, as no words set some of them apart from the rest. "
        f"Give calls on other subjects too, {'' if count else 'split these with --count, '}{_BY_PHRASES}"
    )
