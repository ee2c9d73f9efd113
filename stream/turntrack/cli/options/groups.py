"""What Typer lacks: options in groups, and repeated options that also come from the environment."""

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from typing import Any

from typer import Option

from turntrack.core.errors import TurntrackError


def under(heading: str) -> Callable[..., Any]:
    """Typer's `Option`, for those that `--help` lists under a heading."""
    return functools.partial(Option, rich_help_panel=heading)


def repeated(name: str, metavar: str, text: str, option: Callable[..., Any] = Option) -> Any:
    return option(f"--{name}", metavar=metavar, help=f"{text} May be repeated. [env var: TURNTRACK_{name.upper()}S]")


def listed(given: list[str] | None, variable: str) -> list[str]:
    """From the environment, one value or a JSON list. Splitting at spaces, as Typer would, breaks a pattern."""
    value = os.environ.get(variable, "")
    if given or not value:
        return given or []
    if not value.startswith('["'):
        return [value]
    try:
        return [str(item) for item in json.loads(value)]
    except ValueError:
        raise TurntrackError(f"{variable} starts like a JSON list, and is not one") from None


def pairs(items: Iterable[str], option: str) -> dict[str, str]:
    found = {}
    for item in items:
        name, _, value = item.partition("=")
        if not name.strip() or not value.strip():
            raise TurntrackError(f"{option} takes NAME=VALUE, not {item!r}")
        found[name.strip()] = value.strip()
    return found


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter, which Typer sees as the options themselves."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flat += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **built)

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
