"""Twilio's callbacks are forms. They and its WebSocket handshakes are signed with the account's auth token."""

import base64
import hashlib
import hmac
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

import msgspec
from aiohttp import web

FORM = "application/x-www-form-urlencoded"
_HEADER = "X-Twilio-Signature"
_REFUSAL = f"{_HEADER} is missing or wrong: check TURNTRACK_TWILIO_TOKEN and --public-url"
_MOST_FIELDS = 1000
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


def form_as_json(body: bytes) -> bytes:
    return msgspec.json.encode(dict(_fields(body)))


def _fields(body: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise web.HTTPBadRequest(text=f"the form is not UTF-8, or has over {_MOST_FIELDS:,} fields") from None


@dataclass(frozen=True)
class TwilioSignatures:
    """What Twilio signs is the address that it was given, which a proxy in front may have changed."""

    token: str = field(repr=False)
    public_url: str | None = None

    def is_signed(self, request: web.Request) -> bool:
        return _HEADER in request.headers

    def require_header(self, request: web.Request) -> None:
        """Before the body is read, since no token has been asked for."""
        if not self.is_signed(request):
            raise web.HTTPForbidden(text=_REFUSAL)

    def check(self, request: web.Request, body: bytes) -> None:
        if request.content_type == FORM:
            signed_fields = "".join(name + value for name, value in sorted(set(_fields(body))))
            covers_body = True
        else:  # JSON is signed by way of its hash in the address
            signed_fields, covers_body = "", request.query.get("bodySHA256") == hashlib.sha256(body).hexdigest()
        self._require(request, [signed_fields] if covers_body else [])

    def check_address(self, request: web.Request) -> None:
        """For a WebSocket's handshake, which has no body. Twilio may have added a slash to the address."""
        self._require(request, ["", "/"])

    def _require(self, request: web.Request, endings: list[str]) -> None:
        """The signature must be of one of the request's addresses, followed by one of these."""
        given = request.headers.get(_HEADER, "").encode(errors="replace")
        expected = (self._signature(address + ending) for address in self._addresses(request) for ending in endings)
        if not any(hmac.compare_digest(given, signature) for signature in expected):
            raise web.HTTPForbidden(text=_REFUSAL)

    def _signature(self, text: str) -> bytes:
        return base64.b64encode(hmac.digest(self.token.encode(), text.encode(errors="replace"), "sha1"))

    def _addresses(self, request: web.Request) -> Iterator[str]:
        """Each with and without its port, since Twilio signs either."""
        for base in [self.public_url] if self.public_url else [f"{scheme}://{request.host}" for scheme in _PORTS]:
            try:
                url = urlsplit(base)
                port = url.port or _PORTS[url.scheme]
            except ValueError:  # the Host header is no address
                return
            host = url.netloc.removesuffix(f":{port}")
            for origin in (host, f"{host}:{port}"):
                yield f"{url.scheme}://{origin}{url.path.rstrip('/')}{request.raw_path}"
