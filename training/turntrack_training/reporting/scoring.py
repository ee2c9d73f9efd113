"""The model's settled tags against the file's, and what that figure may be called."""

import math
from collections import Counter, defaultdict
from itertools import starmap
from typing import Literal, NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.corpus import Dialogue
from turntrack_training.labels.file.records import DOUBT
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.scoring.evidence import Measure, best_evidence, is_checked
from turntrack_training.scoring.intervals import share_interval
from turntrack_training.scoring.provenance import Provenance
from turntrack_training.scoring.scores import settled_scores

MOST_CALLS = 5000


class Cell(NamedTuple):
    """The turns that have one topic in the file and one, `said`, from the model."""

    said: str
    turns: Array


class TopicScore(NamedTuple):
    """In turns and by topic alone, so that the right turns and the confusions add up to all of the topic's."""

    topic: str
    turns: Array
    said_turns: Array
    right: Array
    confusions: list[Cell]  # the commonest first


class Scoring(NamedTuple):
    measure: Measure | Literal["unrecorded"]  # a bundle of the first release does not say what it learned from
    labellers: set[str | None]  # as the turns give them, so None for the file's own labels
    were_hard: bool  # the calls were chosen for checking, and not drawn at random
    calls: Array
    scores: dict[str, float]
    interval: tuple[float, float]  # of the share of turns with the right topic
    topics: list[TopicScore]


def scoring(calls: CallTable, topics: Topics, provenance: Provenance) -> Scoring | None:
    """None if the file has no tags."""
    measure, tags = _best_evidence(calls, topics, provenance)
    if not (scored := list(tags)):
        return None
    spelled = {tag[2:].casefold(): tag[2:] for tag in set(topics.tags)}  # a file may spell a topic in another case
    cells: defaultdict[tuple[str, str], list[int]] = defaultdict(list)  # the rows of their turns
    hits, sizes = Counter[int](), Counter[int]()
    for call in scored:
        tagged = zip(calls.corpus[call].utterances, tags[call], strict=True)
        for row, (turn, tag) in enumerate(tagged, calls.layout.first[call]):
            if turn.tag:
                true, said = spelled.get(turn.tag[2:].casefold(), turn.tag[2:]) or "O", tag[2:] or "O"
                cells[true, said].append(row)
                hits[call] += true == said
                sizes[call] += 1
    in_order = [tag for call in scored for tag in tags[call]]
    scores = settled_scores([calls.corpus[call] for call in scored], in_order, topics.least_turns)
    interval = share_interval([hits[call] for call in scored], [sizes[call] for call in scored])
    by_topic = [_topic_score(topic, cells) for topic in sorted({topic for pair in cells for topic in pair})]
    return Scoring(
        measure="unrecorded" if measure == "accuracy" and not provenance.is_recorded else measure,
        labellers={turn.labelled_by for call in scored for turn in calls.corpus[call].utterances if turn.tag},
        were_hard=all(calls.corpus[call].checked == DOUBT for call in scored),
        calls=np.array(scored),
        scores=scores,
        interval=interval,
        topics=sorted(by_topic, key=lambda score: -len(score.turns)),
    )


def _best_evidence(calls: CallTable, topics: Topics, provenance: Provenance) -> tuple[Measure, dict[int, list[str]]]:
    """What the score may be called, and the model's tags for each call to score."""
    numbers = {id(dialogue): call for call, dialogue in enumerate(calls.corpus)}

    def own_tags(dialogue: Dialogue) -> list[str]:
        return topics.tags[calls.turns_of(numbers[id(dialogue)])]

    def unseen_tags(dialogue: Dialogue) -> list[str] | None:
        return provenance.unseen_tags(dialogue, own_tags(dialogue))

    def was_learned(dialogue: Dialogue) -> bool:
        return unseen_tags(dialogue) is None if is_checked(dialogue) else provenance.has_learned(dialogue)

    measure, chosen = best_evidence(calls.corpus, was_learned=was_learned)
    chosen = chosen[:: max(1, math.ceil(len(chosen) / MOST_CALLS))]
    return measure, {numbers[id(dialogue)]: unseen_tags(dialogue) or own_tags(dialogue) for dialogue in chosen}


def _topic_score(topic: str, cells: dict[tuple[str, str], list[int]]) -> TopicScore:
    by_said = {said: np.array(turns) for (true, said), turns in cells.items() if true == topic}
    own = np.array(sorted(row for (true, _), turns in cells.items() if true == topic for row in turns), int)
    claimed = np.array(sorted(row for (_, said), turns in cells.items() if said == topic for row in turns), int)
    right = by_said.pop(topic, np.empty(0, int))
    confusions = sorted(starmap(Cell, by_said.items()), key=lambda cell: (-len(cell.turns), cell.said))
    return TopicScore(topic, own, claimed, right, confusions)
