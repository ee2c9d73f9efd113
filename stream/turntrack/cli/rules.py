"""`backtest`: alert rules tried on recorded calls."""

import sys

import msgspec
from typer import Exit

from turntrack.alerts.backtest import Backtest
from turntrack.alerts.rules import read_rules, unchecked_signals
from turntrack.cli import tables
from turntrack.cli.options import File, Json, Tracking
from turntrack.cli.options.groups import with_groups
from turntrack.cli.options.reading import Reading
from turntrack.core.errors import TurntrackError
from turntrack.core.updates import Update
from turntrack.files.job import track_source
from turntrack.models.bundle import Bundle


@with_groups
def backtest(file: File, tracking: Tracking, reading: Reading, as_json: Json = False) -> None:
    """Show on which of a file's calls each rule fires, before the rules go live.

    A bad record is named on stderr and passed over; the exit status is then 1.
    """
    if tracking.rules is None:
        raise TurntrackError("name the rules to try, with --rules FILE")
    manifest = Bundle(tracking.model).manifest
    rules = read_rules(tracking.rules, manifest)
    tally = Backtest([rule.name for rule in rules], [rule.name for rule in rules if unchecked_signals(rule, manifest)])
    decode_lines, refused = msgspec.json.Decoder(Update).decode_lines, False
    for lines, problems in track_source(tracking.source(file, reading), tracking.settings()):
        for update in decode_lines(lines):
            tally.add(update)
        for problem in problems:
            refused = True
            print(f"turntrack: {problem}", file=sys.stderr)
    tables.show(tally.results(), as_json, tables.backtest)
    if refused:
        raise Exit(1)
