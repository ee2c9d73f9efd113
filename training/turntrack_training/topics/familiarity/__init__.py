"""Tells a subject that training never had from those that it had, with no example of a strange call."""
