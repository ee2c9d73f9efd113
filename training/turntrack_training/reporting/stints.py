"""Who had each call at each turn, by a key of `meta` such as the agent. A transferred call has a stint for each."""

import json
from collections import Counter

import numpy as np

from turntrack.core.events import Meta
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, Dialogue
from turntrack_training.reporting.calls import CallTable

NO_VALUE = "(none)"


def keys_of(corpus: Corpus) -> list[str]:
    """The keys of the calls' `meta`, the commonest first."""
    keys = Counter(key for dialogue in corpus for key in dialogue.utterances[-1].meta or ())
    return [key for key, _ in keys.most_common()]


def key_among(known: list[str], key: str) -> str | None:
    """The key of `meta` that a user means."""
    spellings = {option.casefold(): option for option in reversed(known)}
    return key if key in known else spellings.get(key.casefold().removeprefix("meta."))


def names_in(dialogue: Dialogue, key: str) -> list[str]:
    """Each turn's value of the key, as it is shown. Turns before the first value count under that value."""
    names: list[str] = []
    meta, name = None, ""
    for said in dialogue.utterances:
        if said.meta is not meta:
            meta, name = said.meta, _shown(said.meta, key) or name
        names.append(name)
    first = next(filter(None, names), NO_VALUE)
    return [name or first for name in names]


def _shown(meta: Meta | None, key: str) -> str:
    value = (meta or {}).get(key)
    return "" if value is None else (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:100]


class Stints:
    """A stint is all the turns of one call under one value of the key."""

    def __init__(self, calls: CallTable, key: str) -> None:
        numbers: dict[tuple[int, str], int] = {}
        of_turn: list[int] = []
        self.names_by_call: list[list[str]] = []
        for call, dialogue in enumerate(calls.corpus):
            names = names_in(dialogue, key)
            of_turn += (numbers.setdefault((call, name), len(numbers)) for name in names)
            self.names_by_call.append(list(dict.fromkeys(names)))
        self._of_turn = np.array(of_turn)
        sizes = Counter(name for _, name in numbers)
        self.names = sorted(sizes, key=lambda name: (-sizes[name], name))
        groups = {name: group for group, name in enumerate(self.names)}
        self.calls = np.array([call for call, _ in numbers])  # [stint]
        self.group_of = np.array([groups[name] for _, name in numbers])  # [stint]: its place in `names`

    def with_any(self, turns: Array) -> Array:
        """[stint]: whether it has any of these turns."""
        return np.bincount(self._of_turn[turns], minlength=len(self.calls)) > 0
