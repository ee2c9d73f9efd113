"""Any order of answers, undos, old saves and kills loses nobody's edit of a signals file."""

import random
from itertools import count

import pytest
import tomlkit

from turntrack_training.signals.file import Answer, SampleSpent, SignalsFile, read_signals
from turntrack_training.signals.review.writing import write_answers

TEACHES = {
    "sample_right": "examples",
    "sample_missed": "examples",
    "sample_wrong": "unlike",
    "sample_without": "unlike",
}
LISTS = ["examples", "unlike", *TEACHES]


class Desk:
    """A person with the page and an editor open. `events` has all that was done and not undone, in order."""

    def __init__(self, path, rng):
        self.path, self.rng, self.texts = path, rng, (f"text {number}" for number in count())
        self.first = list(read_signals(path).values())
        self.events, self.undoable, self.file = [], [], SignalsFile(path)
        self.open_again()

    def decide(self, kind, *fields):
        place, name = self.rng.choice(list(enumerate(self.file.signals)))
        mark = self.file.decide(kind(name, self.file.written[name].examples[0], *fields))
        self.events.append(event := [place, *fields])
        self.undoable.append((mark, event))

    def answer(self):
        self.decide(Answer, self.rng.choice(LISTS), next(self.texts))

    def spend_the_sample(self):
        self.decide(SampleSpent)

    def undo(self):
        if self.undoable:
            mark, undone = self.undoable.pop()
            self.file.undo(mark)
            self.events = [event for event in self.events if event is not undone]

    def kill(self):
        with self.file.log.path.open("a") as log:
            log.write('\n{"mark":"r0","decision":{"type":"answer","signal":"ups')
        self.file, self.undoable = SignalsFile(self.path), []

    def end(self):
        write_answers(self.file)
        self.file, self.undoable = SignalsFile(self.path), []

    def open_again(self):
        self.document, self.typed = tomlkit.parse(self.path.read_text()).unwrap(), []

    def type(self):
        place, table = self.rng.choice(list(enumerate(self.document.values())))
        key, text = self.rng.choice(LISTS[:2]), next(self.texts)
        table.setdefault(key, []).append(text)
        self.typed.append([place, key, text])

    def rename(self):
        old = self.rng.choice(list(self.document))
        self.document = {next(self.texts) if name == old else name: table for name, table in self.document.items()}

    def save(self):
        self.path.write_text(tomlkit.dumps(self.document))
        self.events, self.typed = self.events + self.typed, []
        self.file = SignalsFile(self.path)

    def delete_an_answer_after_the_end(self):
        self.end()
        self.open_again()
        place, table = self.rng.choice(list(enumerate(self.document.values())))
        if table.get("unlike"):
            self.typed.append([place, "deleted", table["unlike"].pop()])
            self.save()

    def expected(self):
        signals = [{key: list(getattr(taught, key)) for key in LISTS} for taught in self.first]
        for place, *fields in self.events:
            lists = signals[place]
            if not fields:
                for sample, key in TEACHES.items():
                    lists[key], lists[sample] = lists[key] + lists[sample], []
            elif fields[0] == "deleted":
                lists["unlike"].remove(fields[1])
            else:
                lists[fields[0]].append(fields[1])
        return [{key: sorted(texts) for key, texts in lists.items()} for lists in signals]


ACTIONS = {"answer": 8, "spend_the_sample": 1, "undo": 2, "kill": 1, "end": 1.5}
ACTIONS |= {"type": 2, "rename": 0.5, "save": 3, "open_again": 1, "delete_an_answer_after_the_end": 0.5}


@pytest.mark.parametrize("seed", range(12))
def test_every_reader_has_every_edit_after_each_step(signals, seed):
    desk = Desk(signals, rng := random.Random(seed))
    for action in rng.choices(list(ACTIONS), list(ACTIONS.values()), k=60):
        getattr(desk, action)()
        for read in read_signals(signals), desk.file.signals:
            lists = [{key: sorted(getattr(taught, key)) for key in LISTS} for taught in read.values()]
            assert lists == desk.expected(), action
