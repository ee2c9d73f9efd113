"""The report as one HTML file that needs nothing else, or its flow chart alone."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from turntrack.charts.flowchart import CUT_OFF, FAINTEST, THEME, FlowChart
from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import Bundle
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus
from turntrack_training.report import changes, correction, flow, reasons, unusual
from turntrack_training.report.calls import UNFAMILIAR, Calls, States, Topics
from turntrack_training.report.examples import Examples, shortened
from turntrack_training.report.novelty import novelty
from turntrack_training.report.scoring import scoring
from turntrack_training.scoring.provenance import Provenance

_CHARTS = {".svg": FlowChart.svg, ".dot": FlowChart.dot, ".gv": FlowChart.dot, ".mmd": FlowChart.mermaid}
_PAGES = (".html", ".htm")


def write_report(
    corpus: CorpusLike,
    out: Path | str,
    *,
    model: Path | str | None = None,
    by: Sequence[str] = (),
    cut_off: float = CUT_OFF,
    title: str | None = None,
) -> None:
    """Write the report on some calls to an .html file, or their flow chart alone to .svg, .dot or .mmd.

    `by` names keys of `meta` to split the calls by, in place of agent and queue. `cut_off` is the least probability
    of an arrow that is drawn at first, off the main route.
    """
    out = Path(out)
    check_ending(out.suffix.lower())
    if not 0 <= cut_off <= 1:
        raise TurntrackError("the cut-off is a probability: give a number from 0 to 1")
    bundle = Bundle(model)
    title = title or (Path(corpus).name if isinstance(corpus, Path | str) else "")
    content = render(as_corpus(corpus), bundle, out.suffix.lower(), cut_off, title, [by] if isinstance(by, str) else by)
    with replacing(out) as draft:
        draft.write_text(content, encoding="utf-8", errors="replace")


def check_ending(suffix: str) -> None:
    if suffix not in (*_PAGES, *_CHARTS):
        raise TurntrackError(f"--out must end in .html, or for the flow chart alone in {', '.join(_CHARTS)}")


def render(corpus: Corpus, bundle: Bundle, suffix: str, cut_off: float, title: str, by: Sequence[str] = ()) -> str:
    check_ending(suffix)
    if not (spoken := [dialogue for dialogue in corpus if dialogue.utterances]):
        raise TurntrackError("there are no calls to report on")
    calls = Calls(spoken)
    if suffix in _CHARTS:
        part = flow.flow_of(calls, States.read(calls, bundle).path, bundle.state_part())
        return _CHARTS[suffix](FlowChart(part), cut_off)

    topics = Topics.read(calls, bundle) if bundle.manifest.topics else None
    everyone = np.arange(len(calls))
    splits, missing_keys = changes.splits(calls, topics, by)
    return _template(Examples(calls, topics)).render(
        title=title,
        cut_off=cut_off,
        parts=bundle.manifest.parts,
        everyone=everyone,
        turn_count=calls.layout.lengths.sum(),
        call_seconds=reasons.Spread.of(calls.seconds, everyone),
        call_turns=reasons.Spread.of(calls.layout.lengths, everyone),
        days=np.unique(calls.days[calls.days > 0]).tolist(),
        undated=np.flatnonzero(calls.days == 0),
        trend=changes.trend(calls, topics, everyone),
        splits=splits,
        missing_keys=missing_keys,
        meta_keys=changes.meta_keys(calls),
        topics=topics,
        states=_on_states(calls, topics, bundle) if bundle.manifest.states else None,
        **(_on_topics(calls, topics, bundle) if topics else {}),
    )


def _on_topics(calls: Calls, topics: Topics, bundle: Bundle) -> dict[str, Any]:
    provenance = Provenance(bundle)
    return {
        "volumes": reasons.volumes(topics, np.arange(len(calls))),
        "without_topic": np.flatnonzero(topics.main < 0),
        "correction": correction.correction(calls, topics, provenance),
        "novelty": novelty(calls, topics),
        "sequences": reasons.sequences(calls, topics),
        "scoring": scoring(calls, topics, provenance),
    }


def _on_states(calls: Calls, topics: Topics | None, bundle: Bundle) -> dict[str, Any]:
    states, part = States.read(calls, bundle), bundle.state_part()
    return {
        "names": part.names,
        "views": flow.views(calls, states.path, part, topics),
        "portraits": flow.portraits(calls, states.path, part),
        "unusual": unusual.unusual_calls(calls, states),
        "own_words": unusual.own_words(calls, states.path),
        "surprise": states.surprises.mean(),
    }


def _template(examples: Examples) -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).with_name("templates"), THEME.parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    pages.filters |= {"number": "{:,.0f}".format, "percent": _percent, "clock": _clock, "day": _day}
    pages.filters |= {"shortened": shortened}
    pages.globals |= {"link": examples.link, "examples": examples, "UNFAMILIAR": UNFAMILIAR, "FAINTEST": FAINTEST}
    pages.globals |= {"LEAST_CALLS": changes.LEAST_CALLS, "LEAST_SAMPLE": correction.LEAST_SAMPLE}
    return pages.get_template("page.html")


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def _day(day: date | int) -> str:
    day = date.fromordinal(day) if isinstance(day, int) else day
    return f"{day.day} {day:%b %Y}"
