"""Who may use a page: anyone on this machine, or whoever has the token."""

import hmac
from base64 import b64decode
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from turntrack.core.errors import TurntrackError
from turntrack.runtime.origins import is_loopback, names_loopback, refuse_other_origins

_SIGN_IN = Path(__file__).with_name("sign-in.html")
_OPEN_PATHS = ("/healthz", "/theme.css")
SIGNED_PATH = web.AppKey("signed_path", str)  # whose handler checks its sender's signature, in place of the token


def require_token(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise TurntrackError(f"the page shows transcripts, so on {host or 'every address'} it needs TURNTRACK_TOKEN")


def guard(token: str | None, cookie: str = "turntrack") -> Middleware:
    """A browser shares cookies among a host's ports, so each kind of page names a `cookie` of its own."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.method not in ("GET", "HEAD") or _is_websocket(request):
            refuse_other_origins(request)
        if request.path in (*_OPEN_PATHS, request.app.get(SIGNED_PATH)):
            return await handler(request)
        if token:
            _check_token(request, _digest(token), cookie)
        elif not names_loopback(request):
            raise web.HTTPForbidden(text="Use 127.0.0.1 or localhost, or set TURNTRACK_TOKEN.")
        return await handler(request)

    return check


def _check_token(request: web.Request, expected: str, cookie: str) -> None:
    given = request.query.get("token", "")
    # A token pasted into an address keeps its + signs, which a query reads as spaces.
    if _any_is(expected, _digest(given), _digest(given.replace(" ", "+"))):
        if request.method == "POST" or _is_websocket(request):  # a sender, which a redirect would lose
            return
        # Out of the address bar, where a wall display would show it to the room.
        moved = web.HTTPSeeOther("/" + str(request.rel_url.without_query_params("token")).lstrip("/"))
        moved.set_cookie(cookie, expected, httponly=True, samesite="Lax", max_age=365 * 86400)
        raise moved
    if _any_is(expected, _digest(_in_header(request)), request.cookies.get(cookie, "")):
        return
    if request.path.startswith("/api/"):
        raise web.HTTPUnauthorized(text="Send the token as `Authorization: Bearer …`, or sign in at /.")
    form = _SIGN_IN.read_text(encoding="utf-8")
    raise web.HTTPUnauthorized(text=form.replace(" hidden>", ">") if given else form, content_type="text/html")


def _is_websocket(request: web.Request) -> bool:
    return request.headers.get("Upgrade", "").strip().lower() == "websocket"


def _in_header(request: web.Request) -> str:
    """A bearer token or, from a sender that can give nothing else, the password of Basic authentication."""
    authorization = request.headers.get("Authorization", "")
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(credentials).decode().partition(":")[2]
    return credentials.lstrip() if scheme.lower() == "bearer" else authorization


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def _any_is(expected: str, *digests: str) -> bool:
    return any(hmac.compare_digest(digest.encode(errors="replace"), expected.encode()) for digest in digests)
