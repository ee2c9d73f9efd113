"""The words that set one call apart from those that the model was trained on."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

from turntrack.core.session import Session, Turn
from turntrack.core.updates import Summary, Update
from turntrack.intake.privacy.lexicon import is_spelled_like_a_name, looks_personal
from turntrack.intake.privacy.strict.tagger import shipped_tagger
from turntrack.intake.text import is_unspaced, to_words, tokenize
from turntrack.intake.words import shown_words

MAX_COUNTERS = 40
SHOWN = 10
_COMMON_SHARE = 0.1


class Keywords:
    def __init__(self, shares: Mapping[str, float]) -> None:
        """`shares` gives, for each known word, the share of training calls that use it."""
        self._shares = shares
        self._least_share = min(shares.values(), default=1 / math.e)
        self._rarity = lru_cache(1 << 14)(self._rarity_of)

    def _rarity_of(self, word: str) -> float:
        """0 for a word that is never a keyword."""
        if not (1 < len(word) < 32 and word[0].isalpha()) or looks_personal(word):
            return 0.0
        # The models know an unspaced word by its pairs of characters, and it is no commoner than the rarest of them.
        parts = to_words(word, tokenize(word)) if is_unspaced(word) else [word]
        share = min(self._shares.get(part, 0.0) for part in parts)
        if share > _COMMON_SHARE or (not share and is_spelled_like_a_name(word)):
            return 0.0
        return -math.log(share or self._least_share) or 1.0

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        for turn in turns:
            words = turn.words if turn.text.isascii() else shown_words(turn.text)
            if "name" in words or (turn.earlier and "name" in turn.earlier[-1][1]):
                words = _without_names(words, turn.text)
            self.count(turn.session, words)
        return ()

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        summary.keywords = self.best(session)
        return ()

    def count(self, session: Session, words: Iterable[str]) -> None:
        counters = session.keywords
        for word in filter(self._rarity, words):
            counters[word] = counters.get(word, 0) + 1
        if len(counters) > MAX_COUNTERS:
            session.keywords = {word: counters[word] for word in self.best(session, MAX_COUNTERS // 2)}
            session.note_cut("keywords")

    def best(self, session: Session, most: int = SHOWN) -> list[str]:
        counters, rarity = session.keywords, self._rarity
        return sorted(filter(rarity, counters), key=lambda word: -counters[word] * rarity(word))[:most]


def _without_names(words: list[str], text: str) -> list[str]:
    """Where names are spoken of, even an ordinary word may be one."""
    names = {text[start:end].lower() for start, end, _ in shipped_tagger().find(text, is_asked=True)}
    return [word for word in words if word not in names]
