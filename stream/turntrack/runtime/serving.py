"""What the services share: an HTTP listener, and a stop on signals."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from turntrack.core.errors import TurntrackError

log = logging.getLogger(__name__)
_UNREAD_BYTES = 64 << 10  # of a body that waits for its turn; aiohttp buffers up to twice this


@asynccontextmanager
async def serve(app: web.Application, host: str, port: int | None) -> AsyncIterator[int | None]:
    """Listen, unless `port` is None. Yields the port, which matters where 0 asked for a free one."""
    if port is None:
        yield None
        return
    # An access log would hold searches and tokens.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, read_bufsize=_UNREAD_BYTES)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise TurntrackError(f"cannot listen on {host}:{port}: {error.strerror}: try another --port") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def give_way() -> None:
    """Between the steps of a long job. `sleep(0)` is one round of the loop, and another request takes several."""
    await asyncio.sleep(0.001)


class Stop(asyncio.Event):
    reason = ""

    def ask(self, reason: str) -> None:
        self.reason = self.reason or reason
        self.set()

    def log_done(self) -> None:
        log.info("stopped", extra={"details": {"reason": self.reason}})


def stop_on_signals() -> Stop:
    stop, loop = Stop(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        try:
            loop.add_signal_handler(number, stop.ask, number.name)
        except NotImplementedError:  # on Windows
            signal.signal(number, lambda got, _: loop.call_soon_threadsafe(stop.ask, signal.Signals(got).name))
    return stop
