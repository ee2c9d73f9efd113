"""Finds the stretches of speech in a call's channels as their sound comes, with Silero's voice detector."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from faster_whisper.vad import get_vad_model

from turntrack.audio.sound import RATE, Samples

_FRAME, _CONTEXT = 512, 64  # samples: the detector judges a frame, and also hears the end of the one before
_BEGINS, _GOES_ON = 0.5, 0.35  # chances of speech
_LEAST_FRAMES = 4  # a shorter sound is a click
_MARGIN = 12  # frames around the speech, for its quiet first and last sounds
_ECHO_FRAMES, _LONGEST_DELAY = 8, RATE // 2
_ECHO = 0.6  # two people who speak at once are far less alike than this


class Speech(NamedTuple):
    channel: int
    start: float  # seconds into the call
    samples: Samples

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    @property
    def end(self) -> float:
        return self.start + self.seconds


class _Channel:
    """Its latest sound, and each frame's chance of speech. Frames are numbered from the start of the call."""

    def __init__(self) -> None:
        self.samples: Samples = np.zeros(_CONTEXT, np.float32)  # of the frames from `first`, after their context
        self.chances: list[float] = []
        self.first = self.done = 0  # the speech before `done` has been given out
        self._memory = [np.zeros((1, 1, 128), np.float32)] * 2

    @property
    def end(self) -> int:
        return self.first + len(self.chances)

    def add(self, samples: Samples) -> None:
        self.samples = np.concatenate([self.samples, samples])
        waiting = self.samples[len(self.chances) * _FRAME :]
        if len(waiting) >= _CONTEXT + _FRAME:
            frames = np.lib.stride_tricks.sliding_window_view(waiting, _CONTEXT + _FRAME)[::_FRAME]
            inputs = {"input": frames.copy(), "h": self._memory[0], "c": self._memory[1]}
            chances, *self._memory = get_vad_model().session.run(None, inputs)
            self.chances += chances.ravel().tolist()

    def sound(self, begin: int, end: int) -> Samples:
        """From one sample of the call to another, with silence for what is not held."""
        offset = self.first * _FRAME - _CONTEXT
        held = self.samples[max(0, begin - offset) : max(0, end - offset)]
        before = min(max(0, offset - begin), end - begin)
        return np.pad(held, (before, end - begin - before - len(held)))

    def forget_before(self, frame: int) -> None:
        if (count := min(frame, self.end) - self.first) > 0:
            self.samples, self.first = self.samples[count * _FRAME :], self.first + count
            del self.chances[:count]


class SpeechFinder:
    """A stretch ends at a pause of `pause` seconds, or at its quietest moment if it grows past `longest`."""

    def __init__(self, channels: int, pause: float, longest: float) -> None:
        self._channels = [_Channel() for _ in range(channels)]
        self._pause, self._longest = round(pause * RATE / _FRAME), round(longest * RATE / _FRAME)

    def hear(self, sounds: Mapping[int, Samples], is_last: bool = False) -> list[Speech]:
        """Takes the next samples of some channels, and gives the speech that has ended. `is_last` ends all speech."""
        for number, samples in sounds.items():
            self._channels[number].add(samples)
        found = [speech for number in range(len(self._channels)) for speech in self._ended(number, is_last)]
        latest = max(channel.end for channel in self._channels)
        # A channel is kept for as long as the other may yet echo it, unless the other has fallen far behind.
        echoed = max(min(channel.done for channel in self._channels), latest - 2 * self._longest)
        for channel in self._channels:
            channel.forget_before(min(channel.done, echoed - _LONGEST_DELAY // _FRAME - 1))
        return sorted(found, key=lambda speech: speech.start)

    def _ended(self, number: int, is_last: bool) -> Iterator[Speech]:
        channel = self._channels[number]
        while stretch := self._next_stretch(channel, is_last):
            if self._silence_echo(number, *stretch):
                continue  # what is left of it is looked for again
            begin, end = stretch
            start, channel.done = (
                max(begin - _MARGIN, channel.done),
                min(end + min(_MARGIN, self._pause // 2), channel.end),
            )
            if end - begin >= _LEAST_FRAMES:
                yield Speech(number, start * _FRAME / RATE, channel.sound(start * _FRAME, channel.done * _FRAME))

    def _next_stretch(self, channel: _Channel, is_last: bool) -> tuple[int, int] | None:
        """The first frame of the next stretch that has ended, and the frame after its last."""
        chances = np.array(channel.chances[channel.done - channel.first :])
        if not (chances >= _BEGINS).any():
            channel.done = max(channel.done, channel.end - _MARGIN)
            return None
        begin = int((chances >= _BEGINS).argmax())
        spoken = begin + np.flatnonzero(chances[begin:] >= _GOES_ON)
        ends = spoken[np.diff(spoken, append=len(chances) + self._pause * is_last) > self._pause] + 1
        if (ends[0] if len(ends) else len(chances)) - begin > self._longest:
            late = begin + 2 * self._longest // 3
            ends = np.array([late + chances[late : begin + self._longest].argmin()])
        return (channel.done + begin, channel.done + int(ends[0])) if len(ends) else None

    def _silence_echo(self, number: int, begin: int, end: int) -> bool:
        """Take out what only repeats the other channel, as a loudspeaker or a line does. Says whether any did."""
        own, other, found = self._channels[number], self._channels[number - 1], False
        for frame in range(begin, end, _ECHO_FRAMES) if other is not own else ():
            start, stop = frame * _FRAME, (frame + _ECHO_FRAMES) * _FRAME
            place = slice(frame - own.first, min(frame + _ECHO_FRAMES, end) - own.first)
            if any(own.chances[place]) and _is_echo(own.sound(start, stop), other.sound(start - _LONGEST_DELAY, stop)):
                own.chances[place], found = [0.0] * (place.stop - place.start), True
                own.samples[_CONTEXT + place.start * _FRAME : _CONTEXT + place.stop * _FRAME] = 0
        return found


def _is_echo(sound: Samples, source: Samples) -> bool:
    """Whether some equally long part of the source is louder than the sound, and has the same waveform."""
    size = len(source)
    products = np.fft.irfft(np.fft.rfft(source) * np.fft.rfft(sound, size).conj(), size)[: size - len(sound) + 1]
    running = np.concatenate([[0], np.square(source, dtype=float).cumsum()])
    energies, energy = running[len(sound) :] - running[: -len(sound)], float(sound @ sound)
    return bool(((products**2 > _ECHO**2 * energies * energy) & (energies > energy)).any())
