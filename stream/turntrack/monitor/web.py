"""Serves the page. Browsers ask for what they show, so a slow one holds nobody up and a lost one needs no resuming."""

import hmac
import ipaddress
from hashlib import sha256
from pathlib import Path
from typing import Protocol

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from turntrack.charts.flowchart import THEME, FlowChart
from turntrack.models.bundle import Manifest
from turntrack.monitor.board import Board, Filter

STATIC = Path(__file__).with_name("static")
MOST_ROWS = 5000
_COOKIE = "turntrack"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Source(Protocol):
    board: Board

    def now(self) -> float: ...

    def trouble(self) -> str | None:
        """Why the board may be out of date."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def as_json(document: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), content_type="application/json")


def make_app(source: Source, manifest: Manifest, token: str | None = None, demo: bool = False) -> web.Application:
    model = {
        "topics": manifest.topics.topics if manifest.topics else [],
        "states": manifest.states.names if manifest.states else [],
        "chart": FlowChart(manifest.states).svg() if manifest.states else None,
        "demo": demo,
    }

    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def theme(_: web.Request) -> web.FileResponse:
        return web.FileResponse(THEME)

    async def describe(_: web.Request) -> web.Response:
        return as_json(model)

    async def calls(request: web.Request) -> web.Response:
        get = request.query.get
        wanted = Filter(get("search", "").strip(), get("topic", ""), get("queue", ""), "alerted" in request.query)
        rows = get("rows", "")[:9]
        most = min(int(rows), MOST_ROWS) if rows.isdecimal() else 100
        return as_json(source.board.overview(wanted, most, source.now()) | {"trouble": source.trouble()})

    async def call(request: web.Request) -> web.Response:
        found = source.board.find(request.match_info["name"])
        return as_json({"call": found and found.detail(source.now()), "trouble": source.trouble()})

    async def health(_: web.Request) -> web.Response:
        return as_json({"status": "ok"})

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    app = web.Application(middlewares=[_guard(token)])
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.get("/", page), web.get("/calls/{name:.+}", page), web.static("/static", STATIC)])
    app.add_routes([web.get("/api/model", describe), web.get("/api/calls", calls), web.get("/healthz", health)])
    app.add_routes([web.get("/api/calls/{name:.+}", call), web.get("/theme.css", theme)])
    return app


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def _guard(token: str | None) -> Middleware:
    expected = _digest(token or "")

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/healthz":
            return await handler(request)
        if not token:
            # Another site's page could otherwise read this one, by pointing its own name at 127.0.0.1.
            if not is_loopback(request.url.host or ""):
                raise web.HTTPForbidden(text="Use 127.0.0.1 or localhost, or set TURNTRACK_TOKEN.")
            return await handler(request)
        if hmac.compare_digest(_digest(request.query.get("token", "")), expected):
            # Out of the address bar, where a wall display would show it to the room.
            moved = web.HTTPSeeOther("/" + str(request.rel_url.without_query_params("token")).lstrip("/"))
            moved.set_cookie(_COOKIE, expected, httponly=True, samesite="Lax", max_age=365 * 86400)
            raise moved
        bearer = _digest(request.headers.get("Authorization", "").removeprefix("Bearer "))
        cookie = request.cookies.get(_COOKIE, "").encode(errors="replace")
        if not (hmac.compare_digest(bearer, expected) or hmac.compare_digest(cookie, expected.encode())):
            raise web.HTTPUnauthorized(text="Add ?token=… to this address once, with the monitor's token.")
        return await handler(request)

    return guard
