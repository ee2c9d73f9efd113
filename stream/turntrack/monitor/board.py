"""The calls as the monitor knows them, and the wall's view of them."""

import heapq
from collections import Counter
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

from turntrack.core.events import Event
from turntrack.core.updates import Alert, call_of
from turntrack.history.calls import Kept
from turntrack.history.queries import Wanted
from turntrack.history.search import Search, SearchableText
from turntrack.intake.calls import CLOSED_SECONDS
from turntrack.monitor.calls import CRITICAL, NO_PRIORITY, ShownCall

KEPT_ENDED = 200
MOST_QUEUES = 200


class Board:
    def __init__(self) -> None:
        self.live: dict[str, ShownCall] = {}
        self.ended: dict[str, ShownCall] = {}
        self.acknowledged: dict[str, float] = {}  # when, by the alert's id. The alert itself may come later
        self.notices: dict[str, str] = {}  # what this monitor cannot do, by subject
        self._gone: dict[str, float] = {}  # ended calls that are no longer shown, whose repeats must not reopen them
        self._open: dict[str, ShownCall] = {}  # by session id
        self._closed_until: dict[str, float] = {}  # by session id: a start event before then opens no call
        self._most_ended = 2 * KEPT_ENDED
        self._search = lru_cache(32)(Search)

    def apply(self, update: Kept, time: float) -> None:
        name = call_of(update)
        if name in self._gone:
            return
        call = self.live.get(name) or self.ended.get(name) or self._admit(name, update.session_id, time)
        call.apply(update, time)
        if isinstance(update, Alert):
            call.acknowledge(update.rule, self.acknowledged.get(update.id))
        elif call.ended is not None and name in self.live:
            self._retire(call)

    def _admit(self, name: str, session_id: str, time: float) -> ShownCall:
        """A call's first update. If its start event was seen, the call is listed already, under its session id."""
        call = self._open.get(session_id)
        if call and call.id == session_id:
            del self.live[session_id]
            call.id = name
        else:
            call = ShownCall(name, session_id, time, time)
        self.live[name] = self._open[session_id] = call
        return call

    def _retire(self, call: ShownCall) -> None:
        self.ended[call.id] = self.live.pop(call.id)
        if self._open.get(call.session_id) is call:
            del self._open[call.session_id]
        self._close(call.session_id, _end(call) + (CLOSED_SECONDS if call.reason == "end" else 0))
        if len(self.ended) > self._most_ended:
            for old in sorted(self.ended.values(), key=_end)[:-KEPT_ENDED]:
                if not old.awaits_supervisor(_end(call)):
                    self._gone[old.id] = self.ended.pop(old.id).heard
            self._most_ended = len(self.ended) + KEPT_ENDED

    def restore(self, call: ShownCall) -> None:
        """Take in a call from the store."""
        self.live[call.id] = self._open[call.session_id] = call
        for alert in call.alerts.values():
            self.acknowledge(alert.id, call.seen.get(alert.rule))
        if call.ended is not None:
            self._retire(call)

    def ids_of(self, name: str) -> list[str]:
        """Of the calls with this id or session id that have had an update."""
        calls = chain(self.live.values(), self.ended.values())
        return [call.id for call in calls if name in (call.id, call.session_id) and call.id != call.session_id]

    def remove(self, name: str, time: float) -> None:
        """Drop the call with this id, and ignore any more of its updates."""
        self._gone[name] = time
        call = self.live.pop(name, None) or self.ended.pop(name, None)
        if call and self._open.get(call.session_id) is call:
            del self._open[call.session_id]
        self._search.cache_clear()

    def _close(self, session_id: str, until: float) -> None:
        self._closed_until[session_id] = max(until, self._closed_until.get(session_id, until))

    def note(self, event: Event, time: float) -> None:
        """List a call from its start event, which gives no update. Nothing of an utterance is taken."""
        name = str(event.session_id)
        call = self._open.get(name)
        if event.type == "end" and call is None:
            self._close(name, time + CLOSED_SECONDS)
        if event.type != "start" or time < self._closed_until.get(name, 0):
            return
        if call is None:
            call = self.live[name] = self._open[name] = ShownCall(name, name, time, time, key=f"{name} {time}")
        is_newest = time >= call.heard
        call.describe(event.meta if is_newest else (event.meta or {}) | call.meta)
        call.began, call.heard = min(call.began, time), max(call.heard, time)

    def find_alert(self, alert_id: str) -> tuple[ShownCall, Alert] | None:
        name = alert_id.partition(".")[0]
        if call := self.live.get(name) or self.ended.get(name):
            for alert in call.alerts.values():
                if alert.id == alert_id:
                    return call, alert
        return None

    def acknowledge(self, alert_id: str, time: float | None) -> None:
        """A time of None takes the acknowledgement back."""
        if time is None:
            self.acknowledged.pop(alert_id, None)
        else:
            self.acknowledged[alert_id] = time
        if found := self.find_alert(alert_id):
            call, alert = found
            call.acknowledge(alert.rule, time)

    def spent_acknowledgements(self, before: float) -> list[str]:
        """Those made before this time, of alerts that have left the board."""
        return [name for name, time in self.acknowledged.items() if time < before and not self.find_alert(name)]

    def forget_before(self, time: float) -> None:
        """Drop calls whose summary never came, and the memory of those that ended long ago."""
        self.live = {name: call for name, call in self.live.items() if call.heard >= time}
        self._open = {name: call for name, call in self._open.items() if call.heard >= time}
        self._gone = {name: heard for name, heard in self._gone.items() if heard >= time}
        self._closed_until = {name: until for name, until in self._closed_until.items() if until >= time}
        self._search.cache_clear()  # a standing search holds on to the calls that it has found

    def find(self, name: str) -> ShownCall | None:
        """By its own id, or the latest call with this session id."""
        if call := self.live.get(name) or self.ended.get(name) or self._open.get(name):
            return call
        calls = (call for calls in (self.live, self.ended) for call in calls.values() if call.session_id == name)
        return max(calls, key=lambda call: call.began, default=None)

    def overview(self, wanted: Wanted, most: int, now: float, most_ended: int = 10) -> dict[str, Any]:
        """The counts follow the queue alone, since the other filters are chosen from them."""
        live, ended = list(self.live.values()), list(self.ended.values())
        everyone = live + ended
        queues = {call.queue for call in everyone}
        if wanted.queue:
            live, ended = ([call for call in calls if call.queue == wanted.queue] for calls in (live, ended))
        counts = _counts(live, ended, now)

        search = self._search(wanted.search) if wanted.search else None
        ranks = search.ranks([call.searchable for call in everyone]) if search else {}
        if search:
            live, ended = ([call for call in calls if call.searchable in ranks] for calls in (live, ended))
        if wanted.topic:
            live, ended = ([call for call in calls if call.is_on(wanted.topic)] for calls in (live, ended))
        if wanted.alerted:
            live, ended = ([call for call in calls if call.alerts] for calls in (live, ended))
        first_ended = heapq.nlargest(
            most_ended, ended, lambda call: (ranks.get(call.searchable, 0), call.awaits_supervisor(now), _end(call))
        )
        return counts | {
            "queues": sorted(queues - {""})[:MOST_QUEUES],
            "matching": len(live),
            "calls": [call.row(now, search) for call in _most_urgent(live, most, ranks)],
            "matching_ended": len(ended),
            "ended": [call.row(now, search) for call in first_ended],
        }

    def unseen_critical(self, queue: str, now: float) -> list[dict[str, str]]:
        """The critical alerts that await a supervisor, newest first."""
        calls = (call for call in chain(self.live.values(), self.ended.values()) if call.awaits_supervisor(now))
        unseen = [
            (call, alert)
            for call in calls
            if queue in ("", call.queue)
            for alert in call.alerts.values()
            if alert.severity == "critical" and alert.id not in self.acknowledged
        ]
        unseen.sort(key=lambda pair: pair[0].raised[pair[1].rule])
        return [
            {"id": alert.id, "rule": alert.rule, "call": call.id, "session_id": call.session_id}
            for call, alert in reversed(unseen)
        ]


def _most_urgent(calls: list[ShownCall], most: int, ranks: dict[SearchableText, int]) -> list[ShownCall]:
    """Most calls have neither an alert nor a rank, and of those only the oldest can be among the first."""
    ranked = {searchable for searchable, rank in ranks.items() if rank}
    leading = {call.id: call for call in calls if call.priority is not NO_PRIORITY or call.searchable in ranked}
    leading |= {call.id: call for call in heapq.nsmallest(most, calls, attrgetter("began"))}
    return heapq.nlargest(most, leading.values(), lambda call: (ranks.get(call.searchable, 0), call.urgency()))


def _counts(live: list[ShownCall], ended: list[ShownCall], now: float) -> dict[str, Any]:
    priorities = [call.priority for call in live if call.priority is not NO_PRIORITY]
    priorities += [call.priority for call in ended if call.awaits_supervisor(now)]
    return {
        "live": len(live),
        "alerted": len(priorities),
        "critical": sum(priority.worst == CRITICAL for priority in priorities),
        "unseen": sum(priority.unseen > 0 for priority in priorities),
        "unseen_critical": sum(priority.worst_unseen == CRITICAL for priority in priorities),
        "topics": sorted(Counter([call.topic for call in live if call.topic]).items()),
        "ended_topics": sorted({topic for call in ended for topic in call.topics}),
    }


def _end(call: ShownCall) -> float:
    return call.ended or 0
