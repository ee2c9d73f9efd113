"""The commands that serve pages, and their routes."""

import json
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from benchmarks.commands.running import Release, Service, Timings
from benchmarks.load import Event
from deploy.local_kafka import free_port

REPEATS = 5
LIST_EVENTS = 1000
OPEN_SHARE = 10  # one call in so many gets no end event
DEMAND = {"session_id": "cross", "speaker": "customer", "text": "This is ridiculous. I want to speak to a manager."}
PAGES = ["/", "/healthz", "/api/model", "/api/calls", "/api/calls?search=hotel", "/api/calls/cross", "/api/critical"]
PAGES += ["/api/history", "/api/history?search=the", "/api/history?search=%22thank+you%22", "/api/history/choices"]


class Client:
    def __init__(self, service: Service, port: int, token: str = "") -> None:
        self._service, self._connection = service, HTTPConnection("127.0.0.1", port)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        self.reply = b""  # the last one

    def seconds(self, method: str, path: str, document: object = None) -> float:
        body = None if document is None else json.dumps(document)
        began = self._service.seconds()
        self._connection.request(method, path, body, self._headers)
        response = self._connection.getresponse()
        self.reply = response.read()
        if response.status != 200:
            raise RuntimeError(f"{method} {path} gave {response.status}: {self.reply[:500]!r}")
        return self._service.seconds() - began

    def median(self, method: str, path: str, document: object = None) -> float:
        return statistics.median(self.seconds(method, path, document) for _ in range(REPEATS))

    def seconds_to_start(self) -> float:
        while True:
            with suppress(ConnectionRefusedError):
                self.seconds("GET", "/healthz")
                return self._service.seconds()
            self.close()
            time.sleep(0.005)

    def close(self) -> None:
        self._connection.close()


def _events(release: Release) -> Iterator[Event]:
    with (release.folder / "calls.jsonl").open() as lines:
        for number, (name, turns) in enumerate(groupby(map(json.loads, lines), itemgetter("session_id"))):
            yield from turns
            if number % OPEN_SHARE:
                yield {"session_id": name, "type": "end"}


def serve(release: Release) -> Timings:
    port, events = free_port(), _events(release)
    arguments = f"serve --port {port} --rules rules.toml --store calls.db"
    with release.serving(arguments) as service, closing(Client(service, port)) as client:
        yield "serve --store, until it answers", client.seconds_to_start()
        lists = iter(lambda: list(islice(events, LIST_EVENTS)), [])
        yield "POST /api/events, every turn", sum(client.seconds("POST", "/api/events", one) for one in lists)
        client.seconds("POST", "/api/events", DEMAND)
        alert = re.findall(rb'"([^"]+\.alert\.[^"]+)"', client.reply)[0].decode()
        yield "POST /api/events, one turn", client.median("POST", "/api/events", DEMAND | {"session_id": "other"})
        yield from ((f"GET {path}", client.median("GET", path)) for path in PAGES)
        yield "POST /api/acknowledgements", client.median("POST", "/api/acknowledgements", {"alert": alert})
        yield "DELETE /api/calls/cross", client.seconds("DELETE", "/api/calls/cross")
    with release.serving(arguments) as service, closing(Client(service, port)) as client:
        yield "serve --store, until it answers after kill -9", client.seconds_to_start()


def review(release: Release) -> Timings:
    yield "propose", release.once("propose calls.csv --topics topics.toml --out labels.csv")
    port = free_port()
    with release.serving(f"review labels.csv --no-browser --port {port}") as service:
        token = re.search(r"token=(\w+)", service.answer())
        with closing(Client(service, port, token[1] if token else "")) as client:
            client.seconds("GET", "/api/review")
            yield "review, until its first call", service.seconds()
            yield "GET /api/review", client.median("GET", "/api/review")
            accepted = (client.seconds("POST", "/api/review", _acceptance(client.reply)) for _ in range(REPEATS))
            yield "POST /api/review, accept", statistics.median(accepted)


def _acceptance(view: bytes) -> dict[str, Any]:
    return {"action": "accept", "version": json.loads(view)["version"]}
