"""Topics from calls that have no labels and no list of topics."""

import logging
from dataclasses import replace
from pathlib import Path

from turntrack.core.errors import TurntrackError
from turntrack.llm.client import LanguageModel
from turntrack.models.encoder import Encoder
from turntrack_training.corpus import CorpusLike, as_corpus
from turntrack_training.discovery.findings import Labelling
from turntrack_training.discovery.firmness import judged
from turntrack_training.discovery.names import named_clusters
from turntrack_training.discovery.proposal import label
from turntrack_training.discovery.survey import MIN_CALLS, ONE, Options, Survey
from turntrack_training.discovery.topics_file import MAX_TOPICS, Notes, refuse_if_edited, topics_path, write_topics
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.turns import CALLS_A_TOPIC

log = logging.getLogger(__name__)
STEADY_CALLS = 200  # with fewer, another sample of calls often gives other topics
_AFRESH = "apply it with `turntrack propose --topics`, or to start afresh"
_BY_PHRASES = "or give your own topics to `turntrack propose` or `turntrack learn` with --topics"


def discover(
    corpus: CorpusLike,
    out: Path | str,
    *,
    count: int | None = None,
    per_call: str | None = None,
    encoder: str | None = None,
    seed: int = 0,
    llm: LanguageModel | None = None,
) -> Labelling:
    """Find the topics and tag every turn. Writes a label file, and beside it a topics file for `propose`.

    `per_call` is "one" or "several", `encoder` is "hf:NAME", and `llm` names the topics. A person's labels are kept.
    """
    return find_topics(corpus, out, per_call, Options(count, encoder, seed), llm)


def find_topics(
    corpus: CorpusLike,
    out: Path | str,
    per_call: str | None,
    options: Options,
    llm: LanguageModel | None,
    taught: Encoder | None = None,
) -> Labelling:
    count = options.count
    if count is not None and not 2 <= count <= MAX_TOPICS:
        raise TurntrackError(f"--count takes 2 to {MAX_TOPICS}; to pick out one topic, use `turntrack propose`")
    file = LabelFile(out)
    if str(out) == "-" or file.path.is_dir():
        raise TurntrackError("--out must name a file, since the topics file is written beside it")
    topics_file = topics_path(file.path)
    refuse_if_edited(topics_file, _AFRESH)
    calls = file.with_its_labels(as_corpus(corpus))
    survey = Survey(calls, per_call, replace(options, calls=len(calls)), taught)
    _check_size(survey, count)
    named = named_clusters(survey, llm)
    clusters = {name: each.cluster for name, each in named.items()}
    if not clusters:
        raise _one_topic(count)

    labelling = label(survey, {name: survey.phrasebook.phrases[cluster] for name, cluster in clusters.items()})
    topics = [replace(topic, named_by=named[topic.name].named_by) for topic in labelling.topics if topic.share]
    labelling = judged(replace(labelling, topics=topics), survey, clusters)
    _check_topics(survey, labelling, count)
    refuse_if_edited(topics_file, _AFRESH)
    file.write(labelling.rows)
    write_topics(topics_file, labelling.topics, Notes(survey.options, labelling.warnings))
    return replace(labelling, topics_file=topics_file)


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
