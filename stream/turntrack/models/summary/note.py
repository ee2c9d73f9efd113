"""A call's note, in its own masked words: why the customer called, what the agent promised, and how it ended."""

import re

import msgspec

from turntrack.core.parts import StoredType
from turntrack.core.session import Session, Turn
from turntrack.core.updates import Ending, Note, Quote, Summary, TopicUpdate
from turntrack.models.reason import NOTICE, gives_reason

MAX_PROMISES = 5
QUOTE_CHARS = 300
_ENDINGS: dict[str, Ending] = {"upset": "upset", "promise": "promised", "resolved": "resolved"}  # the first wins a turn
_SENTENCE = r"[^.!?\n]+[.!?]*"
_FUTURE = r"(?i)\b(?:will|shall|going to|should)\b|['’]ll\b"


class _Draft(msgspec.Struct, array_like=True, gc=False):
    awaits_reason: bool = False  # never in a call whose first turn this part did not see
    reason: Quote | None = None
    promises: list[Quote] = []
    ending: Ending | None = None
    upset_turns: int = 0
    customer_turns: int = 0


_DRAFT = StoredType(_Draft)


class Notes:
    def __init__(self, send_text: bool, tells_upset: bool) -> None:
        self._send_text, self._tells_upset = send_text, tells_upset

    def track(self, turns: list[Turn]) -> None:
        for turn in turns:
            if turn.number and turn.speaker != "customer" and not turn.signals:
                continue
            draft = _DRAFT.within(turn.session.parts, "note")
            if not turn.number:
                draft.awaits_reason = True
            if turn.speaker == "customer":
                draft.customer_turns += 1
                if draft.awaits_reason:
                    _look_for_reason(draft, turn)
            if turn.signals:
                _note_signals(draft, turn, turn.signals)

    def sum_up(self, session: Session, summary: Summary) -> None:
        draft = _DRAFT.restore(session.parts.get("note"))
        if not self._send_text:  # it may have been sent when the call began
            draft.reason = draft.reason and Quote(draft.reason.turn)
            draft.promises = [Quote(promise.turn) for promise in draft.promises]
        if draft.reason or draft.promises or draft.ending:
            summary.note = Note(draft.reason, draft.promises or None, draft.ending)
        if self._tells_upset and draft.customer_turns:
            summary.upset_share = round(draft.upset_turns / draft.customer_turns, 4)


def _look_for_reason(draft: _Draft, turn: Turn) -> None:
    speaker, prompt = turn.earlier[-1] if turn.earlier else ("", "")
    if gives_reason(turn.text, "" if speaker == "customer" else prompt):
        draft.awaits_reason, draft.reason = False, Quote(turn.number, turn.sent_text and _reason_in(turn.sent_text))
        if isinstance(update := turn.updates[0], TopicUpdate):
            update.reason = draft.reason


def _note_signals(draft: _Draft, turn: Turn, signals: dict[str, float]) -> None:
    draft.ending = next((ending for name, ending in _ENDINGS.items() if name in signals), draft.ending)
    draft.upset_turns += "upset" in signals and turn.speaker == "customer"
    if "promise" in signals:
        draft.promises.append(Quote(turn.number, turn.sent_text and _promise_in(turn.sent_text)))
        if len(draft.promises) > MAX_PROMISES:  # a later promise often replaces an earlier one
            del draft.promises[0]
            turn.session.note_cut("promises")


def _reason_in(text: str) -> str:
    """A chat tool may have put its notices before the customer's words."""
    notices = re.match(rf"(?:{NOTICE}\s*)+", text, re.I | re.S)
    return _shortened(text[notices.end() :] if notices else text)


def _promise_in(text: str) -> str:
    """A long turn is quoted from its first sentence about the future, since the cut could leave the promise out."""
    if len(text) > QUOTE_CHARS:
        start = next((found.start() for found in re.finditer(_SENTENCE, text) if re.search(_FUTURE, found[0])), 0)
        text = f"…{text[start:].lstrip()}" if start else text
    return _shortened(text)


def _shortened(text: str) -> str:
    if len(text) <= QUOTE_CHARS:
        return text
    last_space = text.rfind(" ", QUOTE_CHARS // 2, QUOTE_CHARS)
    return text[: last_space if last_space > 0 else QUOTE_CHARS - 1] + "…"
