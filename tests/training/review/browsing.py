"""What a person does on the review page, and what the file then says."""

import csv
import io
import re
import shlex
import subprocess

from playwright.sync_api import expect

from tests.support import COMMAND
from turntrack_training.corpus import read_corpus

PHONE = {"width": 390, "height": 700}


def press(page, *keys):
    """Presses the keys, or types the words among them, without a pause. Then waits until all is saved."""
    for key in keys:
        if len(key) == 1 or key.startswith(("Arrow", "Shift", "Enter", "Escape", "Space")):
            page.keyboard.press(key)
        else:
            page.keyboard.insert_text(key)
    expect(page.locator("#saved")).not_to_have_text("Saving…")


def read(page):
    """Lets a second pass on the page's clock."""
    page.evaluate("() => { const then = performance.now() + 1000; performance.now = () => then; }")


def accept(page, calls=1):
    """Gives the ids of the calls."""
    names = []
    for _ in range(calls):
        names.append(page.text_content("#name"))
        read(page)
        press(page, "Enter")
    return names


def address_from(process):
    return re.search(r"http://127\.0\.0\.1:\d+/\?token=\w+", process.stdout.readline())[0]


def run_printed(command, folder):
    program, *arguments = shlex.split(command)
    assert program == "turntrack"
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Sheet:
    """The file as it is when a spreadsheet opens it."""

    def __init__(self, path):
        self.path = path
        self.rows = list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))

    def row(self, name, turn):
        return next(row for row in self.rows if (row["session_id"], row["turn"]) == (name, str(turn)))

    def replace(self, old, new, columns=("tag", "machine_tag")):
        for row in self.rows:
            row.update({column: row[column].replace(old, new) for column in columns})

    def save(self, path=None):
        with (path or self.path).open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, [*dict.fromkeys(name for row in self.rows for name in row)])
            writer.writeheader()
            writer.writerows(self.rows)


def saved(path, name):
    return next(call for call in read_corpus(path) if call.id == name)


def outline(page, path, name=None):
    """The saved call, as each turn's initial: a capital where a segment begins, and a dot for no topic."""
    expect(page.locator("#saved")).not_to_have_text("Saving…")
    tags = [utterance.tag for utterance in saved(path, name or page.text_content("#name")).utterances]
    return "".join("." if tag == "O" else tag[2].upper() if tag[0] == "B" else tag[2].lower() for tag in tags)


def calls_like(shape, calls=4):
    """Rows for calls whose tags have this outline."""
    topics = {"b": "BANK", "h": "HOTEL", "r": "RIDE"}
    return [
        {"session_id": f"call-{call}", "turn": turn, "speaker": ("agent", "customer")[turn % 2]}
        | {"text": f"This is what is said in turn {turn} of call {call}", "labelled_by": "machine"}
        | dict.fromkeys(("tag", "machine_tag"), f"{'B' if letter.isupper() else 'I'}-{topics[letter.lower()]}")
        for call in range(calls)
        for turn, letter in enumerate(shape)
    ]
