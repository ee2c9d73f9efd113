"""Transcripts as people keep them, and updates as people open them."""
