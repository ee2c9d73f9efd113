"""How much of a call the customer spoke."""

from turntrack.core.session import Session, Turn
from turntrack.core.updates import Summary
from turntrack.intake.text import without_symbols


class Shares:
    def track(self, turns: list[Turn]) -> None:
        for turn in turns:
            totals = turn.session.totals
            # In scripts without spaces, characters stand in for words.
            words = len(turn.text.split() if turn.text.isascii() else without_symbols(turn.tokens))
            totals.words += words
            if turn.speaker == "customer":
                totals.customer_words += words
            totals.has_roles = totals.has_roles or turn.speaker in ("customer", "agent")

    def sum_up(self, session: Session, summary: Summary) -> None:
        totals = session.totals
        if totals.words and totals.has_roles:  # with spk_0 and spk_1, 0 would be false
            summary.customer_share = round(totals.customer_words / totals.words, 4)
