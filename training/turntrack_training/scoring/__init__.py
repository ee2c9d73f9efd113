"""Topic scores, their intervals, and what they are worth."""
