"""Tags for the calls that no person labelled, so that a few labelled calls go a long way.

The tagger sees each call whole. Where segments begin is much the same for every topic, so that can be learned from a
few calls. Which words belong to which topic it learns from all of them: a segment that is known by one word lends its
other words to that topic. The tracker is then trained on these tags.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from turntrack.core.errors import TurntrackError
from turntrack.core.reading import is_reason
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, Dialogue, by_dialogue, utterances_of
from turntrack_training.discovery.clustering.stretches import lasting_directions
from turntrack_training.labels import settings
from turntrack_training.labels.file.records import MACHINE
from turntrack_training.labels.tagger import Clues, beliefs
from turntrack_training.labels.turns import Turns

_SURE = 10.0  # nats
_ENOUGH_BEGINNINGS = 10  # within calls, by a person. With fewer, a machine's labels teach boundaries too


def needs_teacher(corpus: Corpus) -> bool:
    """Whether some turns have no label, or a machine's label that a person's could improve."""
    utterances = utterances_of(corpus)
    return any(said.tag is None for said in utterances) or len({said.by_person for said in utterances}) > 1


def taught(corpus: Corpus, encoder: Encoder | None = None) -> list[Dialogue]:
    """The dialogues with a tag on every turn. A person's labels stay, and so do a machine's if no person gave any."""
    turns = Turns(corpus)
    if not turns.words:
        raise TurntrackError("no word recurs across the calls, so the unlabelled ones cannot be tagged: give more")
    names = sorted({said.topic or "" for said in turns.utterances if said.tag})
    states = beliefs(turns, _clues(turns, names, encoder))
    topics = states.sum(2).argmax(1)
    begins = states[:, :, 0].sum(1) > 0.5
    begins[turns.segments(topics)] = True

    has_persons = any(said.by_person for said in turns.utterances)
    utterances = []
    for said, topic, is_new in zip(turns.utterances, topics, begins, strict=True):
        tag = f"{'B' if is_new else 'I'}-{names[topic]}" if names[topic] else "O"
        is_kept = said.by_person if has_persons else said.tag
        utterances.append(said if is_kept else replace(said, tag=tag, labelled_by=MACHINE))
    return [replace(call, utterances=own) for call, own in zip(corpus, by_dialogue(corpus, utterances), strict=True)]


def _clues(turns: Turns, names: Sequence[str], encoder: Encoder | None) -> Clues:
    utterances = turns.utterances
    given = np.equal.outer(
        [names.index(said.topic or "") if said.tag else -1 for said in utterances], range(len(names))
    )
    by_person = np.array([said.by_person for said in utterances])
    by_machine = given.any(1) & ~by_person
    begins = np.array([(said.tag or "I")[0] != "I" for said in utterances])  # each O is a beginning

    weighted = given * np.where(by_person, settings.PERSON_WEIGHT, 1.0)[:, None]
    views = [lasting_directions(turns, len(names) + 5, 0, None)[0]]
    if encoder:
        vectors = encoder([said.tokens for said in utterances])
        views.append(vectors - vectors.mean(0))
    topics = settings.VECTOR_WEIGHT * np.sum([_vector_evidence(normalize(view), weighted) for view in views], axis=0)
    # O, OPEN and CLOSE learn their words from labels alone. Each has few turns, and would take over a topic's step.
    topics = np.where(list(map(is_reason, names)), topics, np.minimum(0, topics))
    topics += given * by_machine[:, None]  # a machine's label is worth one nat

    beginnings = _beginning_odds(turns, begins, by_person, by_machine) + by_machine * begins
    beginnings = np.where(by_person, np.where(begins, _SURE, -_SURE), beginnings)
    return Clues(topics, beginnings[:, None], given & by_person[:, None], np.ones(len(turns)), True)


def _vector_evidence(vectors: Array, weighted: Array) -> Array:
    """[turn, topic], by linear discriminant analysis with a shrunken covariance."""
    centres = weighted.T @ vectors / (weighted.sum(0)[:, None] + 3)  # [topic, dimension]
    spread = vectors.T @ vectors / len(vectors)
    spread += np.eye(len(spread)) * (np.trace(spread) / len(spread) + 1e-9)
    directions = np.linalg.solve(spread, centres.T)  # [dimension, topic]
    return np.asarray(vectors @ directions - 0.5 * (centres * directions.T).sum(1))


def _beginning_odds(turns: Turns, begins: Array, by_person: Array, by_machine: Array) -> Array:
    """[turn], in nats for a segment's beginning: from the turn, the one before and the reply."""
    layout, is_later = turns.layout, turns.layout.depth > 0
    known = by_person & is_later
    if begins[known].sum() < _ENOUGH_BEGINNINGS:
        known |= by_machine & is_later
    if len(set(begins[known])) < 2:  # no labelled call changes its topic, or none stays on one
        return np.full(len(turns), _SURE if begins[known].any() else -_SURE)

    phrases = TfidfVectorizer(analyzer=_words_and_pairs, min_df=min(8, 1 + len(turns) // 2000), binary=True)
    own = phrases.fit_transform([said.tokens for said in turns.utterances])
    turns_left = layout.lengths[layout.owner] - layout.depth
    before = sparse.diags(1.0 * is_later) @ sparse.eye(len(turns), k=-1) @ own
    reply = sparse.diags(1.0 * (turns_left > 1)) @ sparse.eye(len(turns), k=1) @ own
    speaker = np.eye(turns.speakers.max() + 1)[turns.speakers]
    place = 1.0 * np.c_[layout.depth[:, None] == [1, 2], turns_left[:, None] == [1, 2, 3]]
    features = sparse.hstack([own, before, reply, speaker, place], format="csr")
    classifier = LogisticRegression(C=100, max_iter=300).fit(features[known], begins[known])
    odds = classifier.decision_function(features).clip(-7, 7)
    return np.asarray(odds - np.log(begins[known].mean()))  # the chain allows for how rare beginnings are


def _words_and_pairs(tokens: list[str]) -> list[str]:
    return tokens + [" ".join(pair) for pair in pairwise(["", *tokens, ""])]
