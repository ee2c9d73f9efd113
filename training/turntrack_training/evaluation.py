"""Scores a bundle on dialogues."""

import random
from pathlib import Path
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus, CorpusLike, read_corpus, utterances_of
from turntrack_training.scoring.evidence import basis, best_evidence, fair_sample
from turntrack_training.scoring.provenance import Provenance
from turntrack_training.scoring.scores import intervals, score, settled_scores, tag_f
from turntrack_training.speech import as_speech
from turntrack_training.topics import served


def evaluate(corpus: CorpusLike, model: Path | str | None = None) -> dict[str, Any]:
    """Scores under "topics", where the bundle has that model and the dialogues have tags, and under "states"."""
    bundle, results = Bundle(model), {}
    if isinstance(corpus, Path | str):
        corpus = read_corpus(corpus, bundle.manifest.preparation.preparer())
    if bundle.manifest.topics and any(utterance.tag for utterance in utterances_of(corpus)):
        results["topics"] = _topic_scores(bundle, corpus)
    if bundle.manifest.states:
        results["states"] = _state_scores(bundle, corpus)
    if not results:
        raise TurntrackError("the dialogues have no tag or topic column to score the topic model against")
    return results


def _topic_scores(bundle: Bundle, corpus: Corpus) -> dict[str, Any]:
    model, provenance = TopicModel(bundle), Provenance(bundle)
    measure, calls = best_evidence(corpus, provenance.has_learned)
    remarks = []
    if measure == "accuracy" and not provenance.is_recorded:
        remarks.append("This bundle does not record its training calls, so make sure that these were none of them.")
    if measure != "fit" and (learned := sum(map(provenance.has_learned, corpus))):
        remarks.append(f"Calls whose labels it learned from are left out: {learned:,}.")

    rng = random.Random(0)
    spoken = [as_speech(dialogue, rng) for dialogue in calls]
    heard = served.predict(model, spoken)
    assert heard.settled
    speech = {"speech_tag_f": tag_f(spoken, heard.tags), "speech_settled_tag_f": tag_f(spoken, heard.settled)}
    scores = score(calls, served.predict(model, calls)) | speech | basis(measure, calls, *remarks)
    return scores | _cross_validated(provenance, corpus, model.part.least_turns)


def _cross_validated(provenance: Provenance, corpus: Corpus, least_turns: int) -> dict[str, Any]:
    """The accuracy on checked calls that the bundle learned from, by the tags that cross-validation gave them."""
    calls = [call for call in fair_sample(corpus) if provenance.unseen_tags(call, [])]
    if not calls:
        return {}
    tags = [tag for call in calls for tag in provenance.unseen_tags(call, []) or ()]
    scores = settled_scores(calls, tags, least_turns) | {"intervals": intervals(calls, None, tags, least_turns)}
    return {"cross_validated": scores | basis("accuracy", calls, "It comes from cross-validation.")}


def _state_scores(bundle: Bundle, corpus: Corpus) -> dict[str, Any]:
    from turntrack_training.states import scores, stored  # these import PyTorch, which takes seconds

    lexicon, model, own_topic = stored.load(bundle)
    bags = lexicon.bags(corpus)
    states = stored.served(bundle, corpus), model.hindsight(bags).states
    return scores.score(corpus, bags, model, own_topic.log_likelihood(bags), *states)
