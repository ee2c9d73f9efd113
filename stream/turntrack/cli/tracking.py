"""`track`: recorded or piped events through the step."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from turntrack.cli.options import File, Reading, Tracking, with_groups
from turntrack.files.job import track_source
from turntrack.files.writers import Format, writing_updates


@with_groups
def track(
    file: File,
    tracking: Tracking,
    reading: Reading,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here, in the format of its ending.")] = None,
    output_format: Annotated[Format | None, Option("--format", help="[default: jsonl]")] = None,
    processes: Annotated[int, Option(min=1, max=256, help="Cores to use. The results are the same.")] = 1,
) -> None:
    """Track a file's dialogues, and write the updates.

    A bad record is named on stderr and passed over; the exit status is then 1.
    """
    refused = 0
    with writing_updates(out, output_format) as write:
        for lines, problems in track_source(reading.source(file), tracking.settings(), processes):
            write(lines)
            refused += len(problems)
            for problem in problems:
                print(f"turntrack: {problem}", file=sys.stderr)
    if refused:
        raise Exit(1)


COMMANDS = (track,)
