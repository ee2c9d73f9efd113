"""Serves the page. Browsers ask for what they show, so a slow one holds nobody up and a lost one needs no resuming."""

import math
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Protocol

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from turntrack.charts.flowchart import THEME, FlowChart
from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.core.timestamps import epoch_seconds
from turntrack.history.queries import Wanted
from turntrack.history.search import Search
from turntrack.models.bundle import Manifest
from turntrack.monitor.archive import Archive
from turntrack.monitor.board import Board
from turntrack.monitor.calls import ShownCall
from turntrack.runtime.access import guard
from turntrack.runtime.origins import PAGE_HEADERS
from turntrack.runtime.uploads import SMALL_BYTES, Uploads

STATIC = Path(__file__).with_name("static")
MOST_ROWS = 5000
_YES, _NO = ("", "true", "1", "on", "yes"), ("false", "0", "off", "no")
Keeper = Callable[[str, float | None], Awaitable[None]]  # takes an alert's id, and when it was acknowledged or None


class CallSource(Protocol):
    board: Board

    def now(self) -> float: ...

    def trouble(self) -> str | None:
        """Why the board may be out of date."""


class _Acknowledgement(msgspec.Struct, forbid_unknown_fields=True):
    alert: str
    acknowledged: bool = True


class _Api:
    def __init__(self, source: CallSource, keep: Keeper | None, archive: Archive | None) -> None:
        self._source, self._keep, self._archive = source, keep, archive

    def _required_archive(self) -> Archive:
        if self._archive is None:
            raise web.HTTPNotImplemented(text="This server keeps no history: start it with --store FILE.db.")
        return self._archive

    async def _find(self, name: str) -> ShownCall | None:
        found = self._source.board.find(name)
        if self._archive and name and (found is None or found.has_lost_turns):
            stored = await self._archive.find(found.id if found else name)
            return stored if stored and (found is None or stored.ended) else found
        return found

    def _answer(self, fields: dict[str, Any]) -> web.Response:
        return as_json(fields | {"trouble": self._source.trouble(), "notices": self._source.board.notices})

    async def calls(self, request: web.Request) -> web.Response:
        get = request.query.get
        most, most_ended = _rows(get("rows", ""), 100), _rows(get("ended", ""), 10)
        return self._answer(self._source.board.overview(_wanted(request), most, self._source.now(), most_ended))

    async def call(self, request: web.Request) -> web.Response:
        """`session` names the call to show instead, where a restart has given the same caller a new one."""
        found = await self._find(request.match_info["name"]) or await self._find(request.query.get("session", ""))
        search = Search(_searched(request))
        return self._answer({"call": found and found.detail(self._source.now(), search)})

    async def delete(self, request: web.Request) -> web.Response:
        if calls := await self._required_archive().delete(request.match_info["name"]):
            return as_json({"deleted": calls})
        raise web.HTTPNotFound(text="No call has this id or session id.")

    async def history(self, request: web.Request) -> web.Response:
        skip = _number(request.query.get("skip", ""), 0)
        return self._answer(await self._required_archive().history(_wanted(request), skip))

    async def choices(self, _: web.Request) -> web.Response:
        return as_json(await self._required_archive().choices())

    async def critical_alerts(self, request: web.Request) -> web.Response:
        alerts = self._source.board.unseen_critical(request.query.get("queue", ""), self._source.now())
        return self._answer({"alerts": alerts})

    async def acknowledge(self, request: web.Request) -> web.Response:
        try:
            asked = msgspec.json.decode(await json_body(request), type=_Acknowledgement)
        except (ValueError, RecursionError):
            raise web.HTTPBadRequest(text='Send {"alert": ID, "acknowledged": true or false}.') from None
        call = await self._find(asked.alert.partition(".")[0])
        if call is None or all(alert.id != asked.alert for alert in call.alerts.values()):
            raise web.HTTPNotFound(text="No call on the wall has this alert.")
        time = self._source.now() if asked.acknowledged else None
        if self._keep:
            await self._keep(asked.alert, time)
        if self._archive:
            async with self._archive.writing() as store:
                store.acknowledge(asked.alert, time)
        if not self._keep:
            self._source.board.acknowledge(asked.alert, time)
        return as_json(asked)


@web.middleware
async def _unavailable(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The store or the broker has failed, and the request may be made again."""
    try:
        return await handler(request)
    except TurntrackError as error:
        raise web.HTTPServiceUnavailable(text=str(error)) from None


def _wanted(request: web.Request) -> Wanted:
    agent, queue, topic, rule = (request.query.get(name, "") for name in ("agent", "queue", "topic", "rule"))
    since, until = _moment(request, "since", -math.inf), _moment(request, "until", math.inf)
    return Wanted(_searched(request), since, until, agent, queue, topic, rule, _alerted(request))


def _searched(request: web.Request) -> str:
    text = request.query.get("search", "").strip()
    return text if text.strip('"“”') else ""  # a phrase's opening quote is not a search yet


def _alerted(request: web.Request) -> bool:
    """A bare `alerted` is true, and a checkbox sends "on"."""
    given = request.query.get("alerted", "false").lower()
    if given not in (*_YES, *_NO):
        raise web.HTTPBadRequest(text="`alerted` is neither true nor false.")
    return given in _YES


def _moment(request: web.Request, name: str, default: float) -> float:
    try:
        return epoch_seconds(request.query[name]) if request.query.get(name) else default
    except InvalidEvent:
        raise web.HTTPBadRequest(text=f"`{name}` is neither ISO 8601 nor epoch seconds.") from None


def _number(given: str, default: int) -> int:
    return int(given[:9]) if given.isdecimal() else default


def _rows(given: str, default: int) -> int:
    return min(_number(given, default), MOST_ROWS)


def address_of(host: str, port: int | None) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def as_json(document: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), content_type="application/json")


def require_json(request: web.Request) -> None:
    if request.content_type != "application/json":  # which another site's form cannot send
        raise web.HTTPUnsupportedMediaType(text="Send it as application/json.")


async def json_body(request: web.Request) -> bytes:
    require_json(request)
    async with Uploads(SMALL_BYTES).body(request) as body:
        return body


def make_app(
    source: CallSource,
    manifest: Manifest,
    token: str | None = None,
    demo: bool = False,
    keep: Keeper | None = None,
    archive: Archive | None = None,
) -> web.Application:
    """`keep` stores an acknowledgement, and brings it to the board. Without it, the board alone has them."""
    signals = manifest.signals.signals if manifest.signals else []
    model = {
        "topics": manifest.topics.topics if manifest.topics else [],
        "states": manifest.states.names if manifest.states else [],
        "chart": FlowChart(manifest.states).svg() if manifest.states else None,
        "warnings": manifest.topics.warnings if manifest.topics else [],
        "checked": {signal.name: signal.precision is not None for signal in signals},
        "demo": demo,
        "history": archive is not None,
    }

    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def theme(_: web.Request) -> web.FileResponse:
        return web.FileResponse(THEME)

    async def describe(_: web.Request) -> web.Response:
        return as_json(model)

    async def health(_: web.Request) -> web.Response:
        if archive and archive.failure:  # the route is open to all, so the cause and its path stay in the log
            raise web.HTTPServiceUnavailable(text="Calls cannot be stored: see the log.")
        return as_json({"status": "ok"})

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(PAGE_HEADERS)

    api = _Api(source, keep, archive)
    app = web.Application(middlewares=[guard(token), _unavailable])
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", page),
            web.get("/calls/{name:.+}", page),
            web.get("/history", page),
            web.static("/static", STATIC),
            web.get("/theme.css", theme),
            web.get("/healthz", health),
            web.get("/api/model", describe),
            web.get("/api/calls", api.calls),
            web.get("/api/calls/{name:.+}", api.call),
            web.delete("/api/calls/{name:.+}", api.delete),
            web.get("/api/history", api.history),
            web.get("/api/history/choices", api.choices),
            web.get("/api/critical", api.critical_alerts),
            web.post("/api/acknowledgements", api.acknowledge),
        ]
    )
    return app
