import pytest

from tests.training.reporting.tables import call
from turntrack import TurntrackError
from turntrack_training.reporting.quality.outcomes import read_outcome


def judged(key, results, bad=()):
    """A letter for each call: bad, good, or - where it has no outcome."""
    outcome = read_outcome([call("A", **{key: result}) for result in results], key.upper(), bad)
    return "".join(
        "-gb"[known + int(bad)] for known, bad in zip(outcome.is_known, outcome.is_bad, strict=True)
    ), outcome.bad


@pytest.mark.parametrize(
    ("key", "results", "verdicts", "wording"),
    [
        ("resolved", [True, False, "Yes", "NO", 1, "0.0", None, " ", "N/A"], "gbgbgb---", "“0” or “false” or “no”"),
        ("escalated", ["yes", "no"], "bg", "“yes”"),
        ("is_unresolved", [1, 0], "bg", "“1”"),
        ("status", ["Resolved", "not_resolved", "Unresolved", "escalated"], "gbbb", None),
        ("rating", [1, "2", 3.0, "4/5", "5 - great", 5, "4,5", 5], "bbbggggg", "3 or less"),
        ("Complaint resolved", ["yes", "no"], "gb", "“no”"),
        ("customer_dissatisfied", ["yes", "no"], "bg", "“yes”"),
        ("rating", [1, 1, 2, 3, 4, 5], "bbbbgg", "3 or less"),
        ("rating", [3, 4, 4, 5, 5, 5, 5, 5, 5], "bgggggggg", "3 or less"),
        ("rating", [4, 5, 5], "ggg", "3 or less"),
        ("Q1", [2, 6, 7, 10], "bbgg", "6 or less"),
        ("nps", [0, 0, 0, 1, 6, 7, 9, 10, 10], "bbbbbgggg", "6 or less"),
        ("effort score", [1, 2, 2, 3, 6, 7], "ggggbb", "4 or more"),
        ("rating", [1, 5] * 5 + ["hung up"], "bg" * 5 + "-", "3 or less"),
    ],
)
def test_the_bad_results_are_told_from_the_results_and_their_key(key, results, verdicts, wording):
    found = judged(key, results)
    assert found == (verdicts, found[1] if wording is None else wording)


def test_the_bad_results_can_be_named():
    assert judged("code", ["Lost", "won", "held", ""], ["lost", "HELD"]) == ("bgb-", "“held” or “lost”")
    assert judged("rating", [1.0, 2, 5], ["1", "2"])[0] == "bbg"


def test_a_zero_below_the_named_ratings_is_no_rating():
    assert judged("csat", [0, 1, 2, 5], ["1", "2"])[0] == "-bbg"
    assert judged("csat", [0, 1, 2, 5], ["0", "1"])[0] == "bbgg"
    assert judged("refund", [0, 1], ["1"])[0] == "gb"


@pytest.mark.parametrize(
    ("key", "results", "cause"),
    [
        ("csat", [0, 0, 1, 4, 5], "may stand for no rating"),
        ("rating", [1, 2, 3], "scale"),
        ("Refund given", ["yes", "no"], "whether yes is good or bad"),
        ("churn_prevented", [True, False], "whether yes is good or bad"),
        ("No complaint", ["y", "n"], "whether yes is good or bad"),
        ("minutes", [3, 12, 45], "whether more is better or worse"),
    ],
)
def test_where_it_is_not_plain_the_user_is_asked(key, results, cause):
    with pytest.raises(TurntrackError, match=f"{cause}.*--bad-outcome"):
        judged(key, results)


@pytest.mark.parametrize(
    ("results", "key", "bad", "cause"),
    [
        ([1], "csat", [], "no call has `csat`.* are rating"),
        (["", None], "rating", [], "empty in every call"),
        (["red", "green"], "rating", [], "--bad-outcome: it has 'red', 'green'"),
        (["2026-03-09", "2026-03-10"], "rating", [], "neither a rating nor yes or no"),
        (["red", "green"], "rating", ["blue"], "no call has such a `rating`"),
    ],
)
def test_an_outcome_that_cannot_be_read_is_refused(results, key, bad, cause):
    with pytest.raises(TurntrackError, match=cause):
        read_outcome([call("A", rating=result) for result in results], key, bad)
