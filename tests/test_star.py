"""The rule that turns STAR's files into tags, on a model-written dialogue in their form."""

import gzip
import json

from onnx_models import star
from tests.support import read_lines


def said(agent, text, act=None):
    return {"Action": "pick_suggestion" if act else "utter", "Agent": agent, "Text": text, "UnixTime": 60} | (
        {"ActionLabel": act} if act else {}
    )


EVENTS = [
    said("UserGuide", "Ask for a ride"),
    said("User", "Hi"),
    said("Wizard", "How can I help?"),
    said("User", "A  taxi,\nplease"),
    said("Wizard", "Where to?", "ride_ask_destination"),  # the bank's task is still selected
    {"Action": "select_task", "Agent": "Wizard", "Task": "ride_change"},
    said("User", "Change it"),
    said("Wizard", "Done", "custom"),
    said("User", "Sing"),
    said("Wizard", "I cannot", "out_of_scope"),
    said("Wizard", "Goodbye", "ride_bye"),
]
TASKS = [{"Task": task} for task in ("bank_balance", "ride_book", "ride_change")]


def test_complete_dialogues_of_several_tasks_are_tagged_and_split(tmp_path):
    (tmp_path / "dialogues").mkdir()
    for number, level, several in (
        (1579, "Complete", True),
        (1580, "EarlyDisconnect", True),
        (1581, "Complete", False),
    ):
        scenario = {"WizardCapabilities": TASKS, "MultiTask": several}
        dialogue = {"DialogueID": number, "CompletionLevel": level, "Scenario": scenario, "Events": EVENTS}
        (tmp_path / "dialogues" / f"{number}.json").write_text(json.dumps(dialogue))
    star.convert(tmp_path, tmp_path / "out")
    train, dev, test = (read_lines(gzip.decompress((tmp_path / f"out/{n}.jsonl.gz").read_bytes())) for n in star.SPLITS)
    assert train == test == []
    assert " ".join(row["tag"] for row in dev) == "B-OPEN I-OPEN B-RIDE I-RIDE B-RIDE I-RIDE O O B-CLOSE"
    assert (dev[2]["text"], dev[2]["timestamp"], dev[5].get("act")) == ("A taxi, please", "1970-01-01T00:01:00Z", None)
