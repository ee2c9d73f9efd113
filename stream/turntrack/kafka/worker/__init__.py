"""The Faust worker: its agent, table, changelog, fencing and health."""
