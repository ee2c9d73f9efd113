"""Tags for unlabelled dialogues, from a few phrases a topic.

The phrases anchor a hidden Markov model over B and I tags. It then learns each topic's other words, how segments
begin and who begins them, and labels every turn in hindsight.
"""

import logging
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from turntrack.core.errors import TurntrackError
from turntrack.intake.text import tokenize, without_symbols
from turntrack_training.corpus import Corpus, utterances_of
from turntrack_training.states.bags import Bags, Lexicon
from turntrack_training.states.chain import Array, Chain, from_counts, normalised, smooth, transition_counts

log = logging.getLogger(__name__)
Phrases = Mapping[str, Sequence[str]]
MAX_TOPICS = 100
ROUNDS = 12
PHRASE_WEIGHT = 2.5  # nats of evidence in a turn that has one of a topic's phrases
WORD_WEIGHT = 0.25  # below 1, since the words of one turn are far from independent
STAY = 0.85


def read_phrases(path: Path) -> Phrases:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError) as error:
        raise TurntrackError(f"{path} is not TOML in UTF-8: {error}") from None
    if document.keys() == {"topics"} and isinstance(document["topics"], dict):
        document = document["topics"]
    for topic, phrases in document.items():
        if not (topic.strip() and phrases and isinstance(phrases, list) and all(map(_needle, phrases))):
            raise TurntrackError(f'{path}: the topic {topic!r} needs a list of phrases, such as ["hotel", "a room"]')
    if not 2 <= len(document) <= MAX_TOPICS:
        raise TurntrackError(f"{path} has {len(document)} topics, and needs 2 to {MAX_TOPICS}")
    return document


def _needle(phrase: object) -> str:
    return " ".join(without_symbols(tokenize(phrase))) if isinstance(phrase, str) else ""


def _hits(corpus: Corpus, phrases: Phrases) -> Array:
    """[turn, topic]: whether one of the topic's phrases is said, in the singular or with an s."""
    texts = [f" {' '.join(without_symbols(utterance.tokens))} " for utterance in utterances_of(corpus)]
    forms = [[f" {_needle(phrase)}{ending} " for phrase in each for ending in ("", "s")] for each in phrases.values()]
    hits = np.array([[any(form in text for form in each) for each in forms] for text in texts])
    if not hits.any():
        raise TurntrackError("none of the phrases occurs in the dialogues")
    for topic in np.array(list(phrases))[~hits.any(0)]:
        log.warning("no turn has a phrase of %s, so it is left out", topic)
    return hits


def _chain(counts: Array) -> Chain:
    """State 2t is B and 2t+1 is I of topic t. Only a change of topic begins a segment."""
    topic, inside = divmod(np.arange(len(counts) - 1), 2)
    allowed = np.ones(counts.shape, bool)
    allowed[:-1, :-1], allowed[-1, :-1] = (topic[:, None] == topic) == inside, inside == 0
    return from_counts((counts + 0.1) * allowed, prior=1e-30)


def _learned_evidence(bags: Bags, states: Array) -> Array:
    """A word's chance under a tag is its chance under the topic, tilted by whether it tends to begin a segment."""
    counts = (bags.counts.T @ states).T.reshape(-1, 2, bags.counts.shape[1])
    by_topic, by_place = (normalised(counts.sum(axis) + bags.pseudo_counts) for axis in (1, 0))
    words = normalised(by_topic[:, None] * by_place / normalised(bags.pseudo_counts)).reshape(states.shape[1], -1)
    speakers = normalised(states.T @ bags.speakers + 5)
    return np.asarray(WORD_WEIGHT * (bags.counts @ np.log(words).T) + bags.speakers @ np.log(speakers).T)


def _infer(bags: Bags, hits: Array) -> Array:
    """[turn, topic, B or I]."""
    topics = hits.shape[1]
    anchors = np.repeat(PHRASE_WEIGHT * hits - 100 * ~hits.any(0), 2, axis=1)
    counts = np.tile([(1 - STAY) / (topics - 1), STAY], (2 * topics + 1, topics + 1))[:, :-1] * 1e4
    # At first a segment begins where its phrase is said, and not in the silence before.
    smoothed = smooth(_chain(counts), anchors * np.tile([1.5, 1], topics), bags.layout)
    for _ in range(ROUNDS):
        chain = _chain(transition_counts(smoothed, bags.layout))
        smoothed = smooth(chain, anchors + _learned_evidence(bags, smoothed.states), bags.layout)
    return smoothed.states.reshape(-1, topics, 2)


def propose_tags(corpus: Corpus, phrases: Phrases) -> list[dict[str, Any]]:
    """A row for each turn. The topic O stands for turns that are about none of the others."""
    beliefs = iter(_infer(Lexicon.of(corpus).bags(corpus), _hits(corpus, phrases)))
    names, uses, rows = [name.strip() for name in phrases], Counter[str](), []
    for dialogue in corpus:
        uses[dialogue.id] += 1
        session, previous = dialogue.id + f"#{uses[dialogue.id]}" * (uses[dialogue.id] > 1), None
        for turn, (said, belief) in enumerate(zip(dialogue.utterances, beliefs, strict=False)):
            topic = int(belief.sum(1).argmax())
            inside, previous = int(topic == previous), topic
            tag = "O" if names[topic] == "O" else f"{'BI'[inside]}-{names[topic]}"
            row = {"session_id": session, "turn": turn, "speaker": said.speaker, "text": said.text, "tag": tag}
            rows.append(row | {"confidence": round(float(belief[topic, inside]), 3), "labelled_by": "machine"})
    return rows
