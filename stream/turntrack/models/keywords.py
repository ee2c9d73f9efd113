"""The words that set one call apart from those that the model was trained on."""

import math
from collections.abc import Iterable, Mapping

from turntrack.core.session import Session, Turn
from turntrack.core.updates import Summary, Update

MAX_COUNTERS = 40
SHOWN = 10
_COMMON_SHARE = 0.1


class Keywords:
    def __init__(self, shares: Mapping[str, float]) -> None:
        """`shares` gives, for each known word, the share of training calls that use it."""
        self._rarity = {word: -math.log(share) for word, share in shares.items()}
        self._unseen = max(self._rarity.values(), default=1.0)
        self._common = frozenset(word for word, share in shares.items() if share > _COMMON_SHARE)

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        for turn in turns:
            self.count(turn.session, turn.words)
        return ()

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        summary.keywords = self.best(session)
        return ()

    def count(self, session: Session, words: Iterable[str]) -> None:
        counters, common = session.keywords, self._common
        for word in words:
            if word not in common and 1 < len(word) < 32 and word[0].isalpha():
                counters[word] = counters.get(word, 0) + 1
        if len(counters) > MAX_COUNTERS:
            session.keywords = {word: counters[word] for word in self.best(session, MAX_COUNTERS // 2)}
            session.note_cut("keywords")

    def best(self, session: Session, most: int = SHOWN) -> list[str]:
        counters, rarity, unseen = session.keywords, self._rarity.get, self._unseen
        return sorted(counters, key=lambda word: -counters[word] * rarity(word, unseen))[:most]
