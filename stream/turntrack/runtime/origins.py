"""Keeps other sites' pages, open in the same browser, from reading or driving a page of ours."""

import ipaddress

from aiohttp import web

PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def names_loopback(request: web.Request) -> bool:
    """Whether the Host header names this machine. It does not where a site has pointed its own name at 127.0.0.1."""
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False


def refuse_other_origins(request: web.Request) -> None:
    """A browser says whose page sent a request. Other programs say nothing, and pass."""
    origin = request.headers.get("Origin")
    # The scheme is left out, since a proxy in front may have taken off the TLS.
    if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
        raise web.HTTPForbidden(text="Requests from another site's page are refused.")
