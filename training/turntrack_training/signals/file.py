"""The signals file: TOML, with a table of examples for each signal."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from turntrack.core.errors import TurntrackError, explain
from turntrack.models.bundle import MAX_SIGNALS
from turntrack_training.labels.turns import spelling

FORMAT = 1
LEAST_EXAMPLES = 2
MAX_EXAMPLES = 1000  # in one list
MAX_BYTES = 5_000_000
_MAX_NAME = 80
_Texts = Annotated[list[str], Field(max_length=MAX_EXAMPLES)]


class Taught(BaseModel):
    """One signal. The sample is of its matches, drawn at random by `review`: it measures, and never teaches."""

    model_config = ConfigDict(extra="forbid")

    speaker: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    extends: bool = False  # whether the examples are added to those of the ready signal of this name
    examples: _Texts = []
    unlike: _Texts = []
    sample_right: _Texts = []
    sample_wrong: _Texts = []
    sample_from: float = Field(default=0.0, ge=0, le=1, description="The share of turns that were matches then")

    @model_validator(mode="after")
    def _can_teach(self) -> Self:
        examples, unlike = list(map(spelling, self.examples)), list(map(spelling, self.unlike))
        for name, spellings in ("examples", examples), ("unlike", unlike):
            if "" in spellings:
                raise ValueError(f"entry {spellings.index('') + 1} of {name} has no words")
        if len(set(examples)) < LEAST_EXAMPLES and not self.extends:
            raise ValueError(
                f"too few examples: it has {len(set(examples))}, and needs {LEAST_EXAMPLES} different ones. "
                "Five or more, in different words, work much better"
            )
        for place, example in enumerate(examples, 1):
            if example in unlike:
                raise ValueError(
                    f"its examples contradict one another: entry {place} of examples is also entry "
                    f"{unlike.index(example) + 1} of unlike. Keep it in one list"
                )
        return self


def read_signals(path: Path) -> dict[str, Taught]:
    return parse_signals(read_text(path), path)


def parse_signals(text: str, path: Path) -> dict[str, Taught]:
    try:
        return _checked(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise TurntrackError(f"{path} is not TOML: {error}") from None
    except ValueError as error:
        raise TurntrackError(f"{path}: {error}") from None


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise TurntrackError(f"{path} has over {MAX_BYTES // 10**6} MB, which is too large for a signals file")
    try:
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise TurntrackError(f"{path} is not in UTF-8: save it so") from None


def _checked(document: dict[str, Any]) -> dict[str, Taught]:
    version = FORMAT if isinstance(document.get("format"), dict) else document.pop("format", FORMAT)
    if str(version) != str(FORMAT):
        raise ValueError(f"it has format {version}, and this release reads {FORMAT}: upgrade turntrack")
    if not 1 <= len(document) <= MAX_SIGNALS:
        raise ValueError(f"it has {len(document)} signals, and must have 1 to {MAX_SIGNALS}")
    signals: dict[str, Taught] = {}
    for name, table in document.items():
        if not isinstance(table, dict):
            raise ValueError(f'{name!r} is no signal: each has a heading such as [upset], and then examples = ["..."]')
        if not (0 < len(name) <= _MAX_NAME and name.isprintable() and name == name.strip() and ";" not in name):
            raise ValueError(f"{name[:_MAX_NAME]!r} cannot name a signal: use 1 to {_MAX_NAME} characters, without ;")
        if name.casefold() in map(str.casefold, signals):
            raise ValueError(f"two signals are named {name}: put their examples in one list")
        if unknown := table.keys() - Taught.model_fields.keys():
            raise ValueError(f"signal {name}: {min(unknown)!r} is none of speaker, extends, examples and unlike")
        try:
            signals[name] = Taught.model_validate(table)
        except ValidationError as error:
            raise ValueError(f"signal {name}: {explain(error)}") from None
    return signals
