"""One pass of the live step over a report's calls, so that the report and the tracker cannot disagree."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path

from msgspec.structs import replace

from turntrack.core.events import Event
from turntrack.core.reading import fits
from turntrack.core.session import Session
from turntrack.core.transcript import Transcript
from turntrack.core.updates import Alert, StateUpdate, Update
from turntrack.intake.preparation import Prepared, Preparer
from turntrack.intake.text import tokenize
from turntrack.models.bundle import Bundle
from turntrack.step import Arrival, Settings, Step
from turntrack_training.corpus import Corpus, Dialogue

_BATCH_TURNS = 1024


class Replay:
    """What the step says of each turn. A row is a turn's place among the turns of all the calls.

    `prepare` is how the calls were prepared, which tells the speakers that rules name.
    """

    def __init__(
        self, corpus: Corpus, bundle: Bundle, rules: Path | None = None, prepare: Preparer | None = None
    ) -> None:
        settings = Settings(bundle.folder, rules, idle_seconds=math.inf, send_text=False)
        self._step = Step(settings, _AlreadyPrepared(prepare or Preparer()))
        self.manifest, self.alerts = bundle.manifest, self._step.alerts
        self.tags: list[str] = []  # settled
        self.unfamiliar: list[float] = []
        self.states: list[int] = []
        self.surprises: list[float] = []
        self.fitting: list[bool] = []  # whether the name of the turn's state is true of it
        self.signal_rows: defaultdict[str, list[int]] = defaultdict(list)
        self.alert_rows: defaultdict[str, list[int]] = defaultdict(list)  # by rule
        self.applies: list[list[bool]] = []  # [call][rule]

        first_rows = [0, *accumulate(len(dialogue.utterances) for dialogue in corpus)]
        for _, batch in groupby(range(len(corpus)), lambda call: first_rows[call] // _BATCH_TURNS):
            for call, session, updates in self._track(corpus, list(batch)):
                self._read_turns(first_rows[call], updates)
                self._read_alerts(first_rows[call], session, updates)

    def _track(self, corpus: Corpus, batch: Sequence[int]) -> Iterator[tuple[int, Session, list[Update]]]:
        """Each call, with its session as it ended and its updates."""
        sessions: dict[int, Session] = {}
        arrivals = [_arrival(call, event) for call in batch for event in _events(call, corpus[call])]
        results = self._step.run(arrivals, sessions)
        open_sessions = dict(sessions)  # an end puts another record in each one's place
        ends = [_arrival(call, corpus[call].ending or Event(call, "end")) for call in batch]
        results += self._step.run(ends, sessions)
        by_call: defaultdict[object, list[Update]] = defaultdict(list)
        for arrival, updates in zip(arrivals + ends, results, strict=True):
            by_call[arrival.slot] += updates
        return ((call, open_sessions[call], by_call[call]) for call in batch)

    def _read_turns(self, first_row: int, updates: list[Update]) -> None:
        transcript = Transcript.of(updates)
        lines = transcript.in_order()
        self.tags += (line.tag for line in lines if line.tag)
        self.unfamiliar += (line.unfamiliar for line in lines if line.unfamiliar is not None)
        for line in lines:
            for name in line.signals or ():
                self.signal_rows[name].append(first_row + line.turn)

        assert transcript.summary
        live = [update for update in updates if isinstance(update, StateUpdate)]
        in_hindsight = [stay.state for stay in transcript.summary.path for _ in range(stay.turns)]
        is_whole = len(in_hindsight) == len(live)  # a summary's path is capped
        states = in_hindsight if is_whole else [update.state for update in live]
        self.states += states
        self.fitting += (update.state == state and fits(update.fit) for update, state in zip(live, states, strict=True))
        self.surprises += (update.surprise for update in live)

    def _read_alerts(self, first_row: int, session: Session, updates: list[Update]) -> None:
        fired = {update.rule: update.turn for update in updates if isinstance(update, Alert)}
        for rule, turn in fired.items():
            self.alert_rows[rule].append(first_row + turn)
        self.applies.append([rule.name in fired or rule.applies_to(session) for rule in self.alerts.rules])


class _AlreadyPrepared(Preparer):
    """A second pass could hide more, or swap back the roles that the first one swapped."""

    def __init__(self, first: Preparer) -> None:
        self.privacy, self.role = first.privacy, first.role

    def next_turn(self, session: Session, speaker: str | int, text: str, out_of_order: bool = False) -> Prepared:
        return Prepared(str(speaker), text, tokenize(text), False)


def _arrival(call: int, event: Event) -> Arrival:
    return Arrival(call, event, event.seconds, call)


def _events(call: int, dialogue: Dialogue) -> Iterator[Event]:
    """A call's events up to its end. They bear its number, since two calls may have one session id."""
    if dialogue.opening:
        yield replace(dialogue.opening, session_id=call)
    known = None
    for said in dialogue.utterances:
        news = said.meta if said.meta is not known else None
        yield Event(
            call, "utterance", said.speaker, said.text, timestamp=said.timestamp, audio_time=said.audio_time, meta=news
        )
        known = said.meta
