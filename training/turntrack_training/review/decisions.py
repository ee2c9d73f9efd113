"""A review in progress: the call that is shown, and what a person can decide about it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from turntrack.core.errors import TurntrackError
from turntrack_training.labels.file.calls import NO_TOPIC, Call, CallKey, topic_of, with_topic
from turntrack_training.labels.file.decisions import Decision, Renaming, Tagging
from turntrack_training.labels.file.label_file import LabelFile
from turntrack_training.labels.file.records import DOUBT, SAMPLE
from turntrack_training.labels.file.tags import checked_name, well_formed
from turntrack_training.review.choosing import SAMPLE_CALLS, draw_sample, most_instructive, shuffled
from turntrack_training.review.numbering import numbered_topics
from turntrack_training.scoring.intervals import share_interval


class Accuracy(NamedTuple):
    """The share of the sample's turns to which the machine gave the right topic, with its 95% interval."""

    share: float
    low: float
    high: float
    calls: int
    turns: int


class _Undo(NamedTuple):
    mark: str | None  # in the log, which a skip is not
    shown: CallKey | None
    topics: list[str]


class Review:
    """Each decision is in the file's log by the time that its method returns. One that raises has changed nothing."""

    def __init__(self, file: LabelFile, sample_size: int = SAMPLE_CALLS) -> None:
        self._sample_size = sample_size
        self._history: list[_Undo] = []
        self._skipped: set[CallKey] = set()
        self._take_up(file)
        self.shown: Call | None = self._next_call()

    def _take_up(self, file: LabelFile) -> None:
        file.require_editable()
        calls = shuffled(call for call in file.calls if not call.needs_no_review)
        if not any(turn.tag for call in calls for turn in call.turns):
            raise TurntrackError(
                f"{file.path} has no machine's tags to check: make them with `turntrack discover`, "
                "or set `labelled_by` to `machine` where a machine wrote the tags"
            )
        self.file, self.calls = file, calls
        self.sample = draw_sample(calls, self._sample_size)
        self.topics = self._topics_in_use()
        self.numbers = numbered_topics(self.topics, file.decided.numbers)

    def follow_file(self) -> bool:
        """Read the file again if another program has changed it, and say whether one has."""
        file = self.file.up_to_date()
        if file is self.file:
            return False
        self._take_up(file)
        self._history = [undo._replace(topics=[]) for undo in self._history]  # the file may have other names
        self._show(self._shown_key)
        return True

    @property
    def checked(self) -> list[Call]:
        """In the order of their checking. Where the log does not have that, the sample came first."""
        order = {name: place for place, name in enumerate(self.file.decided.order_checked())}
        checked = (call for call in self.calls if call.checked)
        return sorted(checked, key=lambda call: (order.get(call.id, -1), call.checked != SAMPLE))

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def accuracy(self) -> Accuracy | None:
        """From the sample alone: the other calls were chosen for being hard."""
        scores = [call.score() for call in self.sample if call.checked == SAMPLE]
        hits = [right for right, tagged in scores if tagged]
        sizes = [tagged for _, tagged in scores if tagged]
        if not sizes:
            return None
        low, high = share_interval(hits, sizes)
        return Accuracy(sum(hits) / sum(sizes), low, high, len(sizes), sum(sizes))

    def accept(self) -> None:
        """The call is right as it is shown."""
        call = self._require_call()
        tags = [turn.tag or NO_TOPIC for turn in call.turns]
        self._decide(Tagging.of(call, tags, SAMPLE if call in self.sample else DOUBT, self.numbers), self.topics)
        self.shown = self._next_call()

    def retag(self, tags: Sequence[str]) -> None:
        """Correct the call, which is not checked until it is accepted. A topic that is not known yet is added."""
        call = self._require_call()
        if len(tags) != len(call.turns) or not well_formed(tags):
            raise TurntrackError("the call needs one BIO tag for each turn")
        topics, chosen = list(self.topics), []
        for given in tags:
            topic = self._checked_name(topic_of(given), topics)
            if topic not in (NO_TOPIC, *topics):
                topics.append(topic)
            chosen.append(with_topic(given, topic))
        if chosen != [turn.tag or NO_TOPIC for turn in call.turns]:
            self._decide(Tagging.of(call, chosen, None, numbered_topics(topics, self.numbers)), topics)

    def rename(self, old: str, new: str) -> None:
        """Rename a topic in every call, or merge it into the topic that has that name."""
        if old not in self.topics:
            raise TurntrackError("there is no topic of that name")
        others = [topic for topic in self.topics if topic != old]
        new = self._checked_name(new, others)
        merges = new in others or new == NO_TOPIC
        topics = others if merges else [new if topic == old else topic for topic in self.topics]
        numbers = numbered_topics(topics, self.numbers | ({} if merges else {new: self.numbers[old]}))
        if new != old:
            self._decide(Renaming(old, new, numbers), topics)

    def undo(self) -> None:
        if not self._history:
            raise TurntrackError("there is nothing to undo")
        if mark := self._history[-1].mark:
            self.file.decided.undo(mark)
        _, shown, topics = self._history.pop()
        self.topics = topics or self._topics_in_use()
        self.numbers = numbered_topics(self.topics, self.numbers)
        self._show(shown)

    def skip(self) -> None:
        """Go on without a decision."""
        call = self._require_call()
        if call in self.sample and call.checked != SAMPLE:
            raise TurntrackError("a call of the sample cannot be skipped: the hard ones belong in the accuracy")
        if not call.checked:
            self._history.append(_Undo(None, call.key, self.topics))
            self._skipped.add(call.key)
        self.shown = self._next_call()

    def go_back(self) -> None:
        """Show the call that was checked before this one."""
        checked = self.checked
        earlier = checked[: checked.index(self.shown)] if self.shown in checked else checked
        if not earlier:
            raise TurntrackError("no call was checked before this one")
        self.shown = earlier[-1]

    def go_forward(self) -> None:
        """Show the call that was checked after this one, or after the last of them the next to check."""
        checked = self.checked
        later = checked[checked.index(self.shown) + 1 :] if self.shown in checked else []
        self.shown = later[0] if later else self._next_call()

    def open(self, place: int) -> None:
        """Show one of the checked calls."""
        checked = self.checked
        if not 0 <= place < len(checked):
            raise TurntrackError("there is no such checked call")
        self.shown = checked[place]

    def _topics_in_use(self) -> list[str]:
        uses = Counter(topic for call in self.file.calls for topic in call.topics)
        return sorted(uses, key=lambda topic: (-uses[topic], topic))

    def _require_call(self) -> Call:
        if self.shown is None:
            raise TurntrackError("no call is left to check")
        return self.shown

    def _checked_name(self, typed: str, topics: Sequence[str]) -> str:
        self.file.require_fit(name := checked_name(typed, topics))
        return name

    def _decide(self, decision: Decision, topics: list[str]) -> None:
        self._history.append(_Undo(self.file.decided.decide(decision), self._shown_key, self.topics))
        self.topics, self.numbers = topics, decision.numbers

    @property
    def _shown_key(self) -> CallKey | None:
        return self.shown.key if self.shown else None

    def _show(self, key: CallKey | None) -> None:
        self.shown = next((call for call in self.calls if call.key == key), None) or self._next_call()

    def _next_call(self) -> Call | None:
        for call in self.sample:
            if call.checked != SAMPLE:
                return call
        waiting = [call for call in self.calls if not call.checked and call.key not in self._skipped]
        begun = [call for call in waiting if call.begun]
        return begun[0] if begun else most_instructive(waiting, self.checked)
