"""Clusters for topics that are known only by a name or a sentence.

Each segment of the calls is compared with each description. That alone is often wrong, so a segment is also judged by
those that resemble it, and then by what each topic's own segments turn out to say.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from turntrack.intake.text import to_words, tokenize
from turntrack.models.encoder import Encoder
from turntrack_training.chain import Array
from turntrack_training.corpus import Dialogue
from turntrack_training.discovery import settings
from turntrack_training.discovery.clustering.clusters import Clusters
from turntrack_training.discovery.clustering.passages import WHOLE, Passages, reason_weights, words_of
from turntrack_training.discovery.clustering.vectors import Meanings
from turntrack_training.labels.settings import SENTENCE
from turntrack_training.labels.turns import Turns

_STEM = 5  # letters
_ROUNDS = 3


def described_clusters(
    turns: Turns,
    clusters: Clusters,
    descriptions: Sequence[str],
    encoder: Encoder | None,
    meanings: Meanings | None,
    seed: int,
) -> Clusters:
    """Cluster i is the topic of description i. Those of the given `clusters` that fit none come after them."""
    starts = turns.segments(clusters.of_turn)
    ends = [*starts[1:], len(turns)]
    segments = Turns([Dialogue("", turns.utterances[a:b]) for a, b in zip(starts, ends, strict=True)], turns.words)
    points = Passages(segments, WHOLE, seed, meanings).points
    # The caller's first sentences say most of a segment's subject.
    weights = reason_weights(segments, clusters.weights * np.where(turns.by_caller, 1, 0.3))
    weighted = sparse.csr_array(segments.by_call * (weights * np.minimum(1, turns.says.sum(1) / SENTENCE)))
    fits = words_of(turns, weighted) @ _shared_words(turns, descriptions).T / 2  # [segment, topic]
    if encoder and meanings:
        fits += normalize(weighted @ meanings.vectors) @ encoder.of_texts(descriptions).T
    fits -= fits.mean(0) / 2  # or a vague description would be the nearest to everything

    own = clusters.of_turn[starts]
    members = normalize(np.eye(own.max() + 1)[own].T, "l1")  # [cluster, segment]: multiplying by it gives means
    nearest = NearestNeighbors(n_neighbors=min(settings.NEIGHBOURS, len(points))).fit(points).kneighbors(points)[1]
    fits = 0.2 * fits + 0.5 * fits[nearest].mean(1) + 0.3 * (members @ fits)[own]

    # A cluster is an unlisted subject if its topics have far better clusters, or if it hardly fits them at all.
    topics, rows = fits.argmax(1), np.arange(len(fits))
    best = np.maximum((members @ fits).max(0), settings.GOOD_FIT if encoder else 1e-3)
    is_unlisted = (members @ fits[rows, topics] < members @ best[topics] / 2)[own]

    centred = normalize(points - points.mean(0))
    for _ in range(_ROUNDS):
        surety = np.maximum(0, fits[rows, topics]) * ~is_unlisted
        centres = normalize(np.eye(len(descriptions))[topics].T * surety @ centred)
        topics = (fits + centred @ centres.T / 2).argmax(1)
    topics[is_unlisted] = len(descriptions) + np.unique(own[is_unlisted], return_inverse=True)[1]
    return clusters._replace(of_turn=topics[segments.layout.owner])


def _shared_words(turns: Turns, descriptions: Sequence[str]) -> Array:
    """[description, word]: the calls' words that start as one of its own does, in rows of unit length."""
    stems = [{word[:_STEM] for word in to_words(text, tokenize(text))} for text in descriptions]
    shared = np.array([[word[:_STEM] in own for word in turns.words] for own in stems], float)
    return np.asarray(normalize(shared * (turns.content == 1)))
