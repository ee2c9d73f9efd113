"""The stretches of calls that have no known topic, in groups that share a subject."""

from itertools import chain, compress

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.corpus import Dialogue, utterances_of
from turntrack_training.reporting.subjects.words import LEAST_CALLS, Subject, Words

MOST_GROUPS = 12
_BESIDE_LARGEST = 0.05  # smaller groups are mostly ordinary calls with odd wording
_ALIKE = 0.6  # the cosine between their keywords from which two clusters are one
_MOSTLY = 0.5  # of a word's uses, for it to be a group's own


def grouped(words: Words, stretches: list[Array]) -> list[Subject]:
    """A stretch is a list of turns. The group that is most talked about comes first."""
    if len(stretches) < LEAST_CALLS or not words.words:
        return []
    if not _own_words(words, np.concatenate(stretches)).any():  # then no part of them has any, and clustering is slow
        return []
    subjects = []
    for group in _groups(words, stretches):
        # Every stretch lands in some cluster, so only those that have one of its own words stay.
        having = words.in_turns[np.concatenate(group)]
        is_own = _own_words(words, np.concatenate(group))
        has_own = np.add.reduceat(having @ is_own, np.cumsum([0, *map(len, group[:-1])])) > 0
        turns = np.fromiter(chain.from_iterable(compress(group, has_own)), int)
        if len(words.calls.having(turns)) >= LEAST_CALLS:
            subjects.append(words.subject(turns, is_own))
    # Turns count beside calls: a subject goes on for many turns, and odd wording for two or three.
    subjects.sort(key=lambda subject: -len(subject.turns) * len(subject.calls))
    return [each for each in subjects[:MOST_GROUPS] if len(each.turns) >= _BESIDE_LARGEST * len(subjects[0].turns)]


def _own_words(words: Words, turns: Array) -> Array:
    """[word]: whether it is mostly said in these turns."""
    return np.asarray(words.in_turns[turns].sum(0) >= np.maximum(LEAST_CALLS, _MOSTLY * words.in_turns.sum(0)))


def _groups(words: Words, stretches: list[Array]) -> list[list[Array]]:
    """Discovery clusters the stretches as if each were a call."""
    from scipy.sparse.csgraph import connected_components  # these are slow to import, and most reports need none
    from sklearn.preprocessing import normalize

    from turntrack_training.discovery.clustering.clusters import find_clusters
    from turntrack_training.labels.turns import Turns

    said = utterances_of(words.calls.corpus)
    turns = Turns([Dialogue("", [said[turn] for turn in stretch]) for stretch in stretches])
    if not turns.words:
        return []
    clusters = find_clusters(turns, several=False).of_turn[turns.layout.first]
    # Among themselves, the stretches of one subject fall into several clusters. Beside all the calls, those are alike.
    members = (list(compress(stretches, clusters == cluster)) for cluster in range(clusters.max() + 1))
    profiles = normalize([words.worth(np.concatenate(own)) for own in members])
    count, groups = connected_components(profiles @ profiles.T > _ALIKE)
    return [list(compress(stretches, groups[clusters] == group)) for group in range(count)]
