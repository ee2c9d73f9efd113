"""Moves many calls through a batch together, when each turn needs what the turn before it left behind.

The first turn of every call goes first, then the second of each call that has one, and so on. Each of those is a wave.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from turntrack.core.session import Carry

Array = NDArray[Any]
# From one wave's inputs, with "carry" among them, to its outputs and, last, the values to carry on.
WaveStep = Callable[[dict[str, Array]], Sequence[Array]]


def advance(carries: list[Carry], inputs: dict[str, Array], step: WaveStep) -> list[Array]:
    """The step's outputs, with a row for each turn. `carries` has each turn's call's values, which are moved on."""
    if len(set(map(id, carries))) == len(carries):  # one wave, as live traffic nearly always is
        *outputs, values = step({**inputs, "carry": from_bytes([carry.values for carry in carries])})
        _store(values, carries)
        return outputs

    waves = _waves(carries)
    calls = [carries[turn] for turn in waves[0].tolist()]
    values, by_wave = from_bytes([carry.values for carry in calls]), []  # [call, value]
    for turns in waves:
        wave_inputs = {name: rows.take(turns, axis=0) for name, rows in inputs.items()}
        *outputs, values[: len(turns)] = step({**wave_inputs, "carry": values[: len(turns)]})
        by_wave.append(outputs)
    _store(values, calls)
    in_turn_order = np.concatenate(waves).argsort()
    return [np.concatenate(pieces).take(in_turn_order, axis=0) for pieces in zip(*by_wave, strict=True)]


def _waves(carries: list[Carry]) -> list[Array]:
    """The turns of each wave. Longer calls come first, so a wave has the first so many calls."""
    calls = np.array(list(map(id, carries)))
    by_call = calls.argsort(kind="stable")
    _, firsts, lengths = np.unique(calls[by_call], return_index=True, return_counts=True)
    longest_first = lengths.argsort()[::-1]
    firsts, lengths = firsts[longest_first], lengths[longest_first]
    return [by_call[firsts[lengths > depth] + depth] for depth in range(lengths[0])]


def _store(values: Array, carries: list[Carry]) -> None:
    for carry, row in zip(carries, as_bytes(values), strict=True):
        carry.values = row


def as_bytes(rows: Array) -> list[bytes]:
    if len(rows) == 1:
        return [rows.tobytes()]
    found: list[bytes] = np.frombuffer(np.ascontiguousarray(rows), f"V{rows[0].nbytes}").tolist()  # V is raw bytes
    return found


def from_bytes(rows: list[bytes]) -> Array:
    """Float32 [row, value]."""
    return np.ndarray((len(rows), len(rows[0]) // 4), "<f4", bytearray().join(rows))
