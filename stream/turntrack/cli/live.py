"""The commands that run live: `demo`, `serve`, `worker`, `monitor` and `replay`."""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from turntrack.cli.options import File, Host, IdleSeconds, Kafka, Model, Tracking
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.notifying import Notify
from turntrack.cli.options.reading import Reading, Shape
from turntrack.core.errors import TurntrackError
from turntrack.core.events import Event
from turntrack.files.source import Source, read_events
from turntrack.history.database import KEEP_DAYS
from turntrack.history.store import Storing
from turntrack.intake.calls import IDLE_SECONDS, with_own_ids
from turntrack.intake.pacing import schedule, with_ends
from turntrack.models.bundle import Bundle
from turntrack.runtime.exits import explaining_exit
from turntrack_models import SAMPLE_RULES

log = logging.getLogger(__name__)
Port = Annotated[int, Option(envvar="TURNTRACK_PORT", min=0, max=65535)]
StoreFile = Annotated[
    Path | None, Option("--store", envvar="TURNTRACK_STORE", metavar="FILE.db", help="Keep the calls in this file.")
]
KeepDays = Annotated[
    float | None,
    Option(
        envvar="TURNTRACK_KEEP_DAYS",
        metavar="N",
        help=f"Delete calls older than this. The store remembers it. [default: {KEEP_DAYS:g} for a new store]",
    ),
]


@with_groups
def serve(
    tracking: Tracking,
    shape: Shape,
    port: Port = 8600,
    host: Host = "127.0.0.1",
    max_calls: Annotated[
        int, Option(envvar="TURNTRACK_MAX_CALLS", min=1, help="How many calls may be open at once.")
    ] = 25_000,
    store: StoreFile = None,
    keep_days: KeepDays = None,
    *,
    notify: Notify,
) -> None:
    """Track the events posted to /api/events, and show them on the wallboard. Needs no broker.

    Without --store, calls do not outlive the process. Any address but loopback needs a token in TURNTRACK_TOKEN.
    With --feed twilio, give Twilio's auth token in TURNTRACK_TWILIO_TOKEN to have its signatures checked.
    """
    from turntrack.monitor.local import LocalSource, run_server
    from turntrack.runtime.twilio import TwilioSignatures

    twilio_token = os.environ.get("TURNTRACK_TWILIO_TOKEN")
    if twilio_token and shape.feed != "twilio":
        raise TurntrackError("TURNTRACK_TWILIO_TOKEN is set, and goes with --feed twilio")
    signatures = TwilioSignatures(twilio_token, notify.public_url) if twilio_token else None
    storing = Storing(store, keep_days, tracking.text) if store else None
    source = LocalSource(tracking.live_settings(), shape.as_feed(), max_calls, storing, notify.notifying(), signatures)
    with explaining_exit():
        asyncio.run(run_server(source, host, port, os.environ.get("TURNTRACK_TOKEN")))


@with_groups
def demo(
    port: Port = 8600,
    browser: Annotated[bool, Option(help="Whether to open the page.")] = True,
    speed: Annotated[float, Option(min=0.1, max=1000, help="Times the calls' own pace.")] = 3,
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="Calls to play. [default: the samples]")] = None,
    *,
    tracking: Tracking,
    reading: Reading,
) -> None:
    """Watch recorded calls on the wallboard, and type your own turns. Needs no broker.

    The sample rules apply, unless you give --rules or a --model, whose topics they would not know.
    """
    from turntrack.monitor.demo import run_demo

    events = _read(tracking.source(file, reading), tracking.idle_seconds)[0] if file else None
    if events == []:
        raise TurntrackError(f"{file} holds no call to play")
    if not tracking.rules and not tracking.model:
        tracking.rules = SAMPLE_RULES
    asyncio.run(run_demo(port, browser, speed, events, tracking.settings()))


@with_groups
def worker(
    kafka: Kafka,
    tracking: Tracking,
    shape: Shape,
    port: Annotated[
        int | None, Option(envvar="TURNTRACK_PORT", min=1, max=65535, help="For probes and metrics.")
    ] = None,
    host: Host = "127.0.0.1",
    processes: Annotated[
        int, Option(envvar="TURNTRACK_PROCESSES", min=1, max=256, help="Workers to run, each on the next port.")
    ] = 1,
) -> None:
    """Track the utterances that arrive on Kafka."""
    from turntrack.kafka.worker.processes import run_workers

    raise Exit(run_workers(kafka.connection(), tracking.live_settings(), shape.as_feed(), host, port, processes))


@with_groups
def monitor(
    kafka: Kafka,
    shape: Shape,
    model: Model = None,
    port: Port = 8600,
    host: Host = "127.0.0.1",
    idle_seconds: Annotated[
        float, Option(envvar="TURNTRACK_IDLE_SECONDS", min=1, help="As the workers have it.")
    ] = IDLE_SECONDS,
    store: StoreFile = None,
    keep_days: KeepDays = None,
    text: Annotated[
        bool | None, Option(envvar="TURNTRACK_TEXT", help="Whether the store keeps any text. The store remembers it.")
    ] = None,
    *,
    notify: Notify,
) -> None:
    """Serve the supervisor's page. Any address but loopback needs a token in TURNTRACK_TOKEN."""
    from turntrack.monitor.kafka.live import run_monitor

    token = os.environ.get("TURNTRACK_TOKEN")
    storing = Storing(store, keep_days, text) if store else None
    connection, manifest = kafka.connection(), Bundle(model).manifest
    feed, notifying = shape.as_feed(), notify.notifying()
    with explaining_exit():
        asyncio.run(run_monitor(connection, manifest, host, port, token, idle_seconds, feed, storing, notifying))


@with_groups
def replay(
    file: File,
    kafka: Kafka,
    reading: Reading,
    speed: Annotated[float, Option(min=0, help="Times the calls' own pace. 0 sends all at once.")] = 0,
    calls: Annotated[int, Option(min=1, help="How many calls run at once, with --speed.")] = 20,
    end: Annotated[bool, Option(help="Whether to send an end event after each call.")] = True,
    idle_seconds: IdleSeconds = IDLE_SECONDS,
) -> None:
    """Send a file's dialogues to Kafka.

    A bad record is named on stderr and passed over; the exit status is then 1.
    """
    from turntrack.kafka import replay as sender

    connection = kafka.connection()
    events, problems = _read(reading.source(file), idle_seconds)
    events = list(with_ends(events)) if end else events
    timed = [(at / speed, event) for at, event in schedule(events, calls)] if speed else [(0.0, e) for e in events]
    asyncio.run(sender.replay(connection, timed))
    log.info("sent %d events to %s", len(events), connection.topic("utterances"))
    if problems:
        raise Exit(1)


def _read(source: Source, idle_seconds: float) -> tuple[list[Event], list[str]]:
    events, problems = read_events(source)
    for problem in problems:
        print(f"turntrack: {problem}", file=sys.stderr)
    return list(with_own_ids(events, idle_seconds)), problems
