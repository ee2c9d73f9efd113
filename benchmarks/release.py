"""The first release, taken from the repository's history, to run beside today's code."""

import os
import subprocess
import sys
from pathlib import Path

from turntrack_models import SAMPLE_RULES

COMMIT = "6445e73"
ROOT = Path(__file__).parents[1]


def is_in_history() -> bool:
    return subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True).returncode == 0


def unpack(folder: Path) -> dict[str, str]:
    """Gives the variables under which `python -m turntrack` is that release."""
    sources = ["stream", "onnx_models"]
    archive = subprocess.run(["git", "archive", COMMIT, *sources], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return {"PYTHONPATH": os.pathsep.join(str(folder / source) for source in sources)}


def command(folder: Path, *arguments: object) -> list[object]:
    """Runs that release with its own bundle and its own sample rules."""
    variables = [f"{name}={value}" for name, value in unpack(folder).items()]
    rules = folder / SAMPLE_RULES.relative_to(ROOT)
    return ["env", *variables, sys.executable, "-m", "turntrack", *arguments, "--rules", rules]
