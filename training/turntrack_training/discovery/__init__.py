"""From calls to topics: `discover` finds them, and `propose` takes them from a list of phrases."""
