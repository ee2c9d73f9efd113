"""Serves the review page, to this machine's own browser alone."""

import threading
import webbrowser
from pathlib import Path
from typing import Any, Literal

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from turntrack.charts.flowchart import THEME
from turntrack.core.errors import TurntrackError
from turntrack.files.source import Source
from turntrack.intake.calls import IDLE_SECONDS
from turntrack.runtime.origins import PAGE_HEADERS, names_loopback, refuse_other_origins
from turntrack.runtime.serving import serve, stop_on_signals
from turntrack_training.labels.file.label_file import ChangedMeanwhile, LabelFile
from turntrack_training.review.decisions import Review
from turntrack_training.review.folding import Folding
from turntrack_training.review.journal import Journal
from turntrack_training.review.recovery import reloaded
from turntrack_training.review.server import DecisionServer
from turntrack_training.review.view import closing_words, describe

STATIC = Path(__file__).with_name("static")


class Decision(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["accept", "retag", "rename", "undo", "skip", "back", "forward", "open", "reload", "stop"]
    version: str  # of the view on which it was made
    tags: tuple[str, ...] = ()
    old: str = ""
    new: str = ""
    place: int = 0  # among the checked calls


class ReviewServer(DecisionServer[Decision]):
    page = "index.html"

    def __init__(self, source: Source, sample_size: int, idle_seconds: float = IDLE_SECONDS) -> None:
        super().__init__(Decision)
        self._source, self._sample_size, self._idle_seconds = source, sample_size, idle_seconds
        self._journal = Journal(source.path)
        self.review = self._open()
        self._folding = Folding(self.review.calls)

    def _answer(self, decision: Decision) -> web.Response:
        try:
            news = self._carry_out(decision)
        except ChangedMeanwhile as error:
            return self._reply(409, str(error), changed=True)
        except TurntrackError as error:
            return self._reply(400, str(error), changed=decision.action == "reload")
        self._next_version()
        return self._reply(news=news)

    def close(self) -> str:
        """The last words. A spreadsheet may have saved over the file since the last decision."""
        if not self.review.file.has_changed:
            return closing_words(self.review)
        try:
            self.review, news = reloaded(self.review, self._open)
        except TurntrackError as error:
            raise TurntrackError(f"the file was changed, and may lack your decisions: {error}") from None
        return f"{news}\n{closing_words(self.review)}"

    def _open(self) -> Review:
        return Review(LabelFile(self._source, self._idle_seconds), self._sample_size, self._journal)

    def _carry_out(self, decision: Decision) -> str | None:
        if decision.action != "reload":  # even where nothing is written, or the page would say "Saved"
            self.review.file.require_unchanged()
        match decision.action:
            case "accept":
                self.review.accept()
            case "retag":
                self.review.retag(decision.tags)
            case "rename":
                self.review.rename(decision.old, decision.new)
            case "undo":
                self.review.undo()
            case "skip":
                self.review.skip()
            case "back":
                self.review.go_back()
            case "forward":
                self.review.go_forward()
            case "open":
                self.review.open(decision.place)
            case "reload":
                self.review, news = reloaded(self.review, self._open)
                return news
            case "stop":
                self.stop.set()
        return None

    def _reply(
        self, status: int = 200, refusal: str | None = None, changed: bool = False, news: str | None = None
    ) -> web.Response:
        view = describe(self.review, self._folding)
        view |= {"version": self._version, "refusal": refusal, "changed": changed, "news": news}
        view["stopped"] = self.stop.is_set()
        return web.Response(status=status, body=msgspec.json.encode(view), content_type="application/json")


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not names_loopback(request):
        raise web.HTTPForbidden(text="Use 127.0.0.1 or localhost.")
    refuse_other_origins(request)
    if request.method == "POST" and request.content_type != "application/json":  # which no site's form can send
        raise web.HTTPUnsupportedMediaType(text="Send the decision as application/json.")
    return await handler(request)


def make_app(server: DecisionServer[Any]) -> web.Application:
    async def page(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / server.page)

    async def theme(_: web.Request) -> web.FileResponse:
        return web.FileResponse(THEME)

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        # In another site's frame, keys that were meant for that site would be decisions.
        response.headers.update(PAGE_HEADERS | {"X-Frame-Options": "DENY"})

    app = web.Application(middlewares=[_guard])
    app.on_response_prepare.append(add_headers)
    app.add_routes([web.get("/", page), web.get("/theme.css", theme), web.static("/static", STATIC)])
    app.add_routes([web.get("/api/review", server.show), web.post("/api/review", server.decide)])
    return app


async def run_review(server: DecisionServer[Any], port: int, browser: bool) -> None:
    server.stop = stop_on_signals()
    async with serve(make_app(server), "127.0.0.1", port) as bound:
        address = f"http://127.0.0.1:{bound}/"
        print(f"Check the calls at {address} (each decision is saved at once; Ctrl-C ends the review)", flush=True)
        if browser:  # a terminal's browser would block
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        await server.stop.wait()
    print(server.close())
