"""A rules file: read, checked, and bound to the bundle's topics, states and signals."""

import logging
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from turntrack.alerts.kinds import Entered, Loop, Missed, Said, Silence, Stuck, Unfamiliar, Unusual
from turntrack.alerts.subjects import ANY, Listener, Phrased, Placed
from turntrack.core.errors import TurntrackError, explain
from turntrack.models.bundle import Manifest, StatePart

log = logging.getLogger(__name__)
FORMAT = 1
MAX_RULES = 200
Rule = Entered | Said | Stuck | Loop | Unusual | Unfamiliar | Missed | Silence
_KINDS: dict[str, type[Rule]] = {kind.__name__.lower(): kind for kind in get_args(Rule)}


def read_rules(path: Path, manifest: Manifest | None) -> list[Rule]:
    """Without a manifest, as before a bundle is trained, the names in the rules are not checked."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise TurntrackError(f"{path} is not TOML in UTF-8: {error}") from None
    if (version := str(document.pop("format", FORMAT))) != str(FORMAT):
        raise TurntrackError(f"{path} has format {version}, and this release reads {FORMAT}: upgrade turntrack")
    tables = document.pop("rule", [])
    if document or not isinstance(tables, list):
        stray = f"there is no key {next(iter(document))!r} outside a rule, only format and rule: " if document else ""
        raise TurntrackError(f"{path}: {stray}each rule must stand under its own [[rule]] heading")
    if len(tables) > MAX_RULES:
        raise TurntrackError(f"{path} has more than {MAX_RULES} rules")
    if not tables:
        log.warning("%s has no rules, so no alert will be raised", path)
    rules: dict[str, Rule] = {}
    for number, table in enumerate(tables, 1):
        try:
            rule = _kind_of(table).model_validate(table)
            if manifest:
                for part in rule.listeners:
                    _bind(part, manifest)
                rule.cautions.extend(_cautions(rule, manifest))
            if rules.setdefault(rule.name, rule) is not rule:
                raise ValueError(f"an earlier rule is also named {rule.name!r}")
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise TurntrackError(f"{path}, rule {number}: {cause}") from None
    return list(rules.values())


def _kind_of(table: object) -> type[Rule]:
    when = table.get("when") if isinstance(table, dict) else None
    if isinstance(when, str) and when in _KINDS:
        return _KINDS[when]
    cause = "it has no `when`" if when is None else f"there is no kind of rule {when!r}"
    raise ValueError(f"{cause}: set `when` to one of {', '.join(_KINDS)}")


def unchecked_signals(rule: Rule, manifest: Manifest) -> list[str]:
    """Those that the rule rests on, and whose precision nobody has measured."""
    signals = manifest.signals.signals if manifest.signals else []
    return [signal.name for signal in signals if signal.name in rule.signals and not signal.precision]


def _cautions(rule: Rule, manifest: Manifest) -> Iterator[str]:
    yield from (f"The signal {name} is unchecked." for name in unchecked_signals(rule, manifest))
    reads_topics = any(isinstance(part, Placed) and part.topic for part in rule.listeners)
    if (reads_topics or isinstance(rule, Unfamiliar)) and manifest.topics and manifest.topics.warnings:
        yield "Do not rely on this tracker: training found its topics shaky, or its scores poor."


def _bind(rule: Listener, manifest: Manifest) -> None:
    """Spell the rule's topic, state or signal as the bundle does. A rule that could never fire is a mistake."""
    if isinstance(rule, Unfamiliar):
        if manifest.topics is None or not manifest.topics.tells_unfamiliar:
            raise ValueError("the bundle cannot tell unfamiliar turns: train its topic model with this release")
    elif isinstance(rule, Phrased) and rule.signal is not None:
        rule.signal = _signal_named(rule.signal, rule.speaker, manifest)
    elif isinstance(rule, Placed) and rule.topic is not None:
        if manifest.topics is None:
            raise ValueError("the bundle has no topic model")
        rule.topic = _spell(rule.topic, manifest.topics.topics, "topic")
    elif isinstance(rule, Unusual) or (isinstance(rule, Placed) and rule.state is not None):
        if manifest.states is None:
            raise ValueError("the bundle has no state model")
        if isinstance(rule, Placed) and rule.state not in range(len(manifest.states.states)):
            rule.state = _spell(_present_name(str(rule.state), manifest.states), manifest.states.names, "state")


def _signal_named(name: str, speaker: str | None, manifest: Manifest) -> str:
    if manifest.signals is None:
        raise ValueError(f"the bundle has no signal {name!r}, nor any other: `turntrack train signals` adds them")
    part = manifest.signals
    signal = part.signals[part.names.index(_spell(name, part.names, "signal", wildcards=()))]
    if {(speaker or "").casefold(), signal.speaker} == {"agent", "customer"}:
        raise ValueError(f"the signal {signal.name!r} is only ever the {signal.speaker}'s, and never the {speaker}'s")
    return signal.name


def _present_name(name: str, part: StatePart) -> str:
    """A state that has been renamed answers to its former names too."""
    former = {old.casefold(): state.name for state in part.states for old in state.former_names}
    return name if name.casefold() in map(str.casefold, part.names) else former.get(name.casefold(), name)


def _spell(name: str, known: list[str], kind: str, wildcards: Sequence[str] = (ANY,)) -> str:
    spellings = {option.casefold(): option for option in [*wildcards, *known]}
    if name not in known and name.casefold() not in spellings:
        raise ValueError(f"the bundle has no {kind} {name!r}: it has {'; '.join(known)}")
    return name if name in known else spellings[name.casefold()]
