"""The live state tracker: where in its flow each call stands."""

import math

import numpy as np

from turntrack.core.session import Session, Turn
from turntrack.core.updates import StateUpdate, Summary
from turntrack.models import hindsight
from turntrack.models.bundle import Bundle
from turntrack.models.cache import EncoderCache
from turntrack.models.graphs import EncoderGraph, StepGraph
from turntrack.models.waves import Array, as_bytes


class StateModel:
    def __init__(self, bundle: Bundle) -> None:
        self.part = part = bundle.state_part()
        self.names = part.names
        self._evidence = EncoderCache(EncoderGraph(bundle, part))
        self._step = StepGraph(bundle, part, "state_carry")

    def infer(self, turns: list[Turn]) -> list[Array]:
        """For each turn: the posterior, the next state's distribution, how expected it was, and Viterbi's choices.

        A model whose states have names that say what is done also gives how well the turn fits that name.
        """
        model = self.part.id
        for turn in turns:
            if turn.session.state_carry.model != model:  # the open pointers are another model's
                hindsight.settle(turn.session, turn.session.path.best)
        run = self._step.with_rebuilds(turns)
        evidence = self._evidence([turn.text for turn in run], [turn.words for turn in run])
        speakers = np.array([self._step.speaker_id(turn.speaker) for turn in run])
        return self._step.advance(run, {"features": evidence, "speakers": speakers}, len(turns))

    def track(self, turns: list[Turn]) -> None:
        posteriors, following, expected, pointers, best, last, *fit = self.infer(turns)
        hindsight.extend(turns, as_bytes(pointers.astype(np.uint8)), best.tolist(), last.tolist())
        states, next_states = posteriors.argmax(1).tolist(), following.argmax(1).tolist()
        shown, chances = posteriors.astype(float).round(6).tolist(), expected.ravel().tolist()
        names, model = self.names, self.part.id
        for row, turn in enumerate(turns):
            state, next_state = states[row], next_states[row]
            turn.state, turn.state_name = state, names[state]
            turn.surprise = round(abs(math.log(chances[row])) * 1e3) / 1e3
            update = StateUpdate(
                f"{turn.session.call}.state.{turn.number}",
                turn.session.id,
                turn.number,
                turn.speaker,
                state,
                names[state],
                shown[row],
                next_state,
                names[next_state],
                turn.surprise,
                model,
                None if turn.updates else turn.sent_text,
                *turn.echo,
            )
            if fit:
                update.fit = round(fit[0].item(row) * 1e3) / 1e3
            turn.updates.append(update)

    def sum_up(self, session: Session, summary: Summary) -> None:
        for stay in summary.path:
            if stay.state < len(self.names):  # an earlier bundle may have had more states
                stay.name = self.names[stay.state]
