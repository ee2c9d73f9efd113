"""The parts of the step that run no graph: each follows a call to fill in fields of its summary."""
