"""The commands that describe recorded calls."""

from pathlib import Path
from typing import Annotated

from typer import Option

from turntrack.alerts.rules import read_rules
from turntrack.charts.flowchart import CUT_OFF
from turntrack.cli.options import Corpora, File, Model, output
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.judging import Judging
from turntrack.core.errors import require_extra
from turntrack.models.bundle import Bundle
from turntrack.runtime.garbage import collect_rarely


@with_groups
def report(
    file: File,
    out: Annotated[Path, output("FILE", "A page (.html), or the flow chart alone (.dot, .mmd, .svg).")],
    corpora: Corpora,
    model: Model = None,
    cut_off: Annotated[
        float, Option(min=0, max=1, help="The least probability of a drawn transition, off the main route.")
    ] = CUT_OFF,
    by: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A column or key of meta to split by. May be repeated. [default: agent and queue]"),
    ] = None,
    since: Annotated[
        str | None, Option(metavar="YYYY-MM-DD", help="Set the calls from this date on against those before.")
    ] = None,
    *,
    judging: Judging,
) -> None:
    """Show why people call, how long it takes, what changed, what is new, and how calls run and went."""
    require_extra("train", "sklearn", "this command")
    from turntrack_training.reporting.page import as_date, check_ending
    from turntrack_training.reporting.page import report as write_report

    check_ending(out.suffix.lower())  # these before a large file is read
    first_day = as_date(since)
    if judging.rules:
        read_rules(judging.rules, Bundle(model).manifest)
    collect_rarely()
    corpora.inherit(model)
    write_report(
        corpora.read(file, judging.columns(by)),
        out,
        model=model,
        by=by or (),
        cut_off=cut_off,
        title=file.name,
        since=first_day,
        prepare=corpora.preparer(),
        **judging.choices,
    )
