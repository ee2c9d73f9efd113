"""Any order of decisions, undos, old saves and kills loses nobody's edit."""

import random
from itertools import count

import pytest

from tests.training.review.browsing import Sheet, calls_like
from tests.training.review.conftest import open_review
from turntrack_training.corpus import read_corpus
from turntrack_training.decision_log import log_path

SHAPE = "HhhRrr"
FIRST = ["HOTEL"] * 3 + ["RIDE"] * 3


class Desk:
    """A person with the page and a spreadsheet open. `events` has all that was done and not undone, in order."""

    def __init__(self, path, rng):
        self.path, self.rng, self.names = path, rng, (f"T{number}" for number in count())
        self.events, self.undoable, self.typed = [], [], {}
        self.review, self.sheet = open_review(path, 8), Sheet(path)

    def decided(self, *event):
        self.events.append(event)
        self.undoable.append(event)

    def correct(self):
        if call := self.review.shown:
            turn, topics = self.rng.randrange(len(SHAPE)), [turn.tag[2:] for turn in call.turns]
            topics[turn] = self.rng.choice([next(self.names), *(t for t in self.review.topics if t != topics[turn])])
            self.review.retag([f"{'BI'[t == before]}-{t}" for before, t in zip(["", *topics], topics, strict=False)])
            self.decided("tag", (call.id, turn), topics[turn])

    def accept(self):
        if call := self.review.shown:
            self.review.accept()
            self.decided("check", call.id, next(self.names))

    def go_back(self):
        if self.review.checked:
            self.review.open(self.rng.randrange(len(self.review.checked)))

    def rename(self):
        old, new = self.rng.choice(self.review.topics), next(self.names)
        self.review.rename(old, new)
        self.decided("rename", old, new)

    def undo(self):
        if self.undoable:
            self.review.undo()
            undone = self.undoable.pop()
            self.events = [event for event in self.events if event is not undone]

    def kill(self):
        with log_path(self.path).open("a") as log:
            log.write('\n{"mark":"r0","decision":{"type":"renaming","old":"HOT')
        self.review, self.undoable = open_review(self.path, 8), []

    def end(self):
        self.review.file.write_decisions()
        self.review, self.undoable = open_review(self.path, 8), []

    def type(self):
        row, name = self.rng.choice(self.sheet.rows), next(self.names)
        row["tag"], self.typed[row["session_id"], int(row["turn"])] = f"B-{name}", name

    def save(self):
        self.rng.shuffle(self.sheet.rows)
        self.sheet.save()
        self.events += [("tag", place, name) for place, name in self.typed.items()]
        self.typed = {}
        self.review.follow_file()

    def open_again(self):
        self.sheet, self.typed = Sheet(self.path), {}

    def type_an_old_name_after_the_end(self):
        self.end()
        self.open_again()
        if rows := [row for row in self.sheet.rows if row["labelled_by"] == "person"]:
            row = self.rng.choice(rows)
            name = FIRST[int(row["turn"])]
            row["tag"], self.typed[row["session_id"], int(row["turn"])] = f"B-{name}", name
            self.save()

    def expected(self):
        topics, checked = {(f"call-{call}", turn): FIRST[turn] for call in range(8) for turn in range(6)}, set()
        for kind, what, name in self.events:
            if kind == "tag":
                topics[what] = name
            elif kind == "check":
                checked.add(what)
            else:
                topics = {place: name if topic == what else topic for place, topic in topics.items()}
        return topics, checked


ACTIONS = {"correct": 6, "accept": 3, "go_back": 1, "rename": 1, "undo": 2, "kill": 1, "end": 1}
ACTIONS |= {"type": 3, "save": 3, "open_again": 1, "type_an_old_name_after_the_end": 0.5}


@pytest.mark.parametrize("seed", range(12))
def test_every_reader_has_every_edit_after_each_step(write, seed):
    desk = Desk(write(calls_like(SHAPE, calls=8)), rng := random.Random(seed))
    for action in rng.choices(list(ACTIONS), list(ACTIONS.values()), k=40):
        getattr(desk, action)()
        corpus = read_corpus(desk.path)
        topics = {(call.id, turn): said.topic for call in corpus for turn, said in enumerate(call.utterances)}
        assert (topics, {call.id for call in corpus if call.checked}) == desk.expected(), action
        on_page = {call.id: [turn.tag[2:] for turn in call.turns] for call in desk.review.calls}
        assert on_page == {call.id: [said.topic for said in call.utterances] for call in corpus}
