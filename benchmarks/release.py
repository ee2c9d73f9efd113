"""An earlier release, taken from the repository's history, to run beside today's code."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.load import ROLES, Setup
from turntrack_models import SAMPLE_RULES

BASELINE = "a877950"  # against which speed is measured
COMMITS = "6445e73", "2445aa7", BASELINE
ROOT = Path(__file__).parents[1]


def is_in_history(commit: str) -> bool:
    return subprocess.run(["git", "cat-file", "-e", commit], cwd=ROOT, capture_output=True).returncode == 0


def unpack(folder: Path, commit: str) -> dict[str, str]:
    """Gives the variables under which `python -m turntrack` is that release."""
    sources = ["stream", "training", "onnx_models"]
    archive = subprocess.run(["git", "archive", commit, *sources], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "stream", folder / "training"], check=True)
    return {"PYTHONPATH": os.pathsep.join(str(folder / source) for source in sources)}


def with_seven_signals(folder: Path, dialogues: Path) -> Setup:
    """The baseline release with its own sample rules, and its bundle with the seven sample signals that it had."""
    python = ["env", *(f"{name}={value}" for name, value in unpack(folder, BASELINE).items()), sys.executable]
    rules, bundle = folder / SAMPLE_RULES.relative_to(ROOT), folder / "with-signals"
    options = ["--signals", str(rules.with_name("signals.toml")), "--out", str(bundle)]
    options += [f"--speaker={name}={role}" for name, role in ROLES.items()]
    training = [*python, "-m", "turntrack", "train", "signals", str(dialogues), *options]
    subprocess.run(training, check=True, capture_output=True)
    return Setup(bundle, rules, python)
