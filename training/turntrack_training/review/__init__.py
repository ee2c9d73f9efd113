"""A local page on which a person checks the machine's tags, one whole call at a time."""
