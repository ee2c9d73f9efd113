"""The package as users get it: outside the checkout, and without torch."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, read_lines, traffic, write_lines

UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_tracks_a_file_and_runs_a_worker(way, pipeline, tmp_path):
    def call(*command, **options):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **{"check": True} | options)

    copy, environment = tmp_path / "copy", tmp_path / "environment"
    for name in ("stream", "training", "onnx_models"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("pyproject.toml", "README.md", "NOTICE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    if way == "wheel":
        call(*UV, "build", copy)  # by way of the source distribution
        (source,) = (copy / "dist").glob("*.whl")
        assert source.stat().st_size < 15e6
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m test"):
            call("git", "-C", copy, *command.split())
        source = f"git+{copy.as_uri()}"
    call(*UV, "venv", "--python", sys.executable, environment)
    call(*UV, "pip", "install", "--python", environment, source)
    shutil.rmtree(copy)
    assert not list(environment.glob("lib/*/site-packages/torch"))

    turntrack, file = environment / "bin" / "turntrack", write_lines(tmp_path / "calls.jsonl", traffic(2))
    assert len(read_lines(call(turntrack, "track", file).stdout)) == 2 * (2 * 12 + 1)
    assert "needs the train extra" in call(turntrack, "train", "states", file, "--out", "m", check=False).stderr
    pipeline.send(traffic(2))
    pipeline.worker(command=[turntrack])
    pipeline.assert_exact()
    monitor = pipeline.start("monitor", command=[turntrack]).ready("/healthz")
    assert {monitor.get(path)[0] for path in ("/", "/theme.css", "/static/main.js")} == {200}
