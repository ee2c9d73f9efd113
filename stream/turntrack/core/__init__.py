"""Plain data: events, updates, the session record and errors. It imports nothing else of ours."""
