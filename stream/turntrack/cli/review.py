"""The command with which a person checks a machine's tags, or teaches it signals."""

import asyncio
import logging
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from turntrack.cli.labels import Encoder
from turntrack.cli.options import Corpora, IdleSeconds
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.preparing import Preparing
from turntrack.cli.options.reading import Reading
from turntrack.core.errors import TurntrackError, require_extra
from turntrack.intake.calls import IDLE_SECONDS
from turntrack.models.bundle import MANIFEST, locate
from turntrack.runtime.atomic import require_writable
from turntrack.runtime.garbage import collect_rarely

if TYPE_CHECKING:
    from turntrack_training.review.server import DecisionServer

log = logging.getLogger(__name__)


@with_groups
def review(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE", help="From `discover` or `propose`; decisions are saved in it. With --signals, any calls."
        ),
    ],
    reading: Reading,
    preparing: Preparing,
    sample: Annotated[int, Option(min=1, help="How many calls, or turns, to draw at random to measure by.")] = 30,
    port: Annotated[int, Option(envvar="TURNTRACK_PORT", min=0, max=65535, help="0 takes a free one.")] = 8610,
    browser: Annotated[bool, Option(help="Whether to open the page.")] = True,
    idle_seconds: IdleSeconds = IDLE_SECONDS,
    signals: Annotated[
        Path | None, Option(metavar="FILE", help="Teach and check these signals instead. Answers are saved in it.")
    ] = None,
    encoder: Encoder = None,
) -> None:
    """Check proposed tags on a local page, call by call, and learn how accurate they are. Or teach signals."""
    require_extra("train", "scipy", "this command")
    if not signals and (encoder or preparing.speaker or preparing.mask):
        raise TurntrackError("--encoder, --speaker and --mask are for a review of --signals")
    if (signals or file).is_file():  # its decisions could not be saved
        require_writable(signals or file)
    from turntrack_training.review.server import run_review

    collect_rarely()
    log.info("reading %s", file)
    corpora = Corpora(**asdict(reading), **asdict(preparing), idle_seconds=idle_seconds)
    # A label file that `learn` made lies in the folder of its bundle.
    out = file.parent if (locate(file.parent) / MANIFEST).is_file() else Path("model")
    arguments = [str(file), "--out", str(out), *_as_options(corpora)]
    server: DecisionServer[Any]
    if signals:
        arguments += ["--signals", str(signals), *(["--encoder", encoder] if encoder else [])]
        corpora.inherit(out)  # as the next command will
        server = _signal_server(file, corpora, signals, encoder, sample, ["train", "signals", *arguments])
    else:
        server = _tag_server(file, corpora, sample, ["learn", *arguments])
    asyncio.run(run_review(server, port, browser))


def _tag_server(file: Path, corpora: Corpora, sample: int, next_command: list[str]) -> "DecisionServer[Any]":
    from turntrack_training.labels.file.label_file import LabelFile
    from turntrack_training.review.decisions import Review
    from turntrack_training.review.web import ReviewServer

    labels = LabelFile(corpora.source(file), corpora.idle_seconds, skim=True)
    return ReviewServer(Review(labels, sample), shlex.join(["turntrack", *next_command]))


def _signal_server(
    file: Path, corpora: Corpora, path: Path, encoder: str | None, sample: int, next_command: list[str]
) -> "DecisionServer[Any]":
    from turntrack_training.signals.file import read_signals
    from turntrack_training.signals.review.questions import SignalReview
    from turntrack_training.signals.review.web import SignalServer

    read_signals(path)  # a mistake in it should not wait for the calls to be read
    signals = SignalReview(path, corpora.read(file), sample, corpora.preparer(), encoder)
    return SignalServer(signals, shlex.join(["turntrack", *next_command]))


def _as_options(corpora: Corpora) -> Iterator[str]:
    """The options with which the next command reads the calls as this one does."""
    defaults = asdict(Corpora())
    for name, value in asdict(corpora).items():
        if value == defaults[name] or value == []:
            continue
        option = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            yield "--month-first" if name == "day_first" and not value else option
        else:
            for each in value if isinstance(value, list) else [value]:
                yield from (option, str(each))
