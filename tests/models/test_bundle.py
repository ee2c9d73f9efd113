import json
import shutil

import pytest

from tests.support import say
from turntrack import Tracker, TurntrackError
from turntrack.models import bundle


@pytest.fixture
def folder(small_bundle, tmp_path):
    return shutil.copytree(small_bundle, tmp_path / "bundle")


def edit(folder, **changes):
    manifest = folder / bundle.MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: next(folder.glob("topics*step.onnx")).write_bytes(b"x"), "hash differs: copy the bundle"),
        (lambda folder: next(folder.glob("states*json")).unlink(), "lacks"),
        (lambda folder: (folder / bundle.MANIFEST).write_text("{"), "damaged"),
        (lambda folder: (folder / bundle.MANIFEST).unlink(), "not a bundle"),
        (lambda folder: edit(folder, format=2), "upgrade turntrack"),
    ],
)
def test_a_damaged_bundle_says_what_to_do(folder, damage, message):
    damage(folder)
    with pytest.raises(TurntrackError, match=message):
        Tracker(folder)


@pytest.mark.parametrize(("absent", "kind"), [("topics", "StateUpdate"), ("states", "TopicUpdate")])
def test_one_model_alone_serves_and_carries_the_text(folder, absent, kind):
    edit(folder, **{absent: None})
    tracker = Tracker(folder)
    (update,) = tracker.track(say("a", "need a taxi"))
    assert (type(update).__name__, update.text) == (kind, "need a taxi")
    assert tracker.close()[0].turns == 1


def test_an_interrupted_save_leaves_the_old_bundle(folder, monkeypatch):
    before = Tracker(folder).track(say("a", "need a taxi"))

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(bundle, "_write_manifest", interrupt)
    with pytest.raises(KeyboardInterrupt):
        bundle.save(folder, bundle.Bundle(folder).topic_part(), {"step.onnx": b"new"})
    assert Tracker(folder).track(say("a", "need a taxi")) == before


def test_renaming_reaches_the_updates_and_refuses_a_clash(folder):
    state = Tracker(folder).track(say("a", "need want taxi"))[1].state
    bundle.Bundle(folder).rename_states({str(state): "Request"})
    with pytest.raises(TurntrackError, match="same name"):
        bundle.Bundle(folder).rename_states({str((state + 1) % 4): "Request"})
    assert Tracker(folder).track(say("a", "need want taxi"))[1].name == "Request"
