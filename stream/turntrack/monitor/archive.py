"""A server's store: whose turn it is to write, deleting on request and by age, and what the History page reads."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from turntrack.history import queries
from turntrack.history.database import StoreError
from turntrack.history.search import Search
from turntrack.history.store import Store, Storing
from turntrack.monitor.board import Board
from turntrack.monitor.calls import ShownCall

log = logging.getLogger(__name__)
RETRY_SECONDS = 5.0  # after a write has failed
_DAY_SECONDS = 86_400
_SYNC_SECONDS = 1.0
_TIDY_SECONDS = 60.0
_EXPIRIES = 30  # in the time for which calls are kept, since each ends with a wipe that holds up the writes
_Result = TypeVar("_Result")


class Archive:
    def __init__(self, storing: Storing, board: Board, on_deleted: Callable[[list[str]], None] | None = None) -> None:
        self.store = Store(storing.path, storing.keep_days, storing.keeps_text)
        self.kept_seconds = (self.store.keep_days or math.inf) * _DAY_SECONDS
        self._board, self._on_deleted = board, on_deleted
        self._turn = asyncio.Lock()
        for name in self.store.deleted():
            board.remove(name, time.time())

    @property
    def failure(self) -> str | None:
        """Why calls cannot be stored at present."""
        return self._board.notices.get("store")

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[Store]:
        """Every use of `store` belongs in such a block, since a long job may have it in another thread."""
        async with self._turn:
            yield self.store

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Has the page and the log tell of a failure, until a write succeeds."""
        try:
            yield
        except StoreError as error:
            if self.failure != (notice := f"Calls cannot be stored: {error}."):
                log.error("%s", notice)
            self._board.notices["store"] = notice
            raise
        self._board.notices.pop("store", None)

    async def write_patiently(self, write: Callable[[Store], None]) -> None:
        """For what Kafka keeps meanwhile."""
        while True:
            with suppress(StoreError):
                async with self.writing() as store:
                    with self.reporting():
                        return write(store)
            await asyncio.sleep(RETRY_SECONDS)

    async def _in_thread(self, job: Callable[..., _Result], *arguments: object) -> _Result:
        async with self._turn:
            running = asyncio.ensure_future(asyncio.to_thread(job, *arguments))
            try:
                return await asyncio.shield(running)
            finally:
                await asyncio.wait([running])  # a thread cannot be cancelled, so it keeps its turn to the end

    async def find(self, name: str) -> ShownCall | None:
        def restored() -> ShownCall | None:
            stored = queries.find_call(self.store.path, name)
            return ShownCall.restored(stored) if stored else None

        return await asyncio.to_thread(restored)

    async def history(self, wanted: queries.Wanted, skip: int) -> dict[str, Any]:
        return await asyncio.to_thread(page_of_history, self.store.path, wanted, skip)

    async def choices(self) -> dict[str, list[str]]:
        return await asyncio.to_thread(queries.choices, self.store.path)

    async def delete(self, name: str) -> list[str]:
        """As `Store.delete`, from the board too, and without a trace."""
        async with self.writing() as store:
            calls = store.delete(name, time.time(), self._board.ids_of(name))
            self._drop(calls)
        await self._in_thread(self._wipe_if_needed)
        return calls

    def _wipe_if_needed(self) -> None:
        """Deletions that come together share one wipe, and one that failed or was cut short is made up for."""
        if self.store.needs_wiping:
            self.store.wipe()

    def _drop(self, calls: list[str]) -> None:
        for name in calls:
            self._board.remove(name, time.time())
        if self._on_deleted:
            self._on_deleted(calls)

    async def expire(self) -> None:
        before, count = time.time() - self.kept_seconds, 0
        try:
            while calls := await self._in_thread(self.store.expire, before):
                self._drop(calls)
                count += len(calls)
        finally:
            if count:
                log.info("calls deleted as older than --keep-days %g: %d", self.store.keep_days, count)

    async def _keep_up(self, abandoned_seconds: float) -> None:
        if self.store.keep_days is None:
            log.warning("%s does not say how long to keep calls, so none expires: give --keep-days", self.store.path)
        expired = -math.inf
        while True:
            try:
                if time.time() - expired >= min(self.kept_seconds / _EXPIRIES, _DAY_SECONDS):
                    await self.expire()
                    expired = time.time()
                while await self._in_thread(self.store.file_abandoned, time.time() - abandoned_seconds):
                    pass
                while await self._in_thread(self.store.reindex):
                    self._board.notices["index"] = "The store is being upgraded, so a search may miss older calls."
                self._board.notices.pop("index", None)
                await self._in_thread(self._wipe_if_needed)
            except StoreError as error:
                log.error("cannot tidy the store yet: %s", error)
            await asyncio.sleep(min(_TIDY_SECONDS, max(1, self.kept_seconds / _EXPIRIES)))

    async def _keep_synced(self) -> None:
        """Behind the writes, since waiting for the disk would cost each request more than storing it does.

        After a failure it tries a write of its own, since a load balancer sends none while /healthz fails.
        """
        while True:
            await asyncio.sleep(_SYNC_SECONDS)
            with suppress(StoreError):
                if self.failure:
                    with self.reporting():
                        await self._in_thread(self.store.probe)
                else:
                    await self._in_thread(self.store.sync)

    @asynccontextmanager
    async def kept_up(self, abandoned_seconds: float) -> AsyncIterator[None]:
        """Deletes old calls while the block runs, and then closes the store."""
        chores = [asyncio.create_task(chore) for chore in (self._keep_up(abandoned_seconds), self._keep_synced())]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            async with self.writing() as store:
                store.close()


def page_of_history(path: Path, wanted: queries.Wanted, skip: int = 0) -> dict[str, Any]:
    matching, found = queries.search(path, wanted, skip)
    search, now = Search(wanted.search) if wanted.search else None, time.time()
    return {"matching": matching, "skip": skip, "calls": [ShownCall.restored(call).row(now, search) for call in found]}
