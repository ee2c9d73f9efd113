"""The road from raw calls to labels: discover, propose and review."""
