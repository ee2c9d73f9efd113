"""Finds a rule's phrases in a turn, which may go on from the speaker's events before it."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from turntrack.core.session import Turn
from turntrack.phrases.matcher import HESITATION, Phrase
from turntrack.phrases.normaliser import fold, plain, run_together

LOOK_BACK = 3  # of the speaker's own events, in which a phrase may have begun
_ASSENT = r"huh|ye[aps]h?|yup|ok(?:ay)?|(?:al)?right|all right|sure|i see|go on|go ahead|got it|[对好是的行]|明 白"
_is_backchannel = re.compile(rf"(?:[ -](?:{HESITATION}|{_ASSENT}|\[noise\])){{0,5}}").fullmatch
# Most turns show by a word, before any mark of a noise, that they are no backchannel, and need not be split into words.
_says_more = re.compile(rf"[^[<{{(*]*?\b(?!(?:{HESITATION}|{_ASSENT.replace(' ', '|')})(?![a-z]))[a-z]").match
_NOISE = re.compile(
    r"\[\w+[ _-][\w -]{1,20}\]|<[\w/ -]{1,24}>|\{[\w -]{1,24}\}"
    r"|[(*]{1,2}(?:laugh|cough|sigh|pause|nois|inaudible|unintelligible|crosstalk|clears|silence)[\w ]{0,12}[)*]"
)
_has_mask = re.compile(r"\[[a-z]+\]").search


def _without_noise(text: str) -> str:
    """Each recogniser marks noises in its own way, and the matcher passes over this one."""
    return _NOISE.sub(" [noise] ", fold(text))


class RulePhrase(Phrase):
    def __init__(self, text: str) -> None:
        super().__init__(_without_noise(text), masked_numbers=True)  # a session keeps its earlier turns only masked
        self.text = text
        self.names_a_mask = bool(_has_mask(text.lower()))  # such as "[CARD]", which only the masked text has
        if self.names_a_mask:
            self.stems = [""]


def _as_said(turn: Turn) -> str:
    """Masking or the cut may have taken a phrase out of `turn.text`."""
    return turn.event.text or "" if turn.event else turn.text


def _lead_in(turn: Turn) -> list[str]:
    """The speaker's events just before a turn. A backchannel between them is no interruption."""
    own: list[str] = []
    for speaker, text in reversed(turn.earlier):
        if speaker == turn.speaker:
            own.insert(0, text)
        elif _says_more(fold(text)) or not _is_backchannel(plain(_without_noise(text))):
            break
        if len(own) == LOOK_BACK:
            break
    return own


class PhraseList:
    def __init__(self, phrases: Iterable[RulePhrase]) -> None:
        self.phrases = list(phrases)
        self._endings = {phrase.stems[-1] for phrase in self.phrases}

    def candidates(self, turn: Turn) -> list[RulePhrase]:
        """A quick test that most turns fail: the phrases whose last word it has, and whose others were lately said."""
        heard = turn.heard = turn.heard or run_together(_as_said(turn))
        for ending in self._endings:  # twice as fast as `any`, or as one pattern
            if ending in heard:
                break
        else:
            return []
        lately = heard + run_together(" ".join(lead_in)) if (lead_in := _lead_in(turn)) else heard
        nearly_said = (one for one in self.phrases if one.longest_stem in lately and one.stems[-1] in heard)
        return [one for one in nearly_said if all(map(lately.__contains__, one.stems))]


def matches(turn: Turn, wanted: PhraseList, excuses: PhraseList | None = None) -> Iterator[tuple[str, int]]:
    """Each phrase that ends in this turn, with where it ends, unless an excuse is said in the events that hold it."""
    if not (phrases := wanted.candidates(turn)):
        return
    events = [plain(_without_noise(text)) for text in _lead_in(turn)]
    starts, before = [0, *accumulate(map(len, events))], "".join(events)
    spoken = before + plain(_without_noise(_as_said(turn)))

    def spans(phrase: RulePhrase) -> list[tuple[int, int]]:
        return phrase.spans(before + plain(_without_noise(turn.text)) if phrase.names_a_mask else spoken)

    excused = excuses.phrases if excuses else []
    for phrase in phrases:
        for start, end in spans(phrase):
            # An excuse that ends just where the phrase's first event begins was cut off from it by the recogniser.
            begun = max(place for place in starts if place <= start)
            if end > starts[-1] and not any(last >= begun for excuse in excused for _, last in spans(excuse)):
                yield phrase.text, end
