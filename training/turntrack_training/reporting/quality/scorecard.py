"""Each rule's and signal's share of the calls that it applies to, in all and by group."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.chance import FALSE_ALARMS, LEAST_CALLS, Gap, gaps
from turntrack_training.reporting.changes import MOST_PERIODS, mondays
from turntrack_training.reporting.groups import MOST_GROUPS, Split
from turntrack_training.reporting.quality.checks import Check
from turntrack_training.reporting.stints import Stints
from turntrack_training.scoring.intervals import share_interval

MAIN_TOPIC = "main topic"
MOST_SHARES = 4000  # listed on one page, besides those that stand out
_LEAST_LISTED = 4
_LEAST_TESTED = 10  # calls; so small a group of people is not named, but nor may it set what is usual


class Grouping(NamedTuple):
    """One way to divide the calls. Its arrays have a row for each call, or for each stint if it has `stints`."""

    key: str
    names: Sequence[str | date]  # those that matter most come first
    group_of: Array  # one past the last group for a row that is in none
    strata: Array  # within which its groups are compared
    stints: Stints | None = None
    least_named: int = LEAST_CALLS

    def rows_of(self, check: Check) -> tuple[Array, Array]:
        """The rows that a check applies to, and those that have it. A turn counts for the agent of its time."""
        if self.stints is None:
            return check.applies, check.has
        calls, turns = self.stints.calls, check.marks.turns
        return check.applies[calls], self.stints.with_any(turns) if len(turns) else check.has[calls]

    def calls_of(self, rows: Array) -> Array:
        return self.stints.calls[rows] if self.stints else rows


class Share(NamedTuple):
    calls: Array  # that the check applies to
    hits: Array
    low: float
    high: float

    @classmethod
    def of(cls, calls: Array, has: Array) -> "Share":
        return cls(calls, calls[has], *share_interval(has, np.ones(len(calls))))

    @property
    def share(self) -> float:
        return len(self.hits) / max(1, len(self.calls))


class Cell(NamedTuple):
    name: str | date
    share: Share
    gap: Gap | None  # where it differs from the other calls by more than chance


class Breakdown(NamedTuple):
    key: str
    cells: list[Cell]  # by name or date, so that their order ranks nobody
    unlisted: int
    is_compared: bool


class Outlier(NamedTuple):
    key: str
    name: str | date
    gap: Gap

    @property
    def is_topic(self) -> bool:
        return self.key == MAIN_TOPIC


class Score(NamedTuple):
    check: Check
    share: Share
    breakdowns: list[Breakdown]

    @property
    def outliers(self) -> list[Outlier]:
        """The groups that stand out, the largest gap first."""
        found = [Outlier(each.key, name, gap) for each in self.breakdowns for name, _, gap in each.cells if gap]
        return sorted(found, key=lambda outlier: -outlier.gap.size)


def scores(checks: list[Check], groupings: list[Grouping]) -> list[Score]:
    tested = [[_tested(check, grouping) for grouping in groupings] for check in checks]
    # Every comparison on the scorecard shares the chance of a false alarm.
    level = FALSE_ALARMS / max(1, sum(len(groups) for by_grouping in tested for groups in by_grouping))
    most = _most_listed([len(grouping.names) for grouping in groupings], MOST_SHARES // max(1, len(checks)))
    return [
        Score(
            check,
            Share.of(np.flatnonzero(check.applies), check.has[check.applies]),
            [_breakdown(check, grouping, groups, level, most) for grouping, groups in zip(groupings, own, strict=True)],
        )
        for check, own in zip(checks, tested, strict=True)
    ]


def groupings_of(calls: CallTable, topics: Topics | None, splits: list[Split]) -> list[Grouping]:
    one_stratum, found = np.zeros(len(calls), int), []
    alike = topics.strata() if topics else one_stratum
    for key, stints, *_ in splits:
        names = stints.names[:MOST_GROUPS]
        found.append(Grouping(key, names, stints.group_of.clip(max=len(names)), alike[stints.calls], stints))
    if topics:
        found.append(Grouping(MAIN_TOPIC, topics.names, topics.main, one_stratum, least_named=_LEAST_TESTED))
    starts = mondays(calls.days)
    if weeks := np.unique(starts[calls.days > 0])[::-1][:MOST_PERIODS].tolist():
        numbers = {start: number for number, start in enumerate(weeks)}
        week_of = np.array([numbers.get(start, len(weeks)) for start in starts.tolist()])
        found.append(Grouping("week", list(map(date.fromordinal, weeks)), week_of, alike))
    return found


def _most_listed(sizes: list[int], room: int) -> int:
    """Of each grouping's groups, so that together they fit."""
    fitting = (
        most for most in range(_LEAST_LISTED, max(sizes, default=0) + 1) if np.minimum(sizes, most).sum() <= room
    )
    return max(fitting, default=_LEAST_LISTED)


def _sizes(applies: Array, grouping: Grouping) -> Array:
    return np.bincount(grouping.group_of[applies], minlength=len(grouping.names))[: len(grouping.names)]


def _tested(check: Check, grouping: Grouping) -> Array:
    applies, _ = grouping.rows_of(check)
    sizes = _sizes(applies, grouping)
    return np.flatnonzero((sizes >= _LEAST_TESTED) & (applies.sum() - sizes >= LEAST_CALLS))


def _breakdown(check: Check, grouping: Grouping, tested: Array, level: float, most: int) -> Breakdown:
    applies, has = grouping.rows_of(check)
    sizes = _sizes(applies, grouping)
    found = {
        group: Gap._make([*map(grouping.calls_of, gap[:-1]), gap.expected])
        for group, gap in gaps(has, applies, grouping.group_of, grouping.strata, tested, level).items()
        if sizes[group] >= grouping.least_named
    }
    present = np.flatnonzero(sizes).tolist()
    cells = []
    for group in sorted({*present[:most], *found}, key=lambda group: _in_order(grouping.names[group])):
        rows = np.flatnonzero(applies & (grouping.group_of == group))
        cells.append(Cell(grouping.names[group], Share.of(grouping.calls_of(rows), has[rows]), found.get(group)))
    is_compared = bool((sizes[tested] >= grouping.least_named).any())
    return Breakdown(grouping.key, cells, len(present) - len(cells), is_compared)


def _in_order(name: str | date) -> list[str]:
    """Desk 2 comes before Desk 10."""
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", str(name).casefold())]
