"""What is personal in an utterance, and how it is found."""

from turntrack.intake.privacy.lexicon import looks_personal

__all__ = ["looks_personal"]
