"""The centre's own result for each call, and which results are bad."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus
from turntrack_training.reporting.groups import key_among, keys_of

_ABSENT = {"", "-", "–", "n/a", "#n/a", "na", "nan", "none", "null", "unknown", "unrated", "not rated"}
_YES, _NO = {"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"}
_GOOD = {"resolved", "solved", "success", "successful", "completed", "satisfied", "good", "positive", "pass", "passed"}
_BAD = {
    "unresolved",
    "unsolved",
    "failure",
    "failed",
    "fail",
    "dissatisfied",
    "bad",
    "negative",
    "escalated",
    "abandoned",
}
_BAD |= {f"{denial}{word}" for word in _GOOD for denial in ("not ", "un")}
# Under such a key, yes and more are the worse.
_counts_trouble = re.compile(
    r"escalat|churn|complain|abandon|repeat|reopen|transfer|fail|cancel|call ?back|effort|detractor|dissatis"
    r"|(?:\bun|\bnot? ?)(?:re)?(?:solv|satisf|success)|\bbad\b"
).search
_rating_in = re.compile(r"(-?\d{1,9}(?:[.,]\d{1,20})?)(?:$|[\s/%*★])").match  # "4", "4,5", "4/5" or "4 - good"
_MOSTLY = 0.9  # of the results must be of one kind; the rest are left out
_WORST = 1 / 3  # of the rated calls, as nearly as the ratings allow
_LOW_END = 0.6  # of the way along the scale: up to 3 of 5, or 6 of 10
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

    verdicts, wording = ({result: result in named for result in counts}, "") if named else _judge(counts, found)
    wording = wording or " or ".join(f"“{result}”" for result in sorted(verdicts) if verdicts[result])
    is_known = np.array([result in verdicts for result in results])
    is_bad = np.array([verdicts.get(result, False) for result in results])
    return Outcome(found, is_known, is_bad, wording, counts.total() - int(is_known.sum()))


def _plain(value: object) -> str:
    """One spelling for true and "TRUE", or for 4, "4" and "4.0"."""
    text = " ".join(re.sub(r"_|(?<=[^\W\d])-(?=\w)", " ", str(value)).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _judge(counts: Counter[str], key: str) -> tuple[dict[str, bool], str]:
    """Whether each result that can be read is bad. For ratings, also the words for those that are."""
    more_is_worse = bool(_counts_trouble(_plain(key)))
    words = dict.fromkeys(_YES, more_is_worse) | dict.fromkeys(_NO, not more_is_worse)
    words |= dict.fromkeys(_GOOD, False) | dict.fromkeys(_BAD, True)
    answers = {result: words[result] for result in counts if result in words}
    ratings = {result: float(match[1].replace(",", ".")) for result in counts if (match := _rating_in(result))}
    answered, rated = (sum(counts[result] for result in kind) for kind in (answers, ratings))
    if max(answered, rated) < _MOSTLY * counts.total():
        raise TurntrackError(
            f"--outcome: `{key}` is neither a rating nor yes or no. Say which of its results are bad, "
            f"each with --bad-outcome: it has {_commonest(counts)}"
        )
    if answered >= rated:
        return answers, ""
    sign = -1 if more_is_worse else 1
    cut = _highest_bad({result: sign * rating for result, rating in ratings.items()}, counts)
    wording = f"{sign * cut:g} or {'more' if more_is_worse else 'less'}" if math.isfinite(cut) else ""
    return {result: sign * rating <= cut for result, rating in ratings.items()}, wording


def _highest_bad(ratings: dict[str, float], counts: Counter[str]) -> float:
    """The ratings alone decide it, so it favours no link. Where they are all one, none is bad."""
    scale, places = np.unique(list(ratings.values()), return_inverse=True)
    if len(scale) == 1:
        return -math.inf
    sizes = np.bincount(places, [counts[result] for result in ratings])
    is_low = scale <= scale[0] + _LOW_END * np.ptp(scale) + 1e-9
    return float(scale[np.abs(sizes.cumsum()[is_low] / sizes.sum() - _WORST).argmin()])


def _commonest(counts: Counter[str]) -> str:
    listed = [repr(result[:40]) for result, _ in counts.most_common(_LISTED)]
    return ", ".join(listed) + (f" and {len(counts) - _LISTED:,} more" if len(counts) > _LISTED else "")
