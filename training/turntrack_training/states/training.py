"""Finds the states of unlabelled dialogues, and puts them into a bundle."""

import logging
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from turntrack.core.errors import TurntrackError
from turntrack.llm.client import LanguageModel
from turntrack.models.bundle import MANIFEST, MAX_STATES, Bundle, StatePart, check_writable, locate
from turntrack_training.chain import Array, forward, from_counts, log_length
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus, split
from turntrack_training.staging import require_agreement, staged, vocabulary_file
from turntrack_training.states import fitting, starts, stored
from turntrack_training.states.bags import Bags, StateLexicon
from turntrack_training.states.live import Live
from turntrack_training.states.naming import describing
from turntrack_training.states.naming.fit import NameFit
from turntrack_training.states.prediction import OwnTopic

log = logging.getLogger(__name__)
STATES = 24
WINDOW = 10  # turns from which a call's state is found again under a new bundle
CANDIDATES = (40, 30, 25, 20, 15, 12, 10, 8, 6, 5, 4, 3, 2)
ENOUGH = 0.85
PERSISTS = 0.5  # the overlap, as Dice's coefficient, at which a state is still the same one
_KNOWN_SHARE = 0.7


def train_states(
    corpus: CorpusLike,
    out: Path | str,
    *,
    states: int | None = None,
    arch: str = "hssm",
    method: str = "exact",
    restarts: int | None = None,
    earlier: Path | str | None = None,
    seed: int = 0,
    credit: str = "",
    llm: LanguageModel | None = None,
) -> list[str]:
    """Train a state model into the bundle `out`, and give the states' names.

    The states of the bundle `earlier`, or else those that `out` has already, keep their ids and names where they
    persist. `llm` writes the names that no user gave.
    """
    recipe, out = _recipe(arch.lower(), method.lower()), Path(out)
    check_writable(out)
    before = Bundle(earlier) if earlier else _with_states(out)
    count = states or (len(before.state_part().states) if before else STATES)
    corpus = as_corpus(corpus)
    lexicon, bags = read_bags(corpus, count)
    old = stored.served(before, corpus) if before else None
    if before and old is not None and _can_read(before, lexicon, bags):
        start = starts.start_from(bags, old, count)
    else:
        start = starts.best_start(bags, count, seed, restarts or starts.RESTARTS)
    model = fitting.fit(bags, start, recipe, seed)

    continued = {}
    if before and old is not None:
        order, old_ids = match(old, Live.of(model, bags).posteriors(bags))
        continued = {state: before.state_part().states[old_id] for state, old_id in old_ids.items()}
        if lost := [str(state) for state in range(old.shape[1]) if old_ids.get(state) != state]:
            log.warning("the states with these ids did not persist, so check any rule on them: %s", ", ".join(lost))
    else:  # ids in the order in which calls reach the states
        found, layout = model.hindsight(bags).states, bags.layout
        order = ((layout.depth / layout.lengths[layout.owner]) @ found / (found.sum(0) + 1e-9)).argsort()
    model.reorder(order)
    live, own_topic = Live.of(model, bags), OwnTopic(model)
    own_topic.fit(bags)

    found = model.hindsight(bags).states
    described, is_true, keywords = describing.describe(corpus, lexicon, bags, found, continued)
    if llm:
        describing.rename_by(llm, described, keywords, found.argmax(1))
    fit = NameFit.of(bags, is_true)
    part = StatePart(
        speakers=lexicon.speakers,
        window=WINDOW,
        states=described,
        transitions=live.transitions.round(1).tolist(),
        settings={"arch": arch.lower(), "method": method.lower(), "seed": seed, "sessions": len(corpus)},
        credit=credit,
        preparation=corpus[0].preparation,
    )
    files = {
        "encoder.onnx": live.encoder_graph(fit),
        "step.onnx": live.step_graph(fit),
        "vocabulary.json": vocabulary_file(lexicon.shares),
        stored.WEIGHTS: stored.weights_file(model, own_topic),
    }
    with staged(out, part, files) as bundle:
        require_agreement(live.posteriors(bags), stored.served(bundle, corpus))
    return part.names


def _with_states(folder: Path) -> Bundle | None:
    bundle = Bundle(folder) if (locate(folder) / MANIFEST).exists() else None
    return bundle if bundle and bundle.manifest.states else None


def _can_read(bundle: Bundle, lexicon: StateLexicon, bags: Bags) -> bool:
    """Whether its state model knows most words of these calls. One for another language would be a poor start."""
    known, uses = bundle.word_shares(bundle.state_part()), bags.counts.sum(0)[1:]
    return bool(uses[[word in known for word in lexicon.shares]].sum() > _KNOWN_SHARE * uses.sum())


def match(earlier: Array, states: Array) -> tuple[Array, dict[int, int]]:
    """An order for the new states under which those that persist keep their ids, and the old id at each of those."""
    overlap = 2 * (earlier.T @ states) / (earlier.sum(0)[:, None] + states.sum(0) + 1e-9)
    overlap[overlap < PERSISTS] = 0
    pairs = [(int(o), int(n)) for o, n in zip(*linear_sum_assignment(-overlap), strict=True) if overlap[o, n]]
    count = states.shape[1]
    placed = {old: new for old, new in pairs if old < count}
    rest = iter(new for new in range(count) if new not in placed.values())
    order = [placed[place] if place in placed else next(rest) for place in range(count)]
    return np.array(order), {order.index(new): old for old, new in pairs}


def _recipe(arch: str, method: str) -> fitting.Recipe:
    if arch not in ("hssm", "hsm"):
        raise TurntrackError(f"there is no state architecture {arch!r}: choose hssm or hsm")
    if method not in ("exact", "paper"):
        raise TurntrackError(f"there is no training method {method!r}: choose exact or paper")
    return fitting.DEFAULT if (arch, method) == ("hssm", "exact") else fitting.Recipe(arch == "hssm", method == "exact")


def read_bags(corpus: Corpus, states: int) -> tuple[StateLexicon, Bags]:
    if not 2 <= states <= MAX_STATES:
        raise TurntrackError(f"the number of states must be from 2 to {MAX_STATES}")
    lexicon = StateLexicon.of(corpus)
    if not lexicon.shares:
        raise TurntrackError("no word recurs across the dialogues: give more of them")
    bags = lexicon.bags(corpus)
    if len(bags.sizes) < states:
        raise TurntrackError(f"{len(bags.sizes)} turns cannot show {states} states: give more, or fewer --states")
    return lexicon, bags


def suggest_states(corpus: Corpus, seed: int = 0) -> int:
    """The fewest states that give most of the gain in held-out likelihood. More nearly always give a little more."""
    train, dev = split(corpus, 0.2, seed)
    lexicon, bags = read_bags(train, 2)
    held_out, start = lexicon.bags(dev), starts.best_start(bags, CANDIDATES[0], seed, 1)
    scores = {}
    for count in (*CANDIDATES, 1):
        start = starts.start_from(bags, start.states, count)
        chain, evidence = (
            from_counts(start.transitions),
            held_out.counts @ np.log(starts.word_models(bags, start.states)).T,
        )
        scores[count] = (forward(chain, evidence, held_out.layout).log_total - log_length(chain, held_out.layout)).sum()
    gains = {count: scores[count] - scores[1] for count in CANDIDATES}
    best = max(gains.values())
    chosen = min(count for count, gain in gains.items() if gain >= min(ENOUGH * best, best))
    log.info("%d states give %d%% or more of the best gain in held-out likelihood", chosen, 100 * ENOUGH)
    return chosen
