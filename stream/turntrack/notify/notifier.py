"""The receivers that the user has named, each with its outbox."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from turntrack.core.errors import TurntrackError
from turntrack.core.updates import SEVERITIES, Alert
from turntrack.notify.messages import Composer, Quote
from turntrack.notify.outbox import Outbox
from turntrack.notify.receivers import receiver_at, signing_key

FINISH_SECONDS = 5.0  # at a stop, for the deliveries under way


@dataclass(frozen=True)
class Notifying:
    """What the user has asked for. `address` is where people reach the wallboard."""

    urls: Sequence[str] = field(repr=False)
    address: str | None = None
    least_severity: str = "info"
    secret: str | None = field(default=None, repr=False)


class Notifier:
    def __init__(self, notifying: Notifying, quote: Quote) -> None:
        if notifying.least_severity not in SEVERITIES:
            raise TurntrackError(f"the severity to notify from must be one of {', '.join(SEVERITIES)}")
        self._least = SEVERITIES[notifying.least_severity]
        self._composer = Composer(notifying.address, quote)
        key = signing_key(notifying.secret) if notifying.secret else None
        self.outboxes: dict[str, Outbox] = {}  # by the receiver's name
        for number, url in enumerate(dict.fromkeys(map(str.strip, notifying.urls)), 1):
            label = f"--notify address {number}"  # even a host's name may be a token
            receiver = receiver_at(url, label, key, self._composer)
            self.outboxes[receiver.name] = Outbox(receiver)

    def wants(self, alert: Alert) -> bool:
        return SEVERITIES.get(alert.severity, self._least) >= self._least

    def trouble(self) -> str | None:
        """For the page."""
        notes = []
        for outbox in self.outboxes.values():
            label = outbox.receiver.label
            if outbox.failure:
                notes.append(f"Alerts do not reach {label} ({outbox.failure}).")
            if outbox.given_up:
                notes.append(f"Alerts given up for {label}: {outbox.given_up:,}.")
        return " ".join(notes) or None

    @asynccontextmanager
    async def sending(self, address: str) -> AsyncIterator[None]:
        """Links lead to this address, unless the user has given another."""
        self._composer.address = self._composer.address or address.rstrip("/")
        outboxes = self.outboxes.values()
        running = [asyncio.create_task(outbox.run()) for outbox in outboxes]
        try:
            yield
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*(outbox.close(FINISH_SECONDS) for outbox in outboxes))
