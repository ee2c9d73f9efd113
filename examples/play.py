"""Plays a recording to `turntrack listen` in real time, as Twilio's Media Streams would send a call.

    python examples/play.py call.wav [ws://127.0.0.1:8700/]

The left channel is the inbound track, and the right one the outbound. It needs the `audio` extra, and sends
TURNTRACK_TOKEN if that is set.
"""

import asyncio
import base64
import os
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import aiohttp
import av

RATE, PACKET_MS = 8000, 20
TRACKS = ["inbound", "outbound"]


def mu_law_tracks(path: Path) -> list[bytes]:
    with av.open(str(path)) as file:
        encoder = av.AudioCodecContext.create("pcm_mulaw", "w")
        channels = min(2, file.streams.audio[0].channels)
        encoder.sample_rate, encoder.format, encoder.layout = RATE, "s16", "stereo" if channels == 2 else "mono"
        coded = b"".join(
            bytes(packet) for frame in chain(file.decode(audio=0), [None]) for packet in encoder.encode(frame)
        )
    return [coded[channel::channels] for channel in range(channels)]


def messages(call: str, tracks: list[bytes]) -> Iterator[tuple[float, dict[str, Any]]]:
    """Each with the second of the call at which it is sent."""
    form = {"encoding": "audio/x-mulaw", "sampleRate": RATE, "channels": 1}
    yield 0, {"event": "connected", "protocol": "Call", "version": "1.0.0"}
    yield 0, {"event": "start", "start": {"callSid": call, "tracks": TRACKS[: len(tracks)], "mediaFormat": form}}
    size = RATE * PACKET_MS // 1000
    for chunk, start in enumerate(range(0, len(tracks[0]), size)):
        for name, track in zip(TRACKS, tracks, strict=False):
            payload = base64.b64encode(track[start : start + size]).decode()
            media = {"track": name, "chunk": str(chunk + 1), "timestamp": str(chunk * PACKET_MS), "payload": payload}
            yield (start + size) / RATE, {"event": "media", "media": media}
    yield len(tracks[0]) / RATE, {"event": "stop", "stop": {"callSid": call}}


async def play(path: Path, url: str = "ws://127.0.0.1:8700/", *, call: str = "", speed: float = 1) -> None:
    token, tracks = os.environ.get("TURNTRACK_TOKEN"), mu_law_tracks(path)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with aiohttp.ClientSession() as client, client.ws_connect(url, headers=headers) as socket:
        closing = asyncio.create_task(socket.receive())  # which also answers the listener's pings
        began = time.monotonic()
        for second, message in messages(call or f"{path.stem}-{time.time():.0f}", tracks):
            await asyncio.sleep(began + second / speed - time.monotonic())
            await socket.send_json(message)
        await closing


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    try:
        asyncio.run(play(Path(sys.argv[1]), *sys.argv[2:3]))
    except (aiohttp.ClientError, av.FFmpegError) as error:
        sys.exit(f"the call could not be played: {error}")
