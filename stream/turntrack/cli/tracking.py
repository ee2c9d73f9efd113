"""`track`: recorded or piped events through the step."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Exit, Option

from turntrack.cli.options import File, Tracking, output
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.reading import Reading
from turntrack.core.updates import Update
from turntrack.files import stores
from turntrack.files.job import track_source
from turntrack.files.wide import writing_wide_rows
from turntrack.files.writers import Format, writing_updates
from turntrack.models.bundle import Bundle
from turntrack.rows.collector import RowCollector
from turntrack.rows.shapes import COLUMNS, RowKind


@with_groups
def track(
    file: File,
    tracking: Tracking,
    reading: Reading,
    out: Annotated[Path | None, output("FILE", "Write here, in the format of its ending.")] = None,
    output_format: Annotated[Format | None, Option("--format", help="[default: jsonl]")] = None,
    processes: Annotated[int, Option(min=1, max=256, help="Cores to use. The results are the same.")] = 1,
    rows: Annotated[RowKind | None, Option(help="Write a flat row for each of these, from the settled tags.")] = None,
) -> None:
    """Track a file's dialogues, and write the updates, or rows for a spreadsheet.

    A bad record is named on stderr and passed over; the exit status is then 1.
    """
    refused = 0
    if rows == RowKind.segments:
        Bundle(tracking.model).topic_part()  # says what is missing, where there would be no row at all
    with _writing(rows, out, output_format) if rows else writing_updates(out, output_format) as write:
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


@contextmanager
def _writing(kind: RowKind, out: Path | None, chosen: Format | None) -> Iterator[Callable[[bytes], object]]:
    """Yields a function that takes updates as JSON Lines."""
    decode = msgspec.json.Decoder(Update).decode
    with closing(RowCollector(kind)) as collector, writing_wide_rows(out, COLUMNS[kind], chosen) as write:
        yield lambda lines: write(collector.rows(map(decode, BytesIO(lines))))


COMMANDS = (track,)
