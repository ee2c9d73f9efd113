from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from benchmarks import outcomes as simulated
from tests.training.reporting.tables import call, read
from turntrack_training.reporting.chance import Counts, evidence
from turntrack_training.reporting.quality.checks import Check
from turntrack_training.reporting.quality.links import links
from turntrack_training.reporting.quality.outcomes import Outcome
from turntrack_training.reporting.quality.scorecard import Grouping, scores

CALLS = 2000
EVERYONE, ALIKE = np.ones(CALLS, bool), np.zeros(CALLS, int)


def check(name, has, kind="signal", applies=EVERYONE):
    return Check(kind, name, applies, has & applies)


def named(traits, is_bad, alike=ALIKE):
    found = links(Outcome("result", EVERYONE, is_bad, "no", 0), traits, alike)
    return [["no " * link.is_absent + link.trait.name for link in part] for part in (found.leading, found.overlapping)]


def test_the_test_within_strata_is_exact():
    calls, hits, drawn = [6, 7, 5], [2, 3, 1], [2, 3, 2]
    draws = product(*(combinations(range(size), count) for size, count in zip(calls, drawn, strict=True)))
    totals = np.array([sum(sum(c < h for c in some) for some, h in zip(draw, hits, strict=True)) for draw in draws])
    found = evidence(Counts(np.array(drawn), np.array([2, 2, 1])), Counts(np.array(calls), np.array(hits)))
    assert found.chance == pytest.approx(2 * (totals >= 5).mean())


@pytest.mark.parametrize("hits", [150, 260])
def test_with_one_stratum_it_is_fishers(hits):
    found = evidence(Counts(np.array([1000]), np.array([hits])), Counts(np.array([50_000]), np.array([10_000])))
    table = [[hits, 1000 - hits], [10_000 - hits, 39_000 + hits]]
    assert found.chance == pytest.approx(2 * min(stats.fisher_exact(table, side)[1] for side in ("less", "greater")))


def test_calls_are_alike_by_their_topics_whatever_unfamiliar_remark_they_have():
    corpus = [call("A A A A A A")] * 31 + [call("A A A A B B")] * 30 + [call("A A A A C C"), call("A A A A D D")]
    strata = read(corpus, unfamiliar=[0, 0, 0, 0, 1, 1] + [0] * 6 * 62)[1].strata()
    assert strata[0] == strata[1] != strata[31] != strata[-2] == strata[-1]


def test_a_signal_that_only_comes_with_a_bad_topic_is_no_link():
    rng = np.random.default_rng(0)
    is_hard = rng.random(CALLS) < 0.3
    traits = [check("HARD", is_hard, "topic"), check("upset", rng.random(CALLS) < np.where(is_hard, 0.7, 0.1))]
    assert named(traits, rng.random(CALLS) < np.where(is_hard, 0.6, 0.1), is_hard.astype(int)) == [["HARD"], []]


def test_each_link_is_told_once_and_an_absence_may_be_one():
    rng = np.random.default_rng(0)
    upset, booked, noise = rng.random((3, CALLS)) < [[0.2], [0.7], [0.3]]
    echo = upset ^ (rng.random(CALLS) < 0.1)
    traits = [check("echo", echo), check("booked", booked, "step"), check("upset", upset), check("noise", noise)]
    is_bad = rng.random(CALLS) < 0.05 + 0.5 * upset + 0.2 * ~booked
    assert named(traits, is_bad) == [["upset", "no booked"], ["echo"]]


def test_a_missed_check_is_weighed_among_the_calls_that_it_applies_to():
    rng = np.random.default_rng(0)
    applies, missed = rng.random((2, CALLS)) < 0.5
    is_bad = rng.random(CALLS) < np.where(applies, 0.6, 0.1)
    assert named([check("late", missed, "missed check", applies)], is_bad) == [[], []]


def test_the_scorecard_names_a_lax_desk_and_neither_a_small_one_nor_one_with_hard_topics():
    rng = np.random.default_rng(0)
    names = ["Desk 10", "Desk 2", "Desk 1", "expert", "lax", "new"]
    desk_of = np.append(rng.integers(5, size=CALLS - 12), [5] * 12)
    is_hard = rng.random(CALLS) < np.where(desk_of == 3, 0.8, 0.2)
    missed = rng.random(CALLS) < 0.1 + 0.4 * is_hard + 0.3 * (desk_of == 4) + (desk_of == 5)
    (score,) = scores([check("late", missed)], [Grouping("desk", names, desk_of, is_hard.astype(int))])
    cells = score.breakdowns[0].cells
    assert [cell.name for cell in cells] == ["Desk 1", "Desk 2", "Desk 10", "expert", "lax", "new"]
    ((_, name, gap),) = score.outliers
    assert (name, gap.share, gap.other_share) == ("lax", missed[desk_of == 4].mean(), missed[desk_of != 4].mean())


def test_a_small_group_at_an_extreme_makes_no_other_look_good():
    group_of = np.repeat([0, 1, 2], [200, 40, 28])
    missed, alike = (group_of == 2) | (np.arange(268) % 50 == 0), np.zeros(268, int)
    late = check("late", missed, applies=np.ones(268, bool))
    for least_named, expected in ((30, []), (10, ["C"])):
        (score,) = scores([late], [Grouping("key", "ABC", group_of, alike, least_named=least_named)])
        assert [outlier.name for outlier in score.outliers] == expected


def test_simulations_find_what_is_planted_and_nothing_else():
    assert simulated.planted_first(2000, draws=16) >= 0.9
    assert simulated.false_links(500, 0, draws=24) < 0.05
    assert simulated.false_links(500, 1, draws=24) < 0.05
