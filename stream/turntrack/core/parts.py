"""What the step asks of each of its parts."""

from collections.abc import Iterable
from typing import Protocol

from turntrack.core.session import Session, Turn
from turntrack.core.updates import Summary, Update


class StepPart(Protocol):
    """One kind of work on a call, such as tagging its topics. What it must remember goes into the session."""

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        """Its updates for a batch, each with the index of its turn.

        A batch may hold several turns of one call, and a part does them all before the next part begins. So what a
        later part needs to know about a turn is noted on the turn, and not read from the session.
        """

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        """Fill in its fields of an ended call's summary, and give any updates that go before that."""
