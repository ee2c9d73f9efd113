"""What is personal in an utterance, and how it is found."""
