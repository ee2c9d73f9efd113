"""What a call was about: each turn's subject, the call's topics, and its main topic.

A turn's subject is its settled topic, or UNFAMILIAR where the model does not know what is being talked about. The step,
the wall, the rows and the report all fold a call's turns through `Outline`, so they cannot disagree.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby

import msgspec

from turntrack.core.reading import is_framing, is_reason, is_unfamiliar
from turntrack.core.updates import Segment

UNFAMILIAR = "Unfamiliar"
SHORTEST_RUN = 3  # fewer odd turns in a row, within a known topic, are no subject of their own
MAX_UNDECIDED = 64  # a longer segment is judged in pieces of so many turns

_Piece = tuple[str, bytes]  # a segment's topic, and for each of its turns a byte that is 1 if the turn is unfamiliar


class Outline(msgspec.Struct, array_like=True, gc=False):
    """Takes a call's final turns in order. It stays small however long the call is, so a session can store it."""

    turns: dict[str, int] = {}  # by subject, in the order in which the call reached them; "" stands for the tag O
    unfamiliar_turns: int = 0  # each judged by itself, whether or not it lies in an unfamiliar stretch
    undecided: list[_Piece] = []  # the last turns, whose subject depends on those to come

    def count_segments(self, segments: Iterable[Segment]) -> None:
        """For turns that an earlier release followed, which did not note where the unfamiliar ones lay."""
        for segment in segments:
            self._count(segment.topic, segment.end - segment.start + 1)

    def _count(self, subject: str, turns: int) -> None:
        self.turns[subject] = self.turns.get(subject, 0) + turns

    def add(self, tag: str, unfamiliar: bool) -> list[str]:
        """Take the next turn. Gives the subjects of the earlier turns that this decides."""
        topic, flag, decided = tag[2:], b"\1" if unfamiliar else b"\0", []
        self.unfamiliar_turns += unfamiliar
        if pieces := self.undecided:
            last_topic, flags = pieces[-1]
            held = len(flags) if len(pieces) == 1 else sum(len(flags) for _, flags in pieces)
            if held < MAX_UNDECIDED and topic == last_topic and tag[0] != "B":
                pieces[-1] = last_topic, flags + flag
                return []
            if held >= MAX_UNDECIDED or not (unfamiliar and flags[-1]):  # a run may go on in the next segment
                decided = self.finish()
        self.undecided.append((topic, flag))
        return decided

    def finish(self, is_live: bool = False) -> list[str]:
        """Decide the remaining turns, and give their subjects. In a live call, the last run may yet grow."""
        subjects = _subjects_of(self.undecided, is_live)
        for subject, run in groupby(subjects):
            self._count(subject, len(list(run)))
        self.undecided = []
        return subjects

    def copy(self) -> "Outline":
        return Outline(dict(self.turns), self.unfamiliar_turns, list(self.undecided))

    @property
    def main_subject(self) -> str | None:
        """The reason for calling with most turns, and of two with as many, the earlier."""
        if 2 * self.unfamiliar_turns > sum(self.turns.values()):
            return UNFAMILIAR
        return max(filter(is_reason, self.turns), key=self.turns.__getitem__, default=None)

    @property
    def main_topic(self) -> str | None:
        """A call that is mostly unfamiliar has none."""
        subject = self.main_subject
        return None if subject == UNFAMILIAR else subject

    def subjects(self, least_turns: int = 1) -> list[str]:
        """The call's reasons for calling, UNFAMILIAR among them, in the order in which it reached them."""
        main = self.main_subject
        lasting = (subject for subject, turns in self.turns.items() if turns >= least_turns or subject == main)
        subjects = list(filter(is_reason, lasting))
        return subjects if main is None or main in subjects else [*subjects, main]

    def topics(self, least_turns: int = 1) -> list[str]:
        """Those of its subjects that the model knows. One with under `least_turns` turns was a passing remark."""
        return [subject for subject in self.subjects(least_turns) if subject != UNFAMILIAR]


def outline_of(tags: Sequence[str], unfamiliar: Sequence[float | None] | None = None) -> tuple[Outline, list[str]]:
    """The outline of a whole call and each turn's subject, from its settled tags and chances of being unfamiliar."""
    outline, subjects = Outline(), []
    for tag, chance in zip(tags, [None] * len(tags) if unfamiliar is None else unfamiliar, strict=True):
        subjects += outline.add(tag, is_unfamiliar(chance))
    return outline, subjects + outline.finish()


def _subjects_of(pieces: list[_Piece], is_live: bool) -> list[str]:
    """A run of odd turns is unfamiliar. So is a segment of which half are odd, from where the first of them stands."""
    if len(pieces) == 1 and 1 not in pieces[0][1]:  # as most are
        return [pieces[0][0]] * len(pieces[0][1])
    # A short greeting or goodbye in odd words is no reason for calling.
    pieces = [
        (topic, bytes(len(flags)) if len(flags) <= SHORTEST_RUN and is_framing(topic) else flags)
        for topic, flags in pieces
    ]
    subjects: list[str] = []
    for topic, flags in pieces:
        known = len(flags)
        if 2 * sum(flags) >= len(flags):
            first = flags.index(1)
            known = first if first > 1 else 0  # a first turn that got an odd reply has named the subject
        subjects += [topic] * known + [UNFAMILIAR] * (len(flags) - known)
    start = 0
    for unfamiliar, run in groupby(b"".join(flags for _, flags in pieces)):
        end = start + len(list(run))
        if unfamiliar and (end - start >= SHORTEST_RUN or (is_live and end == len(subjects))):
            subjects[start:end] = [UNFAMILIAR] * (end - start)
        start = end
    return subjects
