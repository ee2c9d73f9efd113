"""Dialogues for training and evaluation, prepared just as the tracker prepares them."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

from turntrack.core.errors import TurntrackError
from turntrack.core.events import Event, Meta
from turntrack.core.timestamps import Timestamp
from turntrack.files.source import Source
from turntrack.intake.calls import IDLE_SECONDS, RecordedCall
from turntrack.intake.preparation import Preparer
from turntrack.intake.text import to_words
from turntrack.models.preparation import Preparation
from turntrack_training.labels.file.reading import reviewed_events
from turntrack_training.labels.file.records import DOUBT, PERSON, SAMPLE, Labels
from turntrack_training.labels.file.tags import to_bio

log = logging.getLogger(__name__)
Item = TypeVar("Item")


@dataclass(slots=True)
class Utterance:
    speaker: str
    text: str
    tokens: list[str]
    tag: str | None = None  # None where the turn has no label
    act: str | None = None
    labelled_by: str | None = None  # "person", "machine" or a model's name; None for the user's own labels
    timestamp: Timestamp | None = field(default=None, repr=False)
    audio_time: float | None = field(default=None, repr=False)
    meta: Meta | None = field(default=None, repr=False)  # the call's, so far
    machine_tag: str | None = field(default=None, repr=False, kw_only=True)  # `tag` before a person took the turn over

    @property
    def by_person(self) -> bool:
        return self.tag is not None and self.labelled_by in (None, PERSON)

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
    checked: str | None = None  # SAMPLE or DOUBT, once a person has reviewed it
    preparation: Preparation = field(default_factory=Preparation, repr=False, compare=False)
    seconds: float | None = field(default=None, repr=False, compare=False)  # its length, as its summary has it
    # Its start and end events, where it had them, with nothing but their times.
    opening: Event | None = field(default=None, repr=False, compare=False)
    ending: Event | None = field(default=None, repr=False, compare=False)


Corpus = Sequence[Dialogue]
CorpusLike = Corpus | Path | str


def read_corpus(
    source: Source | Path | str, prepare: Preparer | None = None, *, idle_seconds: float = IDLE_SECONDS
) -> list[Dialogue]:
    """The dialogues of a file or folder, which are the calls that `track` finds. Labels may be BIO tags or topics.

    The decisions of a review count, also while they are only in its log.
    """
    source = source if isinstance(source, Source) else Source(Path(source))
    prepare = prepare or Preparer()
    preparation = Preparation(**prepare.settings)
    found: dict[RecordedCall, Dialogue] = {}
    openings: dict[RecordedCall, Event] = {}
    places: dict[int, str] = {}
    for file, line, event, labels, call in reviewed_events(source, idle_seconds):
        if event.type == "utterance":
            if call not in found:
                found[call] = Dialogue(call.session.id, preparation=preparation, opening=openings.pop(call, None))
            utterance = _utterance(event, labels, call, prepare)
            found[call].utterances.append(utterance)
            if labels.checked in (SAMPLE, DOUBT):
                found[call].checked = labels.checked
            if labels.tag:
                places[id(utterance)] = f"{file}, line {line}"
        elif event.type == "end" and call in found:  # it may bring an outcome, which then stands on the last turn
            found[call].utterances[-1].meta = call.meta
            found[call].ending = _bare(event)
        elif event.type == "start" and call not in found:
            openings.setdefault(call, _bare(event))
    for call, dialogue in found.items():
        dialogue.seconds = call.seconds
    dialogues = list(found.values())
    if not dialogues:
        raise TurntrackError(f"{source.path} holds no utterances")
    _complete_tags(dialogues, places)
    return dialogues


def _bare(event: Event) -> Event:
    return Event(event.session_id, event.type, timestamp=event.timestamp, audio_time=event.audio_time)


def _utterance(event: Event, labels: Labels, call: RecordedCall, prepare: Preparer) -> Utterance:
    assert event.speaker is not None and event.text is not None
    speaker, text, tokens, _ = prepare.next_turn(call.session, event.speaker, event.text, call.out_of_order)
    utterance = Utterance(speaker, text, tokens, labels.tag, labels.act, labels.labelled_by)
    utterance.timestamp, utterance.audio_time, utterance.meta = event.timestamp, event.audio_time, call.meta
    utterance.machine_tag = labels.machine_tag
    return utterance


def as_corpus(corpus: CorpusLike, meta_columns: Sequence[str] = ()) -> Corpus:
    return read_corpus(Source(Path(corpus), meta_columns=meta_columns)) if isinstance(corpus, Path | str) else corpus


def _complete_tags(dialogues: Corpus, places: dict[int, str]) -> None:
    for call, utterance in to_bio([dialogue.utterances for dialogue in dialogues]):
        dialogues[call].mended.append(places[id(utterance)])
    if mended := [place for dialogue in dialogues for place in dialogue.mended]:
        log.warning("%d I tags continue no segment, and are read as B. The first: %s", len(mended), mended[0])


def utterances_of(corpus: Corpus) -> list[Utterance]:
    return [utterance for dialogue in corpus for utterance in dialogue.utterances]


def by_dialogue(corpus: Corpus, items: Iterable[Item]) -> list[list[Item]]:
    """One item for each turn of the corpus, in a list for each dialogue."""
    rest = iter(items)
    return [list(islice(rest, len(dialogue.utterances))) for dialogue in corpus]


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
