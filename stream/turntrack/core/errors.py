"""Errors that are the user's to mend. Anything else that escapes is a fault of ours."""

import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class TurntrackError(Exception):
    """A bad file, setting or bundle. The message is one line, and names the cause."""


class InvalidEvent(TurntrackError):
    """An event that cannot be tracked. The message never quotes the event."""


def explain(error: "ValidationError") -> str:
    """Pydantic's complaints on one line, without the values, which may be secret."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")]))
        for item in error.errors()
    )


def require_extra(extra: str, module: str, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise TurntrackError(f'{purpose} needs the {extra} extra: in the repository, run pip install ".[{extra}]"')


def require_package(package: str, module: str, purpose: str) -> None:
    """For a package that its extra brings only where it can be installed."""
    if importlib.util.find_spec(module) is None:
        raise TurntrackError(f"{purpose} needs {package}: run pip install {package}, on a Python that it supports")
