"""The commands that describe recorded calls."""

from pathlib import Path
from typing import Annotated

from typer import Option

from turntrack.cli.options import Corpora, File, Model, with_groups
from turntrack.models.bundle import Bundle
from turntrack.runtime.atomic import replacing


@with_groups
def report(
    file: File,
    out: Annotated[Path, Option(metavar="FILE", help="A page (.html), or the flow chart alone (.dot, .mmd, .svg).")],
    corpora: Corpora,
    model: Model = None,
    cut_off: Annotated[float, Option(min=0, max=1, help="The least probability of a drawn transition.")] = 0.1,
) -> None:
    """Show how the calls in a file run: a flow chart, the states, the topics and the most unusual calls."""
    corpus = corpora.read(file)
    from turntrack_training.report.page import render

    content = render(corpus, Bundle(model), out.suffix.lower(), cut_off, file.name)
    with replacing(out) as draft:
        draft.write_text(content, encoding="utf-8")


COMMANDS = (report,)
