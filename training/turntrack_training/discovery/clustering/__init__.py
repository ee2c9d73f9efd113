"""Puts turns into groups that share a subject. `clusters.py` chooses between the two methods."""
