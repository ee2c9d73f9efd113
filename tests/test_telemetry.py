"""ONNX Runtime's telemetry keeps a device id and a queue of events under the home folder. None may appear."""

import os
import subprocess
import sys

import pytest

from turntrack_models import SAMPLE_CALLS

WATCH = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print("on import:", os.environ.get("ORT_DISABLE_TELEMETRY"), file=sys.stderr)
sys.addaudithook(watch)
"""
WAYS = {
    "command": f"from turntrack.cli.commands import app; app(['track', {str(SAMPLE_CALLS)!r}])",
    "api": "from turntrack import Tracker; Tracker().track({'session_id': 1, 'speaker': 'agent', 'text': 'hi'})",
    "training": "from turntrack_training import evaluate",
}


@pytest.mark.parametrize("way", WAYS)
def test_telemetry_is_off_before_onnx_runtime_loads(way, tmp_path):
    env = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    done = subprocess.run([sys.executable, "-c", WATCH + WAYS[way]], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "on import: 1\n")
    assert list(tmp_path.iterdir()) == []
