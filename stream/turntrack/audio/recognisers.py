"""Speech to words: Whisper on this machine, or a server with OpenAI's transcription interface."""

import io
import logging
import os
import re
import time
import wave
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from faster_whisper import WhisperModel, available_models, download_model
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio, get_suppressed_tokens

from turntrack.audio.sound import RATE, Samples
from turntrack.core.errors import TurntrackError

log = logging.getLogger(__name__)
WINDOW_SECONDS, GAP_SECONDS = 30, 0.2  # Whisper hears a window at a time, in which gaps keep the pieces apart
USUAL_SECONDS, _USUAL_TOKENS = 4, 16  # of an utterance
_SPARE_SECONDS = 8  # of silence after the speech; with less, Whisper repeats itself
_SURE_SECONDS, _SURE_CHANCE = 2, 0.7  # for a call's language
_REPETITIVE, _NO_SPEECH, _UNLIKELY = 2.4, 0.6, -1.0  # Whisper's own limits on compression, silence and log probability
_WORDY_SECONDS = 1  # a piece this long should have a word
_MEGABYTES = {"tiny": 75, "base": 145, "small": 485, "medium": 1530, "turbo": 1620, "large": 3090}
_BEAM = 5  # for recordings, where the words matter more than the wait
_SERVER_REQUESTS = 8
_FEATURE_SAMPLES = 160
_EARLY_SECONDS = 0.35  # Whisper may start a piece's first word this long before the piece, in the silence


class Word(NamedTuple):
    start: float  # seconds into its piece
    text: str  # with the space before it, and the punctuation after it


def text_of(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words).strip()


def _spread(text: str, piece: Samples) -> list[Word]:
    """Words with times guessed from their lengths, where the true times are not needed or not to be had."""
    return [Word(word.start() / len(text) * len(piece) / RATE, word[0]) for word in re.finditer(r"\s*\S+", text)]


class Recogniser(Protocol):
    threads: int  # that may call it at once

    def utterance(self, samples: Samples, language: str | None) -> tuple[str, str | None]:
        """Its text, and the call's language if that is now known."""

    def window(self, pieces: Sequence[Samples], language: str | None) -> tuple[list[list[Word]], str | None]:
        """The same for several pieces of one call, which together fit a window, with the time of each word."""

    def cost(self) -> float:
        """The seconds that one thread takes for a usual utterance."""


def open_recogniser(name: str, language: str | None, server_model: str) -> Recogniser:
    return Server(name, server_model) if name.startswith(("http://", "https://")) else Whisper(name, language)


class Whisper:
    def __init__(self, name: str, language: str | None) -> None:
        self.threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        folder = _folder_of(name)
        try:
            self._model = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=1, num_workers=self.threads)
        except RuntimeError as error:
            raise TurntrackError(f"{folder} holds no Whisper model that can be loaded: {error}") from None
        if language and language not in self._model.supported_languages:
            raise TurntrackError(f"the recogniser has no language {language!r}: give a code such as en or de")
        self._usual_language = "en"  # the last that was sure, for a call that has yet to show its own

    def utterance(self, samples: Samples, language: str | None) -> tuple[str, str | None]:
        heard, seconds = self._encode(samples, _SPARE_SECONDS), len(samples) / RATE
        language = language or self._language_of(heard, seconds)
        tokenizer = self._tokenizer(language or self._usual_language)
        if (tokens := self._decode(heard, tokenizer, seconds)) is None:
            tokens = self._decode(self._encode(samples, WINDOW_SECONDS), tokenizer, seconds, no_repeat_ngram_size=6)
        return tokenizer.decode(tokens or []).strip(), language

    def window(self, pieces: Sequence[Samples], language: str | None) -> tuple[list[list[Word]], str | None]:
        gap = np.zeros(int(GAP_SECONDS * RATE), np.float32)
        sound = np.concatenate([part for piece in pieces for part in (piece, gap)])
        heard, seconds = self._encode(sound, _SPARE_SECONDS), len(sound) / RATE
        language = language or self._language_of(heard, seconds)
        tokenizer = self._tokenizer(language or self._usual_language)
        tokens = self._decode(heard, tokenizer, seconds, _BEAM)

        starts = np.cumsum([0, *(len(piece) + len(gap) for piece in pieces[:-1])]) / RATE
        words: list[list[Word]] = [[] for _ in pieces]
        for start, text in self._timed(tokens, tokenizer, heard, sound) if tokens else ():
            number = int(starts.searchsorted(start + _EARLY_SECONDS)) - 1
            words[number].append(Word(max(0.0, start - float(starts[number])), text))
        for number, piece in enumerate(pieces):  # among many pieces Whisper may pass over some
            if not words[number] and (not tokens or len(piece) >= _WORDY_SECONDS * RATE):
                words[number] = _spread(self.utterance(piece, tokenizer.language_code)[0], piece)
        return words, language

    def _timed(self, tokens: list[int], tokenizer: Tokenizer, heard: Any, sound: Samples) -> list[Word]:
        words: list[Word] = []
        for found in self._model.find_alignment(tokenizer, [tokens], heard, len(sound) // _FEATURE_SAMPLES)[0]:
            if words and not any(map(str.isalnum, found["word"])):
                words[-1] = Word(words[-1].start, words[-1].text + found["word"])
            else:
                words.append(Word(float(found["start"]), found["word"]))
        return words

    def cost(self) -> float:
        sound, tokenizer, timings = np.zeros(USUAL_SECONDS * RATE, np.float32), self._tokenizer("en"), []
        for _ in range(3):
            began = time.perf_counter()
            heard, prompt = self._encode(sound, _SPARE_SECONDS), [*tokenizer.sot_sequence, tokenizer.no_timestamps]
            self._model.model.generate(
                heard, [prompt], beam_size=1, max_length=2 * _USUAL_TOKENS, suppress_tokens=[tokenizer.eot]
            )
            timings.append(time.perf_counter() - began)
        return min(timings)

    def _encode(self, sound: Samples, spare_seconds: int) -> Any:
        """Whisper's own code pads all sound to a whole window. An utterance costs far less in one that just fits."""
        seconds = min(WINDOW_SECONDS, len(sound) // RATE + 1 + spare_seconds)
        padded = np.pad(sound, (0, max(0, seconds * RATE - len(sound))))[: seconds * RATE]
        return self._model.encode(self._model.feature_extractor(padded, padding=0))

    def _language_of(self, heard: Any, seconds: float) -> str | None:
        if not self._model.model.is_multilingual:
            return "en"
        token, chance = self._model.model.detect_language(heard)[0][0]
        if seconds < _SURE_SECONDS or chance < _SURE_CHANCE:
            return None
        self._usual_language = token.strip("<|>")
        return self._usual_language

    def _tokenizer(self, language: str) -> Tokenizer:
        return Tokenizer(self._model.hf_tokenizer, self._model.model.is_multilingual, "transcribe", language)

    def _decode(
        self, heard: Any, tokenizer: Tokenizer, seconds: float, beam: int = 1, **options: int
    ) -> list[int] | None:
        """No tokens where it heard no speech, and None where it went round in circles."""
        most = min(224, int(12 + 10 * seconds))
        (result,) = self._model.model.generate(
            heard,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
            beam_size=beam,
            max_length=2 * most,  # CTranslate2 keeps half of it for a prompt
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
            return_scores=True,
            return_no_speech_prob=True,
            **options,
        )
        tokens: list[int] = result.sequences_ids[0]
        if result.no_speech_prob > _NO_SPEECH and result.scores[0] < _UNLIKELY:
            return []
        return None if len(tokens) >= most or get_compression_ratio(tokenizer.decode(tokens)) > _REPETITIVE else tokens


def _folder_of(name: str) -> str:
    if Path(name).is_dir():
        if not all(Path(name, file).is_file() for file in ("model.bin", "tokenizer.json")):
            raise TurntrackError(
                f"{name} needs model.bin and tokenizer.json, as ct2-transformers-converter writes them"
            )
        return name
    if name not in available_models():
        raise TurntrackError(f"--recogniser takes a folder, a URL, or one of {', '.join(available_models())}")
    try:
        if Path(folder := download_model(name, local_files_only=True), "model.bin").is_file():
            return str(folder)
    except OSError:
        pass  # it is not in the cache
    size = next(size for kind, size in _MEGABYTES.items() if kind in name)
    log.warning("fetching Whisper %s from huggingface.co, once: up to %s MB. No audio is sent", name, f"{size:,}")
    try:
        return str(download_model(name))
    except Exception as error:  # the hub's client raises the errors of several libraries
        raise TurntrackError(f"Whisper {name} could not be fetched ({type(error).__name__}): name a folder") from None


class Server:
    """Each piece is a request of its own, since not every server tells the times of words."""

    threads = _SERVER_REQUESTS

    def __init__(self, url: str, model: str) -> None:
        import openai

        # Without a key of ours, the client would send this server the user's OPENAI_API_KEY.
        key = os.environ.get("TURNTRACK_RECOGNISER_KEY", "").strip() or "none"
        self._client, self._model = openai.OpenAI(base_url=url, api_key=key, timeout=60), model

    def utterance(self, samples: Samples, language: str | None) -> tuple[str, str | None]:
        return self._ask(samples, language), language

    def window(self, pieces: Sequence[Samples], language: str | None) -> tuple[list[list[Word]], str | None]:
        return [_spread(self._ask(piece, language), piece) for piece in pieces], language

    def cost(self) -> float:
        began = time.perf_counter()
        self._ask(np.zeros(USUAL_SECONDS * RATE, np.float32), None)
        return 2 * (time.perf_counter() - began)  # silence has no words to write

    def _ask(self, samples: Samples, language: str | None) -> str:
        content = io.BytesIO()
        with wave.open(content, "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
        options: dict[str, Any] = {"language": language} if language else {}
        try:
            file_field = "speech.wav", content.getvalue(), "audio/wav"
            return str(
                self._client.audio.transcriptions.create(file=file_field, model=self._model, **options).text.strip()
            )
        except Exception as error:  # the client does not check a reply's shape, so a wrong one can raise anything
            cause = getattr(error, "status_code", None) or type(error).__name__  # its message may quote the key
            raise RecogniserFailed(f"the recogniser's server gave no transcript ({cause})") from None


class RecogniserFailed(TurntrackError):
    """The fault is the server's, and not the recording's."""
