"""Topic trackers: the sixteen models of Kim et al., and the default.

The default reads each turn with a small CNN and the sentence encoder, and a GRU carries both through the call. Two
further outputs tag each turn again after one and two more turns. A chain over word counts (`counts`) revises the last
eight turns, and another chain tells unfamiliar subjects (`familiarity`).

It trains on adversarial changes to its word vectors and on varied calls (`curriculum`). It also learns to foresee the
next turn's words, and the dialogue act where the corpus has one.
"""
