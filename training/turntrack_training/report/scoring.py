"""The model's settled tags against the file's, and what that figure may be called."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple, get_args

import numpy as np

from turntrack_training.corpus import DOUBT, SAMPLE
from turntrack_training.intervals import share_interval
from turntrack_training.provenance import Provenance
from turntrack_training.report.calls import Calls, Topics
from turntrack_training.scores import settled_scores
from turntrack_training.states.chain import Array

MOST_CALLS = 5000
# Only "unseen" gives accuracy. A person's labels may also have been "chosen" for doubt, or "learned" in training, or
# the bundle has left that "unrecorded". Other labels are a "machine"'s.
Evidence = Literal["unseen", "chosen", "learned", "unrecorded", "machine"]


class Cell(NamedTuple):
    """The turns that have one topic in the file and one, `said`, from the model."""

    said: str
    turns: int
    calls: Array


class TopicScore(NamedTuple):
    """In turns and by topic alone, so that the right turns and the confusions add up to all of the topic's."""

    topic: str
    turns: int
    said_turns: int
    right: Cell
    confusions: list[Cell]  # the commonest first
    said_calls: Array
    calls: Array


class Scoring(NamedTuple):
    evidence: Evidence
    calls: Array
    scores: dict[str, float]
    interval: tuple[float, float]  # of the share of turns with the right topic
    topics: list[TopicScore]


def scoring(calls: Calls, topics: Topics, provenance: Provenance) -> Scoring | None:
    """None if the file has no tags."""
    if not (found := _best_evidence(calls, topics, provenance)):
        return None
    evidence, tags = found
    scored = list(tags)[:: 1 + (len(tags) - 1) // MOST_CALLS]
    spelled = {tag[2:].casefold(): tag[2:] for tag in set(topics.tags)}  # a file may spell a topic in another case
    cells: defaultdict[tuple[str, str], list[int]] = defaultdict(list)  # the call of each turn
    hits, sizes = Counter[int](), Counter[int]()
    for call in scored:
        for turn, tag in zip(calls.corpus[call].utterances, tags[call], strict=True):
            if turn.tag:
                true, said = spelled.get(turn.tag[2:].casefold(), turn.tag[2:]) or "O", tag[2:] or "O"
                cells[true, said].append(call)
                hits[call] += true == said
                sizes[call] += 1
    scores = settled_scores([calls.corpus[call] for call in scored], [tag for call in scored for tag in tags[call]])
    interval = share_interval([hits[call] for call in scored], [sizes[call] for call in scored])
    by_topic = [_topic_score(topic, cells) for topic in sorted({topic for pair in cells for topic in pair})]
    return Scoring(evidence, np.array(scored), scores, interval, sorted(by_topic, key=lambda score: -score.turns))


def _best_evidence(
    calls: Calls, topics: Topics, provenance: Provenance
) -> tuple[Evidence, dict[int, list[str]]] | None:
    """The kind of labels that says most, and the model's tags for each call that has it."""
    has_sample = any(dialogue.checked == SAMPLE for dialogue in calls.corpus)
    found: defaultdict[Evidence, dict[int, list[str]]] = defaultdict(dict)
    for call, dialogue in enumerate(calls.corpus):
        if not (labelled := [turn for turn in dialogue.utterances if turn.tag]):
            continue
        tags = topics.tags[calls.turns_of(call)]
        if not all(turn.by_person for turn in labelled):
            found["machine"][call] = tags
        elif not provenance.is_recorded:
            found["unrecorded"][call] = tags
        elif (unseen := provenance.unseen_tags(dialogue, tags)) is None:
            found["learned"][call] = tags
        elif dialogue.checked == DOUBT or (has_sample and dialogue.checked != SAMPLE):
            found["chosen"][call] = unseen
        else:
            found["unseen"][call] = unseen
    return next(((evidence, found[evidence]) for evidence in get_args(Evidence) if evidence in found), None)


def _topic_score(topic: str, cells: dict[tuple[str, str], list[int]]) -> TopicScore:
    row = {said: Cell(said, len(turns), np.unique(turns)) for (true, said), turns in cells.items() if true == topic}
    own = [call for (true, _), turns in cells.items() if true == topic for call in turns]
    claimed = [call for (_, said), turns in cells.items() if said == topic for call in turns]
    right = row.pop(topic, Cell(topic, 0, np.array([], int)))
    confusions = sorted(row.values(), key=lambda cell: (-cell.turns, cell.said))
    return TopicScore(topic, len(own), len(claimed), right, confusions, np.unique(claimed), np.unique(own))
