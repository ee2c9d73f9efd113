"""What changed over time, by more than chance."""

from datetime import date
from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.chance import FALSE_ALARMS, Counts, evidence

DAILY_UP_TO = 28
MOST_PERIODS = 53
_WEEK = 7


class Difference(NamedTuple):
    """A share that differs between later and earlier calls."""

    column: int
    share: float
    other_share: float
    calls: Array  # those that make up the share
    other_calls: Array

    @property
    def size(self) -> float:
        return abs(self.share - self.other_share)

    @property
    def is_more(self) -> bool:
        return self.share > self.other_share


def _differences(traits: Array, some: Array, others: Array, level: float) -> list[Difference]:
    """Those of more than chance, the largest first. `traits` is [call, trait], and the traits share `level`."""
    found = []
    for column, has in enumerate(traits.T):
        hits, other_hits = some[has[some]], others[has[others]]
        own = Counts(np.array([len(some)]), np.array([len(hits)]))
        every = Counts(own.calls + len(others), own.hits + len(other_hits))
        if evidence(own, every).chance < level / traits.shape[1]:
            found.append(Difference(column, len(hits) / len(some), len(other_hits) / len(others), hits, other_hits))
    return sorted(found, key=lambda difference: -difference.size)


class Period(NamedTuple):
    start: date
    calls: Array


class Comparison(NamedTuple):
    since: date
    later: Array
    earlier: Array
    changes: list[Difference]

    def shares(self, calls: Array) -> tuple[float, float]:
        """What these calls make up of the later and of the earlier."""
        return float(np.isin(self.later, calls).mean()), float(np.isin(self.earlier, calls).mean())


class Trend(NamedTuple):
    unit: str
    periods: list[Period]  # the latest, with empty ones between them
    comparisons: list[Comparison]


def mondays(days: Array) -> Array:
    """Where each day's week begins."""
    return np.asarray(days - (days - 1) % _WEEK)


def trend(
    calls: CallTable, topics: Topics | None, among: Array, since: date | None = None, level: float = FALSE_ALARMS
) -> Trend | None:
    dated = among[calls.days[among] > 0]
    days = calls.days[dated]
    if len(np.unique(days)) < 2:
        return None
    length = 1 if np.ptp(days) < DAILY_UP_TO else _WEEK
    starts = days if length == 1 else mondays(days)
    shown = range(starts.min(), starts.max() + 1, length)[-MOST_PERIODS:]
    periods = [Period(date.fromordinal(start), dated[starts == start]) for start in shown]
    compared = comparisons(calls, topics.has, among, since, level) if topics else []
    return Trend("day" if length == 1 else "week", periods, compared)


def comparisons(
    calls: CallTable, traits: Array, among: Array, since: date | None = None, level: float = FALSE_ALARMS
) -> list[Comparison]:
    """The calls from a date on against those before. Without `since`, a few dates are tried, and share `level`."""
    dated = among[calls.days[among] > 0]
    days = calls.days[dated]
    if len(np.unique(days)) < 2:
        return []
    cuts = [cut for cut in ([since.toordinal()] if since else _usual_cuts(days)) if days.min() < cut <= days.max()]
    found = []
    for cut in cuts:
        later, earlier = dated[days >= cut], dated[days < cut]
        changes = _differences(traits, later, earlier, level / len(cuts))
        found.append(Comparison(date.fromordinal(cut), later, earlier, changes))
    return found


def _usual_cuts(days: Array) -> list[int]:
    """Where the later half of the calls begins, the last week, and in a daily trend the last day."""
    distinct, counts = np.unique(days, return_counts=True)
    halfway = int(distinct[1:][np.abs(counts.cumsum()[:-1] - len(days) / 2).argmin()])
    last_day = int(days.max())
    last_week = last_day + 1 - _WEEK
    return sorted({halfway, last_week, last_day} if np.ptp(days) < DAILY_UP_TO else {halfway, last_week})


def largest_changes(compared: list[Comparison]) -> list[tuple[Difference, Comparison]]:
    """Each trait that rose or fell, from the comparison in which it moved most. The largest comes first."""
    changes = sorted(((change, each) for each in compared for change in each.changes), key=lambda pair: -pair[0].size)
    largest: dict[int, tuple[Difference, Comparison]] = {}
    for change, comparison in changes:
        largest.setdefault(change.column, (change, comparison))
    return list(largest.values())
