"""The secrets in web links: tokens, passwords, and e-mail addresses whose @ is escaped."""

import re
from collections.abc import Iterator

from turntrack.intake.privacy.spans import Span

_LINK = re.compile(r"(?:://|\.[a-z]{2,12}(?::\d{1,5})?(?=[/?#]))[!#-;=?-~]++", re.IGNORECASE)
_ESCAPED_ADDRESS = re.compile(r"[\w.+%-]{1,64}%(?:25)?40[a-z][\w-]{0,62}(?:(?:\.|%2e)[\w-]{1,63})+", re.IGNORECASE)
_LOGIN = re.compile(r"://[^/:@]{0,64}:([^/@]{1,128})@")
_SECRET_PARAMETER = re.compile(
    r"(?:token|secret|password|signature|api_?key|(?<![a-z])(?:key|code|otp|pin|pwd|pass|auth|sig|jwt|sid|session))"
    r"(?:=|%3d)((?:[\w~+/=-]|\.(?=\w)|%(?!26)){4,})",
    re.IGNORECASE,
)
_AFTER_SECRET_PATH = re.compile(
    r"(?:reset|password|token|verify|confirm|activate|invite|magic|login)\w{0,8}/([\w-]{6,})", re.IGNORECASE
)
_PIECE = re.compile(r"[\w-]{16,}")
_changes_of_kind = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])").findall


def may_have_link(text: str) -> bool:
    return "/" in text or "=" in text or "%" in text


def find_link_secrets(text: str) -> Iterator[Span]:
    """`text` has its capitals, since they help to tell a token from the name of a page."""
    if "%40" in text or "%2540" in text:
        yield from (Span(*address.span(), "[EMAIL]") for address in _ESCAPED_ADDRESS.finditer(text))
    for link in _LINK.finditer(text):
        start, end = link.span()
        if login := _LOGIN.match(text, start, end):
            yield Span(*login.span(1), "[TOKEN]")
        yield from (Span(*value.span(1), "[TOKEN]") for value in _SECRET_PARAMETER.finditer(text, start, end))
        after_paths = _AFTER_SECRET_PATH.finditer(text, start, end)
        yield from (Span(*piece.span(1), "[TOKEN]") for piece in after_paths if _is_random(piece[1], least=2))
        yield from (
            Span(*piece.span(), "[TOKEN]") for piece in _PIECE.finditer(text, start, end) if _is_random(piece[0])
        )


def _is_random(piece: str, least: int = 5) -> bool:
    """Random text goes from small letters to capitals or digits far more often than "iPhone-15-Pro" does."""
    return len(_changes_of_kind(piece)) >= max(least, len(piece) / 6)
