"""What a person reads in a chat tool: one alert, or a digest of many."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from turntrack.core.updates import SEVERITIES, Alert, call_of

LISTED = 10  # rules, and calls, in a digest
_LONGEST_TEXT = 300
_BREAK_CHARS = 2  # of a line break, as between a title and its body
# Each tool has its own markup and its own escapes, but none reads anything into these look-alikes.
_LOOK_ALIKES = str.maketrans("@<>&*`~|\\", "＠‹›＆∗'∼｜＼")
_OUTER_UNDERSCORE = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_LINK = re.compile(r"(?<=\])(?=[(:])|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)

Quote = Callable[[Alert], str | None]  # the masked turn at which an alert fired, where it is known


class Message(NamedTuple):
    title: str
    body: str
    severity: str


def as_plain(value: object) -> str:
    """On one line, with nothing in it that could mention someone, or become a link or markup."""
    text = " ".join(str(value).split())
    text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
    return _LINK.sub(" ", _OUTER_UNDERSCORE.sub("＿", text.translate(_LOOK_ALIKES)))


class Composer:
    def __init__(self, address: str | None, quote: Quote) -> None:
        """`address` is the wallboard's."""
        self.address, self._quote = (address or "").rstrip("/"), quote

    def __call__(self, alerts: Sequence[Alert], most_chars: int) -> Message:
        """A chat tool refuses a message whose title and body pass its limit. A long digest therefore lists less."""
        if len(alerts) == 1:
            return self._single(alerts[0], most_chars)
        worst_first = sorted(alerts, key=lambda alert: -SEVERITIES.get(alert.severity, 0))
        for listed in range(LISTED, -1, -1):
            digest = self._digest(worst_first, listed)
            if len(digest.title) + len(digest.body) + _BREAK_CHARS <= most_chars:
                break
        return digest

    def _single(self, alert: Alert, most_chars: int) -> Message:
        meta = alert.meta or {}
        facts = [f"Call {as_plain(alert.session_id)}"]
        facts += [f"{key} {as_plain(meta[key])}" for key in ("agent", "queue") if meta.get(key) is not None]
        lines = [as_plain(alert.message), *map(as_plain, filter(None, [alert.caution])), ", ".join(facts)]
        if words := self._quote(alert) or alert.phrase:
            lines.append(f"“{as_plain(words)}”")
        title = f"{alert.severity.capitalize()}: {as_plain(alert.rule)}"
        link = self._link(alert)
        room = max(0, most_chars - len(title) - len(link) - 2 * _BREAK_CHARS)
        return Message(title, "\n".join(lines)[:room] + f"\n{link}", alert.severity)

    def _digest(self, worst_first: Sequence[Alert], listed: int) -> Message:
        counts = Counter(alert.rule for alert in worst_first)
        cautions = {alert.rule: f" ({as_plain(alert.caution)})" for alert in worst_first if alert.caution}
        lines = [f"{n:,} × {as_plain(rule)}{cautions.get(rule, '')}" for rule, n in list(counts.items())[:listed]]
        lines += [f"{as_plain(alert.rule)}: {self._link(alert)}" for alert in worst_first[:listed]]
        if len(worst_first) > listed:
            lines.append(f"{len(worst_first) - listed:,} more: {self.address}/")
        return Message(f"{len(worst_first):,} alerts", "\n".join(lines), worst_first[0].severity)

    def _link(self, alert: Alert) -> str:
        return f"{self.address}/calls/{call_of(alert)}"
