"""A worker's probes and Prometheus metrics."""

import time
from collections import Counter as Tally
from collections import deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client import generate_latest as render

from turntrack.kafka.client.topics import DEAD_LETTERS
from turntrack.kafka.worker.processor import Work

READY_WITHIN = 10.0
SHARE_TURNS = 2000
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Health:
    def __init__(self, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._status = "starting"
        self._progressed = time.monotonic()
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        options: dict[str, Any] = {"namespace": "turntrack", "registry": registry}
        self._events = Counter("events", "Input records read", **options)
        self._updates = Counter("updates", "Records sent", ["topic"], **options)
        self._dead_letters = Counter("dead_letters", "Input records refused", **options)
        self.lost_offsets = Counter("lost_offsets", "Input offsets deleted before they were read", **options)
        self._tags = Counter("tags", "Topic updates sent", ["tag"], **options)
        self._unfamiliar = Counter("unfamiliar", "Topic updates whose subject is unfamiliar", **options)
        self._lately_unfamiliar: deque[bool] = deque(maxlen=SHARE_TURNS)
        share = Gauge("unfamiliar_share", f"Of the last {SHARE_TURNS} turns", **options)
        share.set_function(lambda: fmean(self._lately_unfamiliar) if self._lately_unfamiliar else float("nan"))
        self._latency = Histogram(
            "latency_seconds", "From a batch's oldest record to its confirmed updates", buckets=_BUCKETS, **options
        )
        self._lag = Gauge("lag", "Input records not yet read", ["partition"], **options)
        self.open_sessions = Gauge("open_sessions", "Calls in progress", **options)

    def progress(self, status: str) -> None:
        self._status, self._progressed = status, time.monotonic()

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._progressed > self._stall_seconds

    def note_work(self, works: Sequence[Work]) -> None:
        for tag, count in Tally(tag for work in works for tag in work.tags).items():
            self._tags.labels(tag).inc(count)
        if oldest := min((work.oldest for work in works if work.oldest), default=0):
            self._latency.observe(max(0, time.time() - oldest / 1000))
        for work in works:
            self._events.inc(work.records)
            self._unfamiliar.inc(sum(work.unfamiliar))
            self._lately_unfamiliar += work.unfamiliar
            for name, sent in work.outputs.items():
                (self._dead_letters if name == DEAD_LETTERS else self._updates.labels(name)).inc(len(sent))

    def note_lags(self, lags: Mapping[int, int | None]) -> None:
        self._lag.clear()
        for partition, lag in lags.items():
            self._lag.labels(partition).set(float("nan") if lag is None else lag)
        self.progress("no answer from the broker" if None in lags.values() else "ready")

    def app(self) -> web.Application:
        async def live(_: web.Request) -> web.Response:
            stalled = self.is_stalled
            return web.json_response({"status": "stalled" if stalled else "ok"}, status=503 if stalled else 200)

        async def ready(_: web.Request) -> web.Response:
            late = self._status == "ready" and time.monotonic() - self._progressed > READY_WITHIN
            status = "not making progress" if late else self._status
            return web.json_response({"status": status}, status=200 if status == "ready" else 503)

        async def metrics(_: web.Request) -> web.Response:
            return web.Response(body=render(self._registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

        app = web.Application()
        app.add_routes([web.get(path, live) for path in ("/", "/health", "/healthz")])
        app.add_routes([web.get("/ready", ready), web.get("/readyz", ready), web.get("/metrics", metrics)])
        return app
