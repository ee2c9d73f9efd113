"""The options that say how input is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from turntrack.cli.options.groups import listed, pairs, repeated
from turntrack.files.source import Source
from turntrack.intake.feeds import SHAPES, Feed


@dataclass
class Shape:
    feed: Annotated[str, Option(envvar="TURNTRACK_FEED", help=f"The input's shape: {', '.join(SHAPES)}.")] = "turntrack"
    field: Annotated[list[str] | None, repeated("field", "OURS=THEIRS", "A column or dotted path for a field.")] = None

    @property
    def paths(self) -> dict[str, str]:
        return pairs(listed(self.field, "TURNTRACK_FIELDS"), "--field")

    def as_feed(self) -> Feed:
        return Feed(self.feed, self.paths)


@dataclass
class Reading(Shape):
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How a table's 01/02/2024 reads.")] = (
        None
    )

    def source(self, path: Path) -> Source:
        return Source(path, self.feed, self.paths, self.day_first)
