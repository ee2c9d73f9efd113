"""Names for states, and how well a turn fits the name of its state."""
