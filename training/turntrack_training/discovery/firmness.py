"""Whether topics are real, judged without labels: each half of the calls should give them again."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from turntrack_training.chain import Array
from turntrack_training.discovery import settings
from turntrack_training.discovery.clustering.clusters import clusters_at
from turntrack_training.discovery.findings import Labelling
from turntrack_training.discovery.survey import Survey
from turntrack_training.labels.turns import Turns

FIRM, FIRM_TOPIC = 0.8, 0.6  # a small topic is harder to find again in half of the calls
FIRM_BY_FEW_WORDS = 0.92  # short texts fall into the same groups by one common word each, be it a topic's or not


def judged(found: Labelling, survey: Survey, clusters: Mapping[str, int]) -> Labelling:
    """The same, with how firm each topic is and all of them are. `clusters` gives each topic's."""
    by_cluster = _agreement(survey)
    whole = float(np.average(by_cluster, weights=survey.clusters.weights @ survey.clusters.members))
    topics = [replace(topic, is_firm=bool(by_cluster[clusters[topic.name]] >= FIRM_TOPIC)) for topic in found.topics]
    is_firm = whole >= (FIRM_BY_FEW_WORDS if _has_few_words(survey) else FIRM)
    return replace(found, topics=topics, firmness=whole, warnings=[] if is_firm else [_warning(survey, whole)])


def _has_few_words(survey: Survey) -> bool:
    """Whether the calls are short, and no encoder has been adapted to them."""
    words = survey.sample.layout.total(survey.sample.says.sum(1))
    return bool(np.median(words) < settings.SHORT_CALL) and not survey.options.encoder


def _warning(survey: Survey, firmness: float) -> str:
    remedies = ["more calls", "another --count", "your own topics, with `turntrack propose`"]
    if not survey.options.encoder:
        remedies.insert(0 if _has_few_words(survey) else 2, "--encoder, which helps most with short texts")
    return (
        f"These topics are shaky, so do not rely on them: each half of the calls gives only {firmness:.0%} the same. "
        f"Try {'; or '.join(remedies)}."
    )


def _agreement(survey: Survey) -> Array:
    """[cluster], from 0 to 1: the F measure between it and its match among the clusters of half of the calls."""
    sample, clusters, count, seed = survey.sample, survey.clusters, survey.options.count, survey.options.seed
    in_first = np.random.default_rng(seed).permutation(len(sample.corpus)) % 2 == 0
    scores = []
    for is_in in (in_first, ~in_first):
        rows = is_in[sample.layout.owner]
        half = Turns(list(compress(sample.corpus, is_in)), sample.words)
        meanings = survey.meanings._replace(vectors=survey.meanings.vectors[rows]) if survey.meanings else None
        again = clusters_at(clusters.scale, half, count, meanings, seed + 1)
        shared = (clusters.members[rows] * clusters.weights[rows, None]).T @ again.members  # [cluster, half's cluster]
        f_measures = 2 * shared / (shared.sum(1, keepdims=True) + shared.sum(0) + 1e-9)
        own, match = linear_sum_assignment(f_measures, maximize=True)
        scores.append(np.bincount(own, f_measures[own, match], len(shared)))
    return np.asarray(np.mean(scores, axis=0))
