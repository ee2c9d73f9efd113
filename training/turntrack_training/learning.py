"""The whole road in one step: from calls, labelled or not, to a bundle, a report and the files to edit."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.files.source import Source
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import MANIFEST, Bundle, Manifest, check_writable, preparation_in
from turntrack_training.corpus import Corpus, CorpusLike, read_corpus, utterances_of
from turntrack_training.discovery.findings import Labelling
from turntrack_training.discovery.topics_file import read_phrases, topics_path, warnings_about
from turntrack_training.reporting.page import report
from turntrack_training.reporting.quality import Criteria
from turntrack_training.reporting.subjects import new_subjects
from turntrack_training.signals.file import read_signals
from turntrack_training.signals.lessons import Lessons
from turntrack_training.signals.training import train_from
from turntrack_training.states.training import STATES, train_states
from turntrack_training.topics.training import train_topics
from turntrack_training.upkeep.comparison import Comparison, Reading, compare
from turntrack_training.upkeep.labelling import Labelled, has_own_labels, labelled
from turntrack_training.upkeep.news import News, news_of
from turntrack_training.upkeep.previous import PREVIOUS, REPORT, drafting

log = logging.getLogger(__name__)
LABELS = "labels.csv"
_TURNS_A_STATE = 50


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
) -> Learned:
    """Train both models into the folder `out`, and write a report there.

    Calls without labels get them from `discover`, in a label file in that folder. A later run adds its new calls to
    that file, and keeps a review's corrections, the topics' names and the states' ids. The bundle that it replaces
    goes to `out`/previous. `prepare` is how the corpus was prepared, for reading the label file alike. `rules`,
    `outcome` and `bad_outcomes` are the report's. `signals` is a signals file, whose detectors go into the bundle too.
    """
    out = Path(out)
    prepare = prepare or preparation_in(out).preparer()
    criteria = Criteria.of(rules, outcome, bad_outcomes, prepare)
    criteria.check_rules(None)
    taught = read_signals(Path(signals)) if signals else {}
    given = (
        read_corpus(Source(Path(corpus), meta_columns=criteria.columns(by)), prepare)
        if isinstance(corpus, Path | str)
        else corpus
    )
    criteria.outcome_of(given)  # a mistake should show before the training, and not after
    check_writable(out)
    lessons = Lessons.taught_by(encoder, given, taught, prepare, seed) if taught else None
    labels = None if has_own_labels(given, out / LABELS) else out / LABELS
    calls, others, found, new_calls = (
        labelled(given, labels, prepare, count=count, per_call=per_call, encoder=encoder, seed=seed)
        if labels
        else Labelled(list(given), [])
    )
    every_call = [*calls, *others]

    with drafting(out) as draft:
        last = Bundle(draft).manifest if (draft / MANIFEST).exists() else Manifest()
        before = Reading(Bundle(draft), every_call) if last.topics else None
        log.info("training the topic tracker")
        warnings = warnings_about(labels) if labels else ()
        scores = train_topics(every_call, draft, encoder=encoder, seed=seed, warnings=warnings)
        _find_states(calls, draft, seed)
        if lessons:
            log.info("learning the signals")
            train_from(lessons, taught, draft)
    log.info("writing the report")
    earlier = out / PREVIOUS if before and (out / PREVIOUS).exists() else None
    write_report = partial(report, calls, out / REPORT, model=out, by=by, title=title, earlier=earlier, prepare=prepare)
    try:
        criteria.check_rules(Bundle(out).manifest)  # only now are there topics and states to name
    except TurntrackError as error:
        write_report(outcome=outcome, bad_outcomes=bad_outcomes)
        raise TurntrackError(f"{out} has the new bundle, and a report without these rules. {error}") from None
    write_report(rules=rules, outcome=outcome, bad_outcomes=bad_outcomes)

    comparison = compare(before, Reading(Bundle(out), every_call), every_call) if before else None
    news = _news(calls, out, earlier or out, labels) if before else []
    return Learned(scores, out / REPORT, labels, found, new_calls, news, comparison)


def _news(calls: Corpus, out: Path, earlier: Path, labels: Path | None) -> list[News]:
    """By the bundle that the report goes by, so a run that changes nothing offers the same topics again."""
    known = Bundle(earlier).topic_part().topics
    added = [topic for topic in Bundle(out).topic_part().topics if topic not in known]
    listed = read_phrases(topics_path(labels)) if labels and topics_path(labels).exists() else {}
    return news_of(new_subjects(calls, earlier), added, listed)


def _find_states(calls: Corpus, out: Path, seed: int) -> None:
    log.info("finding the states")
    if Bundle(out).manifest.states:
        train_states(calls, out, earlier=out, seed=seed)
    else:
        train_states(calls, out, states=min(STATES, max(2, len(utterances_of(calls)) // _TURNS_A_STATE)), seed=seed)
