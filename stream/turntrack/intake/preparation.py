"""The one door through which an utterance reaches models, records and outputs, in training and in serving."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from turntrack.core.errors import TurntrackError
from turntrack.core.parts import State
from turntrack.core.session import Session
from turntrack.intake.masking import Masker
from turntrack.intake.privacy.context import NOTHING, Context
from turntrack.intake.privacy.cues import Cues
from turntrack.intake.privacy.digits import DIGIT_NAMES, HAN_DIGITS
from turntrack.intake.speakers import Roles, is_hidden_number
from turntrack.intake.text import tokenize

LEVELS = ("default", "strict")
KEPT_CHARS = 2000
EXCERPT_CHARS = 200
_PLAIN_LINES, _LONGEST_LINE = 4096, 200
_ANY_DIGIT = re.compile(rf"[\d{HAN_DIGITS}]|\b(?:{'|'.join(DIGIT_NAMES)})\b", re.IGNORECASE)
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_CONTEXT = State(Context)


class Prepared(NamedTuple):
    speaker: str  # the role
    text: str  # masked and cut
    tokens: list[str]
    truncated: bool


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
        # Calls repeat many lines. Those that hid nothing are remembered by their speaker, text and context, with their
        # tokens and the context after them.
        self._plain_lines: dict[tuple[str, str, Context], tuple[list[str], Context]] = {}

    def _role(self, speaker: str | int) -> str:
        name = str(speaker).strip()
        return self._roles.of(name) or (name if is_hidden_number(name) else self._mask(name))

    def __call__(self, speaker: str | int, text: str) -> tuple[str, str, list[str]]:
        """An utterance that stands alone: the speaker's role, the masked and cut text, and its tokens."""
        return self._prepare(speaker, text, NOTHING)[0][:3]

    def next_turn(self, session: Session, speaker: str | int, text: str) -> Prepared:
        """An utterance of this call, whose earlier turns may have announced a secret."""
        before = _CONTEXT.restore(session.masking) if session.masking else NOTHING
        # The language is stored apart, since a worker of an earlier release could not take over a longer context.
        if language := session.parts.get("language"):
            before = before._replace(language=str(language))
        prepared, after = self._prepare(speaker, text, before)
        if after is not before:
            secret_context = after[:-1]
            session.masking = secret_context if any(secret_context) else ()
            if after.language != before.language:
                session.parts["language"] = after.language
        return prepared

    def in_call(self, speaker: str | int, text: str, context: list[Any]) -> Prepared:
        """As `next_turn`, with no session. `context` starts empty, and goes with the call from turn to turn."""
        prepared, after = self._prepare(speaker, text, Context(*context) if context else NOTHING)
        context[:] = after if any(after) else ()
        return prepared

    def _prepare(self, speaker: str | int, text: str, before: Context) -> tuple[Prepared, Context]:
        role = self.role(speaker)
        line = role, text, before
        if known := self._plain_lines.get(line):
            tokens, after = known
            return Prepared(role, text, tokens, False), after

        # Masking comes first, since a cut could leave half of a number.
        tokens = tokenize(text)
        masked, after = self._mask.in_call(role, text, tokens, before)
        if masked == text and len(text) <= _LONGEST_LINE:
            if len(self._plain_lines) == _PLAIN_LINES:
                self._plain_lines.clear()
            self._plain_lines[line] = tokens, after
        kept = masked[:KEPT_CHARS]
        return Prepared(role, kept, tokens if kept == text else tokenize(kept), len(masked) > KEPT_CHARS), after

    def excerpt(self, raw: bytes) -> str:
        """The start of a broken event. Its numbers may be broken too, so no digit is kept."""
        text = raw[: 8 * EXCERPT_CHARS].decode(errors="replace").replace("\0", "")
        text = _ESCAPE.sub(lambda match: chr(int(match[1] or "20", 16)), text).encode(errors="replace").decode()
        return _ANY_DIGIT.sub("#", self._mask(text)[:EXCERPT_CHARS])
