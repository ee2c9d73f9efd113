"""From phrases, clusters and a person's labels to each turn's tag and confidence, with OPEN and CLOSE."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from turntrack_training.chain import Array
from turntrack_training.discovery import settings
from turntrack_training.labels.edges import CLOSE, EDGE_TURNS, OTHER, closing, opening
from turntrack_training.labels.tagger import CERTAIN, Clues, beliefs, lasting_words
from turntrack_training.labels.turns import Turns, mean_of

_OWN_WORDS = 3  # a greeting with a first and a last name has two


class Anchors(NamedTuple):
    """Each is [turn, topic]. The topics are followed by O, OPEN and CLOSE."""

    phrases: Array  # one of the topic's phrases is said
    clusters: Array  # how surely the turn's cluster belongs to the topic, from 0 to 1
    labels: Array  # a person gave the turn this topic


def tag(turns: Turns, anchors: Anchors, names: Sequence[str], switch_cost: float) -> Array:
    """[turn, 2]: the tag of each turn's likeliest topic, and its chance.

    `switch_cost` is the evidence against each change of topic. Several topics may have one name.
    """
    phrases, clusters, labels = (each[:, :-2] for each in anchors)
    by_topic = settings.PHRASE * phrases + _cluster_evidence(turns, clusters, phrases)
    is_clue, layout = phrases | labels | (clusters > 0), turns.layout
    by_topic[:, :-1] -= CERTAIN * ~is_clue[:, :-1].any(0)
    # A call without any clue is about none of the topics, unless its words say otherwise very clearly.
    by_topic[:, -1] += (settings.CLUSTER / layout.lengths * (layout.total(is_clue.sum(1)) == 0))[layout.owner]
    # A call's first turn is often a greeting, so its first topic may begin unannounced.
    is_later = (turns.layout.depth > 0)[:, None]
    beginnings = -(switch_cost + settings.UNANNOUNCED * ~(phrases | labels)) * is_later
    first_guess = np.zeros((*phrases.shape, 2))
    first_guess[:, :, 0] += settings.PHRASE / 2 * phrases  # a segment begins where its phrase is said, not before
    states = beliefs(turns, Clues(by_topic, beginnings, labels, turns.body), first_guess)
    telling = _telling(turns, states[:, :-1].sum(2), phrases)
    return _likeliest(turns, _with_edges(turns, states, telling, anchors), names)


def _cluster_evidence(turns: Turns, clusters: Array, phrases: Array) -> Array:
    """[turn, topic]. A stretch of one cluster is one witness, so its turns share its evidence."""
    starts = turns.segments(np.where(clusters.any(1), clusters.argmax(1), -1))
    lengths = np.diff(starts, append=len(turns))
    by_turn = settings.CLUSTER / lengths
    # A topic with no cluster of its own lies within those of others, which must give way to its phrases.
    is_disputed = np.logical_or.reduceat(phrases[:, ~clusters.any(0)].any(1), starts)
    return np.asarray(np.repeat(by_turn * ~is_disputed, lengths)[:, None] * clusters)


def _telling(turns: Turns, topics: Array, phrases: Array) -> Array:
    """[turn], from 0 to 1: how surely the turn's most telling word belongs to one topic, O aside."""
    usual = topics.mean(0)
    given_word = (turns.says.T @ topics + 5 * usual) / (turns.says.sum(0)[:, None] + 5)
    lasting = lasting_words(turns, topics * turns.body[:, None])
    by_word = ((given_word - usual) / (1.01 - usual)).max(1) * np.sqrt(lasting)
    by_turn = (turns.says * by_word).max(axis=1).toarray().ravel() if turns.words else 0
    return np.asarray(np.maximum(by_turn, phrases.any(1)))


def _with_edges(turns: Turns, states: Array, telling: Array, anchors: Anchors) -> Array:
    """Take OPEN and CLOSE from the ends of each call. The topic after an opening then begins there."""
    layout, place = turns.layout, turns.positions
    hints = settings.PHRASE * anchors.phrases[:, -2:]
    place = place._replace(early=place.early + hints[:, 0] + CERTAIN * turns.is_stock, late=place.late + hints[:, 1])
    # A complaint is no greeting, even if it fits no topic.
    opens = opening(place, np.maximum(telling, turns.own_words >= _OWN_WORDS), layout)
    closes = closing(place, np.maximum(telling, layout.depth == 0), layout) * (1 - opens)
    edges = np.where(anchors.labels.any(1, keepdims=True), anchors.labels[:, -2:], np.column_stack([opens, closes]))

    first = (layout.depth == 0)[:, None]
    before = np.where(first, 0, np.roll(edges, 1, axis=0))
    goes_on = np.minimum(before, edges)
    business = 1 - edges.sum(1)
    after_opening = np.minimum(business, before[:, 0] - goes_on[:, 0])
    states = states * (business - after_opening)[:, None, None] + np.multiply.outer(
        states.sum(2) * after_opening[:, None], [1, 0]
    )
    return np.concatenate([states, np.stack([edges - goes_on, goes_on], axis=2)], axis=1)


def _likeliest(turns: Turns, states: Array, names: Sequence[str]) -> Array:
    distinct, column = np.unique(names, return_inverse=True)
    same_name = np.eye(len(distinct))[column]
    begins, goes_on = states[:, :, 0] @ same_name, states[:, :, 1] @ same_name  # [turn, name]
    topic = (begins + goes_on).argmax(1)
    is_closing = np.char.upper(distinct)[topic] == CLOSE
    trusted = trust(turns, begins + goes_on, is_closing)[:, None]
    begins, goes_on = trusted * begins, trusted * goes_on
    is_first = np.isin(np.arange(len(turns)), turns.segments(topic))
    found = []
    for row, column in enumerate(topic):
        if distinct[column] == OTHER:
            found.append((OTHER, begins[row, column] + goes_on[row, column]))
        elif is_first[row]:
            found.append((f"B-{distinct[column]}", begins[row, column]))
        else:
            found.append((f"I-{distinct[column]}", goes_on[row, column]))
    return np.array(found, object)


def trust(turns: Turns, topics: Array, is_closing: Array) -> Array:
    """[turn], up to 1: how far to believe the chances `topics`, [turn, topic], of each turn's likeliest topic.

    The chain carries a topic through whatever is said in the middle of it, and is then too sure. It errs most where a
    turn's own words favour a rival, beside a boundary, and at the end of a call that lacks the usual closing.
    """
    rows, likeliest = np.arange(len(turns)), topics.argmax(1)
    by_words = turns.evidence(topics, np.ones(len(turns.words)))
    rivalled = 1 - np.exp(by_words[rows, likeliest] - by_words.max(1))
    at_boundary = 1 - mean_of(turns.neighbours(1), topics)[rows, likeliest]
    turns_left = turns.layout.lengths[turns.layout.owner] - turns.layout.depth
    unclosed = (turns_left <= EDGE_TURNS) * ~is_closing * is_closing[turns.layout.last].mean()
    doubts = 0.2 * rivalled, 0.1 * at_boundary, 0.3 * unclosed  # the most that each takes from the chance
    return np.asarray(np.prod([1 - doubt for doubt in doubts], axis=0))
