"""The default bundle, and the sample calls and rules that the demo runs."""

from pathlib import Path

DEFAULT_BUNDLE = Path(__file__).with_name("default")
SAMPLE_CALLS = Path(__file__).with_name("samples") / "calls.jsonl"
SAMPLE_RULES = Path(__file__).with_name("samples") / "rules.toml"
