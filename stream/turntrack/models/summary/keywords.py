"""The words that set one call apart from those that the model was trained on."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress, count, filterfalse
from operator import mul

from turntrack.core.memo import memoised
from turntrack.core.session import Session, Turn
from turntrack.core.updates import Summary
from turntrack.intake.function_words import content_words, is_always_function_word
from turntrack.intake.privacy.lexicon import is_listed_name, is_spelled_like_a_name, looks_personal
from turntrack.intake.privacy.spans import hide
from turntrack.intake.privacy.strict.names import find_mandarin
from turntrack.intake.text import is_unspaced, to_words, tokenize
from turntrack.intake.words import shown_words

MAX_COUNTERS = 40
SHOWN = 10
_COMMON_SHARE = 0.1
_NAME_MARKS = {"name", "address", "mr", "mrs", "ms", "[name]", "[address]", "[number]", "[phone]", "[card]"}
_LONGEST_NAME = 4  # words
_KNOWN_WORDS = 1 << 15


class Keywords:
    def __init__(self, shares: Mapping[str, float]) -> None:
        """`shares` gives, for each known word, the share of training calls that use it."""
        self._shares = shares
        self._least_share = min(shares.values(), default=1 / math.e)
        self._rarity = memoised(self._rarity_of, _KNOWN_WORDS)
        self._is_doubtful = memoised(self._depends_on_context, _KNOWN_WORDS)
        self._marks_a_name = memoised(self._may_mark_a_name, _KNOWN_WORDS)

    def track(self, turns: list[Turn]) -> None:
        for turn in turns:
            words = turn.words if turn.text.isascii() else _real_words(turn)
            if not (found := [*filter(self._rarity, words)]):
                continue
            counters = turn.session.keywords
            for word in self._in_context(found, turn, words) if any(map(self._is_doubtful, found)) else found:
                counters[word] = counters.get(word, 0) + 1
            if len(counters) > MAX_COUNTERS:
                turn.session.keywords = {word: counters[word] for word in self.best(turn.session, MAX_COUNTERS // 2)}
                turn.session.note_cut("keywords")

    def sum_up(self, session: Session, summary: Summary) -> None:
        summary.keywords = self.best(session)

    def best(self, session: Session, most: int = SHOWN) -> list[str]:
        counters, rarity = session.keywords, self._rarity
        scores = dict(zip(counters, map(mul, counters.values(), map(rarity, counters)), strict=True))
        return sorted(filter(rarity, scores), key=scores.__getitem__, reverse=True)[:most]

    def _depends_on_context(self, word: str) -> bool:
        """Whether it may be a name, or grammar in some language. Most keywords are keywords in any turn."""
        return not (self._is_no_name(word) and content_words([word]))

    def _in_context(self, found: list[str], turn: Turn, words: list[str]) -> Sequence[str]:
        """Those of the `found` keywords that are neither, among the turn's `words`."""
        suspects: list[str] = []
        if len(words) <= _LONGEST_NAME and turn.earlier and "name" in turn.earlier[-1][1]:
            suspects += words
        elif len(words) <= 2:  # an answer by itself, such as "Prince"
            suspects += [word for word in words if word not in self._shares and is_listed_name(word)]
        # Beside a name or an identifier, an ordinary word may be the rest of it, as in "Jennifer Stone".
        for place in compress(count(), map(self._marks_a_name, words)):
            suspects += words[max(0, place - 1) : place + 3]
        if names := set(filterfalse(self._is_no_name, set(suspects).intersection(found))):
            found = list(filterfalse(names.__contains__, found))
        return content_words(found, turn.words)

    def _rarity_of(self, word: str) -> float:
        """0 for a word that is never a keyword."""
        if not (1 < len(word) < 32 and word[0].isalpha()) or is_always_function_word(word) or looks_personal(word):
            return 0.0
        # The models know an unspaced word by its pairs of characters, and it is no commoner than the rarest of them.
        parts = to_words(word, tokenize(word)) if is_unspaced(word) else [word]
        share = min(self._shares.get(part, 0.0) for part in parts)
        if share > _COMMON_SHARE or (not share and is_spelled_like_a_name(word)):
            return 0.0
        return -math.log(share or self._least_share) or 1.0

    def _is_no_name(self, word: str) -> bool:
        return bool(is_unspaced(word)) or (word in self._shares and not is_listed_name(word))

    def _may_mark_a_name(self, word: str) -> bool:
        if word in _NAME_MARKS:
            return True
        return word.isalpha() and (looks_personal(word) or (word not in self._shares and is_spelled_like_a_name(word)))


def _real_words(turn: Turn) -> list[str]:
    """The turn's words, with real ones in place of the pairs of characters that stand for unspaced scripts."""
    spaced = list(filterfalse(is_unspaced, turn.words))
    if len(spaced) == len(turn.words):
        return spaced
    without_names = hide(turn.text, find_mandarin(turn.text))
    return spaced + list(filter(is_unspaced, shown_words(without_names)))
