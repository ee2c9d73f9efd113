"""Switches the folder that `learn` writes to another bundle, and keeps the one that it replaces.

A bundle's files are named after their content, so writing its manifest switches it in one step. The outgoing bundle is
first copied aside. If the process is then killed, the next `learn` or `restore` finds the copy and finishes the job.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import BUNDLE, MANIFEST, Bundle, locate
from turntrack.runtime.atomic import replacing

log = logging.getLogger(__name__)
PREVIOUS, REPORT = "previous", "report.html"
_DRAFT, _OUTGOING = ".draft", ".outgoing"


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Yield a copy of the bundle to train into, which replaces it only if the block succeeds.

    The copy is an empty folder where there is no sound bundle. It outlasts a failure, with training's checkpoints.
    """
    _finish_switch(folder)
    draft = folder / _DRAFT
    (draft / MANIFEST).unlink(missing_ok=True)
    last = _copied(folder, draft)
    yield draft
    if last and (last.folder == folder or _models(last) != _models(Bundle(draft))):
        _switch(folder, draft)
    else:  # a run that changes nothing must not push out the previous bundle
        copy_bundle(draft, folder / BUNDLE)
    shutil.rmtree(draft)


def _copied(folder: Path, draft: Path) -> Bundle | None:
    if not (locate(folder) / MANIFEST).exists():
        return None
    try:
        copy_bundle(folder, draft)
    except TurntrackError as error:
        log.warning("the last bundle is neither compared nor kept: %s", error)
        return None
    return Bundle(folder)


def _models(bundle: Bundle) -> list[str]:
    return [part.id for part in (bundle.manifest.topics, bundle.manifest.signals) if part]


def restore(folder: Path) -> None:
    """Swap the bundle and its report with the previous ones, so that a second call takes the first back."""
    _finish_switch(folder)
    if not (folder / PREVIOUS / MANIFEST).exists():
        raise TurntrackError(f"{folder} has no previous bundle: `turntrack learn` keeps one when it replaces a tracker")
    _switch(folder, folder / PREVIOUS)


def _switch(folder: Path, incoming: Path) -> None:
    try:
        _copy_with_report(folder, folder / _OUTGOING)
        _copy_with_report(incoming, folder, BUNDLE)
    finally:
        _finish_switch(folder)


def _finish_switch(folder: Path) -> None:
    """The outgoing bundle becomes the previous one if it was replaced. If not, its report goes back in place."""
    outgoing = folder / _OUTGOING
    if (outgoing / MANIFEST).exists():
        manifest = Bundle(outgoing).manifest
        if manifest == Bundle(folder).manifest:
            _copy_with_report(outgoing, folder, BUNDLE)
        else:
            _copy_with_report(outgoing, folder / PREVIOUS)
        for name in (MANIFEST, *manifest.file_names):  # where the bundle lay in a folder without the subfolder
            (folder / name).unlink(missing_ok=True)
        (outgoing / MANIFEST).unlink()
    shutil.rmtree(outgoing, ignore_errors=True)


def _copy_with_report(source: Path, target: Path, subfolder: str = "") -> None:
    if (source / REPORT).exists():
        _copy(source / REPORT, target / REPORT)
    else:
        (target / REPORT).unlink(missing_ok=True)
    copy_bundle(source, target / subfolder)


def copy_bundle(source: Path, target: Path) -> None:
    """The manifest comes after the files that it names, so the target is a whole bundle at every moment."""
    bundle = Bundle(source)
    for part in bundle.manifest.all_parts:
        for role in part.files:
            bundle.read(part, role)  # a damaged bundle must not replace a sound one
    replaced = Bundle(target).manifest.file_names if (target / MANIFEST).exists() else set()
    for name in (*bundle.manifest.file_names, MANIFEST):
        _copy(bundle.folder / name, target / name)
    for name in replaced - bundle.manifest.file_names:
        (target / name).unlink(missing_ok=True)


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as draft:
        shutil.copy(source, draft)
