"""A topic's name is a phrase of its callers, such as FILE_A_CLAIM, from the turns in which they give their reason."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.keywords import Keywords
from turntrack_training.labels import settings
from turntrack_training.labels.edges import NO_TOPICS
from turntrack_training.labels.turns import Turns

_CANDIDATES = 60
Encode = Callable[[Sequence[str]], Array]


def offered_names(
    turns: Turns,
    keywords: Keywords,
    is_own: Array,
    every_reason: Array,
    encode: Encode | None,
) -> list[str]:
    """Phrases that could name a topic, the best first. `is_own` is [turn], and `every_reason` holds rows."""
    reasons = every_reason[is_own[every_reason]]
    # A few reasons share phrases by chance, so a phrase must also be telling in the topic as a whole.
    worth = np.sqrt(keywords.worth(reasons, every_reason) * keywords.worth(np.flatnonzero(is_own)))
    worth *= keywords.in_calls[np.unique(turns.layout.owner[is_own])].mean(0) ** 0.5
    phrases = keywords.ranked(worth, _CANDIDATES)
    if not phrases:
        return []
    scores = np.log(np.sort(worth)[::-1][: len(phrases)])
    if encode:
        own, usual = (
            encode([" ".join(keywords.said[row]) for row in rows]).mean(0) for rows in (reasons, every_reason)
        )
        scores += settings.NAME_MEANING * encode(phrases) @ (own - settings.NAME_CONTRAST * usual)
    return [phrases[place] for place in np.argsort(-scores, kind="stable")]


def name_for(phrases: Sequence[str], taken: Collection[str]) -> str:
    """The first of the phrases that makes a free name: "can't log in" makes CANT_LOG_IN."""
    used = {name.upper() for name in (*taken, *NO_TOPICS)}
    names = ["_".join(phrase.replace("'", "").upper().split()) for phrase in phrases]
    names += [f"{names[0]}_{number}" for number in range(2, len(used) + 3)]
    return next(name for name in names if name not in used)
