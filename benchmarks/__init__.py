"""Measures turntrack beside its peers: `python -m benchmarks --help`."""
