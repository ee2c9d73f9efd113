"""Labels for turns: the one tagger, which spreads a few clues over all turns, and the file that holds its tags."""
