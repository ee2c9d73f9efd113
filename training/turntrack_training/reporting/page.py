"""The report as one HTML file that needs nothing else, or its flow chart alone."""

import logging
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from turntrack.charts.flowchart import CUT_OFF, FAINTEST, THEME, FlowChart
from turntrack.core.errors import TurntrackError
from turntrack.core.meta import ALWAYS_KEPT
from turntrack.core.outline import UNFAMILIAR
from turntrack.files.source import Source
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import Bundle
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import Corpus, CorpusLike, read_corpus
from turntrack_training.reporting import changes, correction, flow, groups, reasons, unusual
from turntrack_training.reporting.calls import NO_TOPIC, CallTable, Topics
from turntrack_training.reporting.chance import LEAST_CALLS
from turntrack_training.reporting.examples import Examples, Marks, shortened
from turntrack_training.reporting.findings import findings
from turntrack_training.reporting.formats import clock, day, group_name, percent
from turntrack_training.reporting.quality import Criteria
from turntrack_training.reporting.quality.checks import OUTCOME, Check, checks_of
from turntrack_training.reporting.quality.links import outcome_links
from turntrack_training.reporting.quality.scorecard import groupings_of, scores
from turntrack_training.reporting.replay import Replay
from turntrack_training.reporting.scoring import scoring
from turntrack_training.reporting.stints import NO_VALUE, keys_of, names_in
from turntrack_training.reporting.subjects.fit import misfit
from turntrack_training.reporting.subjects.novelty import membership, novelty
from turntrack_training.reporting.subjects.words import Words
from turntrack_training.scoring.provenance import Provenance

log = logging.getLogger(__name__)
_CHARTS = {".svg": FlowChart.svg, ".dot": FlowChart.dot, ".gv": FlowChart.dot, ".mmd": FlowChart.mermaid}
_PAGES = (".html", ".htm")
_MESSAGES = 0.9  # the share of calls with one turn from which they are single messages
_NO_CRITERIA = Criteria()


def report(
    corpus: CorpusLike,
    out: Path | str,
    *,
    model: Path | str | None = None,
    by: Sequence[str] = (),
    cut_off: float = CUT_OFF,
    title: str | None = None,
    since: date | str | None = None,
    earlier: Path | str | None = None,
    rules: Path | str | None = None,
    outcome: str | None = None,
    bad_outcomes: Sequence[str] = (),
    prepare: Preparer | None = None,
) -> None:
    """Write the report on some calls to an .html file, or their flow chart alone to .svg, .dot or .mmd.

    `by` names columns or keys of `meta` to split the calls by, in place of agent and queue. `cut_off` is the least
    probability of an arrow that is drawn at first, off the main route. `since` sets the calls from that date on against
    those before. Where `model` was trained on these calls, `earlier` names the bundle that tells what is new in them.

    `rules` adds a scorecard. `outcome` names a column or key of `meta` with each call's result, of which `bad_outcomes`
    are the bad ones, if they are not no or the low ratings. `prepare` is how the corpus was or is to be prepared.
    """
    out = Path(out)
    check_ending(out.suffix.lower())
    if not 0 <= cut_off <= 1:
        raise TurntrackError("the cut-off is a probability: give a number from 0 to 1")
    bundle = Bundle(model)
    title = title or (Path(corpus).name if isinstance(corpus, Path | str) else "")
    by, since = [by] if isinstance(by, str) else by, as_date(since)
    prepare = prepare or bundle.manifest.preparation.preparer()
    criteria = Criteria.of(rules, outcome, bad_outcomes, prepare)
    criteria.check_rules(bundle.manifest)
    if (rules or outcome) and out.suffix.lower() in _CHARTS:
        raise TurntrackError("--rules and --outcome add to the page, so --out must end in .html")
    if isinstance(corpus, Path | str):
        corpus = read_corpus(Source(Path(corpus), meta_columns=criteria.columns(by)), prepare)
    last = Bundle(earlier) if earlier else None
    content = render(corpus, bundle, out.suffix.lower(), cut_off, title, by, since, last, criteria)
    with replacing(out) as draft:
        draft.write_text(content, encoding="utf-8", errors="replace")


def check_ending(suffix: str) -> None:
    if suffix not in (*_PAGES, *_CHARTS):
        raise TurntrackError(f"--out must end in .html, or for the flow chart alone in {', '.join(_CHARTS)}")


def as_date(since: date | str | None) -> date | None:
    try:
        return date.fromisoformat(since) if isinstance(since, str) else since
    except ValueError:
        raise TurntrackError(f"--since takes a date such as 2026-03-09, and not {since!r}") from None


def render(
    corpus: Corpus,
    bundle: Bundle,
    suffix: str,
    cut_off: float,
    title: str,
    by: Sequence[str] = (),
    since: date | None = None,
    earlier: Bundle | None = None,
    criteria: Criteria = _NO_CRITERIA,
) -> str:
    check_ending(suffix)
    if not (spoken := [dialogue for dialogue in corpus if dialogue.utterances]):
        raise TurntrackError("there are no calls to report on")
    calls, outcome = CallTable(spoken), criteria.outcome_of(spoken)
    days = np.unique(calls.days[calls.days > 0]).tolist()
    if since:
        _check_since(since, days)
    replay = Replay(spoken, bundle, criteria.rules, criteria.prepare)
    topics = Topics.of(calls, replay) if bundle.manifest.topics else None
    if reason := misfit(calls, topics, bundle):
        log.warning("this model does not fit these calls. %s `turntrack learn` makes one that does", reason)
    if suffix in _CHARTS:
        part = bundle.state_part()
        return _CHARTS[suffix](FlowChart(flow.flow_of(calls, np.array(replay.states), part)), cut_off)

    everyone, words = np.arange(len(calls)), Words(calls)
    splits, missing_keys = groups.splits(calls, topics, by, since)
    are_messages = (calls.layout.lengths == 1).mean() >= _MESSAGES
    has_flow = bundle.manifest.states and not (reason or are_messages)
    states = _on_states(calls, topics, words, replay, bundle) if has_flow else None
    on_topics = _on_topics(calls, topics, words, bundle, since, earlier) if topics else {}
    trend = changes.trend(calls, topics, everyone, since)

    checks, groupings = checks_of(calls, replay), groupings_of(calls, topics, splits)
    scorecard, links, outcome_score = scores(checks, groupings), None, None
    if outcome:
        links = outcome_links(calls, topics, states["steps"] if states else None, checks, outcome, words)
        (outcome_score,) = scores([Check(OUTCOME, "Bad outcomes", outcome.is_known, outcome.is_bad)], groupings)
    new = on_topics["novelty"].new if topics and not reason else ()
    facts = partial(_facts, calls, list(dict.fromkeys([*ALWAYS_KEPT, *(split.key for split in splits)])))
    return _template(Examples(calls, topics, facts)).render(
        title=title,
        cut_off=cut_off,
        since=since,
        manifest=bundle.manifest,
        misfit=reason,
        are_messages=are_messages,
        calls=calls,
        facts=facts,
        everyone=everyone,
        findings=findings(scorecard, links, outcome_score, None if reason else topics, trend, new, splits),
        call_seconds=reasons.Spread.of(calls.seconds, everyone),
        call_turns=reasons.Spread.of(calls.layout.lengths, everyone),
        days=days,
        undated=np.flatnonzero(calls.days == 0),
        trend=trend,
        splits=splits,
        missing_keys=missing_keys,
        meta_keys=keys_of(spoken),
        topics=topics,
        states=states,
        scorecard=scorecard,
        links=links,
        outcome_score=outcome_score,
        **on_topics,
    )


def _check_since(since: date, days: list[int]) -> None:
    if not days:
        raise TurntrackError("--since needs dates, and no call has a timestamp")
    if not days[0] < since.toordinal() <= days[-1]:
        span = f"these run from {day(days[0])} to {day(days[-1])}"
        raise TurntrackError(f"--since needs calls both before {day(since)} and from then on, but {span}")


def _on_topics(
    calls: CallTable, topics: Topics, words: Words, bundle: Bundle, since: date | None, earlier: Bundle | None
) -> dict[str, Any]:
    provenance, everyone = Provenance(bundle), np.arange(len(calls))
    found = novelty(words, topics, bundle, since, earlier)
    return {
        "volumes": reasons.volumes(topics, everyone),
        "topic_phrases": dict(zip(topics.names, words.phrases_of(topics), strict=True)),
        "correction": correction.correction(calls, topics, provenance),
        "novelty": found,
        "subject_comparisons": changes.comparisons(calls, membership(calls, found.new), everyone, since),
        "sequences": reasons.sequences(calls, topics),
        "scoring": scoring(calls, topics, provenance),
    }


def _on_states(calls: CallTable, topics: Topics | None, words: Words, replay: Replay, bundle: Bundle) -> dict[str, Any]:
    path, part = np.array(replay.states), bundle.state_part()
    has_course = flow.has_course(calls, path)
    return {
        "has_course": has_course,
        "views": flow.views(calls, path, np.array(replay.fitting), part, topics, words),
        "steps": (part.names, path),
        "unusual": unusual.unusual_calls(calls, path, np.array(replay.surprises)) if has_course else [],
    }


def _facts(calls: CallTable, keys: Sequence[str], call: int) -> str:
    """A call's date and length, and who took it."""
    turns = calls.layout.lengths[call]
    facts = [day(int(calls.days[call]))] if calls.days[call] else []
    facts += [] if np.isnan(calls.seconds[call]) else [f"lasts {clock(calls.seconds[call])}"]
    facts += [f"{turns:,} turns"] if turns > 1 else []
    for key in keys:
        if (names := ", then ".join(dict.fromkeys(names_in(calls.corpus[call], key)))) != NO_VALUE:
            facts.append(f"{key} {names}")
    return " · ".join(facts)


def _template(examples: Examples) -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).with_name("templates"), THEME.parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    pages.filters |= {"number": "{:,.0f}".format, "percent": percent, "clock": clock, "day": day}
    pages.filters |= {"shortened": shortened, "largest_changes": changes.largest_changes}
    pages.globals |= {"link": examples.link, "marks": Marks, "examples": examples, "FAINTEST": FAINTEST}
    pages.globals |= {"UNFAMILIAR": UNFAMILIAR, "NO_TOPIC": NO_TOPIC, "group_name": group_name}
    pages.globals |= {"LEAST_CALLS": LEAST_CALLS, "LEAST_SAMPLE": correction.LEAST_SAMPLE}
    return pages.get_template("page.html")
