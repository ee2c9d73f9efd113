"""Moves many calls through a batch together, when each turn needs what the turn before it left behind.

The first turn of every call goes first, then the second of each call that has one, and so on. Each of those is a wave.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from turntrack.core.session import Carry

Array = NDArray[Any]
# From one wave's inputs, with "carry" among them, to its outputs and, last, the values to carry on.
WaveStep = Callable[[dict[str, Array]], Sequence[Array]]


def advance(carries: Sequence[Carry], inputs: Mapping[str, Array], step: WaveStep) -> list[Array]:
    """The step's outputs, with a row for each turn. `carries` has each turn's call's values, which are moved on."""
    identities = list(map(id, carries))
    if len(set(identities)) == len(carries):  # one wave, as live traffic nearly always is
        *outputs, values = step({**inputs, "carry": _stack(carries)})
        _unstack(values, carries)
        return outputs

    waves = _waves(identities)
    calls = [carries[turn] for turn in waves[0].tolist()]
    values, by_wave = _stack(calls), []  # [call, value]
    for turns in waves:
        wave_inputs = {name: rows.take(turns, axis=0) for name, rows in inputs.items()}
        *outputs, values[: len(turns)] = step({**wave_inputs, "carry": values[: len(turns)]})
        by_wave.append(outputs)
    _unstack(values, calls)
    in_turn_order = np.concatenate(waves).argsort()
    return [np.concatenate(pieces).take(in_turn_order, axis=0) for pieces in zip(*by_wave, strict=True)]


def _waves(identities: list[int]) -> list[Array]:
    """The turns of each wave, given each turn's call. Longer calls come first, so a wave has the first so many."""
    calls = np.array(identities)
    by_call = calls.argsort(kind="stable")
    _, firsts, lengths = np.unique(calls[by_call], return_index=True, return_counts=True)
    longest_first = lengths.argsort()[::-1]
    firsts, lengths = firsts[longest_first], lengths[longest_first]
    return [by_call[firsts[lengths > depth] + depth] for depth in range(lengths[0])]


def _stack(carries: Collection[Carry]) -> Array:
    joined = bytearray().join([carry.values for carry in carries])
    return np.frombuffer(joined, "<f4").reshape(len(carries), -1)


def _unstack(values: Array, carries: Collection[Carry]) -> None:
    for carry, row in zip(carries, rows_as_bytes(values), strict=True):
        carry.values = row


def rows_as_bytes(values: Array) -> list[bytes]:
    row_type = f"V{values.shape[1] * values.itemsize}"  # NumPy's raw bytes of that length
    rows: list[bytes] = np.ascontiguousarray(values).view(row_type).ravel().tolist()
    return rows
