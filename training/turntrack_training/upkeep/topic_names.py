"""A topic may be renamed or merged in the topics file, or in the label file. The other then follows."""

import logging
from collections import Counter
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from turntrack.intake.text import tokenize
from turntrack.runtime.atomic import replacing
from turntrack_training.corpus import Dialogue, Utterance
from turntrack_training.discovery.findings import Labelling
from turntrack_training.discovery.topics_file import Phrases
from turntrack_training.labels.file.calls import NO_TOPIC, topic_of
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.turns import Turns

log = logging.getLogger(__name__)
_APPLIED = ".applied-topics"


class _Applied(msgspec.Struct):
    """The topics file as it was when the labels were last made from it."""

    phrases: dict[str, list[str]] = {}
    unused: list[str] = []  # the topics that no turn got
    found: dict[str, list[str]] = {}  # each topic's phrases as they were used, also where it was only described


class TopicNames:
    def __init__(self, topics_file: Path, phrases: Phrases) -> None:
        self._path = topics_file.with_name(_APPLIED)
        self._phrases = {name: list(each) for name, each in phrases.items()}
        self._applied = self._read_applied(topics_file)
        self._in_labels: dict[str, str] = {}  # the topics that the label file calls otherwise

    @property
    def is_edited(self) -> bool:
        """A comment, or another order of the topics, is no edit."""
        return self._phrases != self._applied.phrases

    def reconcile(self, file: LabelFile) -> Phrases:
        """Give the label file the topics file's new names. Returns the phrases under the names that then hold there."""
        called, heirs = self._names_in(file), self._heirs()
        # A topic that a review merged into another has no turns of its own left to rename.
        merged = {old for old, name in called.items() if name in (NO_TOPIC, *self._applied.phrases)}
        renames = {called.get(old, old): new for old, new in heirs.items() if old not in merged}
        file.rename(renames)
        self._in_labels = {old: renames.get(name, name) for old, name in called.items() if old not in heirs}
        phrases: dict[str, list[str]] = {}
        for name, each in self._phrases.items():
            if name in self._in_labels:
                log.info("%s is called %s in %s, and stays so", name, self._in_labels[name], file.path)
            phrases.setdefault(self._in_labels.get(name, name), []).extend(each)
        return phrases

    def note_applied(self, found: Labelling) -> None:
        by_name = {topic.name: topic for topic in found.topics}
        topics = {name: topic for name in self._phrases if (topic := by_name.get(self._in_labels.get(name, name)))}
        unused = [name for name, topic in topics.items() if not topic.share]
        applied = _Applied(self._phrases, unused, {name: list(topic.phrases) for name, topic in topics.items()})
        with replacing(self._path) as draft:
            draft.write_bytes(msgspec.json.encode(applied, enc_hook=str))

    def _read_applied(self, topics_file: Path) -> _Applied:
        content = self._path.read_bytes() if self._path.exists() else b""
        try:
            return msgspec.json.decode(content, type=_Applied)
        except msgspec.DecodeError:  # an earlier release kept only the file's hash
            return _Applied(self._phrases if content.decode() == sha256(topics_file.read_bytes()).hexdigest() else {})

    def _heirs(self) -> dict[str, str]:
        """The topics of the topics file that have gone, whole and with most of their phrases, to another name."""
        owners = {phrase: name for name, each in self._phrases.items() for phrase in each}
        heirs = {}
        for old, each in self._applied.phrases.items():
            now = [owners[phrase] for phrase in each if phrase in owners]
            if len(set(now)) == 1 and 2 * len(now) >= len(each) and now[0] != old:
                heirs[old] = now[0]
        return heirs

    def _names_in(self, file: LabelFile) -> dict[str, str]:
        """For each topic that has vanished from the machine's tags, what most turns with its phrases are called now."""
        tagged = [(turn, topic_of(turn.proposed)) for call in file.calls for turn in call.turns if turn.proposed]
        vanished = self._applied.phrases.keys() - {topic for _, topic in tagged} - set(self._applied.unused)
        if not vanished:
            return {}
        turns = Turns([Dialogue("", [Utterance(turn.speaker, turn.text, tokenize(turn.text)) for turn, _ in tagged])])
        called = {}
        for old in sorted(vanished):
            is_said = turns.saying(self._applied.found.get(old, self._applied.phrases[old]))
            names = Counter(tagged[row][1] for row in np.flatnonzero(is_said))
            for name, uses in names.most_common(1):
                if 2 * uses > names.total():
                    called[old] = name
        return called
