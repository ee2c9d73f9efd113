"""A cache for functions that are called for every word of every turn."""

from collections.abc import Callable
from typing import TypeVar

_Value = TypeVar("_Value")


class _Memo(dict[str, _Value]):
    def __init__(self, function: Callable[[str], _Value], most: int) -> None:
        self._function, self._most = function, most

    def __missing__(self, word: str) -> _Value:
        if len(self) >= self._most:
            self.clear()
        self[word] = value = self._function(word)
        return value


def memoised(function: Callable[[str], _Value], most: int) -> Callable[[str], _Value]:
    """As `lru_cache`, but it forgets everything when it is full, so a hit has no order to keep and costs half."""
    return _Memo(function, most).__getitem__
