"""An alert says when it rests on something that may be wrong."""

import json
import shutil

import pytest

from tests.signalled import UPSET
from tests.support import end, made_up, say
from turntrack import Alert, Tracker

RULES = """
[[rule]]
name = "signal"
when = "said"
signal = "upset"

[[rule]]
name = "topic"
when = "missed"
phrases = ["never said"]
only_if = { topic = "*", confidence = 0 }

[[rule]]
name = "phrase"
when = "missed"
phrases = ["never said"]
"""
MEASURED = {"share": 0.9, "low": 0.8, "high": 0.95, "turns": 40}


@pytest.mark.parametrize("is_trusted", [True, False])
def test_only_the_rules_that_rest_on_it_carry_a_caution(tmp_path, signal_bundle, is_trusted):
    bundle = shutil.copytree(signal_bundle, tmp_path / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["topics"]["warnings"] = [] if is_trusted else ["These topics are shaky."]
    for signal in manifest["signals"]["signals"]:
        signal["precision"] = MEASURED if is_trusted else None
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "rules.toml").write_text(RULES)

    call = [say("a", turn["text"], turn["speaker"]) for turn in made_up(1)]
    updates = Tracker(bundle, rules=tmp_path / "rules.toml").track([*call, say("a", UPSET), end("a")])
    cautions = {update.rule: update.caution for update in updates if isinstance(update, Alert)}
    assert cautions.pop("phrase") is None
    if is_trusted:
        assert cautions == {"signal": None, "topic": None}
    else:
        assert cautions["signal"] == "The signal upset is unchecked."
        assert cautions["topic"].startswith("Do not rely on this tracker")
