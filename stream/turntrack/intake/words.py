"""Words as a person would read them, for names, keywords and phrases. The models read `text.tokenize` instead."""

import re
import unicodedata

_MASK = re.compile(r"\[[a-z]+\]")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)*")
_PLAIN = {0x2018: "'", 0x2019: "'", 0x200B: " "} | dict.fromkeys((0xAD, 0xFE0F, 0xFEFF))


def shown_words(text: str) -> list[str]:
    """Lower-case words, without punctuation or masks such as [card]. "I'm" is one word.

    Mandarin, Japanese, Thai and the other scripts without spaces are split by ICU's dictionaries.
    """
    if text.isascii():  # most turns, at a fraction of the cost
        return _ASCII_WORD.findall(_MASK.sub(" ", text.lower()))
    from icu4py.breakers import WordBreaker

    # Split before normalising, which takes the Thai vowel "am" apart and so hides words from the dictionary.
    pieces = WordBreaker(_MASK.sub(" ", text.lower().translate(_PLAIN)).encode(errors="replace").decode(), "und")
    return [_narrowed(piece) for piece in pieces if piece[0].isalnum()]


def _narrowed(word: str) -> str:
    """Full-width letters and digits as ordinary ones, and a letter and its accent as one character."""
    return unicodedata.normalize("NFC" if "\u0e00" <= word[0] <= "\u0eff" else "NFKC", word)
