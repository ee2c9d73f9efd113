"""What a telephone system sends over its WebSocket: Twilio's Media Streams, or plain 16-bit PCM."""

import base64
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np

from turntrack.audio.sound import LiveSound, Samples, from_mu_law
from turntrack.core.errors import InvalidEvent
from turntrack.core.events import Meta, parse_object
from turntrack.core.meta import ALWAYS_KEPT, GUESSED_ROLES
from turntrack.files.entries import UNKNOWN_SPEAKER

# The usual roles. A track's name gives only its direction, so `--speaker inbound=agent` may say otherwise.
ROLES = {"inbound": "customer", "outbound": "agent", "left": "customer", "right": "agent", "mono": "customer"}
_MIXES = {"mono": ["mono"], "stereo": ["left", "right"], "mixed": [UNKNOWN_SPEAKER]}
_ID_KEYS = ("session_id", "callSid", "call_sid", "uuid")
_LONGEST_GAP = 10  # seconds of silence that are filled in at once
_LAG = 0.5  # seconds by which one track may trail the other before it is taken to be silent


class MediaStream:
    """One call's messages. `tracks` is empty until they have said what the call is."""

    def __init__(self, query: Mapping[str, str]) -> None:
        self.session_id, self.meta, self.tracks = "", Meta(), list[str]()
        self.has_stopped = self.has_keys = False
        self._facts: dict[str, Any] = dict(query)
        self._sounds: list[LiveSound] = []
        self._seconds: list[float] = []  # that each track has had
        self._odd_bytes = b""

    def read(self, message: str | bytes) -> dict[int, Samples]:
        """The sound in a message, by track."""
        try:
            return self._pcm(message) if isinstance(message, bytes) else self._text(message)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise InvalidEvent("a message lacks a field, or has one of the wrong kind") from None

    def _text(self, message: str) -> dict[int, Samples]:
        fields = parse_object(message.encode()) if message.lstrip().startswith("{") else {}  # FreeSWITCH's may be free
        match fields.get("event"):
            case "start":
                start = fields["start"]
                if start.get("mediaFormat", {}).get("encoding", "audio/x-mulaw") != "audio/x-mulaw":
                    raise InvalidEvent("a media stream must be in audio/x-mulaw")
                self._open(start["callSid"], start.get("customParameters") or {}, ["inbound", "outbound"], 8000)
            case "media":
                return self._media(fields["media"])
            case "dtmf":
                self.has_keys = True  # which keys is never read
            case "stop":
                self.has_stopped = True
            case None:
                self._facts |= fields
        return {}

    def _open(self, session_id: str, meta: Meta, tracks: list[str], rate: int) -> None:
        if self.tracks:
            raise InvalidEvent("a socket carries one call, and this one has started already")
        if not 8000 <= rate <= 48_000:
            raise InvalidEvent("sampleRate must be from 8000 to 48000")
        self.session_id, self.meta, self.tracks = session_id, meta, tracks
        self._sounds, self._seconds = [LiveSound(rate) for _ in tracks], [0.0] * len(tracks)

    def _media(self, media: dict[str, Any]) -> dict[int, Samples]:
        """A track may send nothing while it is silent, so silence is filled in up to each message's time."""
        own, now = self.tracks.index(media.get("track", "inbound")), float(media.get("timestamp", 0)) / 1000
        sounds = {}
        for track, seconds in enumerate(self._seconds):
            gap = min(now - seconds - (0 if track == own else _LAG), _LONGEST_GAP)
            samples = np.zeros(round(gap * 8000) if gap > 0.01 else 0, np.int16)
            if track == own:
                samples = np.append(samples, from_mu_law(base64.b64decode(media["payload"])))
            if len(samples):
                sounds[track] = self._sounds[track].resample(samples)
                self._seconds[track] += len(samples) / 8000
        return sounds

    def _pcm(self, message: bytes) -> dict[int, Samples]:
        if not self.tracks:
            facts, mix = self._facts, self._facts.get("mixType", "mono")
            meta = {key: facts[key] for key in ALWAYS_KEPT if key in facts}  # the rest has the caller's number
            session_id = next((facts[key] for key in _ID_KEYS if facts.get(key)), uuid.uuid4().hex)
            meta |= {GUESSED_ROLES: True} if mix == "mixed" else {}
            self._open(session_id, meta, _MIXES[mix], int(facts.get("sampleRate", 8000)))
        message = self._odd_bytes + message
        whole = len(message) - len(message) % (2 * len(self.tracks))
        samples, self._odd_bytes = np.frombuffer(message[:whole], "<i2").reshape(-1, len(self.tracks)), message[whole:]
        return {track: sound.resample(samples[:, track]) for track, sound in enumerate(self._sounds) if whole}
