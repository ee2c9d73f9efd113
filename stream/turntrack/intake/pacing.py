"""Recorded calls as a live stream: each gets an end, and each event a moment."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from turntrack.core.events import Event

TURN_SECONDS = 4.0  # between events that have no times


def with_ends(events: Sequence[Event]) -> Iterator[Event]:
    last = {str(event.session_id): event for event in events}
    for event in events:
        yield event
        if event is last[str(event.session_id)] and event.type != "end":
            yield Event(event.session_id, "end")


def schedule(events: Iterable[Event], at_once: int) -> list[tuple[float, Event]]:
    """Seconds from the start for each event. Calls keep their own pauses, and so many run at once."""
    calls: dict[str, list[Event]] = {}
    for event in events:
        calls.setdefault(str(event.session_id), []).append(event)
    lines = [line * TURN_SECONDS / at_once for line in range(at_once)]  # when each is next free
    timed = []
    for call in calls.values():
        moment, latest = heapq.heappop(lines), None
        for index, event in enumerate(call):
            seconds = event.seconds
            if index:
                moment += TURN_SECONDS if seconds is None or latest is None else max(0, seconds - latest)
            if seconds is not None:
                latest = max(seconds, latest or 0)
            timed.append((moment, event))
        heapq.heappush(lines, moment)
    return sorted(timed, key=lambda pair: pair[0])
