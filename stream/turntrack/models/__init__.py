"""The bundle, and what runs it."""
