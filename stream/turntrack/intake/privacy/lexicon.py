"""What is known of a word out of context."""

import re

_is_identifier = re.compile(r"@|\d\D*\d\D*\d|[a-z]\d+[a-z]|[a-z]{3}\d\d").search


def looks_personal(word: str) -> bool:
    """Whether a lower-case word, seen alone, is likely to be a name or an identifier."""
    return bool(_is_identifier(word))
