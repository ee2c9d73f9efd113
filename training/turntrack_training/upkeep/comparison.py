"""How a new tracker differs from the last, on the same calls."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from scipy import stats

from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus, Dialogue, by_dialogue
from turntrack_training.labels.file.calls import NO_TOPIC, topic_of
from turntrack_training.scoring.evidence import is_checked
from turntrack_training.scoring.provenance import Provenance
from turntrack_training.topics import served

LEAST_LOSS = 0.01  # of accuracy, to be called worse
_CHANCE = 0.05


class Move(NamedTuple):
    """Turns to which the last tracker gave one topic, and the new one gives another."""

    old: str
    new: str
    share: float  # of all turns
    calls: int


class Accuracies(NamedTuple):
    """The share of the checked calls' turns that have the right topic."""

    old: float
    new: float
    calls: int
    is_unseen: bool  # each tracker is judged by tags that did not learn from the call's labels
    may_be_chance: bool

    @property
    def is_worse(self) -> bool:
        return self.new <= self.old - LEAST_LOSS


@dataclass(frozen=True)
class Comparison:
    calls: int
    added: list[str]
    dropped: dict[str, str]  # with the topic that most of its turns have now
    moves: list[Move]  # the largest first; a rename is none
    checked: Accuracies | None

    @property
    def changed(self) -> float:
        return sum(move.share for move in self.moves)


class Tracked:
    """A tracker's settled topics for some calls."""

    def __init__(self, bundle: Bundle, corpus: Corpus) -> None:
        self.topics = list(bundle.topic_part().topics)
        self.tags = by_dialogue(corpus, served.predict(TopicModel(bundle), corpus).settled or ())
        provenance = Provenance(bundle)
        self.unseen_tags = [provenance.unseen_tags(call, tags) for call, tags in zip(corpus, self.tags, strict=True)]


def compare(old: Tracked, new: Tracked, corpus: Corpus) -> Comparison:
    pairs = [
        [(topic_of(before), topic_of(after)) for before, after in zip(*tags, strict=True)]
        for tags in zip(old.tags, new.tags, strict=True)
    ]
    turns = Counter(pair for call in pairs for pair in call)
    dropped = {
        topic: next((after for (before, after), _ in turns.most_common() if before == topic), NO_TOPIC)
        for topic in old.topics
        if topic not in new.topics
    }
    in_calls = Counter(pair for call in pairs for pair in set(call))
    moves = [
        Move(before, after, count / turns.total(), in_calls[before, after])
        for (before, after), count in turns.most_common()
        if dropped.get(before, before) != after
    ]
    added = [topic for topic in new.topics if topic not in old.topics and topic not in dropped.values()]
    return Comparison(len(corpus), added, dropped, moves, _accuracies(old, new, corpus, dropped))


def _accuracies(old: Tracked, new: Tracked, corpus: Corpus, renamed: dict[str, str]) -> Accuracies | None:
    checked = [place for place, call in enumerate(corpus) if is_checked(call)]
    unseen = [place for place in checked if old.unseen_tags[place] and new.unseen_tags[place]]
    if not checked:
        return None
    places = unseen or checked
    old_tags, new_tags = (old.unseen_tags, new.unseen_tags) if unseen else (old.tags, new.tags)
    old_hits = [_hits(corpus[place], old_tags[place] or [], renamed) for place in places]
    new_hits = [_hits(corpus[place], new_tags[place] or [], {}) for place in places]
    turns = sum(said.tag is not None for place in places for said in corpus[place].utterances)
    # A sign test, by calls, since the turns of one are right or wrong together.
    gains = [after > before for before, after in zip(old_hits, new_hits, strict=True) if after != before]
    may_be_chance = not gains or stats.binomtest(sum(gains), len(gains)).pvalue > _CHANCE
    return Accuracies(sum(old_hits) / turns, sum(new_hits) / turns, len(places), bool(unseen), may_be_chance)


def _hits(call: Dialogue, tags: list[str], renamed: dict[str, str]) -> int:
    """A topic is right under its old name or its new one."""
    pairs = ((topic_of(said.tag), topic_of(tag)) for said, tag in zip(call.utterances, tags, strict=True) if said.tag)
    return sum(right in (topic, renamed.get(topic)) for right, topic in pairs)
