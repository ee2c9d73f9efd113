"""Turns a clone of github.com/RasaHQ/STAR into the corpus that the shipped bundle is trained on.

    python onnx_models/star.py CLONE OUT

writes train, dev and test as OUT/NAME.jsonl.gz. They hold STAR's complete dialogues that have several tasks.
"""

import gzip
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

# By the hash of a call's id. The last 15 in 100 are kept out of all three.
SPLITS = {"train": range(60), "dev": range(60, 70), "test": range(70, 85)}
OPENING, CLOSING, OUT_OF_SCOPE = "open", "close", ""  # these stand in for a turn's task
_GREETING_CHARS = 60
Json = dict[str, Any]


@dataclass
class StarTurn:
    speaker: str
    text: str
    time: int
    act: str | None
    task: str  # such as bank_balance, whose topic is BANK


def _domain(name: str) -> str:
    return name.partition("_")[0]


def _turns(dialogue: Json) -> Iterator[StarTurn]:
    """What was said, each turn under the task that the operator had selected."""
    tasks = [capability["Task"] for capability in dialogue["Scenario"]["WizardCapabilities"]]
    selected = tasks[0]
    for event in dialogue["Events"]:
        if event["Action"] == "select_task":
            selected = event["Task"]
        elif event["Action"] in ("utter", "pick_suggestion") and event["Agent"] != "UserGuide":
            act = None if event.get("ActionLabel") == "custom" else event.get("ActionLabel")
            # Operators forget to select a task, but their acts give its domain away.
            of_the_act = [task for task in tasks if act and _domain(task) == _domain(act)]
            if of_the_act and selected not in of_the_act:
                selected = of_the_act[0]
            speaker = "customer" if event["Agent"] == "User" else "agent"
            yield StarTurn(speaker, event["Text"], int(event["UnixTime"]), act, selected)


def _mark_edges(turns: list[StarTurn]) -> None:
    """Set greetings, goodbyes and refusals apart, and give each of the customer's turns the task of its reply."""
    replies = [turn for turn in turns if turn.speaker == "agent"]
    for number, reply in enumerate(replies):
        text = reply.text.lower()
        greets = reply.act == "hello" if reply.act else "help" in text and len(text) < _GREETING_CHARS
        if reply.act == "out_of_scope":
            reply.task = OUT_OF_SCOPE
        elif number == 0 and greets:
            reply.task = OPENING
        elif number >= len(replies) - 2 and "bye" in (reply.act or text):
            reply.task = CLOSING
    for number in reversed(range(len(turns) - 1)):
        if turns[number].speaker == "customer":
            turns[number].task = turns[number + 1].task


def rows_of(dialogue: Json) -> Iterator[Json]:
    turns = list(_turns(dialogue))
    _mark_edges(turns)
    for number, turn in enumerate(turns):
        continues = number > 0 and turn.task == turns[number - 1].task
        row = {
            "session_id": f"star-{dialogue['DialogueID']}",
            "turn": number,
            "speaker": turn.speaker,
            "text": " ".join(turn.text.split()),
            "timestamp": f"{datetime.fromtimestamp(turn.time, UTC):%Y-%m-%dT%H:%M:%SZ}",
            "tag": f"{'I' if continues else 'B'}-{_domain(turn.task).upper()}" if turn.task else "O",
        }
        yield row | {"act": turn.act} if turn.act else row


def convert(clone: Path, out: Path) -> None:
    dialogues = [json.loads(file.read_bytes()) for file in clone.glob("dialogues/*.json")]
    if not dialogues:
        sys.exit(f"{clone} has no dialogues/*.json: name a clone of github.com/RasaHQ/STAR")
    lines: dict[str, list[str]] = {name: [] for name in SPLITS}
    for dialogue in sorted(dialogues, key=lambda dialogue: dialogue["DialogueID"]):
        point = int(sha256(f"star-{dialogue['DialogueID']}".encode()).hexdigest(), 16) % 100
        split = next((name for name, points in SPLITS.items() if point in points), None)
        if split and dialogue["CompletionLevel"] == "Complete" and dialogue["Scenario"].get("MultiTask"):
            lines[split] += [json.dumps(row, ensure_ascii=False) + "\n" for row in rows_of(dialogue)]
    out.mkdir(parents=True, exist_ok=True)
    for name, content in lines.items():
        (out / f"{name}.jsonl.gz").write_bytes(gzip.compress("".join(content).encode(), mtime=0))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
