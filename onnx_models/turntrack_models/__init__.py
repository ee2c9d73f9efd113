"""The default bundle, the English encoder, the sample calls and rules that the demo runs, and the starter signals."""

from pathlib import Path

DEFAULT_BUNDLE = Path(__file__).with_name("default")
ENGLISH_ENCODER = Path(__file__).with_name("english") / "encoder.onnx"
READY_DETECTOR = Path(__file__).with_name("english") / "signals.onnx"
SAMPLE_CALLS = Path(__file__).with_name("samples") / "calls.jsonl"
SAMPLE_RULES = Path(__file__).with_name("samples") / "rules.toml"
SAMPLE_SIGNALS = Path(__file__).with_name("samples") / "signals.toml"
