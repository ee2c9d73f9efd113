"""All commands, as one program. Only the command that is run is imported, so `--help` imports none."""

import gc
import signal
from importlib import import_module
from typing import Any

from typer import Typer
from typer.core import TyperGroup
from typer.main import get_group

from turntrack.cli.help import OptionsByHeading
from turntrack.runtime.interrupts import on_interrupt

# Under each heading of `--help`: a command, the module of this package that has its function, and its summary.
JOBS = {
    "Try it": [
        ("demo", "live", "Watch sample calls on the wallboard, and type your own turns."),
        ("samples", "data", "Copy the sample calls, rules and signals into a folder."),
        ("track", "tracking", "Track the calls in a file, and write updates or rows."),
    ],
    "Learn from your calls": [
        ("learn", "learning", "Find your calls' topics and states, and train a bundle."),
        ("review", "review", "Check the proposed tags, or teach signals, on a local page."),
        ("report", "analysis", "Show why people call, and how their calls went."),
        ("restore", "learning", "Go back to the bundle that `learn` last replaced."),
    ],
    "Watch live calls": [
        ("serve", "live", "Track events that come by HTTP, and show the wallboard."),
        ("backtest", "rules", "Try alert rules on recorded calls."),
    ],
    "Hear calls": [
        ("transcribe", "audio", "Turn recordings into masked turns, ready for `learn`."),
        ("listen", "audio", "Recognise live calls, and send their turns on."),
    ],
    "Run it on Kafka": [
        ("worker", "live", "Track the utterances that arrive on Kafka."),
        ("monitor", "live", "Show the wallboard from the workers' updates."),
        ("replay", "live", "Send the calls in a file to Kafka."),
        ("export", "data", "Write what a Kafka topic holds to a file, masked."),
        ("schema", "data", "Print the JSON Schema of the event, or of an update."),
    ],
    "Train step by step": [
        ("discover", "labels", "Find the topics of calls that have no labels."),
        ("propose", "labels", "Propose a tag for each turn, from a topics file."),
        ("check", "data", "Check a corpus before training."),
        ("train", "models", "Train topics, states or signals into a bundle."),
        ("evaluate", "models", "Score a bundle on labelled calls."),
        ("compare", "models", "Train several kinds of model, and compare their scores."),
        ("states", "models", "List a bundle's states, or rename them."),
    ],
}
_MODULES = {name: module for commands in JOBS.values() for name, module, _ in commands}


class _CommandsByJob(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = dict.fromkeys(_MODULES, self)  # Typer reads only the names here, to correct a typing slip

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _MODULES:
            return None
        command, holder = _imported(cmd_name), Typer(rich_markup_mode=None)
        if isinstance(command, Typer):
            holder.add_typer(command, name=cmd_name)
        else:
            holder.command(cmd_name, cls=OptionsByHeading)(command)
        return get_group(holder).commands[cmd_name]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name, summary) for name, _, summary in commands])


def _imported(command: str) -> Any:
    gc.disable()  # imports make many objects and little garbage
    try:
        with on_interrupt(signal.SIG_DFL):  # nothing needs clearing away yet, and a library would print a traceback
            return getattr(import_module(f"{__package__}.{_MODULES[command]}"), command)
    finally:
        gc.freeze()
        gc.enable()


app = Typer(
    cls=_CommandsByJob,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # a usage error stays one plain line
)


@app.callback()
def turntrack() -> None:
    """Topic tags and latent states for every utterance of a live conversation."""
