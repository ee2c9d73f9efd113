"""Dialogues for training and evaluation, prepared just as the tracker prepares them."""

import logging
import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from turntrack.aliases import relocated
from turntrack.core.errors import InvalidEvent, TurntrackError
from turntrack.files.source import Reader, Source
from turntrack.intake.preparation import Preparer
from turntrack.intake.text import to_words

log = logging.getLogger(__name__)
_BIO = re.compile(r"([BI])[-_](.+)", re.IGNORECASE)


@dataclass(slots=True)
class Utterance:
    speaker: str
    text: str
    tokens: list[str]
    tag: str | None = None  # None where the turn has no label
    act: str | None = None

    @property
    def words(self) -> list[str]:
        return to_words(self.text, self.tokens)

    @property
    def topic(self) -> str | None:
        return (self.tag or "")[2:] or None


@dataclass
class Dialogue:
    id: str
    utterances: list[Utterance] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)  # where an I tag had to become a B tag


Corpus = Sequence[Dialogue]
CorpusLike = Corpus | Path | str


def read_corpus(source: Source | Path | str, prepare: Preparer | None = None) -> list[Dialogue]:
    """The dialogues of a file or folder. Labels may be BIO tags or plain topics."""
    source = source if isinstance(source, Source) else Source(Path(source))
    reader, prepare = Reader(source), prepare or Preparer()
    dialogues: list[Dialogue] = []
    ongoing: dict[str, tuple[Dialogue, set[str]]] = {}
    places: dict[int, str] = {}
    for block in source.blocks():
        for line, raw in zip(block.lines, block.records, strict=True):
            try:
                fields, events = reader.read(raw, block.native)
                tag, act = _label(fields.get("tag")), _label(fields.get("act"))
            except InvalidEvent as error:
                raise TurntrackError(f"{block.file}, line {line}: {error}") from None
            for event in events:
                name = str(event.session_id)
                if event.type == "end":
                    ongoing.pop(name, None)
                if event.type != "utterance" or event.speaker is None or event.text is None:
                    continue
                if name not in ongoing:
                    ongoing[name] = Dialogue(name), set()
                    dialogues.append(ongoing[name][0])
                dialogue, seen = ongoing[name]
                if event.utterance_id is not None:
                    if str(event.utterance_id) in seen:
                        continue
                    seen.add(str(event.utterance_id))
                dialogue.utterances.append(Utterance(*prepare(event.speaker, event.text), tag, act))
                if tag:
                    places[id(dialogue.utterances[-1])] = f"{block.file}, line {line}"
    if not dialogues:
        raise TurntrackError(f"{source.path} holds no utterances")
    _to_bio(dialogues, places)
    return dialogues


def as_corpus(corpus: CorpusLike) -> Corpus:
    return read_corpus(corpus) if isinstance(corpus, Path | str) else corpus


def _label(value: object) -> str | None:
    if isinstance(value, dict | list):
        raise InvalidEvent("a label must be text")
    return None if value is None else " ".join(str(value).split()) or None


def _to_bio(dialogues: Corpus, places: dict[int, str]) -> None:
    labels = Counter(utterance.tag for utterance in utterances_of(dialogues) if utterance.tag)
    # One plain topic such as B-2-B must not turn a file of plain topics into BIO.
    is_bio = 2 * sum(n for label, n in labels.items() if _BIO.fullmatch(label) or label in "Oo") > labels.total()
    spellings: dict[str, str] = {}
    parts: dict[str, tuple[str, str | None]] = {}
    for label, _ in labels.most_common():
        match = _BIO.fullmatch(label) if is_bio else None
        prefix, name = (match[1].upper(), match[2].strip()) if match else ("", label)
        parts[label] = prefix, None if label in "Oo" else spellings.setdefault(name.casefold(), name)
    for dialogue in dialogues:
        previous = None
        for utterance in dialogue.utterances:
            if utterance.tag:
                prefix, topic = parts[utterance.tag]
                if prefix == "I" and topic != previous:
                    dialogue.mended.append(places[id(utterance)])
                begins = prefix == "B" or topic != previous
                utterance.tag = "O" if topic is None else f"{'B' if begins else 'I'}-{topic}"
                previous = topic
    if mended := [place for dialogue in dialogues for place in dialogue.mended]:
        log.warning("%d I tags continue no segment, and are read as B. The first: %s", len(mended), mended[0])


def utterances_of(corpus: Corpus) -> list[Utterance]:
    return [utterance for dialogue in corpus for utterance in dialogue.utterances]


def split(corpus: Corpus, share: float, seed: int) -> tuple[list[Dialogue], list[Dialogue]]:
    """The rest and a held-out share, by whole sessions."""
    if len(corpus) < 2:
        raise TurntrackError("one session cannot be split for training: give more sessions")
    held = set(random.Random(seed).sample(range(len(corpus)), max(1, round(share * len(corpus)))))
    return [d for i, d in enumerate(corpus) if i not in held], [d for i, d in enumerate(corpus) if i in held]


def common_speakers(corpus: Corpus, most: int = 8) -> list[str]:
    """The roles that recur across calls. Rare names share the unknown speaker."""
    calls = Counter(name for d in corpus for name in sorted({u.speaker.casefold() for u in d.utterances}))
    return sorted(name for name, count in calls.most_common(most) if count >= 0.02 * len(corpus))


__getattr__ = relocated(__name__)
