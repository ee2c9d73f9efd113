"""Runs the searches for each kind of secret, the surest first."""

from turntrack.intake.privacy.answers import find_answers
from turntrack.intake.privacy.checks import find_ibans
from turntrack.intake.privacy.context import Context, ScannedTurn
from turntrack.intake.privacy.cues import SECRETS, Cues
from turntrack.intake.privacy.dates import find_birth_dates
from turntrack.intake.privacy.emails import find_emails
from turntrack.intake.privacy.misheard import find_misheard
from turntrack.intake.privacy.secrets import find_secret_numbers
from turntrack.intake.privacy.spans import Span

_LEAST_IBAN_DIGITS = 10


def find_secrets(turn: ScannedTurn, context: Context, cues: Cues, has_email: bool) -> tuple[list[Span], int]:
    """The secrets of the surest kind that the turn holds, and the length by which to know a read-back."""
    spans: list[Span] = []
    named = {cue.kind for cue in turn.cues}
    if has_email:
        expected = "email" in context.kinds or "email" in named
        spans += find_emails(turn.text, cues, expected)
    if sum([len(one.digits) for one in turn.numbers if one.form == "digits"]) >= _LEAST_IBAN_DIGITS:
        spans += find_ibans(turn.text)
    if not spans and ("birth" in context.kinds or "birth" in named):
        spans += find_birth_dates(turn, context, cues)
    if spans:
        return spans, 0
    if misheard := list(find_misheard(turn, context, cues)):
        return [span for span, _ in misheard], misheard[-1][1]
    is_in_question = context.kinds or not named.isdisjoint(SECRETS)
    if is_in_question and (spans := list(find_answers(turn, context, cues))):
        return spans, spans[0].end - spans[0].start
    numbers = list(find_secret_numbers(turn, context, cues)) if turn.numbers else []
    return [span for span, _ in numbers], numbers[-1][1] if numbers else 0
