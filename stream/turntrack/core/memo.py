"""A cache for functions that are called for every turn, or for each of its words."""

from collections.abc import Callable, Hashable
from typing import TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class _Memo(dict[_Key, _Value]):
    def __init__(self, function: Callable[[_Key], _Value], most: int) -> None:
        self._function, self._most = function, most

    def __missing__(self, key: _Key) -> _Value:
        if len(self) >= self._most:
            self.clear()
        self[key] = value = self._function(key)
        return value


def memoised(function: Callable[[_Key], _Value], most: int) -> Callable[[_Key], _Value]:
    """As `lru_cache`, but it forgets everything when it is full, so a hit has no order to keep and costs half."""
    return _Memo(function, most).__getitem__
