import numpy as np
import pytest

from tests.training.reporting.tables import call, read
from turntrack_training.reporting.groups import mixes, paces, splits

LEVEL = 0.01 / 3 / 6


def test_groups_differ_in_pace_only_beyond_their_topics():
    corpus = [call("EASY EASY", gap=10 + i % 20, Agent=name) for name in ("a", "b", "c", "d", "e") for i in range(60)]
    corpus += [call("HARD HARD", gap=100 + i, Agent="expert") for i in range(40)]
    corpus += [call("EASY EASY", gap=90, Agent="slow")] * 30 + [call("EASY EASY", gap=900, Agent="new")] * 3
    (split,), missing = splits(*read(corpus), ["meta.agent", "site"])
    groups = {group.name: group for group in split.groups}
    assert [name for name, group in groups.items() if group.pace] == ["slow"]
    assert [name for name, group in groups.items() if group.mix] == ["expert"]
    assert not groups["new"].is_compared and missing == ["site"]


@pytest.mark.parametrize(
    ("sizes", "ratios"),
    [
        ([1] * 6, {}),
        ([1] * 6, {2: 1.6}),
        ([1] * 6, {2: 0.6}),
        ([1] * 6, {1: 1.6, 4: 1.4}),
        ([7, 1, 1, 1], {0: 1.6}),
        ([1, 1], {0: 1.6}),
    ],
)
def test_only_the_odd_desks_are_named_with_their_direction_and_size(sizes, ratios):
    rng = np.random.default_rng(0)
    for _ in range(5):
        desks = rng.choice(len(sizes), 6000, p=np.divide(sizes, sum(sizes)))
        topics = np.where((desks == 2) & (rng.random(6000) < 0.7), 3, rng.integers(4, size=6000))
        lengths = rng.lognormal(4 + topics / 2, 0.5) * [ratios.get(desk, 1) for desk in desks]
        found = paces(lengths, topics, desks, np.arange(len(sizes)), LEVEL)
        assert {desk: pace.ratio for desk, pace in found.items()} == pytest.approx(ratios, rel=0.08)


def test_a_desk_with_more_of_a_topic_does_not_give_the_others_less():
    rng = np.random.default_rng(0)
    desks = rng.integers(6, size=6000)
    has = rng.random((6000, 2)) < np.where(desks[:, None] == 3, [0.7, 0.2], 0.2)
    found = mixes(has, desks, np.arange(6), LEVEL)
    assert {
        desk: [(topic, gap.share, gap.other_share) for topic, gap in gaps.items()] for desk, gaps in found.items()
    } == {3: [pytest.approx((0, 0.7, 0.2), abs=0.03)]}
