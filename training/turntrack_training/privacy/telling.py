"""Run after a change to the cues, a glossary or the word lists: python -m turntrack_training.privacy.telling"""

import textwrap

from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.languages.detection import TELLING_WORDS, Languages

if __name__ == "__main__":
    words = " ".join(sorted(Languages(Cues()).find_telling_words()))
    TELLING_WORDS.write_text(textwrap.fill(words, 120, break_on_hyphens=False) + "\n", encoding="utf-8")
