"""Builds the word lists and weights by which names are found."""
