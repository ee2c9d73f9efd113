"""Each rule's and signal's share of the calls that it applies to, in all and by group."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.changes import FALSE_ALARMS, MOST_PERIODS, mondays
from turntrack_training.reporting.groups import LEAST_CALLS, Split, outliers_of
from turntrack_training.reporting.quality.checks import Check
from turntrack_training.reporting.quality.strata import Counts, Gap, by_topics, evidence
from turntrack_training.scoring.intervals import share_interval

MOST_SHARES = 4000  # listed on one page, besides those that stand out
_LEAST_LISTED = 4


class Grouping(NamedTuple):
    """One way to divide the calls. The groups that matter most come first."""

    key: str
    names: Sequence[str | date]
    group_of: Array  # [call]; one past the last group for a call that is in none
    strata: Array  # [call]: within which its groups are compared


class Share(NamedTuple):
    calls: Array  # that the check applies to
    hits: Array
    low: float
    high: float

    @classmethod
    def of(cls, check: Check, among: Array) -> "Share":
        calls = np.flatnonzero(check.applies & among)
        has = check.has[calls]
        return cls(calls, calls[has], *share_interval(has, np.ones(len(calls))))

    @property
    def share(self) -> float:
        return len(self.hits) / max(1, len(self.calls))


class Cell(NamedTuple):
    name: str | date
    share: Share
    gap: Gap | None  # where it differs from the usual groups by more than chance


class Breakdown(NamedTuple):
    key: str
    cells: list[Cell]  # by name or date, so that their order ranks nobody
    unlisted: int
    is_compared: bool


class Score(NamedTuple):
    check: Check
    share: Share
    breakdowns: list[Breakdown]


def scorecard(calls: CallTable, topics: Topics | None, splits: list[Split], checks: list[Check]) -> list[Score]:
    return scores(checks, _groupings(calls, topics, splits)) if checks else []


def scores(checks: list[Check], groupings: list[Grouping]) -> list[Score]:
    compared = [[_compared(check, grouping) for grouping in groupings] for check in checks]
    # Every comparison on the scorecard shares the chance of a false alarm.
    level = FALSE_ALARMS / max(1, sum(len(groups) for by_grouping in compared for groups in by_grouping))
    most = _most_listed([len(grouping.names) for grouping in groupings], MOST_SHARES // len(checks))
    return [
        Score(
            check,
            Share.of(check, check.applies),
            [_breakdown(check, grouping, groups, level, most) for grouping, groups in zip(groupings, own, strict=True)],
        )
        for check, own in zip(checks, compared, strict=True)
    ]


def _groupings(calls: CallTable, topics: Topics | None, splits: list[Split]) -> list[Grouping]:
    alike, found = by_topics(topics, len(calls)), []
    for split in splits:
        group_of = np.full(len(calls), len(split.groups))
        for number, group in enumerate(split.groups):
            group_of[group.calls] = number
        found.append(Grouping(split.key, [group.name for group in split.groups], group_of, alike))
    if topics:
        found.append(Grouping("main topic", topics.names, topics.main, np.zeros(len(calls), int)))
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


def _sizes(check: Check, grouping: Grouping) -> Array:
    return np.bincount(grouping.group_of[check.applies], minlength=len(grouping.names))[: len(grouping.names)]


def _compared(check: Check, grouping: Grouping) -> Array:
    sizes = _sizes(check, grouping)
    return np.flatnonzero((sizes >= LEAST_CALLS) & (check.applies.sum() - sizes >= LEAST_CALLS))


def _breakdown(check: Check, grouping: Grouping, compared: Array, level: float, most: int) -> Breakdown:
    found = gaps(check, grouping, compared, level)
    present = np.flatnonzero(_sizes(check, grouping)).tolist()
    listed = sorted({*present[:most], *found}, key=lambda group: _in_order(grouping.names[group]))
    cells = [
        Cell(grouping.names[group], Share.of(check, grouping.group_of == group), found.get(group)) for group in listed
    ]
    return Breakdown(grouping.key, cells, len(present) - len(listed), bool(len(compared)))


def _in_order(name: str | date) -> list[str]:
    """Desk 2 comes before Desk 10."""
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", str(name).casefold())]


def gaps(check: Check, grouping: Grouping, compared: Array, level: float) -> dict[int, Gap]:
    """By group. A call is set against those on its topics alone, so hard topics count against no agent."""
    rows = np.flatnonzero(check.applies)
    if not len(compared):
        return {}
    has, group_of = check.has[rows], grouping.group_of[rows]
    strata = np.unique(grouping.strata[rows], return_inverse=True)[1]
    own = {group: Counts.of(has, strata, group_of == group) for group in compared.tolist()}

    def test(is_usual: Array, candidates: Array) -> tuple[int, float]:
        usual = Counts.of(has, strata, is_usual)
        found = {group: evidence(own[group], usual) for group in candidates.tolist()}
        furthest = max(found, key=lambda group: found[group].strength)
        return furthest, found[furthest].chance

    outliers, _ = outliers_of(test, group_of, compared, level)
    is_usual = check.applies & ~np.isin(grouping.group_of, outliers)
    found = {
        group: Gap.of(check.has, grouping.strata, check.applies & (grouping.group_of == group), is_usual)
        for group in outliers
    }
    return {group: gap for group, gap in found.items() if gap.is_worth_naming}
