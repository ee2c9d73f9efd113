"""The whole road in one step: from calls, labelled or not, to a bundle, a report and the files to edit."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.files.source import Source
from turntrack.intake.preparation import Preparer
from turntrack.llm.client import LanguageModel
from turntrack.models.bundle import ENCODER, MANIFEST, Bundle, check_writable, preparation_in, save
from turntrack.models.encoder import Encoder, load_encoder
from turntrack_training.corpus import Corpus, CorpusLike, read_corpus, utterances_of
from turntrack_training.discovery.findings import Labelling
from turntrack_training.discovery.topics_file import adopt_topics, read_phrases, topics_path, warnings_about
from turntrack_training.encoder.choice import encoder_for, is_english
from turntrack_training.reporting.page import report
from turntrack_training.reporting.quality import Criteria
from turntrack_training.reporting.subjects import new_subjects
from turntrack_training.signals.file import read_signals
from turntrack_training.signals.training import train_signals
from turntrack_training.states.training import STATES, train_states
from turntrack_training.topics.training import train_topics
from turntrack_training.upkeep.background import in_background
from turntrack_training.upkeep.comparison import Comparison, Tracked, compare
from turntrack_training.upkeep.labelling import Choices, Labelled, has_own_labels, labelled
from turntrack_training.upkeep.news import News, news_of
from turntrack_training.upkeep.previous import PREVIOUS, REPORT, drafting

log = logging.getLogger(__name__)
LABELS = "labels.csv"
_TURNS_A_STATE = 50
_TURNS_FOR_TWO_CORES = 2000


@dataclass(frozen=True)
class Learned:
    scores: dict[str, Any]  # of the topic tracker, with a "note" on what they are worth
    report: Path
    labels: Path | None  # None where the calls came with their labels
    found: Labelling | None  # where this run made the labels
    new_calls: int = 0  # that joined the label file
    news: Sequence[News] = ()  # the subjects that the last tracker had no topic for
    comparison: Comparison | None = None  # with the last tracker, where there was one


def learn(
    corpus: CorpusLike,
    out: Path | str,
    *,
    count: int | None = None,
    per_call: str | None = None,
    encoder: str | None = None,
    by: Sequence[str] = (),
    seed: int = 0,
    title: str | None = None,
    prepare: Preparer | None = None,
    rules: Path | str | None = None,
    outcome: str | None = None,
    bad_outcomes: Sequence[str] = (),
    signals: Path | str | None = None,
    topics: Path | str | None = None,
    llm: LanguageModel | None = None,
) -> Learned:
    """Train a topic tracker, a state model and the signals into `out`/bundle, and write a report into `out`.

    Calls without labels get them in a label file in `out`: from the topics file `topics`, or else from `discover`. A
    later run adds its new calls to that file, and keeps a review's corrections, the topics' names and the states' ids.
    The bundle that it replaces goes to `out`/previous.

    `prepare` is how the corpus was prepared, for reading the label file alike. `rules`, `outcome` and `bad_outcomes`
    are the report's. `signals` is a signals file. `llm` names the topics and the states.
    """
    out = Path(out)
    prepare = prepare or preparation_in(out).preparer()
    criteria = Criteria.of(rules, outcome, bad_outcomes, prepare)
    criteria.check_rules(None)
    if signals:  # a mistake should show before the training, and not after
        read_signals(Path(signals))
    given = (
        read_corpus(Source(Path(corpus), meta_columns=criteria.columns(by)), prepare)
        if isinstance(corpus, Path | str)
        else corpus
    )
    criteria.outcome_of(given)
    check_writable(out)
    labels = None if has_own_labels(given, out / LABELS) else out / LABELS
    if topics:
        if labels is None:
            raise TurntrackError("these calls have labels of their own: take those out, or leave out --topics")
        adopt_topics(Path(topics), topics_path(labels))
    taught = encoder_for(given, encoder, seed) if encoder else None
    choices = Choices(count, per_call, encoder, seed, taught, llm)
    calls, others, found, new_calls = labelled(given, labels, prepare, choices) if labels else Labelled(list(given), [])
    every_call = [*calls, *others]

    with drafting(out) as draft:
        last = Bundle(out) if (draft / MANIFEST).exists() else None
        find_states = partial(_states_in, draft / "states", calls, last, seed, llm)
        with in_background(find_states, len(utterances_of(calls)) >= _TURNS_FOR_TWO_CORES) as found_states:
            before = Tracked(last, every_call) if last and last.manifest.topics else None
            log.info("training the topic tracker and finding the states")
            taught, warnings = taught or _encoder_of(last), warnings_about(labels) if labels else ()
            scores = train_topics(every_call, draft, encoder=taught, seed=seed, warnings=warnings)
            if signals or is_english(calls):
                train_signals(calls, draft, signals=signals, encoder=taught, seed=seed, prepare=prepare)
            states = found_states()
        part = states.state_part()
        save(draft, part, {role: states.read(part, role) for role in part.files})
    log.info("writing the report")
    earlier = out / PREVIOUS if before and (out / PREVIOUS).exists() else None
    write_report = partial(report, calls, out / REPORT, model=out, by=by, title=title, earlier=earlier, prepare=prepare)
    try:
        criteria.check_rules(Bundle(out).manifest)  # only now are there topics and states to name
    except TurntrackError as error:
        write_report(outcome=outcome, bad_outcomes=bad_outcomes)
        raise TurntrackError(f"{out} has the new bundle, and a report without these rules. {error}") from None
    write_report(rules=rules, outcome=outcome, bad_outcomes=bad_outcomes)

    comparison = compare(before, Tracked(Bundle(out), every_call), every_call) if before else None
    news = _news(calls, out, earlier or out, labels) if before else []
    return Learned(scores, out / REPORT, labels, found, new_calls, news, comparison)


def _news(calls: Corpus, out: Path, earlier: Path, labels: Path | None) -> list[News]:
    """By the bundle that the report goes by, so a run that changes nothing offers the same topics again."""
    known = Bundle(earlier).topic_part().topics
    added = [topic for topic in Bundle(out).topic_part().topics if topic not in known]
    listed = read_phrases(topics_path(labels)) if labels and topics_path(labels).exists() else {}
    return news_of(new_subjects(calls, earlier), added, listed)


def _encoder_of(last: Bundle | None) -> Encoder | None:
    """A run without --encoder keeps the one that an earlier run taught."""
    part = last and last.manifest.topics
    return load_encoder(last.read(part, ENCODER)) if last and part and ENCODER in part.files else None


def _states_in(folder: Path, calls: Corpus, last: Bundle | None, seed: int, llm: LanguageModel | None) -> Bundle:
    """They get a folder of their own, since two processes must not write one manifest."""
    shutil.rmtree(folder, ignore_errors=True)
    if last and last.manifest.states:
        train_states(calls, folder, earlier=last.folder, seed=seed, llm=llm)
    else:
        count = min(STATES, max(2, len(utterances_of(calls)) // _TURNS_A_STATE))
        train_states(calls, folder, states=count, seed=seed, llm=llm)
    return Bundle(folder)
