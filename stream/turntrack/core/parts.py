"""What the step asks of each of its parts, and how a part keeps values of its own in the session."""

from collections.abc import Iterable
from typing import Any, Generic, Protocol, TypeVar, cast, get_origin

import msgspec

from turntrack.core.session import Session, Stored, Turn
from turntrack.core.updates import Summary, Update

_Kind = TypeVar("_Kind")


class StepPart(Protocol):
    """One kind of work on a call, such as tagging its topics. Add one to the list in `Step.__init__`.

    What it must remember goes into `Session.parts`, through a `StoredType`.
    """

    def track(self, turns: list[Turn]) -> None:
        """Add its updates to each `turn.updates`, or fill in fields of those that earlier parts have put there.

        A batch may hold several turns of one call, and a part does them all before the next part begins. So what a
        later part needs to know about a turn is noted on the turn, and not read from the session.
        """

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update] | None:
        """Fill in its fields of an ended call's summary, and give any updates that go before that."""


class StoredType(Generic[_Kind]):
    """Gives stored values back the type that their owner declares, so the session need not know it.

    `kind` is any type that msgspec can convert to, and that can be made with no arguments. Keep it bounded, and give
    a field that is added later a default.
    """

    def __init__(self, kind: type[_Kind]) -> None:
        self._kind = kind
        self._class: type = get_origin(kind) or kind

    def restore(self, stored: Stored) -> _Kind:
        if type(stored) is self._class:
            return cast(_Kind, stored)
        return self._kind() if stored is None else msgspec.convert(stored, self._kind)

    def within(self, states: dict[str, Stored], name: str) -> _Kind:
        """The value under this name, which is made if need be, and may be changed in place."""
        state: Any = states.get(name)
        if type(state) is not self._class:  # the rules come here several times a turn
            states[name] = state = self.restore(state)
        return state  # type: ignore[no-any-return]
