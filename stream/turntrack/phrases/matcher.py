"""Finds a phrase in plain text, as people really say it: with fillers, stutters and numbers in any grouping."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise

from turntrack.intake.privacy.digits import DIGIT_NAMES
from turntrack.phrases.normaliser import plain, run_together

HESITATION = r"u+[hm]+|e+r+m*|[aeo]+h+|e+m+|h+m+|m+h*m+|euh|ahm|[嗯呃啊哦唔额]"
_FILLER = rf"{HESITATION}|like|well|you know|y-?know|i mean|那 个|这 个|就 是|\[[a-z]+\]"
_NAMES = {digit: name for name, digit in DIGIT_NAMES.items() if name != "oh"}
_DIGIT_NAME = re.compile(rf"(?<=[ -])(?:{'|'.join(_NAMES.values())})(?![^ -])")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[ -](?=\d)")
_WORD = re.compile("([ -])([^ -]+)")


class Phrase:
    """Matches whole words.

    With `plural`, the last word may also end in an s. With `masked_numbers`, a mask such as [PHONE] may stand for a
    number of the phrase that has four digits or more, or for the start of one.
    """

    def __init__(self, text: str, plural: bool = False, masked_numbers: bool = False) -> None:
        self.text, self.plain = text, plain(text)
        if not self.plain:
            raise ValueError("a phrase has no words")
        self._plural, self._masked_numbers = plural, masked_numbers
        in_digits = _DIGIT_NAME.sub(lambda name: DIGIT_NAMES[name[0]], self.plain)
        self._words: list[tuple[str, str]] = _WORD.findall(_BETWEEN_DIGITS.sub("", in_digits))  # each after its joint
        # What a text must hold for each word, however that is spelled. A number has too many forms to tell by.
        self.stems = ["" if word.isdecimal() else run_together(word).removesuffix("nt") for _, word in self._words]

    @cached_property
    def longest_stem(self) -> str:
        return max(self.stems, key=len)

    def spans(self, speech: str) -> list[tuple[int, int]]:
        """Where a plain form has the phrase. A span starts at the space before its first word."""
        return [match.span() for match in self._pattern.finditer(speech)]

    def is_in(self, speech: str) -> bool:
        return f"{self.plain} " in f"{speech} " or bool(self._pattern.search(speech))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """It takes milliseconds to compile, and many a phrase is never nearly said."""
        pattern = f"[ -]{self._word_pattern(self._words[0][1])}"
        for (_, before), (joint, word) in pairwise(self._words):
            false_starts = [re.escape(word[:size]) for size in range(1, min(6, len(word)))]
            skipped = "|".join([_FILLER, self._word_pattern(before), *false_starts])
            gap = f"[ -](?:(?:{skipped})[ -]){{0,6}}"
            pattern += (f"(?:{gap})?" if joint == "-" else gap) + self._word_pattern(word)
        return re.compile(f"{pattern}{'s?' if self._plural else ''}(?![^ -])")

    def _word_pattern(self, word: str) -> str:
        if not word.isdecimal():
            return "-?".join(map(re.escape, word))
        digits = (f"(?:{digit}|{_NAMES.get(digit, '(?!)')})" for digit in word)
        grouped_anyhow = f"(?: (?:{HESITATION}))?[ -]?".join(digits)
        masked = r"|\[(?:phone|card|number)\](?: \d+){0,4}" if self._masked_numbers and len(word) >= 4 else ""
        return f"(?:{grouped_anyhow}{masked})"


class Texts:
    """Many texts, kept so that it is quick to find those that have a phrase."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._plain = [plain(text) for text in texts]
        self._lines = [run_together(text) + "\n" for text in self._plain]
        self._joined, self._ends = "".join(self._lines), list(accumulate(map(len, self._lines)))

    def having(self, phrase: Phrase) -> Iterator[int]:
        """The index of each text that has the phrase."""
        start = 0
        while start < len(self._joined) and (found := self._joined.find(phrase.longest_stem, start)) >= 0:
            index = bisect_right(self._ends, found)
            if all(map(self._lines[index].__contains__, phrase.stems)) and phrase.is_in(self._plain[index]):
                yield index
            start = self._ends[index]
