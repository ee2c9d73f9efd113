"""The options that say how input is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from turntrack.cli.options.groups import listed, pairs, repeated, under
from turntrack.files.contents import UTF_8
from turntrack.files.entries import TimeUnit
from turntrack.files.source import Source
from turntrack.intake.feeds import SHAPES, Feed

_option = under("Reading the input")
Fields = Annotated[list[str] | None, repeated("field", "OURS=THEIRS", "A column or dotted path for a field.", _option)]
DayFirst = Annotated[bool | None, _option("--day-first/--month-first", help="How 01/02/2024 reads.")]
Encoding = Annotated[str, _option(metavar="NAME", help="Of text files, such as cp1252 or utf-16.")]


@dataclass
class Shape:
    feed: Annotated[str, _option(envvar="TURNTRACK_FEED", help=f"The input's shape: {', '.join(SHAPES)}.")] = (
        "turntrack"
    )
    field: Fields = None

    @property
    def paths(self) -> dict[str, str]:
        return pairs(listed(self.field, "TURNTRACK_FIELDS"), "--field")

    def as_feed(self) -> Feed:
        return Feed(self.feed, self.paths)


@dataclass
class Reading(Shape):
    day_first: DayFirst = None
    encoding: Encoding = UTF_8
    time_unit: Annotated[TimeUnit | None, _option(help="Of times that count from the start of the call.")] = None

    def source(self, path: Path, speakers: Mapping[str, str] | None = None) -> Source:
        return Source(path, self.feed, self.paths, self.day_first, self.encoding, self.time_unit, speakers or {})
