"""The report as one HTML file that needs nothing else, or its flow chart alone."""

from pathlib import Path

import jinja2

from turntrack.charts.flowchart import FAINTEST, THEME, FlowChart
from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import Bundle
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.report.findings import about_states, about_topics

_CHARTS = {".svg": FlowChart.svg, ".dot": FlowChart.dot, ".gv": FlowChart.dot, ".mmd": FlowChart.mermaid}


def render(corpus: Corpus, bundle: Bundle, suffix: str, cut_off: float, title: str) -> str:
    if suffix in _CHARTS:
        return _CHARTS[suffix](FlowChart(about_states(corpus, bundle)["part"]), cut_off)
    if suffix not in (".html", ".htm"):
        raise TurntrackError(f"--out must end in .html, or for the flow chart alone in {', '.join(_CHARTS)}")
    states = about_states(corpus, bundle) if bundle.manifest.states else None
    loader = jinja2.FileSystemLoader([Path(__file__).parent, THEME.parent])
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return pages.get_template("page.html").render(
        title=title,
        calls=len(corpus),
        turns=len(utterances_of(corpus)),
        parts=bundle.manifest.parts,
        states=states,
        chart=states and FlowChart(states["part"]),
        cut_off=cut_off,
        faintest=FAINTEST,
        topics=about_topics(corpus, bundle) if bundle.manifest.topics else None,
    )
