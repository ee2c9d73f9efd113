"""The HSSM as it follows a call that is not over: its two ONNX graphs, and the same sums in NumPy."""

from typing import NamedTuple

import numpy as np
import torch

from turntrack_training.chain import Array, forward, normalised, transition_counts
from turntrack_training.onnx_graph import FLOAT, INT, GraphBuilder
from turntrack_training.states.bags import Bags
from turntrack_training.states.hssm import HSSM
from turntrack_training.states.naming.fit import NameFit

_TRANSITION_PRIOR = 0.1


class Live(NamedTuple):
    """F holds potentials, so a forward message is not yet a belief, and F itself is no flow chart."""

    model: HSSM
    backward: Array  # [state]: stands in for the rest of the call
    transitions: Array  # expected counts in the training calls

    @classmethod
    def of(cls, model: HSSM, bags: Bags) -> "Live":
        """The backward term is the one under which each state's live share equals its share in hindsight."""
        smoothed, filtered = model.hindsight(bags), cls(model, np.ones(1), np.empty(0)).posteriors(bags)
        values, vectors = np.linalg.eig(np.exp(model.chain.links))
        backward = np.abs(vectors[:, values.real.argmax()])  # to begin with, that of a call which never ends
        for _ in range(30):
            backward *= (smoothed.states.sum(0) + 1e-3) / (normalised(filtered * backward).sum(0) + 1e-3)
        return cls(model, backward / backward.max(), transition_counts(smoothed, bags.layout))

    @torch.no_grad()
    def posteriors(self, bags: Bags) -> Array:
        filtered = forward(self.model.chain, self.model.evidence(bags).numpy(), bags.layout).filtered
        return normalised(filtered * self.backward)

    def encoder_graph(self, fit: NameFit) -> bytes:
        """Padded tokens [position, utterance] to each state's evidence, and then to that for each state's name.

        The bias in each row scales the evidence by length.
        """
        g, table = GraphBuilder(), (self.model.state_words.T + self.model.state_bias).detach().numpy()
        table = np.pad(np.c_[table - table.mean(1, keepdims=True), fit.table], ((1, 0), (0, 0)))
        rows = g.op("Gather", table, g.input("tokens", INT, ["position", "utterance"]))
        return g.serialize({"features": (g.op("ReduceSum", rows, [0], keepdims=0), FLOAT, ["utterance", len(table.T)])})

    def step_graph(self, fit: NameFit) -> bytes:
        """Carries the forward message, the expected state and Viterbi's scores, each as they reach the next turn.

        It has no Exp or Log, whose last bit in ONNX Runtime depends on a value's place in the batch.
        """
        g, chain, size = GraphBuilder(), self.model.chain, len(self.backward)
        features, for_names = g.split(g.input("features", FLOAT, ["session", 2 * size]), [size] * 2)
        speakers = g.input("speakers", INT, ["session"])
        reached, expected, scores = g.split(g.input("carry", FLOAT, ["session", 3 * size]), [size] * 3)
        by_speaker = np.pad(self.model.state_speakers.detach().log_softmax(1).numpy().T, ((1, 0), (0, 0)))
        moves = normalised(self.transitions[:, :-1] + _TRANSITION_PRIOR)

        def best_of(values: str, bonus: Array) -> str:
            return g.op("ArgMax", g.op("Add", values, bonus), axis=1, keepdims=0)

        evidence = g.op("Add", features, g.op("Gather", by_speaker, speakers))
        filtered = g.normalised(g.op("Mul", g.op("Softmax", evidence), reached), size)
        posterior = g.normalised(g.op("Mul", filtered, self.backward), size)
        fits = g.op("Sigmoid", g.op("Add", for_names, fit.bias))
        following = g.op("MatMul", posterior, moves[:-1])
        scores = g.op("Add", scores, evidence)
        scores = g.op("Sub", scores, g.op("ReduceMax", scores, [1]))
        paths = g.op("Add", g.op("Unsqueeze", scores, [1]), chain.links.T)  # [session, next state, state]
        onward = g.op("MatMul", filtered, np.exp(chain.links)), following, g.op("ReduceMax", paths, [2], keepdims=0)
        outputs = {
            "posterior": (posterior, FLOAT, ("session", size)),
            "following": (following, FLOAT, ("session", size)),
            "expected": (g.total(g.op("Mul", posterior, expected), size), FLOAT, ("session", 1)),
            "pointers": (g.op("ArgMax", paths, axis=2, keepdims=0), INT, ("session", size)),
            "best": (best_of(scores, np.log(self.backward)), INT, ("session",)),
            "last": (best_of(scores, chain.end), INT, ("session",)),
            "fit": (g.op("GatherElements", fits, g.op("ArgMax", posterior, axis=1), axis=1), FLOAT, ("session", 1)),
            "carried": (g.op("Concat", *onward, axis=1), FLOAT, ("session", 3 * size)),
        }
        return g.serialize(outputs, carry=np.r_[np.exp(chain.start), moves[-1], chain.start])
