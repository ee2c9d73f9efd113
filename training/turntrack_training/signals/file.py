"""The signals file: TOML, with a table of examples for each signal, and with its review's log laid over it."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from turntrack.core.errors import TurntrackError, explain
from turntrack.models.bundle import MAX_SIGNALS
from turntrack_training.decision_log import DecisionLog
from turntrack_training.labels.turns import spelling
from turntrack_training.signals.ready import READY_SIGNALS

FORMAT = 1
LEAST_EXAMPLES = 2
MAX_EXAMPLES = 1000  # in one list
MAX_BYTES = 5_000_000
_MAX_NAME = 80
_spelling = lru_cache(4 * MAX_EXAMPLES)(spelling)  # each answer in the log is compared with all of its signal's texts
_Texts = Annotated[list[str], Field(max_length=MAX_EXAMPLES)]
ListName = Literal["examples", "unlike", "sample_right", "sample_wrong", "sample_missed", "sample_without"]


class Taught(BaseModel):
    """One signal. The sample is of turns that `review` drew at random: it measures, and does not teach."""

    model_config = ConfigDict(extra="forbid")

    speaker: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    extends: bool = False  # whether the examples are added to those of the ready signal of this name
    examples: _Texts = []
    unlike: _Texts = []
    sample_right: _Texts = []  # matches that have the signal
    sample_wrong: _Texts = []
    sample_missed: _Texts = []  # turns that have the signal, and did not match
    sample_without: _Texts = []
    sample_from: float = Field(default=0.0, ge=0, le=1, description="The share of turns that were matches then")
    review_mark: str | None = None  # the last line of the review's log that the file holds

    @property
    def sampled(self) -> list[str]:
        return self.sample_right + self.sample_wrong + self.sample_missed + self.sample_without

    def without_sample(self) -> "Taught":
        """All that makes its detector."""
        return self.model_construct(**self.model_dump(include={"speaker", "extends", "examples", "unlike"}))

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


class Answer(msgspec.Struct, tag="answer"):
    """A turn joins one of a signal's lists."""

    signal: str
    first_example: str | None  # by which a signal is known after an editor has renamed it
    goes_to: ListName
    text: str
    match_share: float = 0.0  # for a turn of the sample

    def applied_to(self, taught: Taught) -> Taught:
        if self.goes_to in ("examples", "unlike"):
            return _with_text(taught, self.goes_to, self.text)
        share = taught.sample_from if taught.sampled else self.match_share
        return taught.model_copy(
            update={self.goes_to: [*getattr(taught, self.goes_to), self.text], "sample_from": share}
        )


class SampleSpent(msgspec.Struct, tag="sample_spent"):
    """The sample's answers become examples, and another sample will be drawn."""

    signal: str
    first_example: str | None

    def applied_to(self, taught: Taught) -> Taught:
        spent = taught.without_sample()
        for text in taught.sample_right + taught.sample_missed:
            spent = _with_text(spent, "examples", text)
        for text in taught.sample_wrong + taught.sample_without:
            spent = _with_text(spent, "unlike", text)
        return spent


Decision = Answer | SampleSpent


def _with_text(taught: Taught, key: ListName, text: str) -> Taught:
    """A text that is in either list already stays where it is, so an editor's word holds against the log's."""
    if _spelling(text) in map(_spelling, taught.examples + taught.unlike):
        return taught
    return taught.model_copy(update={key: [*getattr(taught, key), text]})


class SignalsFile:
    """`written` has the signals as the file does, and `signals` adds the answers that only the log has so far."""

    def __init__(self, path: Path) -> None:
        self.path, self.text = path, read_text(path)
        self.written = parse_signals(self.text, path)
        self.log = DecisionLog[Decision](path, Answer | SampleSpent)
        self._written_to = max(self.log.position(taught.review_mark) for taught in self.written.values())
        self._lay_over()

    @property
    def has_changed(self) -> bool:
        return read_text(self.path) != self.text or self.log.has_changed

    @property
    def missing(self) -> list[str]:
        """The signals that the file lacks, and that have answers since it was last written."""
        later = self.log.after(self._written_to).values()
        return sorted({decision.signal for decision in later if self._signal_of(decision) is None})

    def decisions(self, name: str, after: int = 0) -> list[Decision]:
        """Those about one signal, after that position in the log."""
        return [decision for decision in self.log.after(after).values() if self._signal_of(decision) == name]

    def decide(self, decision: Decision) -> str:
        """Returns the decision's mark in the log."""
        after = decision.applied_to(self.signals[decision.signal])
        if full := [key for key, value in after if isinstance(value, list) and len(value) > MAX_EXAMPLES]:
            raise TurntrackError(f"{full[0]} holds {MAX_EXAMPLES:,} texts at most: delete some from {self.path}")
        mark = self.log.add(decision)
        self.signals[decision.signal] = after
        return mark

    def undo(self, mark: str) -> None:
        if self.log.position(mark) <= self._written_to:
            raise TurntrackError(f"another review has written that answer into {self.path}: change it there")
        self.log.undo(mark)
        self._lay_over()

    def _lay_over(self) -> None:
        self.signals = dict(self.written)
        for name, written in self.written.items():
            for decision in self.decisions(name, self.log.position(written.review_mark)):
                self.signals[name] = decision.applied_to(self.signals[name])

    def _signal_of(self, decision: Decision) -> str | None:
        if decision.signal in self.written:
            return decision.signal
        return next((n for n, taught in self.written.items() if decision.first_example in taught.examples[:1]), None)


def read_signals(path: Path) -> dict[str, Taught]:
    """The answers of a review count, also while they are only in its log."""
    return SignalsFile(path).signals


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
        if signals[name].extends:  # or an extended `upset` would start to fire on agents
            signals[name].speaker = signals[name].speaker or READY_SIGNALS.get(name)
    return signals
