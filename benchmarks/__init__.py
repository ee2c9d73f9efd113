"""Measures turntrack beside its peers: `python -m benchmarks --help`."""

import turntrack  # noqa: F401  # first, as it turns ONNX Runtime's telemetry off
