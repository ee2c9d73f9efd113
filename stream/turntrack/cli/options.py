"""The options that commands share, in groups."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from turntrack.core.errors import TurntrackError, require_extra
from turntrack.files.source import Source
from turntrack.intake.feeds import SHAPES, Feed
from turntrack.intake.preparation import Preparer
from turntrack.step import IDLE_SECONDS, Settings

if TYPE_CHECKING:
    from turntrack.kafka.connection import Connection
    from turntrack_training.corpus import Corpus

File = Annotated[Path, Argument(metavar="FILE", help="JSON Lines, CSV, TSV, xlsx, Parquet, a folder, or - for stdin.")]
Model = Annotated[
    Path | None, Option(envvar="TURNTRACK_MODEL", metavar="DIR", help="A bundle. [default: the shipped one]")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1)]
Host = Annotated[str, Option(envvar="TURNTRACK_HOST", help="The address to listen on.")]


def _repeated(name: str, metavar: str, text: str) -> Any:
    return Option(f"--{name}", metavar=metavar, help=f"{text} May be repeated. [env var: TURNTRACK_{name.upper()}S]")


def _listed(given: list[str] | None, variable: str) -> list[str]:
    """From the environment, one value or a JSON list. Splitting at spaces, as Typer would, breaks a pattern."""
    value = os.environ.get(variable, "")
    if given or not value:
        return given or []
    if not value.startswith('["'):
        return [value]
    try:
        return [str(item) for item in json.loads(value)]
    except ValueError:
        raise TurntrackError(f"{variable} starts like a JSON list, and is not one") from None


def pairs(items: Iterable[str], option: str) -> dict[str, str]:
    found = {}
    for item in items:
        name, _, value = item.partition("=")
        if not name.strip() or not value.strip():
            raise TurntrackError(f"{option} takes NAME=VALUE, not {item!r}")
        found[name.strip()] = value.strip()
    return found


@dataclass
class Shape:
    feed: Annotated[str, Option(envvar="TURNTRACK_FEED", help=f"The input's shape: {', '.join(SHAPES)}.")] = "turntrack"
    field: Annotated[list[str] | None, _repeated("field", "OURS=THEIRS", "A column or dotted path for a field.")] = None

    @property
    def paths(self) -> dict[str, str]:
        return pairs(_listed(self.field, "TURNTRACK_FIELDS"), "--field")

    def as_feed(self) -> Feed:
        return Feed(self.feed, self.paths)


@dataclass
class Reading(Shape):
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How a table's 01/02/2024 reads.")] = (
        None
    )

    def source(self, path: Path) -> Source:
        return Source(path, self.feed, self.paths, self.day_first)


@dataclass
class Preparing:
    speaker: Annotated[list[str] | None, _repeated("speaker", "NAME=ROLE", "A further name for a role.")] = None
    mask: Annotated[list[str] | None, _repeated("mask", "REGEX", "A further pattern to hide.")] = None

    @property
    def speakers(self) -> dict[str, str]:
        return pairs(_listed(self.speaker, "TURNTRACK_SPEAKERS"), "--speaker")

    @property
    def masks(self) -> list[str]:
        return _listed(self.mask, "TURNTRACK_MASKS")

    def preparer(self) -> Preparer:
        return Preparer(self.speakers, self.masks)


@dataclass
class Corpora(Preparing, Reading):
    def read(self, path: Path) -> "Corpus":
        require_extra("train", "sklearn", "this command")
        from turntrack_training.corpus import read_corpus

        return read_corpus(self.source(path), self.preparer())


@dataclass
class Tracking(Preparing):
    model: Model = None
    rules: Annotated[Path | None, Option(envvar="TURNTRACK_RULES", metavar="FILE", help="Alert rules, in TOML.")] = None
    idle_seconds: Annotated[float, Option(envvar="TURNTRACK_IDLE_SECONDS", help="The silence that ends a call.")] = (
        IDLE_SECONDS
    )
    text: Annotated[bool, Option(envvar="TURNTRACK_TEXT", help="Whether outputs carry any text.")] = True

    def settings(self) -> Settings:
        return Settings(self.model, self.rules, self.speakers, self.masks, self.idle_seconds, self.text)


@dataclass
class Kafka:
    broker: Annotated[
        str, Option(envvar="TURNTRACK_BROKER", metavar="HOST:PORT", help="One broker, or several with commas.")
    ]
    prefix: Annotated[str, Option(envvar="TURNTRACK_PREFIX", help="Names the topics and the group.")] = "dialogue"
    partitions: Annotated[int | None, Option(help="For new topics, if none of the prefix exists. [default: 8]")] = None

    def connection(self) -> "Connection":
        from turntrack.kafka.connection import Connection

        return Connection.to(self.broker, self.prefix, partitions=self.partitions)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter, which Typer sees as the options themselves."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flat += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {name: group(**{f.name: values.pop(f.name) for f in fields(group)}) for name, group in groups.items()}
        command(**values, **built)

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
