"""The whole road in one step: from calls, labelled or not, to a bundle, a report and the files to edit."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import MANIFEST, Bundle, check_writable
from turntrack_training.corpus import Corpus, CorpusLike, Dialogue, as_corpus, read_corpus, utterances_of
from turntrack_training.labels.discovery import discover
from turntrack_training.labels.findings import Labelling
from turntrack_training.labels.proposal import propose
from turntrack_training.labels.topics_file import topics_path
from turntrack_training.report.page import write_report
from turntrack_training.scoring.provenance import digest
from turntrack_training.states.training import STATES, train_states
from turntrack_training.topics.training import train_topics

log = logging.getLogger(__name__)
LABELS, REPORT = "labels.csv", "report.html"
_APPLIED = ".applied-topics"  # the hash of the topics file as it was when the labels were last made from it
_TURNS_A_STATE = 50


@dataclass(frozen=True)
class Learned:
    scores: dict[str, Any]  # of the topic tracker, with a "note" on what they are worth
    report: Path
    labels: Path | None  # None where the calls came with their labels
    found: Labelling | None  # where this run made the labels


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
) -> Learned:
    """Train both models into the folder `out`, and write a report there.

    Calls without labels get them from `discover`, in a label file in that folder. A later run takes that file as it
    then stands, so a review's corrections and the topics' names are kept, as are the states' ids. `prepare` is how
    the corpus was prepared, for reading that file alike.
    """
    calls, out = as_corpus(corpus), Path(out)
    check_writable(out)
    labels, found, others = out / LABELS, None, list[Dialogue]()
    has_own_labels = any(said.tag for said in utterances_of(calls))
    if has_own_labels and labels.exists():
        has_own_labels = calls != read_corpus(labels, prepare)
    if not has_own_labels:
        found = _label(calls, labels, prepare, count=count, per_call=per_call, encoder=encoder, seed=seed)
        calls, others = _with_labels(calls, read_corpus(labels, prepare))

    log.info("training the topic tracker")
    scores = train_topics([*calls, *others], out, encoder=encoder, seed=seed)
    log.info("finding the states")
    if (out / MANIFEST).exists() and Bundle(out).manifest.states:
        train_states(calls, out, earlier=out, seed=seed)
    else:
        train_states(calls, out, states=min(STATES, max(2, len(utterances_of(calls)) // _TURNS_A_STATE)), seed=seed)
    log.info("writing the report")
    write_report(calls, out / REPORT, model=out, by=by, title=title)
    return Learned(scores, out / REPORT, None if has_own_labels else labels, found)


def _label(calls: Corpus, labels: Path, prepare: Preparer | None, **choices: Any) -> Labelling | None:
    """Make the label file, or make it again if its topics file has been edited since."""
    topics, applied = topics_path(labels), labels.with_name(_APPLIED)
    if not labels.exists() and not topics.exists():
        found = discover(calls, labels, **choices)
    elif topics.exists() and not (labels.exists() and applied.exists() and applied.read_text() == _hash(topics)):
        log.info("applying %s", topics)
        known = read_corpus(labels, prepare) if labels.exists() else calls
        found = propose(known, topics, labels, per_call=choices["per_call"])
    else:
        log.info("using the labels in %s: to discover the topics afresh, name another --out", labels)
        if choices["count"] or choices["per_call"]:
            log.warning("so --count and --per-call are not used")
        return None
    applied.write_text(_hash(topics))
    return found


def _hash(file: Path) -> str:
    return sha256(file.read_bytes()).hexdigest()


def _with_labels(calls: Corpus, labelled: Corpus) -> tuple[list[Dialogue], list[Dialogue]]:
    """The calls with the labels that the label file has for them, and the file's other calls."""
    by_id = {(call.id, digest(call)): call for call in labelled}
    merged = []
    for call in calls:
        if known := by_id.get((call.id, digest(call))):
            pairs = zip(call.utterances, known.utterances, strict=True)
            utterances = [replace(said, tag=kept.tag, labelled_by=kept.labelled_by) for said, kept in pairs]
            call = replace(call, utterances=utterances, checked=known.checked)
        merged.append(call)
    present = {(call.id, digest(call)) for call in calls}
    return merged, [call for key, call in by_id.items() if key not in present]
