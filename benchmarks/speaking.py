"""Calls that Piper's voices speak, as a telephone line would carry them. The voices are downloaded."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from huggingface_hub import hf_hub_download

RATE = 8000
VOICES = {
    "agent": "en/en_US/john/medium/en_US-john-medium.onnx",
    "customer": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
}


@cache
def _voice(speaker: str) -> Any:
    from onnxruntime import InferenceSession, SessionOptions
    from piper import PiperVoice

    model, config = (hf_hub_download("rhasspy/piper-voices", VOICES[speaker] + ending) for ending in ("", ".json"))
    voice, options = PiperVoice.load(model, config), SessionOptions()
    options.intra_op_num_threads = 1
    voice.session = InferenceSession(model, options)
    return voice


def spoken(speaker: str, text: str) -> Any:
    """Without Piper's random variation, so that a text always sounds the same."""
    from piper import SynthesisConfig
    from scipy.signal import resample_poly

    chunks = list(_voice(speaker).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0)))
    pause = np.zeros(chunks[0].sample_rate // 8)
    sound = np.concatenate([part for chunk in chunks for part in (chunk.audio_float_array, pause)])
    return 0.6 * resample_poly(sound, RATE, chunks[0].sample_rate)


def call_of(turns: Sequence[tuple[str, str]], pause: float = 0.9) -> tuple[Any, list[tuple[float, float]]]:
    """[channel, sample], with the customer on the left. Also the seconds at which each turn begins and ends."""
    parts, times, now = [], [], 0.0
    for speaker, text in turns:
        sound = np.pad(spoken(speaker, text), (int(pause * RATE), 0))
        parts.append(np.outer([speaker == "customer", speaker == "agent"], sound))
        times.append((now + pause, now := now + len(sound) / RATE))
    return np.hstack([*parts, np.zeros((2, RATE))]), times


def save(path: Path, sound: Any, codec: str = "pcm_mulaw") -> Path:
    sound = np.atleast_2d(sound).astype(np.float32)
    layout = "mono" if len(sound) == 1 else "stereo"
    with av.open(str(path), "w") as file:
        stream: Any = file.add_stream(codec, RATE, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound), "fltp", layout)
        frame.sample_rate = RATE
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path
