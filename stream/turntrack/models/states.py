"""The live state tracker: where in its flow each call stands."""

from collections.abc import Iterable
from operator import attrgetter

import numpy as np

from turntrack.core.session import Session, Turn
from turntrack.core.updates import StateUpdate, Summary, Update
from turntrack.models import hindsight
from turntrack.models.bundle import Bundle
from turntrack.models.graphs import ModelGraphs, each_text_once
from turntrack.models.waves import Array, as_bytes


class StateModel:
    def __init__(self, bundle: Bundle) -> None:
        self.part = part = bundle.state_part()
        self.names = part.names
        self.graphs = ModelGraphs(bundle, part, attrgetter("state_carry"))

    def infer(self, turns: list[Turn]) -> list[Array]:
        """For each turn: the posterior, the next state's distribution, how expected it was, and Viterbi's choices."""
        graphs = self.graphs
        for turn in turns:
            if turn.session.state_carry.model != graphs.id:  # the open pointers are another model's
                hindsight.settle(turn.session, turn.session.path.best)
        run = graphs.with_rebuilds(turns)
        evidence = each_text_once(run, self._evidence)
        speakers = np.array([graphs.speaker_id(turn.speaker) for turn in run])
        return [output[-len(turns) :] for output in graphs.advance(run, {"features": evidence, "speakers": speakers})]

    def _evidence(self, turns: list[Turn]) -> Array:
        return self.graphs.encode_tokens([turn.words for turn in turns])

    def track(self, turns: list[Turn]) -> Iterable[tuple[int, Update]]:
        return enumerate(self.update(turns))

    def sum_up(self, session: Session, summary: Summary) -> Iterable[Update]:
        for stay in summary.path:
            if stay.state < len(self.names):  # an earlier bundle may have had more states
                stay.name = self.names[stay.state]
        return ()

    def update(self, turns: list[Turn]) -> list[StateUpdate]:
        posteriors, following, expected, pointers, best, last = self.infer(turns)
        surprises = np.abs(np.log(expected.ravel().astype(float))).round(3)
        names, model = self.names, self.part.id
        updates = []
        for turn, state, posterior, next_state, surprise, *choices in zip(
            turns,
            posteriors.argmax(1).tolist(),
            posteriors.astype(float).round(6).tolist(),
            following.argmax(1).tolist(),
            surprises.tolist(),
            as_bytes(pointers.astype(np.uint8)),
            best.tolist(),
            last.tolist(),
            strict=True,
        ):
            session = turn.session
            turn.state, turn.state_name, turn.surprise = state, names[state], surprise
            hindsight.extend(session, *choices)
            updates.append(
                StateUpdate(
                    f"{session.call}.state.{turn.number}",
                    session.id,
                    turn.number,
                    turn.speaker,
                    state,
                    names[state],
                    posterior,
                    next_state,
                    names[next_state],
                    surprise,
                    model,
                )
            )
        return updates
