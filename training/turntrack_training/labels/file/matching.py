"""Which of a label file's calls is which of the input's: it has the same id, and says the same."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from turntrack.intake.privacy.spans import MASK
from turntrack.intake.text import tokenize
from turntrack_training.labels.file.calls import Call, without_zeros
from turntrack_training.labels.rows import distinct_ids, numbered

MOST_EDITED = 0.25  # the share of a call's text that may lie in turns which were reworded
_is_mask = re.compile(MASK).fullmatch


class Wording(NamedTuple):
    id: str
    texts: tuple[str, ...]


def match_calls(calls: Sequence[Call], wanted: Iterable[Wording]) -> list[Call | None]:
    """The file's call for each that is wanted, if it has it. An export may use an id again for another call."""
    by_id = dict(zip(distinct_ids(call.id for call in calls), calls, strict=True))
    sharing: dict[str, list[str]] = {}
    taken: set[str] = set()
    found: list[Call | None] = []
    for session_id, texts in wanted:
        if session_id not in sharing:
            sharing[session_id] = list(takewhile(by_id.__contains__, numbered(session_id)))
        free = (name for name in sharing[session_id] if name not in taken)
        name = next((name for name in free if _says_the_same(by_id[name].texts, texts)), None)
        found.append(None if name is None else by_id[name])
        taken.add(name or "")
    return found


def _says_the_same(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """By the length of the text, since different calls share their short greetings and farewells."""
    if len(ours) != len(theirs):
        return False
    pairs = list(zip(ours, theirs, strict=True))
    edited = sum(len(one) + len(other) for one, other in pairs if not _is_same_turn(one, other))
    return edited <= MOST_EDITED * sum(len(one) + len(other) for one, other in pairs)


def _is_same_turn(one: str, other: str) -> bool:
    """Either may hide words that the other shows, as at another privacy level."""
    if one == other:
        return True
    first, second = tokenize(one), tokenize(other)
    return first == second or _is_masked_form(first, second) or _is_masked_form(second, first)


def _is_masked_form(masked: list[str], tokens: list[str]) -> bool:
    shown = [token for token in masked if not _is_mask(token)]
    return len(shown) < len(masked) and set(shown) <= set(tokens)


def stripped_id(calls: Iterable[Call], wanted: Iterable[Wording]) -> tuple[str, str] | None:
    """The two ids of a call that is in both, and has lost its leading zeros in one."""
    ids = {(without_zeros(call.id), call.texts): call.id for call in calls}
    for session_id, texts in wanted:
        if (own := ids.get((without_zeros(session_id), texts), session_id)) != session_id:
            return own, session_id
    return None
