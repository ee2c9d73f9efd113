"""What may be written as a call's BIO tags, and how they follow a topic's new name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

from turntrack.core.errors import TurntrackError
from turntrack_training.labels.file.calls import NO_TOPIC, Call, Change, topic_of

MAX_NAME_CHARS = 60
_BIO = re.compile(r"([BI])[-_](.+)", re.IGNORECASE)


class Tagged(Protocol):
    tag: str | None


def to_bio(calls: Sequence[Sequence[Tagged]]) -> list[tuple[int, Tagged]]:
    """Rewrite the turns' labels, which may be plain topics, as BIO tags with one spelling for each topic.

    Returns the turns whose I tag continued no segment and became a B tag, each with the place of its call.
    """
    labels = Counter(turn.tag for call in calls for turn in call if turn.tag)
    # One plain topic such as B-2-B must not turn a file of plain topics into BIO.
    is_bio = 2 * sum(n for label, n in labels.items() if _BIO.fullmatch(label) or label in "Oo") > labels.total()
    spellings: dict[str, str] = {}
    parts: dict[str, tuple[str, str | None]] = {}
    for label, _ in labels.most_common():
        match = _BIO.fullmatch(label) if is_bio else None
        prefix, name = (match[1].upper(), match[2].strip()) if match else ("", label)
        parts[label] = prefix, None if label in "Oo" else spellings.setdefault(name.casefold(), name)
    mended = []
    for place, call in enumerate(calls):
        previous = None
        for turn in call:
            if turn.tag:
                prefix, topic = parts[turn.tag]
                if prefix == "I" and topic != previous:
                    mended.append((place, turn))
                begins = prefix == "B" or topic != previous
                turn.tag = NO_TOPIC if topic is None else f"{'B' if begins else 'I'}-{topic}"
                previous = topic
    return mended


def well_formed(tags: Sequence[str]) -> bool:
    for before, tag in zip([NO_TOPIC, *tags], tags, strict=False):
        begins = tag.startswith("B-") and len(tag) > 2
        continues = before != NO_TOPIC and tag == f"I-{topic_of(before)}"
        if not (tag == NO_TOPIC or begins or continues):
            return False
    return True


def checked_name(typed: str, topics: Sequence[str]) -> str:
    """A known topic as the file spells it, since training ignores case, or else a name that is fit for a new one."""
    name = " ".join(typed.split())
    for topic in (NO_TOPIC, *topics):
        if topic.casefold() == name.casefold():
            return topic
    # A spreadsheet would take =A1 for a formula, and `track --rows` joins a call's topics with semicolons.
    if not (name[:1].isalnum() and name.isprintable() and ";" not in name and len(name) <= MAX_NAME_CHARS):
        raise TurntrackError(
            f"a topic's name starts with a letter or digit, and has up to {MAX_NAME_CHARS} characters and no semicolon"
        )
    return name


def _renamed(tags: Sequence[str | None], old: str, new: str) -> list[str | None]:
    """One call's tags. Where segments of two merged topics touch, they become one."""
    result: list[str | None] = []
    was_before = is_before = None
    for tag in tags:
        if tag is None:
            result.append(None)
            continue
        was = topic_of(tag)
        topic = new if was == old else was
        joins = topic == is_before and was != was_before
        result.append(NO_TOPIC if topic == NO_TOPIC else f"{'I' if joins else tag[0]}-{topic}")
        was_before, is_before = was, topic
    return result


def renaming(call: Call, old: str, new: str) -> Iterator[Change]:
    """The machine's tags follow, since a name is no mistake. Nobody has read the call, so they stay the machine's."""
    if old not in call.topics and not (call.checked or call.begun):
        return
    tags = _renamed([turn.tag for turn in call.turns], old, new)
    proposals = _renamed([turn.proposed for turn in call.turns], old, new)
    for turn, tag, proposed in zip(call.turns, tags, proposals, strict=True):
        cells = {"tag": tag} if tag != turn.tag else {}
        if turn.machine_tag and proposed != turn.machine_tag:
            cells["machine_tag"] = proposed
        if cells:
            yield Change(call, turn, cells)


def mending(call: Call) -> Iterator[Change]:
    """The changes that make a B of each I tag that continues no segment."""
    previous = NO_TOPIC
    for turn in call.turns:
        if turn.tag:
            if turn.tag.startswith("I-") and topic_of(turn.tag) != previous:
                yield Change(call, turn, {"tag": f"B-{topic_of(turn.tag)}"})
            previous = topic_of(turn.tag)
