"""The folder that `learn` writes always holds a whole bundle, and the one before it can be had back."""

import os
import shutil
from itertools import count

import pytest

from tests.support import run
from turntrack import TurntrackError
from turntrack.models.bundle import BUNDLE, MANIFEST, Bundle
from turntrack_training.upkeep.previous import PREVIOUS, REPORT, copy_bundle, drafting, restore

SHIPPED = Bundle()


class Killed(BaseException):
    pass


def learn_shipped(folder):
    with drafting(folder) as draft:
        copy_bundle(SHIPPED.folder, draft)


def held(folder):
    """The manifest of the bundle, whose files must be whole, and the report."""
    bundle = Bundle(folder)
    assert all(bundle.read(part, role) for part in bundle.manifest.all_parts for role in part.files)
    return bundle.manifest, (folder / REPORT).read_text() if (folder / REPORT).exists() else None


def is_killed_at(step, action, folder):
    """As after `kill -9`, no file changes from that step on, not even in a `finally`."""
    steps = count()

    def dying(change):
        def changed(*arguments, **options):
            if next(steps) >= step:
                raise Killed
            return change(*arguments, **options)

        return changed

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, dying(getattr(os, name)))
        try:
            action(folder)
        except Killed:
            return True
    return False


@pytest.fixture
def folder(small_bundle, tmp_path):
    """With the bundle beside the report, as it is in a folder without the subfolder."""
    folder = shutil.copytree(small_bundle, tmp_path / "model")
    (folder / REPORT).write_text("first")
    return folder


def test_the_bundle_moves_to_a_subfolder_that_holds_nothing_else(folder):
    learn_shipped(folder)
    assert {file.name for file in folder.iterdir()} == {BUNDLE, PREVIOUS}
    assert {file.name for file in (folder / BUNDLE).iterdir()} == {MANIFEST, *SHIPPED.manifest.file_names}
    assert Bundle(folder).manifest == Bundle(folder / BUNDLE).manifest == SHIPPED.manifest


def test_the_last_bundle_outlasts_a_failed_run_and_one_that_changes_nothing(folder):
    first = held(folder)
    with pytest.raises(KeyboardInterrupt), drafting(folder) as draft:
        copy_bundle(SHIPPED.folder, draft)
        raise KeyboardInterrupt
    assert held(folder) == first
    with pytest.raises(TurntrackError, match="no previous bundle"):
        restore(folder)
    learn_shipped(folder)
    with drafting(folder):
        pass
    run("restore", folder)
    assert (held(folder), held(folder / PREVIOUS)) == (first, (SHIPPED.manifest, None))


def test_a_damaged_bundle_is_replaced_and_is_never_restored(folder):
    first = held(folder)
    learn_shipped(folder)
    (folder / BUNDLE / min(SHIPPED.manifest.file_names)).write_text("damaged")
    learn_shipped(folder)
    assert (held(folder)[0], held(folder / PREVIOUS)) == (SHIPPED.manifest, first)
    (folder / PREVIOUS / min(first[0].file_names)).write_text("damaged")
    (folder / REPORT).write_text("second")
    with pytest.raises(TurntrackError, match="damaged"):
        restore(folder)
    assert held(folder) == (SHIPPED.manifest, "second")


@pytest.mark.slow
@pytest.mark.parametrize("action", [learn_shipped, restore])
def test_a_kill_at_any_step_loses_neither_bundle_nor_report(folder, tmp_path, action):
    both = [held(folder), (SHIPPED.manifest, None)]
    if action is restore:
        learn_shipped(folder)
    for step in count(0, 3):  # writing a file takes two steps, so this meets both kinds
        trial = shutil.copytree(folder, tmp_path / "trial")
        if not is_killed_at(step, action, trial):
            break
        serving = held(trial)[0]
        if action is learn_shipped and serving != SHIPPED.manifest:
            learn_shipped(trial)
        restore(trial)
        assert [held(trial), held(trial / PREVIOUS)] in (both, both[::-1])
        assert action is learn_shipped or held(trial)[0] != serving
        shutil.rmtree(trial)
    assert step > 20
