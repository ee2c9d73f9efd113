"""Alert rules, and their evaluation over a call."""
