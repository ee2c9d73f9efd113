"""E-mail addresses, typed, spaced out or spoken, as distinct from web sites."""

import re
from collections.abc import Iterator

from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.digits import NUMBER_WORDS
from turntrack.intake.privacy.lexicon import is_listed_name, looks_personal
from turntrack.intake.privacy.spans import INVISIBLE, LETTERS, Span

_PROVIDERS = ("gmail", "googlemail", "hotmail", "outlook", "yahoo", "ymail", "icloud", "aol", "protonmail", "qq")
TRIGGERS = frozenset({"@", "dot", "[dot]", "[at]", "艾", "commat", *_PROVIDERS, *(f"{name}com" for name in _PROVIDERS)})
WEAK_TRIGGERS = frozenset({"point", "period", "mail", "点"})  # only beside "at"

_CHARACTER = rf"[{LETTERS}\d_\-{INVISIBLE}]"
_LABEL = rf"{_CHARACTER}{{1,63}}+"
_SPACE = rf"(?:[\s,…{INVISIBLE}]|&nbsp;|\b(?:uh|um|erm?)\b){{0,6}}+"
_DOT = rf"(?:{_SPACE}(?:[(\[]dot[)\]]|\b(?:dot|period|point)\b|点){_SPACE}| \. | ?\.)"
_GENERIC = "com|org|net|edu|gov|info|biz|mil|int|name|app|dev|xyz|online|email|tech|example|c o m|o r g|n e t"
_ENDING = rf"(?:(?:{_DOT}(?:{_GENERIC}|[a-z] ?[a-z](?<! [ai]))|\. (?:com|org|net))(?![a-z0-9'])){{1,3}}"
_PROVIDER = rf"(?:{'|'.join(_PROVIDERS)}|g mail|hot mail)"
_AT = r"(?P<sign>@|&commat;|[(\[{<]at[)\]}>]|艾特|\bat (?:sign|symbol|the rate(?: of)?)\b)|\bat\b"
_SPELLED_LABEL = r"(?:[a-z] ){2,20}[a-z]\b"
_TYPED = rf"(?P<typed>(?<=\S)@{_LABEL}(?:\.{_LABEL}){{1,8}}(?:{_ENDING})?)"
_MAIL_HOST = rf"(?P<provider>{_PROVIDER})(?:{_ENDING}| ?com\b|\b)"
_ANY_HOST = rf"(?:{_SPELLED_LABEL}|{_LABEL}(?: {_LABEL}(?= dot ))??)(?:{_DOT}{_LABEL}){{0,3}}{_ENDING}(?!/)"
_SPACED_OR_SAID = rf"(?:{_AT}){_SPACE}(?!www\b)(?:{_MAIL_HOST}|{_ANY_HOST})"
_WITHOUT_AT = rf"\b(?P<bare>{_PROVIDER})(?:{_ENDING}| ?(?:com|co ?in|co ?uk)\b)"  # "sam 42 gmailcom"
_WITHOUT_ENDING = r"(?P<cut>(?<=\w)@[a-z]{3,63}\b)"
# The part from "at" on is found first, and the name is then read backwards from it.
_DOMAIN = "|".join((_TYPED, _SPACED_OR_SAID, _WITHOUT_AT, _WITHOUT_ENDING))  # compiled when first needed
_OTHER_LETTERS = "\u05d0-\u05ea\u0620-\u0dff\u1e00-\u1eff\uac00-\ud7a3"  # Hebrew to Sinhala, Vietnamese and Korean
_CHUNK = re.compile(rf"(?:{_CHARACTER}|[%+'{_OTHER_LETTERS}]|\.(?!\s))+|[(\[]dot[)\]]|点|[^\s,…]")
_JOINERS = {"dot", "(dot)", "[dot]", ".", "点", "underscore", "_", "dash", "hyphen", "-", "plus", "period"}
_FILLERS = {"uh", "um", "er", "erm"}
_LOOK_BACK = 160  # characters


def find_emails(text: str, cues: Cues, expected: bool) -> Iterator[Span]:
    """`expected` is for a call in which an address has just been asked for or announced."""
    floor = 0
    for domain in re.finditer(_DOMAIN, text):
        chunks = list(_CHUNK.finditer(text, max(floor, domain.start() - _LOOK_BACK), domain.start()))
        chunks = [chunk for chunk in chunks if chunk[0] not in _FILLERS]
        floor = domain.end()
        words = [chunk[0] for chunk in chunks]
        if domain["typed"] or domain["cut"]:
            taken = _name_length(words, cues, spoken=False, generous=False)
            is_address = taken > 0
        else:
            is_known = bool(domain["provider"] or domain["bare"])
            taken = _name_length(words, cues, spoken=not domain["sign"], generous=expected)
            is_mail_host = domain["provider"] and domain.end("provider") < domain.end()
            if domain["sign"] or is_mail_host or (is_known and expected):
                is_address = True
            elif expected and not cues.substance(" ".join(words)):
                is_address = len(words) <= 3  # the rest of it was the turn before
            else:
                is_address = taken > 0 and (expected or _is_mailbox(words, taken, cues))
        if is_address:
            yield Span(chunks[-taken].start() if taken else domain.start(), domain.end(), "[EMAIL]")


def _is_fragment(word: str) -> bool:
    return word.isdecimal() or word in NUMBER_WORDS or (len(word) == 1 and word.isascii() and word.isalpha())


def _name_length(words: list[str], cues: Cues, spoken: bool, generous: bool) -> int:
    """How many of the words before the domain belong to the address."""
    taken = 0
    for word in reversed(words):
        following = words[-taken] if taken else ""
        is_word = len(word) > 1 or _is_fragment(word) or bool(re.fullmatch(_CHARACTER, word))
        is_plain = cues.is_small_talk(word) or word in ("at", "mail", "email", "e-mail", "address", "id", "for")
        if word in _JOINERS:
            belongs = bool(taken) and (word != "." or not spoken)
        elif not taken:
            belongs = is_word and not (spoken and is_plain and not _is_fragment(word))
        elif following in _JOINERS:
            belongs = is_word
        else:
            continues = spoken and (generous or _is_fragment(following) or _is_fragment(word) or is_listed_name(word))
            belongs = is_word and continues and (not is_plain or (_is_fragment(word) and _is_fragment(following)))
        if not belongs:
            break
        taken += 1
    return taken - (taken > 0 and words[-taken] in _JOINERS)


def _is_mailbox(words: list[str], taken: int, cues: Cues) -> bool:
    """Whether the words before "at example dot com" name a mailbox, unlike those of "book online at"."""
    name = words[-taken:]
    has_parts = any(word in _JOINERS or re.search(r"[._+]|[a-z]\d", word) for word in name)
    if has_parts or any(map(looks_personal, name)) or sum(map(_is_fragment, name)) >= 3:
        return True
    before = words[-taken - 1] if taken < len(words) else "is"
    is_verb_or_place = re.search(r"(?:ed|ing|able|line|site|page|look|shop|found|sale)$", name[-1])
    return before in ("is", "it's", "its", "that's", "to", "at", "on", "or", ":", "contact") and not is_verb_or_place
