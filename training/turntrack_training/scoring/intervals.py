"""Intervals for scores that are measured on a few calls, whose turns are far from independent."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def share_interval(hits_by_call: ArrayLike, sizes_by_call: ArrayLike, level: float = 0.95) -> tuple[float, float]:
    """The interval of all hits over all sizes, as shares from 0 to 1. It never has zero width.

    It is Wilson's interval, for as many independent turns as would give the variance that is seen between the calls
    (Korn and Graubard 1998). Where the calls show no variance, each counts as one turn.
    """
    hits, sizes = np.asarray(hits_by_call, float), np.asarray(sizes_by_call, float)
    hits, sizes = hits[sizes > 0], sizes[sizes > 0]
    calls = len(sizes)
    if calls < 2:
        return 0.0, 1.0
    share = hits.sum() / sizes.sum()
    variance = calls / (calls - 1) * np.square(hits - share * sizes).sum() / sizes.sum() ** 2
    independent = min(sizes.sum(), share * (1 - share) / variance) if variance > 1e-12 else calls

    quantile = stdtrit(calls - 1, (1 + level) / 2)
    pull = quantile**2 / independent  # towards a half
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, float(centre - reach)), min(1.0, float(centre + reach))
