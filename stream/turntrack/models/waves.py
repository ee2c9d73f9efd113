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
    distinct = dict(zip(identities, carries, strict=True))
    values = _stack(distinct.values())  # [call, value]
    if len(distinct) == len(carries):  # one wave, as live traffic nearly always is
        *outputs, values = step({**inputs, "carry": values})
        _unstack(values, carries)
        return outputs

    numbers = {identity: number for number, identity in enumerate(distinct)}
    calls = np.fromiter(map(numbers.__getitem__, identities), np.int64, len(carries))  # [turn]
    waves, by_wave = _waves(calls), []
    for turns in waves:
        active = calls[turns]
        wave_inputs = {name: rows[turns] for name, rows in inputs.items()}
        *outputs, values[active] = step({**wave_inputs, "carry": values[active]})
        by_wave.append(outputs)
    _unstack(values, distinct.values())
    in_turn_order = np.concatenate(waves).argsort()
    return [np.concatenate(pieces)[in_turn_order] for pieces in zip(*by_wave, strict=True)]


def _waves(calls: Array) -> list[Array]:
    """The turns of each wave, given each turn's call."""
    by_call = calls.argsort(kind="stable")
    lengths = np.bincount(calls)
    firsts = lengths.cumsum() - lengths  # where each call begins in `by_call`
    return [by_call[firsts[lengths > depth] + depth] for depth in range(lengths.max())]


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
