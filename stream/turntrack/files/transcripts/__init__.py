"""The forms in which whole calls are kept: text logs, captions, result files and chat records."""
