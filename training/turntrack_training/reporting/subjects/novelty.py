"""What is new, and what else the calls without a known topic are about."""

from datetime import date
from typing import NamedTuple

import numpy as np

from turntrack.models.bundle import Bundle
from turntrack_training.chain import Array
from turntrack_training.reporting.calls import CallTable, Topics
from turntrack_training.reporting.changes import comparisons
from turntrack_training.reporting.subjects.fit import misfit
from turntrack_training.reporting.subjects.grouping import MOST_GROUPS, grouped
from turntrack_training.reporting.subjects.new_words import subjects_of_new_words
from turntrack_training.reporting.subjects.words import Subject, TrainingWords, Words

_LONG_STRETCH = 6  # turns; within a call on a known topic, fewer are mostly an aside or odd wording


class Novelty(NamedTuple):
    new: list[Subject]
    others: list[Subject]  # the groups of calls without a known topic that are not new
    unknown: Array  # the turns of those calls, and of long stretches without one, but for those of new subjects
    scattered: Array  # the calls that have such turns, and none in a group


def novelty(
    words: Words, topics: Topics, bundle: Bundle, since: date | None = None, earlier: Bundle | None = None
) -> Novelty:
    """A subject is new if training hardly had its words, or if it has no known topic and has risen.

    A bundle that was just trained on these calls has all their words, so the training is that of the `earlier` one.
    """
    calls = words.calls
    if misfit(calls, topics, bundle):  # then every word is new, and tells no subject from another
        stretches = _unknown_stretches(calls, topics)
        new = groups = grouped(words, stretches)
    else:
        is_recent = calls.days >= (since.toordinal() if since else 0)
        new = subjects_of_new_words(words, topics, TrainingWords.of(earlier or bundle), is_recent)[:MOST_GROUPS]
        if earlier:
            learned = {*bundle.topic_part().topics} - {*earlier.topic_part().topics}
            new = [subject for subject in new if np.isin(topics.shown[subject.turns], [*learned]).mean() < 1 / 2]
        explained = np.zeros(len(topics.tags), bool)
        for subject in new:
            explained[subject.turns] = True
        stretches = [stretch for stretch in _unknown_stretches(calls, topics) if not explained[stretch].any()]
        groups = grouped(words, stretches)
        by_date = comparisons(calls, membership(calls, groups), np.arange(len(calls)), since)
        risen = {change.column for comparison in by_date for change in comparison.changes if change.is_more}
        new += [group for column, group in enumerate(groups) if column in risen]

    others = [group for group in groups if all(group is not subject for subject in new)]
    unknown = np.setdiff1d(_joined(stretches), _joined([subject.turns for subject in new]))
    return Novelty(new, others, unknown, np.setdiff1d(calls.having(unknown), _joined([each.calls for each in others])))


def membership(calls: CallTable, subjects: list[Subject]) -> Array:
    """[call, subject]."""
    table = np.zeros((len(calls), len(subjects)), bool)
    for column, subject in enumerate(subjects):
        table[subject.calls, column] = True
    return table


def _unknown_stretches(calls: CallTable, topics: Topics) -> list[Array]:
    turns = np.flatnonzero(topics.is_unknown_turn)
    begins = (np.diff(turns, prepend=-2) > 1) | (calls.layout.depth[turns] == 0)
    lacks_main_topic = ~topics.is_known[topics.main]
    return [
        stretch
        for stretch in np.split(turns, np.flatnonzero(begins))[1:]
        if len(stretch) >= _LONG_STRETCH or lacks_main_topic[calls.layout.owner[stretch[0]]]
    ]


def _joined(lists: list[Array]) -> Array:
    return np.concatenate([np.empty(0, int), *lists])
