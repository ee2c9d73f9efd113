"""The one door through which an utterance reaches models, records and outputs, in training and in serving."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from turntrack.core.errors import TurntrackError
from turntrack.core.parts import StoredType
from turntrack.core.session import Session, Stored
from turntrack.intake.masking import Masker
from turntrack.intake.privacy.context import NOTHING, Context
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.digits import DIGIT_NAMES, HAN_DIGITS
from turntrack.intake.speakers import Roles, is_hidden_already, numbered
from turntrack.intake.text import tokenize

LEVELS = ("default", "strict")
KEPT_CHARS = 2000
EXCERPT_CHARS = 200
_PLAIN_LINES, _LONGEST_LINE = 4096, 200
_ANY_DIGIT = re.compile(rf"[\d{HAN_DIGITS}]|\b(?:{'|'.join(DIGIT_NAMES)})\b", re.IGNORECASE)
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_CONTEXT = StoredType(Context)
_Hidden = list[tuple[str, bytes]]
_LANGUAGE, _HIDDEN_SPEAKERS = "language", "speakers"  # in `Session.parts`


class Prepared(NamedTuple):
    speaker: str  # the role
    text: str  # masked and cut
    tokens: list[str]
    truncated: bool


def masking_parts(session: Session) -> dict[str, Stored]:
    """Those of a session's `parts` that must go with its `masking`, where that passes to a later call."""
    kept = (_LANGUAGE, _HIDDEN_SPEAKERS) if session.masking else ()
    return {name: session.parts[name] for name in kept if name in session.parts}


class Preparer:
    def __init__(
        self,
        speakers: Mapping[str, str] | None = None,
        masks: Iterable[str] = (),
        privacy: str = "default",
        cues: Path | Mapping[str, Any] | None = None,
    ) -> None:
        if privacy not in LEVELS:
            raise TurntrackError(f"there is no privacy level {privacy!r}; choose {' or '.join(LEVELS)}")
        self.privacy = privacy
        masks, known_cues = list(masks), Cues(cues)
        # Plain values that JSON can hold, from which `Preparer(**settings)` makes the same preparer.
        self.settings: dict[str, Any] = {
            "speakers": dict(speakers or {}),
            "masks": masks,
            "privacy": privacy,
            "cues": known_cues.content,
        }
        self._roles = Roles(speakers)
        self._mask = Masker(masks, known_cues, strict=privacy == "strict")
        self.role = lru_cache(1024)(self._role)
        # Calls repeat many lines. Those that hid nothing are remembered, by the arguments of `_prepare`.
        self._plain_lines: dict[tuple[str, str, Context, bool], tuple[Prepared, Context]] = {}

    def _role(self, speaker: str | int) -> str:
        name = str(speaker).strip()
        return self._roles.of(name) or (name if is_hidden_already(name) else self._mask(name))

    def __call__(self, speaker: str | int, text: str) -> tuple[str, str, list[str]]:
        """An utterance that stands alone: the speaker's role, the masked and cut text, and its tokens."""
        return self._prepare(self.role(speaker), text, NOTHING, False)[0][:3]

    def next_turn(self, session: Session, speaker: str | int, text: str, out_of_order: bool = False) -> Prepared:
        """An utterance of this call, whose earlier turns may have announced a secret.

        It is `out_of_order` if its time shows that it was spoken before a turn that has come already.
        """
        role = self.role(speaker)
        if "[" in role and role != (name := str(speaker).strip()) and not self._roles.of(name):
            session.parts[_HIDDEN_SPEAKERS] = known = msgspec.convert(session.parts.get(_HIDDEN_SPEAKERS, []), _Hidden)
            role = numbered(role, name, session.id, known)
        before = _CONTEXT.restore(session.masking) if session.masking else NOTHING
        if language := session.parts.get(_LANGUAGE):
            before = before._replace(language=str(language))
        prepared, after = self._prepare(role, text, before, out_of_order)
        if after is not before:
            secret_context = after[:-1]
            session.masking = secret_context if any(secret_context) else ()
            if after.language != before.language:
                session.parts[_LANGUAGE] = after.language
        return prepared

    def _prepare(self, role: str, text: str, before: Context, out_of_order: bool) -> tuple[Prepared, Context]:
        line = role, text, before, out_of_order
        if known := self._plain_lines.get(line):
            return known

        # Masking comes first, since a cut could leave half of a number.
        tokens = tokenize(text)
        masked, after = self._mask.in_call(role, text, tokens, before, out_of_order)
        if masked != text or len(text) > _LONGEST_LINE:
            kept = masked[:KEPT_CHARS]
            return Prepared(role, kept, tokens if kept == text else tokenize(kept), len(masked) > KEPT_CHARS), after
        if len(self._plain_lines) == _PLAIN_LINES:
            self._plain_lines.clear()
        self._plain_lines[line] = known = Prepared(role, text, tokens, False), after
        return known

    def excerpt(self, raw: bytes) -> str:
        """The start of a broken event. Its numbers may be broken too, so no digit is kept."""
        text = raw[: 8 * EXCERPT_CHARS].decode(errors="replace").replace("\0", "")
        text = _ESCAPE.sub(lambda match: chr(int(match[1] or "20", 16)), text).encode(errors="replace").decode()
        return _ANY_DIGIT.sub("#", self._mask(text)[:EXCERPT_CHARS])


class CountingPreparer(Preparer):
    """For a command that only counts turns, and so can spare the time to mask them. It gives no text.

    Its tokens are not masked, so they must never be shown or stored.
    """

    def _prepare(self, role: str, text: str, before: Context, out_of_order: bool) -> tuple[Prepared, Context]:
        return Prepared(role, "", tokenize(text[:KEPT_CHARS]), False), before
