"""The topics file: TOML with phrases or a sentence for each topic, or plain text with a name on each line."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.intake.words import shown_words
from turntrack.phrases.normaliser import plain
from turntrack.runtime.atomic import replacing
from turntrack_training.discovery.findings import Topic, one_line
from turntrack_training.discovery.survey import Options

Phrases = Mapping[str, Sequence[str]]
MAX_TOPICS = 100
MAX_PHRASES = 5000
_MARK = "# By this mark, discover knows whether the file has been edited: "
_OPTIONS = "# So that propose finds the same groups of turns, this says how they were found: "
_WARNING = "# Warning, for every report until you delete this line: "
_is_toml = re.compile(r"\[|[^:]*=|[\"'].*[\"']\s*=").match
_HEADER = """\
# Edit these topics. Then run `turntrack learn` again, or `turntrack propose` with this file as --topics.
#   To rename a topic, change its name.
#   To merge two, put their phrases in one list.
#   To delete one, remove its line. Its turns become O, which means no topic.
#   To add one, write its phrases, or a sentence: LOST_CARD = "The caller has lost a card."
"""


class Description(str):
    """Stands among a topic's phrases, and is looked for by its meaning, not word for word."""


def name_as_words(name: str) -> str:
    """LOST_CARD and LostCard are both "lost card"."""
    return " ".join(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower().split())


def read_phrases(path: Path) -> Phrases:
    try:
        return checked_phrases(_entries(path.read_text(encoding="utf-8-sig"), path.suffix.lower()))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        hint = "; to merge two topics, put their phrases in one list" if "overwrite" in str(error) else ""
        raise TurntrackError(f"{path} is not TOML in UTF-8: {error}{hint}") from None
    except TurntrackError as error:
        raise TurntrackError(f"{path}: {error}") from None


def _entries(text: str, suffix: str) -> Mapping[str, Any]:
    if suffix in (".csv", ".tsv", ".json", ".yaml", ".yml"):  # a header or a bracket would be taken for a topic
        raise TurntrackError("a topics file is TOML, or plain text with a name on each line")
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    if not any(map(_is_toml, lines)):
        entries = (re.split(r"[:\t：]|$", line.lstrip("-*• "), maxsplit=1) for line in lines)
        return {name: sentence.strip() for name, sentence in entries}
    document = tomllib.loads(text)
    if document.keys() != {"topics"}:
        return document
    if isinstance(document["topics"], list):
        return dict.fromkeys(map(str, document["topics"]), "")
    return document["topics"] if isinstance(document["topics"], dict) else document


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
        if isinstance(phrases, str) or phrases in ([], ()):
            phrases = [Description(phrases or name_as_words(name))]
        if not (isinstance(phrases, list | tuple) and all(isinstance(each, str) and plain(each) for each in phrases)):
            raise TurntrackError(f'the topic {name!r} needs a list of phrases, such as ["a room"], or a sentence')
        checked[name] = phrases
    if sum(map(len, checked.values())) > MAX_PHRASES:
        raise TurntrackError(f"there are more than {MAX_PHRASES:,} phrases: a few telling ones a topic are enough")
    _refuse_shared(checked)
    return checked


def _refuse_shared(topics: Phrases) -> None:
    owners: dict[str, str] = {}
    for name, phrases in topics.items():
        for phrase in (phrase for phrase in phrases if not isinstance(phrase, Description)):
            words = " ".join(shown_words(phrase)) or phrase  # accents count, since "sé" and "se" may well differ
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


def _is_edited(path: Path) -> bool:
    """Whether there is a file that `write_topics` did not write as it stands."""
    if not path.exists():
        return False
    body, _, mark = path.read_text(encoding="utf-8-sig", errors="replace").rpartition(_MARK)
    return mark.strip() != _fingerprint(body)


def refuse_if_edited(path: Path, advice: str) -> None:
    if _is_edited(path):
        raise TurntrackError(f"{path} has been edited, and would be lost: {advice}, delete it or name another --out")


def write_topics(path: Path, topics: Sequence[Topic], notes: Notes) -> None:
    _write(path, "".join(map(topic_entry, topics)), notes)


def adopt_topics(source: Path, path: Path) -> None:
    """Make a user's list of topics the topics file at `path`."""
    phrases = read_phrases(source)
    if path.exists() and phrases == read_phrases(path):
        return
    refuse_if_edited(path, f"leave out --topics to use it, or to start from {source} again")
    values = {name: each[0] if isinstance(each[0], Description) else list(each) for name, each in phrases.items()}
    _write(path, "".join(f"\n{_key(name)} = {_quoted(value)}\n" for name, value in values.items()), read_notes(source))


def _write(path: Path, entries: str, notes: Notes) -> None:
    body = _HEADER + "".join(f"{_WARNING}{warning}\n" for warning in notes.warnings)
    if notes.options.count or notes.options.encoder or notes.options.seed:
        body += f"{_OPTIONS}{msgspec.json.encode(notes.options).decode()}\n"
    body += entries + "\n"
    with replacing(path) as draft:
        draft.write_text(f"{body}{_MARK}{_fingerprint(body)}\n", encoding="utf-8")


def topic_entry(topic: Topic) -> str:
    remarks = "Shaky. " if topic.is_firm is False else ""
    remarks += f"The name is {one_line(topic.named_by)}. " if topic.named_by else ""
    remarks += f"{topic.share:.0%} of calls, such as: {topic.line}"
    return f"\n# {remarks}\n{_key(topic.name)} = {_quoted(list(topic.phrases))}\n"


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _quoted(name)


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)  # for printable text, JSON's strings and lists are TOML's


def _fingerprint(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:12]
