"""A topic's name is a phrase of its callers, such as FILE_A_CLAIM, from the turns in which they give their reason."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from turntrack.llm.client import LanguageModel
from turntrack.llm.names import Group, topic_names
from turntrack_training.chain import Array
from turntrack_training.discovery import settings
from turntrack_training.discovery.survey import Survey
from turntrack_training.labels.edges import NO_TOPICS
from turntrack_training.labels.turns import Turns

_CANDIDATES, _RIVALS = 200, 3
_LINES_SHOWN = 8  # to a language model
# What callers of any trade want done, or say has gone wrong.
_tells_a_reason = re.compile(
    r"\b(?:book|buy|cancel|chang|return|refund|pay|report|renew|reset|replac|deliver|delay|late\b|lost|damag|broke"
    r"|missing|wrong|fail|declin|availab|price|complain)"
).search


class Named(NamedTuple):
    cluster: int
    named_by: str | None = None  # the mark of a language model


def named_clusters(survey: Survey, llm: LanguageModel | None) -> dict[str, Named]:
    """The clusters that have phrases. A person's name comes first, then a language model's, and then ours."""
    members, phrases = survey.clusters.members, survey.phrasebook.phrases
    largest_first = [cluster for cluster in np.argsort(-members.sum(0), kind="stable").tolist() if phrases[cluster]]
    reasons = survey.sample.reasons(survey.clusters.of_turn)
    written: dict[int, str | None] = {}
    if llm:
        lines = (survey.typical_lines(reasons[members[reasons, cluster]], _LINES_SHOWN) for cluster in largest_first)
        groups = [Group(phrases[cluster], own) for cluster, own in zip(largest_first, lines, strict=True)]
        written = dict(zip(largest_first, topic_names(llm, groups), strict=True))
    named: dict[str, Named] = {}
    for cluster in largest_first:
        name = _persons_name(survey.sample, members[:, cluster])
        if name and name not in named:
            named[name] = Named(cluster)
        elif llm and (phrase := written[cluster]):
            named[name_for([phrase], named)] = Named(cluster, llm.mark)
        else:
            named[name_for([*_offered(survey, cluster, reasons), *phrases[cluster]], named)] = Named(cluster)
    return named


def _offered(survey: Survey, cluster: int, reasons: Array) -> list[str]:
    """Phrases that could name the cluster, the best first. `reasons` are the rows of every cluster's reasons."""
    keywords, members = survey.keywords, survey.clusters.members
    turns, own = np.flatnonzero(members[:, cluster]), reasons[members[reasons, cluster]]
    # A few reasons share phrases by chance, so a phrase must also be telling in the whole topic, and in many calls.
    spread = keywords.in_calls[np.unique(survey.sample.layout.owner[turns])].mean(0)
    worth = np.sqrt(keywords.worth(own, reasons) * keywords.worth(turns) * spread)
    phrases = keywords.ranked(worth, _CANDIDATES)
    if not (survey.encoder and survey.meanings and phrases):
        return phrases
    worth_of = dict(zip(phrases, np.sort(worth)[::-1] / worth.max(), strict=False))
    words = [sum(np.sqrt(worth_of.get(word, 0)) for word in set(phrase.split())) for phrase in phrases]

    centres = members[reasons].T @ survey.meanings.vectors[reasons] / (members[reasons].sum(0)[:, None] + 1e-9)
    likeness = survey.encoder.of_texts(phrases) @ centres.T  # [phrase, cluster]
    rivals = np.sort(np.delete(likeness, cluster, 1), axis=1)[:, -_RIVALS:]
    nearness = likeness[:, cluster] - settings.NAME_CONTRAST * rivals.sum(1) / max(1, rivals.shape[1])
    # The meaning of a long turn is mostly that of the things that it mentions, such as a sofa, and not of its reason.
    brevity = min(1, settings.NAME_BRIEF / np.median([len(keywords.said[row]) + 1e-9 for row in own]))

    form = [(" " in phrase) + bool(_tells_a_reason(phrase)) * (2 - brevity) for phrase in phrases]
    scores = np.log([*worth_of.values()]) + words + settings.NAME_FORM * np.array(form)
    scores += settings.NAME_MEANING * brevity**2 * nearness
    return [phrases[place] for place in np.argsort(-scores, kind="stable")]


def _persons_name(turns: Turns, members: Array) -> str | None:
    """What a person has called most of these turns, of those that they have labelled."""
    labelled = (turns.utterances[row] for row in np.flatnonzero(members))
    names = Counter(said.topic for said in labelled if said.by_person)
    for name, uses in names.most_common(1):
        if name and name.upper() not in NO_TOPICS and 2 * uses > names.total():
            return name
    return None


def name_for(phrases: Sequence[str], taken: Collection[str]) -> str:
    """The first of the phrases that makes a free name: "can't log in" makes CANT_LOG_IN."""
    used = {name.upper() for name in (*taken, *NO_TOPICS)}
    names = ["_".join(phrase.replace("'", "").upper().split()) for phrase in phrases]
    names += [f"{names[0]}_{number}" for number in range(2, len(used) + 3)]
    return next(name for name in names if name not in used)
