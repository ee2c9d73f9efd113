import asyncio
import signal

from turntrack.runtime.serving import stop_on_signals


async def test_a_signal_stops_a_service_where_the_loop_takes_no_handlers(monkeypatch):
    def as_on_windows(*_):
        raise NotImplementedError

    monkeypatch.setattr(asyncio.get_running_loop(), "add_signal_handler", as_on_windows)
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        stop = stop_on_signals()
        assert not stop.is_set()
        signal.raise_signal(signal.SIGINT)
        assert await asyncio.wait_for(stop.wait(), 5)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
