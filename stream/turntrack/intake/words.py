"""Words as a person would read them, for names, keywords and phrases. The models read `text.tokenize` instead."""

import re
import unicodedata
from collections.abc import Iterator

# Our masks, the marks of other tools that redact or fill in text, links and handles.
_MARK = re.compile(
    r"\[[A-Za-z][A-Za-z_]*(?:_\d+)?\]|#[A-Z][A-Z_]+#|<[A-Z][A-Z_]+(?:_\d+)?>|\{\{ ?[\w.]{1,40} ?\}\}|\{[A-Z_]+\}"
    r"|__[A-Za-z][A-Za-z_]{0,40}__|\bX{4,}\b|(?:https?://|\bwww\.)[!-~]+|@(?<!\w@)[A-Za-z0-9_]+"
    r"|<(?:url|link|number|user|name|email|phone|address|unk)>"
)
_may_have_mark = re.compile(r"[\[#<{_X@/]|www").search
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)*")
_HAN = re.compile("([\u3400-\u9fff]+)")
_KANA = re.compile("[\u3040-\u30ff\uff66-\uff9f]")
_PLAIN = {0x2018: "'", 0x2019: "'", 0x200B: " "} | dict.fromkeys((0xAD, 0xFE0F, 0xFEFF))


def without_marks(text: str) -> str:
    """The text with a space for each thing that nobody said: [CARD], #NAME#, <PERSON>, {{name}}, a link or a handle."""
    return _MARK.sub(" ", text) if _may_have_mark(text) else text


def shown_words(text: str) -> list[str]:
    """Lower-case words, without punctuation or marks such as [CARD]. "I'm" is one word.

    Mandarin is split by Jieba's dictionary. Japanese, Thai and the other scripts without spaces are split by ICU's.
    """
    text = without_marks(text).lower()
    if text.isascii():  # most turns, at a fraction of the cost
        return _ASCII_WORD.findall(text)
    # Split before normalising, which takes the Thai vowel "am" apart and so hides words from the dictionary.
    pieces = _pieces(text.translate(_PLAIN).encode(errors="replace").decode())
    return [_narrowed(piece) for piece in pieces if piece[0].isalnum()]


def _pieces(text: str) -> Iterator[str]:
    from icu4py.breakers import WordBreaker

    if _KANA.search(text) or not _HAN.search(text):
        yield from WordBreaker(text, "und")
        return
    import rjieba  # ICU has Mandarin too, but lacks everyday words such as 评分 and 博物馆

    for place, run in enumerate(_HAN.split(text)):
        yield from rjieba.cut(run) if place % 2 else WordBreaker(run, "und")


def _narrowed(word: str) -> str:
    """Full-width letters and digits as ordinary ones, and a letter and its accent as one character."""
    return unicodedata.normalize("NFC" if "\u0e00" <= word[0] <= "\u0eff" else "NFKC", word)
