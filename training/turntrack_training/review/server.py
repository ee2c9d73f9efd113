"""Serves a review's page, of tags or of signals, to the person who started it."""

import asyncio
import secrets
import threading
import webbrowser
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from turntrack.charts.flowchart import THEME
from turntrack.core.errors import TurntrackError
from turntrack.runtime.access import guard
from turntrack.runtime.origins import PAGE_HEADERS
from turntrack.runtime.serving import serve, stop_on_signals

STATIC = Path(__file__).with_name("static")
_KEPT = "Your decisions are kept in the review's log, and turntrack's commands read them there"


class _Sent(Protocol):
    version: str  # of the view on which the decision was made

    @property
    def action(self) -> str: ...


_Decision = TypeVar("_Decision", bound=_Sent)


class DecisionServer(ABC, Generic[_Decision]):
    """Its handlers never wait in the middle of a decision, so decisions come one at a time."""

    page: str

    def __init__(self, kind: type[_Decision], next_command: str) -> None:
        self._kind, self._next_command, self.stop = kind, next_command, asyncio.Event()
        self._version = secrets.token_hex()

    async def show(self, _: web.Request) -> web.Response:
        return self._reply(news=self._news_of_file())

    async def decide(self, request: web.Request) -> web.Response:
        try:
            decision = msgspec.json.decode(await request.read(), type=self._kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            return self._reply(400, f"that is no decision: {error}")
        if decision.version != self._version:  # or a second tab could decide on what nobody has seen
            return self._reply(409, "the review had moved on in another tab, or was restarted: here is where it stands")
        # A decision is about what was shown, so a changed file is read only after it. An undo is about the log.
        news = self._news_of_file() if decision.action == "undo" else None
        try:
            self._carry_out(decision)
        except TurntrackError as error:
            return self._reply(400, str(error), news)
        if decision.action == "stop":
            self.stop.set()
        elif decision.action != "retag":  # the page may have further corrections of this view on their way
            news = news or self._news_of_file()
        self._version = secrets.token_hex()
        return self._reply(news=news)

    def close(self) -> str:
        """Write the decisions into the file, and give the last words."""
        try:
            self._follow_file()
            return self._finish()
        except (TurntrackError, OSError) as error:
            raise TurntrackError(f"{error}. {_KEPT}. To write them into the file, start and end a review") from None

    def _news_of_file(self) -> str | None:
        try:
            if not self._follow_file():
                return None
        except (TurntrackError, OSError) as error:
            return f"The file was changed, and cannot be read: {error}. {_KEPT} once the file is mended."
        self._version = secrets.token_hex()
        return "Another program has saved the file. You now see its changes together with your decisions."

    def _reply(self, status: int = 200, refusal: str | None = None, news: str | None = None) -> web.Response:
        view = self._view() | {"version": self._version, "refusal": refusal, "news": news}
        view |= {"nextCommand": self._next_command, "stopped": self.stop.is_set()}
        return web.Response(status=status, body=msgspec.json.encode(view), content_type="application/json")

    @abstractmethod
    def _carry_out(self, decision: _Decision) -> None: ...

    @abstractmethod
    def _follow_file(self) -> bool:
        """Read the file again if another program has changed it, and say whether one has."""

    @abstractmethod
    def _view(self) -> dict[str, Any]:
        """What the page shows."""

    @abstractmethod
    def _finish(self) -> str:
        """The work of `close`, on the file as it now is."""


def make_app(server: DecisionServer[Any], token: str, ticket: str | None = None, port: int = 0) -> web.Application:
    """The address `/TICKET` leads once to the address with the token."""
    unused = {f"/{ticket}"} if ticket else set()

    @web.middleware
    async def take_ticket(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in unused:
            return await handler(request)
        unused.clear()
        raise web.HTTPSeeOther(f"/?token={token}")

    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / server.page)

    async def theme(_: web.Request) -> web.FileResponse:
        return web.FileResponse(THEME)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        # In another site's frame, keys that were meant for that site would be decisions.
        response.headers.update(PAGE_HEADERS | {"X-Frame-Options": "DENY"})

    app = web.Application(middlewares=[take_ticket, guard(token, cookie=f"turntrack-review-{port}")])
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.get("/", page), web.get("/theme.css", theme), web.static("/static", STATIC)])
    app.add_routes([web.get("/api/review", server.show), web.post("/api/review", server.decide)])
    return app


async def run_review(server: DecisionServer[Any], port: int, browser: bool) -> None:
    # Every user of a machine can read a browser's command line, so that gets a ticket and not the token.
    token, ticket = secrets.token_hex(16), secrets.token_hex(16) if browser else None
    server.stop = stop_on_signals()
    async with serve(make_app(server, token, ticket, port), "127.0.0.1", port) as bound:
        root = f"http://127.0.0.1:{bound}/"
        print(f"Check the calls at {root}?token={token} (each decision is saved at once; Ctrl-C ends it)", flush=True)
        if ticket:  # a terminal's browser would block
            threading.Thread(target=webbrowser.open, args=(root + ticket,), daemon=True).start()
        await server.stop.wait()
    print(server.close())
