"""The commands that run live: `demo`, `worker`, `monitor` and `replay`."""

import asyncio
import logging
import os
import sys
from typing import Annotated

from typer import Exit, Option

from turntrack.cli.options import File, Host, Kafka, Model, Reading, Shape, Tracking, with_groups
from turntrack.files.source import read_events
from turntrack.intake.pacing import schedule, with_ends
from turntrack.models.bundle import Bundle
from turntrack.step import IDLE_SECONDS

log = logging.getLogger(__name__)
Port = Annotated[int, Option(envvar="TURNTRACK_PORT", min=0, max=65535)]


def demo(
    port: Port = 8600,
    browser: Annotated[bool, Option(help="Whether to open the page.")] = True,
    speed: Annotated[float, Option(min=0.1, max=1000, help="Times the calls' own pace.")] = 3,
) -> None:
    """Watch the sample calls on the monitor page, and type your own turns. Needs no broker."""
    from turntrack.monitor.demo import run_demo

    asyncio.run(run_demo(port, browser, speed))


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
    from turntrack.kafka.processes import run_workers

    raise Exit(run_workers(kafka.connection(), tracking.settings(), shape.as_feed(), host, port, processes))


@with_groups
def monitor(
    kafka: Kafka,
    model: Model = None,
    port: Port = 8600,
    host: Host = "127.0.0.1",
    idle_seconds: Annotated[
        float, Option(envvar="TURNTRACK_IDLE_SECONDS", min=1, help="As the workers have it.")
    ] = IDLE_SECONDS,
) -> None:
    """Serve the supervisor's page. Any address but loopback needs a token in TURNTRACK_TOKEN."""
    from turntrack.monitor.live import run_monitor

    token = os.environ.get("TURNTRACK_TOKEN")
    asyncio.run(run_monitor(kafka.connection(), Bundle(model).manifest, host, port, token, idle_seconds))


@with_groups
def replay(
    file: File,
    kafka: Kafka,
    reading: Reading,
    speed: Annotated[float, Option(min=0, help="Times the calls' own pace. 0 sends all at once.")] = 0,
    calls: Annotated[int, Option(min=1, help="How many calls run at once, with --speed.")] = 20,
    end: Annotated[bool, Option(help="Whether to send an end event after each call.")] = True,
) -> None:
    """Send a file's dialogues to Kafka.

    A bad record is named on stderr and passed over; the exit status is then 1.
    """
    from turntrack.kafka import replay as sender

    connection = kafka.connection()
    events, problems = read_events(reading.source(file))
    for problem in problems:
        print(f"turntrack: {problem}", file=sys.stderr)
    events = list(with_ends(events)) if end else events
    timed = [(at / speed, event) for at, event in schedule(events, calls)] if speed else [(0.0, e) for e in events]
    asyncio.run(sender.replay(connection, timed))
    log.info("sent %d events to %s", len(events), connection.topic("utterances"))
    if problems:
        raise Exit(1)


COMMANDS = (demo, worker, monitor, replay)
