"""`track`: recorded or piped events through the step."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Exit, Option

from turntrack.cli.options import File, Tracking, output
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.llm import Llm
from turntrack.cli.options.reading import Reading
from turntrack.core.errors import TurntrackError
from turntrack.core.updates import Update
from turntrack.files import stores
from turntrack.files.job import track_source
from turntrack.files.wide import writing_wide_rows
from turntrack.files.writers import Format, writing_updates
from turntrack.models.bundle import Bundle
from turntrack.rows.collector import RowCollector
from turntrack.rows.shapes import COLUMNS, Row, RowKind

if TYPE_CHECKING:
    from turntrack.llm.client import LanguageModel

Write = Callable[[bytes], object]  # takes updates as JSON Lines
_decode = msgspec.json.Decoder(Update).decode


@with_groups
def track(
    file: File,
    tracking: Tracking,
    reading: Reading,
    llm: Llm,
    out: Annotated[Path | None, output("FILE", "Write here, in the format of its ending.")] = None,
    output_format: Annotated[Format | None, Option("--format", help="[default: jsonl]")] = None,
    processes: Annotated[int, Option(min=1, max=256, help="Cores to use. The results are the same.")] = 1,
    rows: Annotated[RowKind | None, Option(help="Write a flat row for each of these, from the settled tags.")] = None,
) -> None:
    """Track a file's dialogues, and write the updates, or rows for a spreadsheet.

    A bad record is named on stderr and passed over; the exit status is then 1.
    """
    refused, model = 0, llm.model()
    if model and rows != RowKind.calls:
        raise TurntrackError("--llm writes a summary of each call, so it needs --rows calls")
    if rows == RowKind.segments:
        Bundle(tracking.model).topic_part()  # says what is missing, where there would be no row at all
    with _writing(rows, model, out, output_format) as write:
        for lines, problems in _tracked(file, tracking, reading, processes):
            write(lines)
            refused += len(problems)
            for problem in problems:
                print(f"turntrack: {problem}", file=sys.stderr)
    if refused:
        raise Exit(1)


def _tracked(file: Path, tracking: Tracking, reading: Reading, processes: int) -> Iterable[tuple[bytes, list[str]]]:
    """A store gives the updates of its live run, with their alerts, unless an option asks to track it afresh."""
    if stores.is_store(file) and tracking == Tracking() and not tracking.masks:
        return ((lines, []) for lines in stores.live_updates(file))
    return track_source(tracking.source(file, reading), tracking.settings(), processes)


def _writing(
    kind: RowKind | None, model: "LanguageModel | None", out: Path | None, chosen: Format | None
) -> AbstractContextManager[Write]:
    if model:
        return _writing_summaries(model, out, chosen)
    return _writing_rows(kind, out, chosen) if kind else writing_updates(out, chosen)


@contextmanager
def _writing_rows(kind: RowKind, out: Path | None, chosen: Format | None) -> Iterator[Write]:
    with closing(RowCollector(kind)) as collector, writing_wide_rows(out, COLUMNS[kind], chosen) as write:
        yield lambda lines: write(collector.rows(map(_decode, BytesIO(lines))))


@contextmanager
def _writing_summaries(model: "LanguageModel", out: Path | None, chosen: Format | None) -> Iterator[Write]:
    """Call rows, each with what the language model writes from the rows of that call's turns."""
    from turntrack.llm.summaries import SUMMARY_COLUMNS, summarised

    def ended(lines: bytes) -> Iterator[tuple[Row, list[Row]]]:
        for update in map(_decode, BytesIO(lines)):
            said = list(turns.rows([update]))
            yield from ((row, said) for row in calls.rows([update]))

    with (
        closing(RowCollector(RowKind.calls)) as calls,
        closing(RowCollector(RowKind.turns)) as turns,
        writing_wide_rows(out, {**COLUMNS[RowKind.calls], **SUMMARY_COLUMNS}, chosen) as write,
    ):
        yield lambda lines: write(summarised(model, ended(lines)))
