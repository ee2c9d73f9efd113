"""Which role a speaker's name stands for."""

import unicodedata
from collections.abc import Mapping

ALIASES = dict.fromkeys(("customer", "caller", "user", "client", "external"), "customer") | dict.fromkeys(
    ("agent", "operator", "assistant", "advisor", "representative", "internal"), "agent"
)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().rstrip(".:").casefold()


class Roles:
    def __init__(self, speakers: Mapping[str, str] | None = None) -> None:
        """`speakers` holds the user's further names, each with its role."""
        added = {_plain(name): ALIASES.get(_plain(role), role) for name, role in (speakers or {}).items()}
        self._aliases = ALIASES | added

    def of(self, name: str) -> str | None:
        return self._aliases.get(_plain(name))
