"""The measures by which state models are judged."""

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.states.bags import Bags
from turntrack_training.states.ordering import Orders, ordering_tau

Scores = dict[str, float | None]


def nmi(corpus: Corpus, posteriors: Array) -> float | None:
    """Between the likeliest state and the dialogue act, on the turns that have one."""
    acts = np.array([utterance.act or "" for utterance in utterances_of(corpus)])
    labelled = acts != ""
    if not labelled.any():
        return None
    from sklearn.metrics import normalized_mutual_info_score  # slow to import, and few corpora have acts

    return float(normalized_mutual_info_score(acts[labelled], posteriors[labelled].argmax(1)))


def score(corpus: Corpus, bags: Bags, model: Orders, log_likelihood: float, live: Array, hindsight: Array) -> Scores:
    found = {
        "nll_per_word": -log_likelihood / max(1, bags.sizes.sum()),
        "ordering_tau": ordering_tau(model, bags),
        "nmi_live": nmi(corpus, live),
        "nmi_hindsight": nmi(corpus, hindsight),
    }
    return {name: value and round(float(value), 3) for name, value in found.items()}
