import numpy as np
import pytest

from turntrack_training.scoring.intervals import share_interval


@pytest.mark.parametrize("calls", [10, 30])
def test_intervals_cover_the_truth_when_errors_come_in_bunches(calls):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        sizes = rng.integers(5, 40, calls)
        low, high = share_interval(rng.binomial(sizes, rng.beta(4.5, 0.5, calls)), sizes)
        covered += low <= 0.9 <= high
        assert high - low < 0.6
    assert covered > 0.9 * 400


def test_a_faultless_sample_still_leaves_doubt():
    low, high = share_interval([20] * 30, [20] * 30)
    assert (round(low, 2), high) == (0.88, pytest.approx(1))
    assert share_interval([20], [20]) == (0, 1)
