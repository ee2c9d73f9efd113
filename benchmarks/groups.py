"""How often the report names a slow desk alone, with its size, in simulated traffic.

python -m benchmarks.groups
"""

import numpy as np

from turntrack_training.reporting.chance import FALSE_ALARMS
from turntrack_training.reporting.groups import mixes, paces

DRAWS = 200
DESKS, TOPICS = 6, 5
SLOW_DESK = 0
SPREAD = 0.6  # the standard deviation of a call's log length, within its topic


def simulate(calls: int, slowness: float) -> None:
    rng, desks, level = np.random.default_rng(0), np.arange(DESKS), FALSE_ALARMS / 3 / DESKS
    right, ratios = 0, []
    for _ in range(DRAWS):
        desk_of, main = rng.integers(DESKS, size=calls), rng.integers(TOPICS, size=calls)
        lengths = rng.lognormal(5 + main / 4, SPREAD) * np.where(desk_of == SLOW_DESK, slowness, 1)
        found = paces(lengths, main, desk_of, desks, level)
        named = {*found, *mixes(np.eye(TOPICS, dtype=bool)[main], desk_of, desks, level)}
        right += named == ({SLOW_DESK} if slowness > 1 else set())
        ratios += [pace.ratio for desk, pace in found.items() if desk == SLOW_DESK]
    if slowness > 1:
        low, high = np.percentile(ratios, [2.5, 97.5]) - 1
        print(f"{calls:,} calls: the slow desk alone in {right / DRAWS:.1%}, as {low:.0%} to {high:.0%} slower")
    else:
        print(f"{calls:,} calls and no slow desk: none is named in {right / DRAWS:.1%}")


if __name__ == "__main__":
    for count in (600, 3000, 6000):
        simulate(count, 1.6)
    simulate(6000, 1.0)
