"""The parts of `learn`: it keeps its folder's labels and bundles up, and sets each new tracker against the last."""
