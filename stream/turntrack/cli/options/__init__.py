"""The options that commands share, in groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from turntrack.cli.options.groups import under
from turntrack.cli.options.preparing import Preparing
from turntrack.cli.options.reading import Reading
from turntrack.core.errors import TurntrackError, require_extra
from turntrack.files.source import Source
from turntrack.intake.calls import IDLE_SECONDS
from turntrack.intake.preparation import CountingPreparer
from turntrack.runtime.atomic import require_writable
from turntrack.step import Settings

if TYPE_CHECKING:
    from turntrack.kafka.client.connection import Connection
    from turntrack_training.corpus import Corpus

File = Annotated[
    Path, Argument(metavar="FILE", help="JSON, a table, captions, a text log, a folder of them, or - for stdin.")
]
Model = Annotated[
    Path | None, Option(envvar="TURNTRACK_MODEL", metavar="DIR", help="A bundle. [default: the shipped one]")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1)]
IdleSeconds = Annotated[
    float, under("Reading the input")(envvar="TURNTRACK_IDLE_SECONDS", help="The silence that ends a call.")
]
Host = Annotated[str, Option(envvar="TURNTRACK_HOST", help="The address to listen on.")]


def _writable(path: Path | None) -> Path | None:
    if path:
        require_writable(Path(path))
    return path


def output(metavar: str, text: str) -> Any:
    """The option for a file or folder to write, which is tried before any work is done."""
    return Option(metavar=metavar, help=text, callback=_writable)


@dataclass
class Corpora(Preparing, Reading):
    idle_seconds: IdleSeconds = IDLE_SECONDS

    def source(self, path: Path, speakers: Mapping[str, str] | None = None) -> Source:
        source = super().source(path, speakers or self.speakers)
        return replace(source, auto_roles=self.auto_roles, idle_seconds=self.idle_seconds)

    def read(self, path: Path, by: Sequence[str] = (), only_counted: bool = False) -> "Corpus":
        """`by` names further columns for `meta`. Turns that are `only_counted` come without their text."""
        require_extra("train", "sklearn", "this command")
        from turntrack_training.corpus import read_corpus

        source = replace(self.source(path), meta_columns=by)
        prepare = CountingPreparer(**self.preparer().settings) if only_counted else self.preparer()
        return read_corpus(source, prepare, idle_seconds=self.idle_seconds)


@dataclass
class Tracking(Preparing):
    model: Model = None
    rules: Annotated[Path | None, Option(envvar="TURNTRACK_RULES", metavar="FILE", help="Alert rules, in TOML.")] = None
    idle_seconds: IdleSeconds = IDLE_SECONDS
    text: Annotated[
        bool | None, Option(envvar="TURNTRACK_TEXT", help="Whether outputs carry any text. [default: text]")
    ] = None

    def __post_init__(self) -> None:
        self.inherit(self.model)

    def settings(self) -> Settings:
        return Settings(
            model=self.model,
            rules=self.rules,
            speakers=self.speakers,
            masks=self.masks,
            idle_seconds=self.idle_seconds,
            send_text=self.text is not False,
            privacy=self.privacy or self._inherited.privacy,
            cues=self.cues,
        )

    def live_settings(self) -> Settings:
        if self.auto_roles:
            raise TurntrackError("--speaker auto needs whole calls, so it is for files: give the roles as NAME=ROLE")
        return self.settings()

    def source(self, path: Path, reading: Reading) -> Source:
        source = reading.source(path, self.speakers)
        return replace(source, auto_roles=self.auto_roles, idle_seconds=self.idle_seconds)


@dataclass
class Kafka:
    broker: Annotated[
        str, Option(envvar="TURNTRACK_BROKER", metavar="HOST:PORT", help="One broker, or several with commas.")
    ]
    prefix: Annotated[str, Option(envvar="TURNTRACK_PREFIX", help="Names the topics and the group.")] = "dialogue"
    partitions: Annotated[int | None, Option(help="For new topics, if none of the prefix exists. [default: 8]")] = None

    def connection(self) -> "Connection":
        from turntrack.kafka.client.connection import Connection

        return Connection.to(self.broker, self.prefix, partitions=self.partitions)
