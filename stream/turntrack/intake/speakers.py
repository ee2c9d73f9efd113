"""Which role a speaker's name stands for."""

import re
import unicodedata
from collections.abc import Mapping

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
_NUMBERED_VISITOR = re.compile(r"(visitor|guest)[ _#-]*\d+")  # what chat tools call someone who gave no name


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().rstrip(".:").casefold()


def is_masked(name: str) -> bool:
    return bool(_has_mask(name))


def is_hidden_number(name: str) -> bool:
    """Whether a meeting tool has masked a caller's number already, as in 1555****100. More would make callers alike."""
    return bool(_HIDDEN_NUMBER.fullmatch(name))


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
