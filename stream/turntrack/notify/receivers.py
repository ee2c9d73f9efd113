"""Where alerts go: a web address gets their JSON, and a chat tool or an Apprise address gets a message.

An address may hold secrets, so it never appears in an error, a log or the store.
"""

import asyncio
import base64
import hmac
import logging
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from hashlib import sha256
from http import HTTPStatus
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from turntrack.core.errors import TurntrackError, require_extra
from turntrack.core.updates import Alert
from turntrack.notify.messages import Composer

log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 15.0
_LEAST_KEY_BYTES = 24
_APPRISE_TYPES = {"info": "info", "warning": "warning", "critical": "failure"}
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
_LEAST_MESSAGE_CHARS = 500  # Apprise gives an SMS 160, though its carriers join several
# Chat tools' own webhooks refuse any JSON but theirs. For each: the key of the text, and its most characters.
_CHAT_WEBHOOKS = {
    r"hooks\.slack(-gov)?\.com/services/": ("text", 4000),
    r"chat\.googleapis\.com/": ("text", 4000),
    r"(\w+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/[^?]*/slack(\?|$)": ("text", 2000),
    r"(\w+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/": ("content", 2000),
}


class NotDelivered(Exception):
    """Its message is safe to log."""


class Gone(NotDelivered):
    """The receiver wants no more alerts."""


class Overloaded(NotDelivered):
    """The receiver wants nothing for a while: for `seconds`, where it has said how long."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Receiver:
    at_once = 1  # deliveries under way
    folds_storms = False  # if so, `send` may be given several alerts

    def __init__(self, url: str, label: str) -> None:
        self.name = _digest(url)  # what the store and Kafka know it by
        self.label = label  # what people know it by

    async def send(self, alerts: Sequence[Alert], reached: set[str]) -> None:
        """An address may have several recipients. Those in `reached` are skipped, and those that get this are added."""
        raise NotImplementedError

    async def close(self) -> None:
        pass


def receiver_at(url: str, label: str, key: bytes | None, compose: Composer) -> Receiver:
    if not url.lower().startswith(("http://", "https://")):
        return AppriseAddress(url, label, compose)
    for pattern, (text_key, most_chars) in _CHAT_WEBHOOKS.items():
        if re.match(f"https?://{pattern}", url, re.IGNORECASE):
            return ChatWebhook(url, label, compose, text_key, most_chars)
    return Webhook(url, label, key)


class _WebAddress(Receiver):
    def __init__(self, url: str, label: str) -> None:
        super().__init__(url, label)
        try:
            self._url = URL(url)
        except ValueError:
            self._url = URL()
        if not self._url.host:
            raise TurntrackError(f"{label} is no web address")
        self._http: aiohttp.ClientSession | None = None

    async def _post(self, body: bytes, headers: Mapping[str, str]) -> None:
        """The answer is read as Standard Webhooks says, under "Delivery success and failure"."""
        if self._http is None:
            self._http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS), trust_env=True)
        headers = {"Content-Type": "application/json", **headers}
        async with self._http.post(self._url, data=body, headers=headers, allow_redirects=False) as response:
            status, pause = response.status, _seconds_until(response.headers.get("Retry-After", ""))
        if status == HTTPStatus.GONE:
            raise Gone(f"HTTP {status}")
        if not 200 <= status < 300:
            reason = f"HTTP {status}"
            raise Overloaded(reason, pause) if pause or status in _OVERLOADED else NotDelivered(reason)

    async def close(self) -> None:
        if self._http:
            await self._http.close()


def _seconds_until(retry_after: str) -> float:
    """The header holds seconds or a date. Anything else is 0."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0


class Webhook(_WebAddress):
    """Posts each alert as Standard Webhooks defines. Without a key it bears an id and a time, and no signature."""

    at_once = 8

    def __init__(self, url: str, label: str, key: bytes | None) -> None:
        super().__init__(url, label)
        self._key = key
        if not key:
            log.warning("alerts to %s are not signed, since TURNTRACK_NOTIFY_SECRET is not set", label)

    async def send(self, alerts: Sequence[Alert], reached: set[str]) -> None:
        (alert,) = alerts
        # The alert's own id holds dots, which the standard forbids, and its rule's name.
        body, message_id, now = msgspec.json.encode(alert), f"msg_{_digest(alert.id)}", str(int(time.time()))
        headers = {"webhook-id": message_id, "webhook-timestamp": now}
        if self._key:
            signature = hmac.digest(self._key, f"{message_id}.{now}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{base64.b64encode(signature).decode()}"
        await self._post(body, headers)


class ChatWebhook(_WebAddress):
    """The address that Slack, Discord or Google Chat gives for a channel."""

    folds_storms = True

    def __init__(self, url: str, label: str, compose: Composer, text_key: str, most_chars: int) -> None:
        super().__init__(url, label)
        self._compose, self._text_key, self._most_chars = compose, text_key, most_chars

    async def send(self, alerts: Sequence[Alert], reached: set[str]) -> None:
        title, body, _ = self._compose(alerts, self._most_chars)
        await self._post(msgspec.json.encode({self._text_key: f"{title}\n{body}"}), {})


def signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.strip().removeprefix("whsec_") + "==")
    except ValueError:
        key = b""
    if len(key) < _LEAST_KEY_BYTES:
        raise TurntrackError(
            f"TURNTRACK_NOTIFY_SECRET must be whsec_ and at least {_LEAST_KEY_BYTES} bytes in base64, "
            "as from: echo whsec_$(openssl rand -base64 32)"
        )
    return key


class AppriseAddress(Receiver):
    """Slack, Teams, e-mail, or whatever else Apprise reaches."""

    folds_storms = True

    def __init__(self, url: str, label: str, compose: Composer) -> None:
        super().__init__(url, label)
        require_extra("notify", "apprise", f"{label}, which is no http or https address,")
        import apprise

        for library in ("apprise", "urllib3"):  # they log addresses and messages
            logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        listed = apprise.Apprise()
        if not listed.add(url):
            raise TurntrackError(f"{label} is no address that Apprise knows: its documentation has each service's form")
        self._services, self._compose = [apprise.Apprise(service) for service in listed], compose
        self._most_chars = max(_LEAST_MESSAGE_CHARS, min(service.body_maxlen for service in listed))

    async def send(self, alerts: Sequence[Alert], reached: set[str]) -> None:
        title, body, severity = self._compose(alerts, self._most_chars)
        kind, has_failed = _APPRISE_TYPES.get(severity, "info"), False
        for number, service in enumerate(self._services):  # one address may list several
            if str(number) not in reached:
                _remember_recipients(service[0], number, reached)
                if await asyncio.to_thread(service.notify, body, title, kind, body_format="text"):
                    reached.add(str(number))
                else:
                    has_failed = True
        if has_failed:
            refuser = "one of its recipients" if reached else "the service"
            raise NotDelivered(f"{refuser} refused, or could not be reached")


def _remember_recipients(service: Any, number: int, reached: set[str]) -> None:
    """Apprise's services ask and tell which recipients have a message. Its own memory of that lasts for one call."""

    def mark_delivered(recipient: object, per_message: bool = False) -> None:
        reached.add(f"{number} {recipient!r}")

    service.mark_delivered = mark_delivered
    service.is_delivered = lambda recipient, per_message=False: f"{number} {recipient!r}" in reached


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:24]
