"""The centre's own result for each call, and which results are bad."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus
from turntrack_training.reporting.stints import key_among, keys_of

_ABSENT = {"", "-", "–", "n/a", "#n/a", "na", "nan", "none", "null", "unknown", "unrated", "not rated"}
_YES, _NO = {"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"}
_GOOD = {"resolved", "solved", "success", "successful", "completed", "satisfied", "good", "positive", "pass", "passed"}
_BAD = {"failure", "failed", "fail", "dissatisfied", "bad", "negative", "escalated", "abandoned"}
_BAD |= {f"{denial}{word}" for word in _GOOD for denial in ("not ", "un")}

# What a key says of its results: whether yes and more are the better, or the worse.
_SUCCESS = r"(?:re)?solv|resolution|satisf|success|fixed|helpful|happy|recommend"
_denies_success = re.compile(rf"(?:\bun|\bdis|\bnot? ?)(?:{_SUCCESS})").search
_names_success = re.compile(rf"{_SUCCESS}|\b(?:fcr|csat|nps)\b").search
_names_trouble = re.compile(
    r"escalat|churn|complain|abandon|repeat|reopen|transfer|fail|cancel|call ?back|effort|detractor|\bbad\b"
).search
_may_reverse = re.compile(r"\b(?:no|not|without|free)\b|avoid|prevent|averted|saved|retain|handl|closed|rating").search
_names_result = re.compile(r"\b(?:outcome|result|rating|score|good|ok|passed|completed|thumbs up)\b").search
_starts_at_zero = re.compile(r"\bnps\b|promoter|recommend").search

_rating_in = re.compile(r"(-?\d{1,9}(?:[.,]\d{1,20})?)(?:$|[\s/%*★])").match  # "4", "4,5", "4/5" or "4 - good"
_MOSTLY = 0.9  # of the results must be of one kind; the rest are left out
_SCALES = (5, 7, 10, 100)
_LOW_END = 0.6  # of the scale is bad: up to 3 of 5, or 6 of 10
_LISTED = 8


class Outcome(NamedTuple):
    key: str
    is_known: Array  # [call]
    is_bad: Array  # [call]
    bad: str  # which results count as bad, in words
    unread: int  # calls with a result of another kind


def read_outcome(corpus: Corpus, key: str, bad: Sequence[str] = ()) -> Outcome:
    """`bad` lists the bad results. Without it they are told from the results and the key."""
    known = keys_of(corpus)
    if (found := key_among(known, key)) is None:
        others = f"The keys of their meta are {', '.join(known[:20])}" if known else "They have no meta"
        raise TurntrackError(f"--outcome: no call has `{key}` as a column or in its meta. {others}")
    results = [_plain((call.utterances[-1].meta or {}).get(found)) for call in corpus]
    named = dict.fromkeys(map(_plain, bad))
    counts = Counter(result for result in results if result in named or result not in _ABSENT)
    if not counts:
        raise TurntrackError(f"--outcome: `{found}` is empty in every call")
    if named and not named.keys() & counts:
        raise TurntrackError(f"--bad-outcome: no call has such a `{found}`. They have {_commonest(counts)}")

    verdicts, wording = (_as_named(counts, set(named)), "") if named else _judge(counts, found)
    wording = wording or " or ".join(f"“{result}”" for result in sorted(verdicts) if verdicts[result])
    is_known = np.array([result in verdicts for result in results])
    is_bad = np.array([verdicts.get(result, False) for result in results])
    return Outcome(found, is_known, is_bad, wording, counts.total() - int(is_known.sum()))


def _plain(value: object) -> str:
    """One spelling for true and "TRUE", or for 4, "4" and "4.0"."""
    text = " ".join(re.sub(r"_|(?<=[^\W\d])-(?=\w)", " ", str(value)).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _as_named(counts: Counter[str], bad: set[str]) -> dict[str, bool]:
    """Where a rating of 1 is bad and a higher one is good, a 0 that is not named can only stand for no rating."""
    is_scale = "1" in bad and any(result not in bad and result != "0" and _rating_in(result) for result in counts)
    return {result: result in bad for result in counts if result in bad or not (is_scale and result == "0")}


def _judge(counts: Counter[str], key: str) -> tuple[dict[str, bool], str]:
    """Whether each result that can be read is bad. For ratings, also the words for those that are."""
    answers = [result for result in counts if result in _YES | _NO | _GOOD | _BAD]
    ratings = {result: float(match[1].replace(",", ".")) for result in counts if (match := _rating_in(result))}
    answered, rated = (sum(counts[result] for result in kind) for kind in (answers, ratings))
    if max(answered, rated) < _MOSTLY * counts.total():
        raise _not_plain(counts, f"`{key}` is neither a rating nor yes or no")
    more_is_worse = _more_is_worse(_plain(key))
    if answered < rated:
        return _judge_ratings(ratings, counts, key, more_is_worse)
    if more_is_worse is None and counts.keys() & (_YES | _NO):
        raise _not_plain(counts, f"the name `{key}` does not say whether yes is good or bad")
    bad = _BAD | (_YES if more_is_worse else _NO)
    return {result: result in bad for result in answers}, ""


def _more_is_worse(key: str) -> bool | None:
    """None where the key does not say, as with "refund" or "churn prevented". "Complaint resolved" is a success."""
    if _denies_success(key):
        return True
    if _names_success(key):
        return False
    if _names_trouble(key):
        return None if _may_reverse(key) else True
    return False if _names_result(key) else None


def _judge_ratings(
    ratings: dict[str, float], counts: Counter[str], key: str, more_is_worse: bool | None
) -> tuple[dict[str, bool], str]:
    """The scale decides which ratings are bad, however many calls have them."""
    lowest, highest = min(ratings.values()), max(ratings.values())
    if lowest == 0 and not _starts_at_zero(_plain(key)):
        raise _not_plain(counts, f"a 0 in `{key}` may be the worst rating, or may stand for no rating")
    if lowest < 0 or not 3 < highest <= _SCALES[-1]:
        raise _not_plain(counts, f"the scale of `{key}` is not plain")
    top = next(scale for scale in _SCALES if highest <= scale)
    if more_is_worse is None and (top > 10 or _names_trouble(_plain(key))):
        raise _not_plain(counts, f"the name `{key}` does not say whether more is better or worse")
    cut = int(_LOW_END * top)
    if more_is_worse:
        return {result: rating >= top + 1 - cut for result, rating in ratings.items()}, f"{top + 1 - cut} or more"
    return {result: rating <= cut for result, rating in ratings.items()}, f"{cut} or less"


def _not_plain(counts: Counter[str], why: str) -> TurntrackError:
    return TurntrackError(
        f"--outcome: {why}. Say which of its results are bad, each with --bad-outcome: it has {_commonest(counts)}"
    )


def _commonest(counts: Counter[str]) -> str:
    listed = [repr(result[:40]) for result, _ in counts.most_common(_LISTED)]
    return ", ".join(listed) + (f" and {len(counts) - _LISTED:,} more" if len(counts) > _LISTED else "")
