"""The commands that get dialogues ready for training."""

import json
import logging
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Exit, Option

from turntrack.cli import tables
from turntrack.cli.options import Corpora, File, IdleSeconds, Json, Kafka, output
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.preparing import Preparing
from turntrack.cli.options.reading import Shape
from turntrack.core import updates
from turntrack.core.errors import TurntrackError
from turntrack.core.event_schema import event_schema
from turntrack.core.events import Event
from turntrack.files.wide import writing_wide_rows
from turntrack.files.writers import TRAINING_COLUMNS, writing_rows
from turntrack.intake.calls import IDLE_SECONDS
from turntrack.rows.shapes import COLUMNS, RowKind
from turntrack.runtime.garbage import collect_rarely
from turntrack_models import SAMPLE_CALLS, SAMPLE_RULES, SAMPLE_SIGNALS

log = logging.getLogger(__name__)
Out = Annotated[Path, output("FILE", "Ends in .jsonl, .csv, .tsv or .parquet.")]
SCHEMAS: dict[str, Any] = {
    "event": Event,
    "topic": updates.TopicUpdate,
    "state": updates.StateUpdate,
    "session": updates.Summary,
    "alert": updates.Alert,
    "dead-letter": updates.DeadLetter,
}


class Exported(StrEnum):
    utterances = "utterances"
    topics = "topics"
    states = "states"
    sessions = "sessions"


@with_groups
def check(
    file: File,
    corpora: Corpora,
    dev: Annotated[Path | None, Option(metavar="FILE")] = None,
    test: Annotated[Path | None, Option(metavar="FILE")] = None,
    as_json: Json = False,
) -> None:
    """Check a corpus before training. The exit status is 1 for broken BIO, or sessions shared between files."""
    collect_rarely()
    paths = {name: path for name, path in {"train": file, "dev": dev, "test": test}.items() if path}
    # Several files are compared by their masked words, since one may be a masked export of the other.
    files = {name: corpora.read(path, only_counted=len(paths) == 1) for name, path in paths.items()}
    from turntrack_training.checks import check_corpora

    results = check_corpora(files)
    tables.show(results, as_json, tables.findings)
    if results["errors"]:
        raise Exit(1)


@with_groups
def export(
    kafka: Kafka,
    out: Out,
    shape: Shape,
    preparing: Preparing,
    topic: Annotated[
        Exported, Option(help="From topics, the turns come with the model's tags. From sessions, each row is a call.")
    ] = Exported.utterances,
    idle_seconds: IdleSeconds = IDLE_SECONDS,
) -> None:
    """Write what a Kafka topic holds to a file, masked: turns for training, or a row for each call."""
    import asyncio

    from turntrack.kafka import export as exporter

    if topic == Exported.sessions:
        with writing_wide_rows(out, COLUMNS[RowKind.calls]) as write_calls:
            count = asyncio.run(exporter.export_calls(kafka.connection(), write_calls))
        log.info("wrote %d calls to %s", count, out)
        return
    with writing_rows(out, {**TRAINING_COLUMNS, "timestamp": datetime}) as write:
        rows = asyncio.run(
            exporter.export(kafka.connection(), topic, shape.as_feed(), preparing.preparer(), idle_seconds)
        )
        write(rows)
    log.info("wrote %d turns to %s", len(rows), out)


def samples(folder: Annotated[Path, Argument(metavar="[DIR]")] = Path()) -> None:
    """Copy the model-written sample calls, rules and signals, to try the other commands on."""
    copies = {folder / sample.name: sample.read_bytes() for sample in (SAMPLE_CALLS, SAMPLE_RULES, SAMPLE_SIGNALS)}
    if taken := [copy for copy, content in copies.items() if copy.exists() and copy.read_bytes() != content]:
        raise TurntrackError(f"{taken[0]} exists already: name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for copy, content in copies.items():
        copy.write_bytes(content)
        log.info("wrote %s", copy)


def schema(name: Annotated[str, Argument(help=", ".join(SCHEMAS))]) -> None:
    """Print the JSON Schema of the event, or of an update."""
    if name not in SCHEMAS:
        raise TurntrackError(f"there is no schema {name!r}: choose from {', '.join(SCHEMAS)}")
    document = event_schema() if name == "event" else msgspec.json.schema(SCHEMAS[name])
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | document, indent=1))


COMMANDS = (check, export, samples, schema)
