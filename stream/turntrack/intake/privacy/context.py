"""What masking remembers from turn to turn.

It is worked out from the masked text, but for one length. So it cannot hold a secret, and a call that is masked
already passes through the same contexts again.
"""

import re
from typing import NamedTuple

import msgspec

from turntrack.intake.privacy.cues import SECRETS, Cue, Cues
from turntrack.intake.privacy.numbers import Number, is_key

ASKED = "asked"  # `speaker` has asked for a secret
ANNOUNCED = "announced"  # `speaker` has said "my PIN is" and no more
MENTIONED = "mentioned"  # a secret was spoken of
GIVEN = "given"  # `speaker` has given a secret, or a part of one
LOOSE = "loose"  # `speaker` has said digits and nothing else, which may begin a longer number
# A feed keeps each speaker's turns in order, but one speaker's may overtake another's.
OVERTAKEN = "overtaken"  # `speaker` asked for a secret, and moved on before any answer came
INTERRUPTED = "interrupted"  # `speaker` was giving a secret, and another has moved on

# How many words of substance may pass before the talk has moved on. A turn of small talk counts as one.
_PATIENCE = {ASKED: 24, ANNOUNCED: 8, MENTIONED: 4, GIVEN: 6, LOOSE: 4, OVERTAKEN: 6, INTERRUPTED: 6}
_FEW_WORDS = 2
_LOOK_BACK = 80  # characters
_SECRET_MASK = re.compile(r"\[(card|phone|number|iban|email|password|date)\]")
_sentence_end = re.compile(r"[.!?](?!\w)").search
_asks_for_a_quantity = re.compile(r"\bhow m|\bwhat time").search
_is_reported = re.compile(r"\b(?:know|me|ahead) $").search
_is_statement = re.compile(r" (?:has|was|will|reset)\b").match
_is_indirect = re.compile(r"\b(?:an?|by|via|you|to|in|[a-z]+ing) ").search
_asks_for_one = re.compile(
    r"\b(?:(?:i|we) (?:get|take|have|grab)|you (?:have|got)|is there|give (?:me|us)|choose|pick|create|provide|enter) "
    r"an? (?:[a-z]+ )?$"
).search
_is_own = re.compile(r"(?:\bmy|我的?)\W{0,3}(?:[a-z]+ )?$").search
_is_owned = re.compile(r"(?:\b(?:your?|my|and|was)|,) $").search
_ends_in_helping_verb = re.compile(r"(?:\b(?:will|shall|can|could|should|may)(?: i| we| you)?|'ll)(?: be)? $").search
_is_left_open = re.compile(r"(?:\b(?:is|it's|be)|[:是])(?:\W|\b(?:uh|um|erm?)\b){0,12}$").search


class Context(NamedTuple):
    stage: str = ""
    kinds: str = ""  # those of `SECRETS` that are in question, joined by spaces
    speaker: str = ""
    length: int = 0  # of what was last given, by which a read-back is known
    patience: int = 0
    question: str = ""  # at the strict level, whether a name, an address or the like has been asked for
    language: str = ""  # the code of the call's language, if that is not English

    def awaits(self, speaker: str) -> bool:
        """Whether this speaker's next words are the answer."""
        return self.stage == (ANNOUNCED if speaker == self.speaker else ASKED)

    @property
    def is_stale(self) -> bool:
        """Whether more than a few words have passed since the request."""
        return self.stage == ASKED and self.patience < _PATIENCE[ASKED] - _FEW_WORDS


NOTHING = Context()


class ScannedTurn(msgspec.Struct, gc=False):
    """A turn's folded text, and what was found in it."""

    speaker: str
    text: str
    cues: list[Cue]
    numbers: list[Number]
    language: str = ""  # from which `text` is a gloss


def _opened(stage: str, kinds: str, speaker: str, length: int = 0) -> Context:
    return Context(stage, kinds, speaker, length, _PATIENCE[stage])


def in_force(context: Context, speaker: str, out_of_order: bool) -> Context:
    """The context in which to read a turn. One that is `out_of_order` was spoken before the talk moved on."""
    if out_of_order and context.stage == (INTERRUPTED if speaker == context.speaker else OVERTAKEN):
        stage = GIVEN if context.stage == INTERRUPTED else ASKED
        return context._replace(stage=stage, patience=_PATIENCE[stage])
    return Context(question=context.question, language=context.language) if context.stage == INTERRUPTED else context


def outstanding(before: Context, after: Context, speaker: str) -> Context:
    """The context after a turn, with what the other side still owes: its answer may be on the way."""
    if before.stage in (ASKED, OVERTAKEN) and before.kinds and speaker == before.speaker:
        if after.stage == ASKED:
            kinds = {*before.kinds.split()} - {"email"} | {*after.kinds.split()}  # an address shows by its shape
            return after._replace(kinds=" ".join(sorted(kinds)))
        stage = after.stage if after.stage in (ANNOUNCED, GIVEN) else OVERTAKEN
    elif before.stage in (GIVEN, INTERRUPTED) and before.length and speaker != before.speaker:
        stage = after.stage or INTERRUPTED
    else:
        return after
    if stage == after.stage != OVERTAKEN:
        return after
    patience = before.patience - 1 if stage == before.stage else _PATIENCE[stage]  # counted in turns
    owed = before._replace(stage=stage, patience=patience, question=after.question, language=after.language)
    return owed if patience else after


def advance(context: Context, turn: ScannedTurn, length: int, cues: Cues) -> Context:
    """The context after a masked turn. `length` is that of the last secret hidden in it, if any."""
    masks = list(_SECRET_MASK.finditer(turn.text)) if "[" in turn.text else []
    answered = masks[-1].end() if masks else 0
    named = [cue for cue in turn.cues if cue.kind in SECRETS or cue.kind == "hints"]
    if waiting := [cue for cue in named if cue.start >= answered and not _means_no_secret(turn.text, cue)]:
        opened = _after_cues(turn, waiting, cues)
        if opened.stage == ASKED and opened.kinds == context.kinds and context.awaits(turn.speaker) and not masks:
            return context  # "The password?" only repeats the request
        is_first_mention = opened.stage == MENTIONED and not masks and context.stage in ("", LOOSE)
        if opened.stage in (ASKED, ANNOUNCED) or is_first_mention:
            return opened
    if masks:
        return _after_secret(context, turn, _kinds(named), turn.text[answered:], length, cues)
    if context.stage in ("", LOOSE) and _is_only_digits(turn, cues):
        return _after_loose_digits(context, turn)
    return _after_other_talk(context, turn, cues) if context.stage else NOTHING


def _means_no_secret(text: str, cue: Cue) -> bool:
    """As in "I will email you", "a table for my son's birthday", or another tool's redaction mark, such as #EMAIL#."""
    if text[cue.start - 1 : cue.start] + text[cue.end : cue.end + 1] in ("##", "<>", "{}"):
        return True
    if cue.kind == "email":
        return bool(_ends_in_helping_verb(text, max(0, cue.start - 16), cue.start))
    is_loose = text[cue.start : cue.end] in ("birthday", "born")
    return is_loose and not (text.startswith("?", cue.end) or _is_owned(text, max(0, cue.start - 8), cue.start))


def _kinds(named: list[Cue]) -> str:
    return " ".join(sorted({cue.kind for cue in named} - {"hints"}))


def _after_cues(turn: ScannedTurn, waiting: list[Cue], cues: Cues) -> Context:
    """The context that follows from cues which have no answer in their own turn."""
    secrets = [cue for cue in waiting if cue.kind != "hints"]
    last = (secrets or waiting)[-1]
    before, after = turn.text[max(0, last.start - _LOOK_BACK) : last.start], turn.text[last.end :]
    end = _sentence_end(after)
    is_question = end is not None and end[0] == "?"
    moves_on = _asks_something_else(after[end.end() :], cues) if end else _asks_for_a_quantity(after)
    if moves_on and not (is_question and secrets):  # two questions get two answers
        return NOTHING
    if not secrets:
        return _opened(MENTIONED, "", turn.speaker)

    sentence = re.split(r"[.!?] ", before)[-1]  # as far as the cue
    if _is_own(sentence):
        is_announced = _is_left_open(after[-_LOOK_BACK:]) and len(cues.substance(after)) <= 1
        return (
            _opened(ANNOUNCED, _kinds(secrets), turn.speaker) if is_announced else _opened(MENTIONED, "", turn.speaker)
        )
    *requests, lead = cues.pattern("requests").split(sentence)
    is_request = requests or is_question or cues.pattern("requests").search(after[:12])  # "your PIN, please"
    is_remark = cues.pattern("remarks").search(lead) or _is_statement(after)
    if is_remark or not (is_request or not cues.substance(sentence + after)):
        return _opened(MENTIONED, "", turn.speaker)
    # Any words may be a password, so it takes a direct request: not "Would you like a receipt by email?"
    if (len(cues.substance(lead)) > 2 or _is_indirect(lead)) and not _asks_for_one(sentence):
        secrets = [cue for cue in secrets if cue.kind not in ("password", "email")]
    return _opened(ASKED, _kinds(secrets), turn.speaker)


def _after_secret(context: Context, turn: ScannedTurn, kinds: str, rest: str, length: int, cues: Cues) -> Context:
    """`rest` is what the turn says after its last secret."""
    is_reply = context.stage == GIVEN and turn.speaker != context.speaker
    if is_reply and cues.pattern("retries").search(turn.text):
        return _opened(ASKED, context.kinds, turn.speaker, context.length)
    if is_reply and _asks_something_else(rest, cues):
        return NOTHING
    if context.awaits(turn.speaker) and _is_password_left(context, turn):
        return _opened(context.stage, "password", context.speaker)
    if kinds or context.stage != GIVEN:
        return _opened(GIVEN, kinds or context.kinds, turn.speaker, length)
    is_complete = "email" in context.kinds and not context.length  # its domain has been heard
    return _opened(GIVEN, context.kinds, context.speaker, 0 if is_complete else length)


def _is_password_left(context: Context, turn: ScannedTurn) -> bool:
    """Whether the turn gave another of the secrets that were asked for."""
    return "password" in context.kinds and context.kinds != "password" and "[password]" not in turn.text


def _asks_something_else(text: str, cues: Cues) -> bool:
    question = cues.pattern("questions").search(text)
    if not question:
        return False
    rest = text[question.start() :]
    if "?" not in rest and _is_reported(text, max(0, question.start() - 8), question.start()):
        rest = text[question.end() :]  # "Let me know when you have it"
    return bool(cues.substance(rest)) or rest.startswith("what time")


def _is_only_digits(turn: ScannedTurn, cues: Cues) -> bool:
    if len(turn.numbers) != 1 or turn.numbers[0].form != "digits":
        return False
    number = turn.numbers[0]
    return is_key(turn.text, number, cues) or not cues.substance(
        f"{turn.text[: number.start]} {turn.text[number.end :]}"
    )


def _after_loose_digits(context: Context, turn: ScannedTurn) -> Context:
    if context.stage == LOOSE and turn.speaker != context.speaker:
        return context  # the other side repeats them
    return _opened(LOOSE, "", turn.speaker, context.length + len(turn.numbers[0].digits))


def _after_other_talk(context: Context, turn: ScannedTurn, cues: Cues) -> Context:
    """The context after a turn that neither names nor gives a secret."""
    # Whoever was asked may well ask back ("where do I find it?"), and the asker may explain ("on your card").
    is_about_it = context.awaits(turn.speaker) or any(cue.kind in (*SECRETS, "hints") for cue in turn.cues)
    if not is_about_it and _asks_something_else(turn.text, cues):
        return NOTHING
    if context.stage == GIVEN and turn.speaker != context.speaker and cues.pattern("retries").search(turn.text):
        return _opened(ASKED, context.kinds, turn.speaker, context.length)
    words = len(cues.substance(turn.text))
    patience = context.patience - max(1, words)
    if patience <= 0 or (words and (context.stage == OVERTAKEN or (context.stage == LOOSE and "?" in turn.text))):
        return NOTHING
    if context.awaits(turn.speaker) and cues.pattern("remarks").search(turn.text):
        # After "I forgot it", digits may still come, but the next words are no password.
        return context._replace(kinds="", patience=patience)
    return context._replace(patience=patience)
