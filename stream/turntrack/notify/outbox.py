"""One receiver's alerts until each is settled: delivered, or given up after an hour. Adding one never waits."""

import asyncio
import heapq
import itertools
import logging
import random
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from turntrack.core.updates import Alert
from turntrack.notify.receivers import Gone, NotDelivered, Overloaded, Receiver

log = logging.getLogger(__name__)
GIVE_UP_SECONDS = 3600.0
LONGEST_PAUSE_SECONDS = 30.0  # between the tries of one alert, which begin up to a second apart
MOST_WAITING = 100_000
# A chat tool gets so many messages in a minute as they come. Beyond that it gets a digest at intervals.
SINGLE_MESSAGES, DIGEST_SECONDS = 5, 10.0
_MINUTE = 60.0
_GONE = "it has answered 410 Gone, and gets nothing more until a restart"
_GATHER_SECONDS = 0.3  # so that a storm is seen for one from its start
_REST_SECONDS = 1.0  # after a failure, so that a receiver which is down is not tried for each of its alerts
_REMEMBERED = 20_000  # settled ids, since a worker sends its last alerts again after a crash


@dataclass(eq=False)
class _Waiting:
    alert: Alert
    raised: float
    tries: int = 0
    reached: frozenset[str] = frozenset()  # those of the address's recipients that have it already


class Outbox:
    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.on_settled: Callable[[str], None] | None = None  # set by whatever keeps alerts through a restart
        self.given_up = 0
        self.failure: str | None = None  # of the last try
        self._is_gone = False
        self._held_until = 0.0  # as an overloaded receiver has asked
        self._waiting: dict[str, _Waiting] = {}  # by the alert's id
        self._settled: OrderedDict[str, None] = OrderedDict()
        self._fresh: deque[_Waiting] = deque()
        self._retries: list[tuple[float, int, _Waiting]] = []  # a heap, by when each is due
        self._order = itertools.count()
        self._has_fresh = asyncio.Event()
        self._sent: deque[float] = deque(maxlen=SINGLE_MESSAGES)  # when the last messages went
        self._under_way: set[asyncio.Task[None]] = set()

    def holds(self, alert_id: str) -> bool:
        return alert_id in self._waiting

    def add(self, alert: Alert, raised: float) -> None:
        if alert.id in self._waiting or alert.id in self._settled:
            return
        self._waiting[alert.id] = waiting = _Waiting(alert, raised)
        if self._is_gone:
            self._give_up([waiting], _GONE)
        elif len(self._waiting) > MOST_WAITING:
            self._give_up([waiting], f"{MOST_WAITING:,} others wait")
        else:
            self._fresh.append(waiting)
            self._has_fresh.set()

    def withdraw(self, is_unwanted: Callable[[Alert], bool]) -> None:
        """Send these no more, and leave them unsettled."""
        self._waiting = {name: waiting for name, waiting in self._waiting.items() if not is_unwanted(waiting.alert)}

    async def finish_deliveries(self, seconds: float) -> None:
        """Wait for those under way, whose alerts would otherwise be sent again."""
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=seconds)

    async def close(self, seconds: float) -> None:
        await self.finish_deliveries(seconds)
        if self._waiting and not self.on_settled:
            self._give_up(list(self._waiting.values()), "the server is stopping, and has no --store to keep them in")
        await self.receiver.close()

    async def run(self) -> None:
        await asyncio.gather(*(self._send_all() for _ in range(self.receiver.at_once)))

    async def _send_all(self) -> None:
        while True:
            await self._wait_for_work()
            while (held := self._held_until - time.monotonic()) > 0:
                await asyncio.sleep(held)
            if self.receiver.folds_storms:
                batch = await self._next_message()
            else:
                batch = self._take(1)
            if batch:
                delivery = asyncio.create_task(self._deliver(batch))
                self._under_way.add(delivery)
                delivery.add_done_callback(self._under_way.discard)
                await asyncio.shield(delivery)
                if self.failure:
                    await asyncio.sleep(_REST_SECONDS)

    async def _wait_for_work(self) -> None:
        while not self._fresh and not self._has_retry():
            self._has_fresh.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._retries[0][0] - time.monotonic() if self._retries else None):
                    await self._has_fresh.wait()

    def _has_retry(self) -> bool:
        return bool(self._retries) and self._retries[0][0] <= time.monotonic()

    async def _next_message(self) -> list[_Waiting]:
        """One alert while there is room for all that wait, and else all of them for a digest."""
        room = SINGLE_MESSAGES - sum(time.monotonic() - sent < _MINUTE for sent in self._sent)
        await asyncio.sleep(_GATHER_SECONDS if room else self._sent[-1] + DIGEST_SECONDS - time.monotonic())
        return self._take(1 if len(self._waiting) <= room else MOST_WAITING)

    def _take(self, most: int) -> list[_Waiting]:
        """New alerts first, so that one which is always refused holds up no other.

        Alerts share a message only if the same recipients lack them, or the others would get some twice.
        """
        taken: list[_Waiting] = []
        expired: list[_Waiting] = []
        while len(taken) < most and (self._fresh or self._has_retry()):
            following = self._fresh[0] if self._fresh else self._retries[0][-1]
            if taken and following.reached != taken[0].reached:
                break
            waiting = self._fresh.popleft() if self._fresh else heapq.heappop(self._retries)[-1]
            if self._waiting.get(waiting.alert.id) is waiting:
                (expired if time.time() - waiting.raised > GIVE_UP_SECONDS else taken).append(waiting)
        if expired:
            self._give_up(expired, "an hour has passed")
        return taken

    async def _deliver(self, batch: list[_Waiting]) -> None:
        reached = set(batch[0].reached)
        try:
            await self.receiver.send([waiting.alert for waiting in batch], reached)
        except Gone as error:
            self.failure, self._is_gone = str(error), True
            if self._waiting:
                self._give_up(list(self._waiting.values()), _GONE)
        except Exception as error:
            self._try_later(batch, frozenset(reached), error)
        else:
            if self.failure is not None and not self._is_gone:
                log.info("alerts reach %s again", self.receiver.label)
                self.failure = None
            self._sent.append(time.monotonic())
            self._settle(batch)

    def _try_later(self, batch: list[_Waiting], reached: frozenset[str], error: Exception) -> None:
        now = time.monotonic()
        reason = str(error) if isinstance(error, NotDelivered) else type(error).__name__  # others quote the address
        if self.failure is None:
            log.warning("cannot deliver alerts to %s (%s), and will try for an hour", self.receiver.label, reason)
        self.failure = reason
        if reached != batch[0].reached:
            self._sent.append(now)
        jitter = random.uniform(0.5, 1)  # so that alerts which failed together do not all come back together
        for waiting in batch:
            pause = jitter * min(2.0 ** min(waiting.tries, 16), LONGEST_PAUSE_SECONDS)
            waiting.tries, waiting.reached = waiting.tries + 1, reached
            heapq.heappush(self._retries, (now + pause, next(self._order), waiting))
        if isinstance(error, Overloaded):  # which holds back new alerts too
            self._held_until = max(self._held_until, now + min(error.seconds, GIVE_UP_SECONDS) + pause)

    def _give_up(self, batch: list[_Waiting], reason: str) -> None:
        self.given_up += len(batch)
        details = {"alerts": [waiting.alert.id for waiting in batch[:10]], "given_up": self.given_up}
        log.error(
            "gave up %d alerts for %s, since %s", len(batch), self.receiver.label, reason, extra={"details": details}
        )
        self._settle(batch)

    def _settle(self, batch: list[_Waiting]) -> None:
        for waiting in batch:
            name = waiting.alert.id
            self._waiting.pop(name, None)
            self._settled[name] = None
            if len(self._settled) > _REMEMBERED:
                self._settled.popitem(last=False)
            if self.on_settled:
                self.on_settled(name)
