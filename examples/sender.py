"""Posts one call's events to `turntrack serve`, in order, without holding up the voice agent.

While the server is busy or restarting, an event is sent again, and the later ones wait behind it.
"""

import asyncio
import logging
import os
import random
import time
import uuid
from typing import Any

import aiohttp

log = logging.getLogger(__name__)
GIVE_UP_SECONDS = 120  # after an event was said


class Sender:
    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._url = os.environ.get("TURNTRACK_URL", "http://127.0.0.1:8600") + "/api/events"
        self._events: asyncio.Queue[tuple[float, dict[str, Any]]] = asyncio.Queue()
        self._posting = asyncio.create_task(self._post_all())

    def say(self, speaker: str, text: str | None, **fields: Any) -> None:
        if text:  # by its id, the server knows a turn that comes twice
            self._add({"speaker": speaker, "text": text, "utterance_id": uuid.uuid4().hex, **fields})

    async def end(self) -> None:
        self._add({"type": "end"})
        await self._events.join()
        self._posting.cancel()

    def _add(self, event: dict[str, Any]) -> None:
        self._events.put_nowait((time.monotonic() + GIVE_UP_SECONDS, event | {"session_id": self._session_id}))

    async def _post_all(self) -> None:
        token = os.environ.get("TURNTRACK_TOKEN")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(5)) as http:
            while True:
                await self._post(http, *await self._events.get())
                self._events.task_done()

    async def _post(self, http: aiohttp.ClientSession, deadline: float, event: dict[str, Any]) -> None:
        pause = 0.25
        while True:
            try:
                async with http.post(self._url, json=event, raise_for_status=True):
                    return
            except (aiohttp.ClientError, TimeoutError) as error:
                status = error.status if isinstance(error, aiohttp.ClientResponseError) else None
                may_pass = status is None or status == 429 or status >= 500
                if not may_pass or time.monotonic() > deadline:
                    log.warning("turntrack missed an event: %s", status or type(error).__name__)
                    return
            await asyncio.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, 5)
