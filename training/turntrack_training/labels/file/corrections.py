"""What a person did to a label file in a spreadsheet, as far as its cells tell."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from turntrack_training.labels.file.calls import Call, Change, Turn, topic_of, with_topic
from turntrack_training.labels.file.records import MACHINE, PERSON

UNRECORDED = "B-?"  # stands for a machine's tag of which all that is known is that it was corrected
_LEAST_REPLACED = 0.9  # of a topic's turns; the others may have been corrected one by one


def spreadsheet_edits(calls: Sequence[Call]) -> Iterator[Change]:
    """The changes after which the file says of these edits what it would say had a review made them."""
    edited = [call for call in calls if any(turn.tag != turn.machine_tag for turn in call.turns)]
    new_names = _replaced_names(calls) if edited else {}
    for call in calls if new_names else edited:
        yield from _unrecorded_corrections(call)
        for turn in call.turns:
            if not (turn.tag and (machine_tag := turn.machine_tag)):
                continue
            if (name := new_names.get(_topic(machine_tag))) is not None:
                machine_tag = with_topic(machine_tag, name)
                yield Change(call, turn, {"machine_tag": machine_tag})
            if turn.labelled_by == MACHINE and _topic(turn.tag) != _topic(machine_tag):
                yield Change(call, turn, {"labelled_by": PERSON})


def _replaced_names(calls: Sequence[Call]) -> dict[str, str]:
    """A topic that has given way to one other in all its calls was renamed with Find and Replace: no correction."""
    became: dict[str, Counter[str]] = defaultdict(Counter)
    users: Counter[str] = Counter()
    for call in calls:
        pairs = Counter((turn.machine_tag, turn.tag) for turn in call.turns if turn.tag and not turn.by_person)
        for (machine_tag, tag), turns in pairs.items():
            if machine_tag:
                became[_topic(machine_tag)][topic_of(tag)] += turns
        users.update({_topic(machine_tag) for machine_tag, _ in pairs if machine_tag})
    replaced = {}
    for old, names in became.items():
        new, turns = names.most_common(1)[0]
        if users[old] > 1 and turns >= _LEAST_REPLACED * names.total() and old not in map(str.casefold, names):
            replaced[old] = new
    return replaced


def _unrecorded_corrections(call: Call) -> Iterator[Change]:
    """In the first format only a review wrote `machine_tag`, so a correction in a spreadsheet left no trace of it."""
    if not any(turn.proposed for turn in call.turns):
        return
    lacks_machine_tags = any(turn.proposed and not turn.machine_tag for turn in call.turns)
    for turn in call.turns:
        if turn.by_person and not turn.machine_tag and (lacks_machine_tags or _was_guessed(turn)):
            yield Change(call, turn, {"machine_tag": UNRECORDED})


def _was_guessed(turn: Turn) -> bool:
    """A label that came with the input is written with a confidence of 1."""
    return turn.confidence is not None and turn.confidence < 1


def _topic(tag: str) -> str:
    return topic_of(tag).casefold()
