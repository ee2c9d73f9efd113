"""Scores a bundle on dialogues."""

import random
from pathlib import Path
from typing import Any

from turntrack.core.errors import TurntrackError
from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus, CorpusLike, as_corpus, utterances_of
from turntrack_training.scores import score, tag_f
from turntrack_training.speech import as_speech
from turntrack_training.topics import served


def evaluate(corpus: CorpusLike, model: Path | str | None = None) -> dict[str, Any]:
    """Scores under "topics", where the bundle has that model and the dialogues have tags, and under "states"."""
    bundle, corpus, results = Bundle(model), as_corpus(corpus), {}
    if bundle.manifest.topics and any(utterance.tag for utterance in utterances_of(corpus)):
        results["topics"] = _topic_scores(TopicModel(bundle), corpus)
    if bundle.manifest.states:
        results["states"] = _state_scores(bundle, corpus)
    if not results:
        raise TurntrackError("the dialogues have no tag or topic column to score the topic model against")
    return results


def _topic_scores(model: TopicModel, corpus: Corpus) -> dict[str, Any]:
    rng = random.Random(0)
    spoken = [as_speech(dialogue, rng) for dialogue in corpus]
    heard = served.predict(model, spoken)
    assert heard.settled
    speech = {"speech_tag_f": tag_f(spoken, heard.tags), "speech_settled_tag_f": tag_f(spoken, heard.settled)}
    return score(corpus, served.predict(model, corpus)) | speech


def _state_scores(bundle: Bundle, corpus: Corpus) -> dict[str, Any]:
    from turntrack_training.states import scores, stored  # these import PyTorch, which takes seconds

    lexicon, model, own_topic = stored.load(bundle)
    bags = lexicon.bags(corpus)
    states = stored.served(bundle, corpus)[0], model.hindsight(bags).states
    return scores.score(corpus, bags, model, own_topic.log_likelihood(bags), *states)
