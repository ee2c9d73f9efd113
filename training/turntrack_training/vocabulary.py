"""The words that a model may keep."""

from collections import Counter
from collections.abc import Iterable, Sequence


def word_shares(calls: Sequence[Iterable[str]], least: int, most: int) -> dict[str, float]:
    """The commonest words, with the share of calls that use each.

    A word of one call alone is left out, since it may be someone's name and cannot generalise.
    """
    uses: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    for call in calls:
        counts = Counter(call)
        uses.update(counts)
        spread.update(counts.keys())
    words = [word for word, count in uses.most_common() if count >= least and spread[word] >= min(2, len(calls))]
    return {word: float(f"{spread[word] / len(calls):.3g}") for word in words[:most]}
