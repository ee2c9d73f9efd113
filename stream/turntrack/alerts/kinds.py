"""Alert rules: what a TOML file may say, and when each kind fires. Whatever a rule remembers is in the session."""

import tomllib
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from turntrack.core.errors import TurntrackError, explain
from turntrack.core.events import Meta
from turntrack.core.session import Turn
from turntrack.intake.text import tokenize, without_symbols
from turntrack.models.bundle import Manifest

FORMAT = 1
MAX_RULES = 200
ANY = "*"
_Scalar = str | int | float | bool


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=80)
    message: str = Field("", max_length=500)
    severity: Literal["info", "warning", "critical"] = "warning"
    speaker: str | None = None
    meta: dict[str, _Scalar | list[_Scalar]] = {}

    def covers(self, meta: Meta | None) -> bool:
        """Values compare as text, since a queue is 7 in one feed and "7" in the next."""
        return all(
            meta and key in meta and str(meta[key]) in map(str, wanted if isinstance(wanted, list) else [wanted])
            for key, wanted in self.meta.items()
        )

    def fires(self, turn: Turn) -> bool:
        return False

    def progress(self, turn: Turn) -> list[Any]:
        return turn.session.progress.setdefault(self.key, [])

    @cached_property
    def key(self) -> str:
        """Has the kind in it, so that a rule which is rewritten does not read what the old one noted."""
        return f"{getattr(self, 'when', '')}:{self.name}"


class _Placed(_Rule):
    """A rule about a topic or a state."""

    topic: str | None = None
    state: str | int | None = None

    def place(self, turn: Turn) -> str | None:
        """The turn's topic or state, if it is the one that the rule names."""
        if self.topic is not None:
            return turn.topic if self.topic in (ANY, turn.topic) else None
        return str(turn.state) if self.state in (ANY, turn.state, turn.state_name) else None

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        options = [name for name in ("topic", "state", "phrases") if name in type(self).model_fields]
        if sum(getattr(self, name) not in (None, []) for name in options) != 1:
            raise ValueError(f"give exactly one of {', '.join(options)}")
        return self


class _Phrased(_Rule):
    phrases: list[str] = []

    @cached_property
    def _needles(self) -> list[str]:
        return [f" {' '.join(without_symbols(tokenize(phrase)))} " for phrase in self.phrases]

    @cached_property
    def _last_words(self) -> frozenset[str]:
        return frozenset(needle.split()[-1] for needle in self._needles)

    @model_validator(mode="after")
    def _phrases_have_words(self) -> Self:
        if not all(needle.strip() for needle in self._needles):
            raise ValueError("a phrase has no words")
        return self

    def said(self, turn: Turn) -> bool:
        """Whole words, in any case. A recogniser may split a phrase, so it may begin in the speaker's last turns."""
        if self._last_words.isdisjoint(turn.tokens):
            return False
        before: list[str] = []
        for speaker, text in turn.earlier[-2:]:
            before = before + without_symbols(tokenize(text)) if speaker == turn.speaker else []
        heard = f" {' '.join(before + without_symbols(turn.tokens))} "
        start = len(" ".join(before)) + bool(before)
        return any(heard.find(needle, max(0, start - len(needle) + 2)) >= 0 for needle in self._needles)


class Entered(_Placed):
    when: Literal["entered"]

    def fires(self, turn: Turn) -> bool:
        return self.place(turn) is not None


class Said(_Phrased):
    when: Literal["said"]
    phrases: list[str] = Field(min_length=1)

    def fires(self, turn: Turn) -> bool:
        return self.said(turn)


class Stuck(_Placed):
    when: Literal["stuck"]
    turns: int | None = Field(None, ge=2)
    seconds: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.turns is None and self.seconds is None:
            raise ValueError("give turns, seconds or both")
        return self

    def fires(self, turn: Turn) -> bool:
        place, stay = self.place(turn), self.progress(turn)  # place, turns, since
        if not stay or stay[0] != place:
            stay[:] = place, 0, None
        if place is None:
            return False
        stay[1] += 1
        if stay[2] is None:
            stay[2] = turn.time
        if self.seconds and turn.time is not None and turn.time - stay[2] >= self.seconds:
            return True
        return bool(self.turns and stay[1] >= self.turns)


class Loop(_Placed):
    when: Literal["loop"]
    times: int = Field(3, ge=2)
    within: int = Field(12, ge=3, le=64)

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if 2 * self.times - 1 > self.within:
            raise ValueError(f"{self.times} visits need `within` of at least {2 * self.times - 1}")
        return self

    def fires(self, turn: Turn) -> bool:
        visit, visits = turn.state if self.topic is None else turn.topic, self.progress(turn)
        if visit is None or (visits and visits[-1] == visit):
            return False
        visits.append(visit)
        del visits[: -self.within]
        return visits.count(visit) >= self.times and self.place(turn) is not None


class Unusual(_Rule):
    when: Literal["unusual"]
    surprise: float = Field(4.0, gt=0)
    turns: int = Field(4, ge=1, le=64)

    def fires(self, turn: Turn) -> bool:
        recent = self.progress(turn)
        recent.append(turn.surprise)
        del recent[: -self.turns]
        return len(recent) == self.turns and bool(sum(recent) >= self.surprise * self.turns)


class Missed(_Placed, _Phrased):
    """Fires as the call ends, unless a turn has taken the step."""

    when: Literal["missed"]

    def fires(self, turn: Turn) -> bool:
        progress = turn.session.progress
        if self.key not in progress and (self.said(turn) if self.phrases else self.place(turn) is not None):
            progress[self.key] = []
        return False


class Silence(_Rule):
    """Fires between turns: when the next event or a sweep shows how long it has been."""

    when: Literal["silence"]
    seconds: float = Field(gt=0)


Rule = Entered | Said | Stuck | Loop | Unusual | Missed | Silence
_RULE: TypeAdapter[Rule] = TypeAdapter(Annotated[Rule, Field(discriminator="when")])


def read_rules(path: Path, manifest: Manifest) -> list[Rule]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise TurntrackError(f"{path} is not TOML in UTF-8: {error}") from None
    if (version := str(document.pop("format", FORMAT))) != str(FORMAT):
        raise TurntrackError(f"{path} has format {version}, and this release reads {FORMAT}: upgrade turntrack")
    tables = document.pop("rule", [])
    if document or not isinstance(tables, list):
        raise TurntrackError(f"{path}: each rule must stand under its own [[rule]] heading")
    if len(tables) > MAX_RULES:
        raise TurntrackError(f"{path} has more than {MAX_RULES} rules")
    rules: dict[str, Rule] = {}
    for number, table in enumerate(tables, 1):
        try:
            rule = _RULE.validate_python(table)
            _bind(rule, manifest)
            if rules.setdefault(rule.name, rule) is not rule:
                raise ValueError(f"an earlier rule is also named {rule.name!r}")
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise TurntrackError(f"{path}, rule {number}: {cause}") from None
    return list(rules.values())


def _bind(rule: Rule, manifest: Manifest) -> None:
    """Spell the rule's topic or state as the bundle does. A rule that could never fire is a mistake."""
    if isinstance(rule, _Placed) and rule.topic is not None:
        if manifest.topics is None:
            raise ValueError("the bundle has no topic model")
        rule.topic = _spell(rule.topic, manifest.topics.topics, "topic")
    elif isinstance(rule, Unusual) or (isinstance(rule, _Placed) and rule.state is not None):
        if manifest.states is None:
            raise ValueError("the bundle has no state model")
        if isinstance(rule, _Placed) and rule.state not in range(len(manifest.states.states)):
            rule.state = _spell(str(rule.state), manifest.states.names, "state")


def _spell(name: str, known: list[str], kind: str) -> str:
    spellings = {option.casefold(): option for option in [ANY, *known]}
    if name not in known and name.casefold() not in spellings:
        raise ValueError(f"the bundle has no {kind} {name!r}: it has {'; '.join(known)}")
    return name if name in known else spellings[name.casefold()]
