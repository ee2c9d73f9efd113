"""Which role a speaker's name stands for."""

import re
import unicodedata
from collections.abc import Mapping
from hashlib import blake2b

_NAMES = {
    "customer": "customer, caller, user, client, external, visitor, human, guest, consumer, "
    "end user, end-user, end_user, enduser",
    "agent": "agent, operator, assistant, advisor, adviser, representative, rep, internal, support, support agent, "
    "live agent, bot, chatbot, custom_bot, automated_agent, virtual agent, virtual assistant, ai, gpt, chatgpt, model",
}
ALIASES = {name: role for role, names in _NAMES.items() for name in names.split(", ")}
# The roles of chat messages that nobody said: instructions, and the traffic of tools.
NOT_SPEAKERS = {"system", "developer", "observation", "ipython", "function", "function_call", "function_response"}
NOT_SPEAKERS |= {"tool", "tool_call", "tool_calls", "tool_response", "tool_call_result", "tool_call_invocation"}
_HIDDEN_NUMBER = re.compile(r"\+?\d{1,6}[*xX•#]{3,8}\d{1,4}")
_has_mask = re.compile(r"\[[A-Z]+\]").search
_NUMBERED_MASK = re.compile(r"\[[A-Z]+\] \d\d?")
_MOST_HIDDEN, _DIGEST_BYTES = 32, 4
_NUMBERED_VISITOR = re.compile(r"(visitor|guest)[ _#-]*\d+")  # what chat tools call someone who gave no name


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().rstrip(".:").casefold()


def is_masked(name: str) -> bool:
    return bool(_has_mask(name))


def is_hidden_already(name: str) -> bool:
    """As by a meeting tool in 1555****100, or by `numbered` in "[EMAIL] 2". More masking would make callers alike."""
    return bool(_HIDDEN_NUMBER.fullmatch(name) or _NUMBERED_MASK.fullmatch(name))


def numbered(masked: str, name: str, session_id: str, known: list[tuple[str, bytes]]) -> str:
    """Tells apart a call's speakers whose names are masked alike: "[EMAIL]", then "[EMAIL] 2".

    `known` has the masked name of each so far, with a short digest of the real one. A newcomer is added to it.
    """
    digest = blake2b(f"{session_id}\n{_plain(name)}".encode(errors="replace"), digest_size=_DIGEST_BYTES).digest()
    if (masked, digest) not in known and len(known) < _MOST_HIDDEN:
        known.append((masked, digest))
    place = [*(other for alike, other in known if alike == masked), digest].index(digest)
    return f"{masked} {place + 1}" if place else masked


class Roles:
    def __init__(self, speakers: Mapping[str, str] | None = None) -> None:
        """`speakers` holds the user's further names, each with its role. `bot=bot` makes a name a role of its own."""
        added = {_plain(name): role for name, role in (speakers or {}).items()}
        own_roles = {name: name for name, role in added.items() if name == _plain(role) and name in ALIASES}
        usual = ALIASES | own_roles
        self._aliases = usual | {name: usual.get(_plain(role), role) for name, role in added.items()}

    def of(self, name: str) -> str | None:
        name = _plain(name)
        if name not in self._aliases and (visitor := _NUMBERED_VISITOR.fullmatch(name)):
            name = visitor[1]
        return self._aliases.get(name)
