"""Runs those of the strict level's searches that a turn gives cause for."""

import logging
import re
from collections.abc import Iterator
from functools import cache, partial

from turntrack.intake.privacy.context import ScannedTurn
from turntrack.intake.privacy.cues import CueIndex, Cues
from turntrack.intake.privacy.screen import Signs
from turntrack.intake.privacy.spans import Span
from turntrack.intake.privacy.spelling import SPELLED_WORD
from turntrack.intake.privacy.strict import addresses, identifiers, names
from turntrack.intake.privacy.strict.tagger import shipped_tagger

log = logging.getLogger(__name__)
_ENGLISH_ONLY = (
    "some turns are not in English, and --privacy strict finds names and addresses reliably in English only: most "
    "will show in those turns"
)
_QUESTIONS = ("name", "address", "quantity")
_has_identifier = re.compile(r"\d(?:\d\d|(?<=[A-Za-z]\d)|(?![ap]m|[AP]M|st|nd|rd|th)[A-Za-z]| [a-z]{1,2} \d)").search
_has_spelling = re.compile(
    r"[ .,-][A-Za-z](?:[ .,-]+[A-Za-z](?![A-Za-z'])| (?:for|as in) )|^[A-Za-z] (?:for|as) "
).search
_RADIO_WORDS = frozenset(
    {"alpha", "bravo", "charlie", "echo", "foxtrot", "kilo", "lima", "oscar", "romeo", "sierra", "tango"}
)
_SPELLING_TOKENS = _RADIO_WORDS.union("bcdefghjklmnopqruvwxyz")


class StrictFinder:
    def __init__(self, cues: Cues) -> None:
        self._cues, self._tagger = cues, shipped_tagger()
        lists = (*_QUESTIONS, "titles", "streets", "short_streets")
        self._phrases = CueIndex({name: cues.lists[name] for name in lists})
        self._triggers = self._phrases.triggers | _SPELLING_TOKENS
        self._warn_once = cache(partial(log.warning, _ENGLISH_ONLY))

    def causes(self, text: str, tokens: list[str], signs: Signs) -> set[str]:
        """The searches that might find something, and the lists of cues that may occur. Most turns give none."""
        causes: set[str] = set()
        if found := self._triggers.intersection(tokens):
            causes = self._phrases.possible(tokens, found)
            if not _SPELLING_TOKENS.isdisjoint(found) and (not _RADIO_WORDS.isdisjoint(found) or _has_spelling(text)):
                causes.add("spelling")
        if candidates := list(filter(self._tagger.describer.may_be_name, tokens)):
            if candidates != ["don"] or "t" not in tokens:  # "don't" is three tokens
                causes.add("words")
            if any(word.endswith(identifiers.DOMAIN_ENDINGS) for word in candidates):
                causes.add("email")
            if len(candidates) > 1:
                causes.add("pairs")
        if signs.figures and _has_identifier(text):
            causes |= {"identifiers", "numbers"}
        elif not (signs.figures or signs.number_words):
            causes.discard("short_streets")
        if "@" in text:
            causes.add("handles")
        if not text.isascii():
            causes.add("mandarin")
        return causes

    def find(self, text: str, turn: ScannedTurn, causes: set[str], asked: str) -> list[Span]:
        """The spans of the surest kind that the turn holds. `asked` is what `question_after` gave for the last turn."""
        return list(self._by_rule(text, turn, causes, asked)) or list(self._by_guess(text, turn, causes, asked))

    def _by_rule(self, text: str, turn: ScannedTurn, causes: set[str], asked: str) -> Iterator[Span]:
        folded, cues = turn.text, self._cues
        if "streets" in causes or "short_streets" in causes:
            yield from addresses.find_streets(text, folded, cues)
        if "address" in asked:
            yield from addresses.find_answer(text, folded, 0, cues)
        if "address" in causes and (cue := cues.pattern("address").search(folded)):
            yield from addresses.find_answer(text, folded, cue.end(), cues)
        if "identifiers" in causes:
            yield from (Span(*code.span(), "[ADDRESS]") for code in addresses.POSTCODE.finditer(folded))
        if turn.numbers:
            yield from identifiers.guess_birth_dates(folded)
        if "handles" in causes:
            yield from (Span(*handle.span(), "[NAME]") for handle in names.HANDLE.finditer(folded))
        if "email" in causes and not turn.language:  # German "berechnet" is no domain
            yield from identifiers.find_run_together_emails(folded)
        if "mandarin" in causes:
            yield from names.find_mandarin(folded)
            yield from addresses.find_mandarin(folded)

    def _by_guess(self, text: str, turn: ScannedTurn, causes: set[str], asked: str) -> Iterator[Span]:
        folded, cues = turn.text, self._cues
        if "identifiers" in causes or "[number]" in folded:
            yield from identifiers.find_codes(folded)
        if turn.numbers:
            yield from identifiers.find_numbers(turn, cues, "quantity" in asked)
        if "spelling" in causes:
            yield from (Span(*word.span(), "[NAME]") for word in SPELLED_WORD.finditer(folded))
        announced: list[Span] = []
        if "name" in causes or "titles" in causes:
            announced += names.find_introduced(folded, cues)
        if "name" in asked:
            announced += names.find_answer(folded, cues)
        if "pairs" in causes:
            yield from names.find_capitalised(text)
        if turn.language:  # the guesses take any word that English lacks for a name
            self._warn_once()
            yield from names.find_listed(folded, announced)
            return
        yield from announced
        if "[name]" in folded:
            yield from names.find_other_parts(folded, cues)
        if "words" in causes:
            yield from names.find_lone(folded)
            yield from self._tagger.find(text, "name" in asked)

    def question_after(self, turn: ScannedTurn, causes: set[str], asked: str) -> str:
        """What the next turn may be the answer to: some of `_QUESTIONS`, joined by spaces."""
        if not asked and causes.isdisjoint(_QUESTIONS):
            return ""
        found = []
        for name in causes.intersection(_QUESTIONS):
            cue = self._cues.pattern(name).search(turn.text)
            if cue and "[" not in turn.text[cue.end() :]:
                found.append(name)
        is_pause = asked and "[" not in turn.text and not self._cues.substance(turn.text)
        return " ".join(sorted(found)) or (asked if is_pause else "")
