"""The state models side by side, as in He et al.'s figures 5 and 6: one vocabulary and one start for all."""

import logging
from collections.abc import Sequence

from turntrack_training.corpus import Corpus
from turntrack_training.states import fitting
from turntrack_training.states.comparisons.baselines import KINDS, Baseline
from turntrack_training.states.fitting import Recipe
from turntrack_training.states.live import Live
from turntrack_training.states.prediction import OwnTopic
from turntrack_training.states.scores import Scores, score
from turntrack_training.states.starts import best_start
from turntrack_training.states.training import read_bags

log = logging.getLogger(__name__)
RECIPES = {
    "hsm-paper": Recipe(sequential=False, exact=False),
    "hssm-paper": Recipe(exact=False),
    "hssm": Recipe(),
    "default": fitting.DEFAULT,
}


def compare_states(train: Corpus, test: Corpus, counts: Sequence[int], seed: int = 0) -> dict[int, dict[str, Scores]]:
    """Only `default` sees the speakers, and its likelihood too is of the words alone."""
    lexicon, bags = read_bags(train, max(counts))
    held_out = lexicon.bags(test)
    results: dict[int, dict[str, Scores]] = {}
    for count in counts:
        results[count] = found = {}
        seen, unseen = bags.words_only(), held_out.words_only()
        start = best_start(seen, count, seed)
        for name, kind in KINDS.items():
            log.info("training %s with %d states", name, count)
            baseline = Baseline(kind, seen, start, seed)
            states = baseline.live(unseen), baseline.hindsight(unseen).states
            found[name] = score(test, unseen, baseline, baseline.log_likelihood(unseen), *states)
        for name, recipe in RECIPES.items():
            log.info("training %s with %d states", name, count)
            if name == "default":
                seen, unseen, start = bags, held_out, best_start(bags, count, seed)
            model = fitting.fit(seen, start, recipe, seed)
            own_topic = OwnTopic(model)
            own_topic.fit(seen)
            states = Live.of(model, seen).posteriors(unseen), model.hindsight(unseen).states
            found[name] = score(test, unseen, model, own_topic.log_likelihood(unseen), *states)
            found[name]["nll_shared_weights"] = round(model.nll_per_word(unseen), 3)
    return results
