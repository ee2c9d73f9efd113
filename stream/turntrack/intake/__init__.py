"""From a vendor's record to a prepared utterance."""
