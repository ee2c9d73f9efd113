"""Finds the turn in which the customer says why they are calling. It needs no bundle, so it works in any industry.

That turn is the customer's first that names something. Greetings, introductions, pleas for help, a chat tool's notices
and the details that an agent has asked for name nothing.
"""

import re
from collections.abc import Iterable

from turntrack.core.memo import memoised
from turntrack.intake.function_words import content_words
from turntrack.intake.privacy.digits import NUMBER_WORDS
from turntrack.intake.privacy.lexicon import looks_personal
from turntrack.intake.words import shown_words

_SENTENCE_WORDS = 3  # in so long a turn, one word that names something is enough: "I want pizza"
_BESIDE_DETAILS = 3  # so many are needed in an answer to "May I have your address?"
NOTICE = r"\b\w+ (?:(?:uploaded|attached):.{0,300}?(?:size: \S+|$)|(?:has )?(?:joined|left) the chat\W*)"
_ASIDE = (
    r"\b(?:this is|it['’]s|i am|i['’]m|dear|hello,?|hi,?) (?-i:[A-Z][a-z]+(?=[,.!]|$)|[A-Z][a-z]+ [A-Z][a-z]+)"
    rf"|\b(?:name(?: is|['’]s)|speaking (?:to|with)) \w+(?-i: [A-Z][a-z]+)?|{NOTICE}"
)
_MAY_HAVE_ASIDE = r"[a-z,] [A-Z][a-z]|name|speaking|ed:| the c"  # a quicker test, which most turns fail
_PRELIMINARY = (
    r"h+[aei]+y*|h[ae]+l+o+w?|gm|g[ou]+d|mo?rni?n?g|greetings?|howdy|day|today|hope|hear|meet|call(?:ing)?"
    r"|ma'?d?a?m|ladies|gentlemen|team|name|number|dash|questions?|quer(?:y|ies)|issue|problem|assist(?:ance)?|support"
    r"|speak(?:ing)?|quick|wondering|dot|com"
)
_ASKS_FOR_DETAILS = r"(?i)\b(?:name|number|digits|address|postcode|birth|who am i speaking)\b"
_ASKS_WHY = r"(?i)\b(?:how|what) (?:can|may) (?:i|we)\b"


def gives_reason(text: str, prompt: str = "") -> bool:
    """Whether a customer's turn says what they want. `prompt` is what the agent said just before it."""
    words = shown_words(re.sub(_ASIDE, " ", text, flags=re.I | re.S) if re.search(_MAY_HAVE_ASIDE, text) else text)
    named = content_words([*filter(_may_name, words)], words)
    if named and re.search(_ASKS_FOR_DETAILS, prompt) and not re.search(_ASKS_WHY, prompt):
        return len(set(named).difference(shown_words(prompt))) >= _BESIDE_DETAILS
    return len(named) >= (1 if len(words) >= _SENTENCE_WORDS else 2)


def reason_turn(turns: Iterable[tuple[str, str]]) -> int | None:
    """The number of that turn, given a call's roles and masked texts in order. None if the customer gave no reason."""
    prompt = ""
    for number, (speaker, text) in enumerate(turns):
        if speaker == "customer" and gives_reason(text, prompt):
            return number
        prompt = "" if speaker == "customer" else text
    return None


def _is_no_preliminary(word: str) -> bool:
    return word[0].isalpha() and not (word in NUMBER_WORDS or re.fullmatch(_PRELIMINARY, word) or looks_personal(word))


_may_name = memoised(_is_no_preliminary, 4096)
