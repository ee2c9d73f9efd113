"""The topics file: TOML, with a list of phrases for each topic."""

import hashlib
import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.intake.text import tokenize, without_symbols
from turntrack.phrases.normaliser import plain
from turntrack.runtime.atomic import replacing
from turntrack_training.discovery.findings import Topic
from turntrack_training.discovery.survey import Options

Phrases = Mapping[str, Sequence[str]]
MAX_TOPICS = 100
MAX_PHRASES = 5000
_MARK = "# By this mark, discover knows whether the file has been edited: "
_OPTIONS = "# So that propose finds the same groups of turns, this says how they were found: "
_WARNING = "# Warning, for every report until you delete this line: "
_HEADER = """\
# Edit these topics, then run `turntrack propose` with this file as --topics.
#   To rename a topic, change its name.
#   To merge two, put their phrases in one list.
#   To delete one, remove its line. Its turns become O, which means no topic.
"""


def read_phrases(path: Path) -> Phrases:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        hint = "; to merge two topics, put their phrases in one list" if "overwrite" in str(error) else ""
        raise TurntrackError(f"{path} is not TOML in UTF-8: {error}{hint}") from None
    if document.keys() == {"topics"} and isinstance(document["topics"], dict):
        document = document["topics"]
    try:
        return checked_phrases(document)
    except TurntrackError as error:
        raise TurntrackError(f"{path}: {error}") from None


class Notes(NamedTuple):
    """What `discover` leaves in the file's comments."""

    options: Options = Options()
    warnings: Sequence[str] = ()


def read_notes(path: Path) -> Notes:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    options = next((line.removeprefix(_OPTIONS) for line in lines if line.startswith(_OPTIONS)), "{}")
    warnings = [line.removeprefix(_WARNING).strip() for line in lines if line.startswith(_WARNING)]
    try:
        return Notes(msgspec.json.decode(options, type=Options), warnings)
    except msgspec.DecodeError as error:
        raise TurntrackError(f"{path}: delete the line that says how the groups were found: {error}") from None


def checked_phrases(topics: Mapping[str, Any]) -> Phrases:
    """The topics, with their names as they will stand in tags."""
    if not 1 <= len(topics) <= MAX_TOPICS:
        raise TurntrackError(f"there are {len(topics)} topics, and there must be 1 to {MAX_TOPICS}")
    checked: dict[str, Sequence[str]] = {}
    for written, phrases in topics.items():
        name = " ".join(written.split())
        if not (name and name.isprintable()):
            raise TurntrackError(f"{written!r} cannot be the name of a topic")
        if name.casefold() in map(str.casefold, checked):
            raise TurntrackError(f"two topics are named {name}: to merge them, put their phrases in one list")
        is_list = isinstance(phrases, list | tuple)
        if not (is_list and phrases and all(isinstance(phrase, str) and plain(phrase) for phrase in phrases)):
            raise TurntrackError(f'the topic {name!r} needs a list of phrases, such as ["hotel", "a room"]')
        checked[name] = phrases
    if sum(map(len, checked.values())) > MAX_PHRASES:
        raise TurntrackError(f"there are more than {MAX_PHRASES:,} phrases: a few telling ones a topic are enough")
    _refuse_shared(checked)
    return checked


def _refuse_shared(topics: Phrases) -> None:
    owners: dict[str, str] = {}
    for name, phrases in topics.items():
        for phrase in phrases:
            words = " ".join(without_symbols(tokenize(phrase)))  # accents count, since "sé" and "se" may well differ
            for form in (words, f"{words}s"):  # "room" finds "rooms" too
                if owners.setdefault(form, name) != name:
                    raise TurntrackError(
                        f"the phrase {phrase!r} is under both {owners[form]} and {name}: keep it under one, or neither"
                    )


def topics_path(out: Path) -> Path:
    """NAME.topics.toml, for NAME.csv or NAME.jsonl.gz."""
    plain = out.with_suffix("") if out.suffix.lower() == ".gz" else out
    return plain.with_suffix(".topics.toml")


def warnings_about(labels: Path) -> Sequence[str]:
    """Those in the topics file that lies beside a label file."""
    return read_notes(topics_path(labels)).warnings if labels.name and topics_path(labels).is_file() else ()


def is_edited(path: Path) -> bool:
    """Whether there is a file that `write_topics` did not write as it stands."""
    if not path.exists():
        return False
    body, _, mark = path.read_text(encoding="utf-8-sig", errors="replace").rpartition(_MARK)
    return mark.strip() != _fingerprint(body)


def write_topics(path: Path, topics: Sequence[Topic], notes: Notes | None = None) -> None:
    options, warnings = notes or Notes()
    body = _HEADER + "".join(f"{_WARNING}{warning}\n" for warning in warnings)
    if options.count or options.encoder or options.seed:
        body += f"{_OPTIONS}{msgspec.json.encode(options).decode()}\n"
    body += "".join(map(topic_entry, topics)) + "\n"
    with replacing(path) as draft:
        draft.write_text(f"{body}{_MARK}{_fingerprint(body)}\n", encoding="utf-8")


def topic_entry(topic: Topic) -> str:
    key = topic.name if topic.name.isascii() and topic.name.isidentifier() else _quoted(topic.name)
    doubt = "Shaky. " if topic.is_firm is False else ""
    return f"\n# {doubt}{topic.share:.0%} of calls, such as: {topic.line}\n{key} = {_quoted(list(topic.phrases))}\n"


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)  # for printable text, JSON's strings and lists are TOML's


def _fingerprint(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:12]
