"""Decodes recordings and resamples live audio, to the one form that the rest takes: floats at 16 kHz."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from turntrack.core.errors import TurntrackError

Samples = NDArray[np.float32]
RATE = 16_000
_BLOCK = 10 * RATE
_COPIED = 0.98  # the correlation of two channels from which they are one
_SILENT = 1e-5  # a channel with less than this share of the other's energy


class Recording:
    """A file's sound. It is read once to be checked and measured, so that a damaged file costs no recognition."""

    def __init__(self, path: Path) -> None:
        self._path, self.seconds = path, 0.0
        products = np.zeros((2, 2))
        for block in self._decoded():
            self.seconds += block.shape[1] / RATE
            products += block @ block.T
        if not self.seconds:
            raise TurntrackError("it holds no sound")
        (left, both), (_, right) = products
        is_one = abs(both) >= _COPIED * np.sqrt(left * right) or min(left, right) < _SILENT * max(left, right)
        self._kept = [int(right > left)] if is_one else [0, 1]
        self.channels = len(self._kept)

    def blocks(self) -> Iterator[Samples]:
        """[channel, sample], some seconds at a time. A channel that is silent, or a copy of the other, is left out."""
        return (block[self._kept] for block in self._decoded())

    def _decoded(self) -> Iterator[Samples]:
        resampler = av.AudioResampler("fltp", "stereo", RATE, frame_size=_BLOCK)
        try:
            # A playlist that is named like a recording must not make FFmpeg fetch anything.
            with av.open(str(self._path.resolve()), options={"protocol_whitelist": "file"}) as file:
                if not file.streams.audio:
                    raise TurntrackError("it holds no sound")
                if (channels := file.streams.audio[0].channels) > 2:
                    raise TurntrackError(f"it has {channels} channels, and a call may have one or two")
                for frame in chain(file.decode(audio=0), [None]):
                    yield from (block.to_ndarray().astype(np.float32) for block in resampler.resample(frame))
        except (av.FFmpegError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "its format changes midway"
            raise TurntrackError(f"it cannot be decoded ({cause})") from None


class LiveSound:
    """One channel of a live call, which comes as 16-bit samples at its own rate."""

    def __init__(self, rate: int) -> None:
        self._rate, self._resampler = rate, av.AudioResampler("flt", "mono", RATE)

    def resample(self, samples: NDArray[np.int16]) -> Samples:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "s16", "mono")
        frame.sample_rate = self._rate
        parts = [part.to_ndarray()[0] for part in self._resampler.resample(frame)]
        return np.concatenate([np.empty(0), *parts], dtype=np.float32)


def from_mu_law(coded: bytes) -> NDArray[np.int16]:
    """ITU-T G.711: each inverted byte has a sign, an exponent of three bits and a mantissa of four."""
    bits = ~np.frombuffer(coded, np.uint8).astype(np.int16)
    size = ((((bits & 0x0F) << 3) + 0x84) << (bits >> 4 & 0x07)) - 0x84
    return np.asarray(np.where(bits & 0x80, -size, size), np.int16)
