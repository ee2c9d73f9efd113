"""What the report says about a corpus."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from turntrack.intake.text import without_symbols
from turntrack.models.bundle import Bundle, StatePart
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus, Dialogue, Utterance, utterances_of
from turntrack_training.scores import score
from turntrack_training.states import naming, stored
from turntrack_training.states.chain import Array, transition_counts
from turntrack_training.topics import served

EXAMPLES = 3
UNUSUAL_CALLS = 8
LISTED_CALLS = 2000
SHOWN_TURNS = 80
OWN_WORDS = 6


def about_states(corpus: Corpus, bundle: Bundle) -> dict[str, Any]:
    """Shares and transitions are those of this corpus. Names and telling words are the bundle's."""
    lexicon, model, _ = stored.load(bundle)
    bags, utterances = lexicon.bags(corpus), utterances_of(corpus)
    smoothed, layout, surprises = model.hindsight(bags), bags.layout, stored.served(bundle, corpus)[1]
    part, best = bundle.state_part().model_copy(deep=True), smoothed.states.argmax(1)
    part.transitions = transition_counts(smoothed, layout).tolist()
    for state, share in zip(part.states, smoothed.states.mean(0), strict=True):
        state.share = float(share)

    words = model.word_logits().detach()[0].softmax(1).numpy()
    telling = words * np.log(words / words.mean(0))
    fits = (bags.counts.minimum(1) @ telling.T)[np.arange(len(best)), best] / (bags.sizes + 4)
    examples = [_examples(utterances, np.flatnonzero(best == state), fits) for state in range(len(part.states))]

    exposure = layout.total(smoothed.states * bags.sizes[:, None])
    columns = {word: column for column, word in enumerate(lexicon.words)}
    own = [_own_words(dialogue, exposure[i] @ words, columns) for i, dialogue in enumerate(corpus[:LISTED_CALLS])]

    # Drawn towards the corpus's mean, or the shortest calls would always be the most unusual.
    oddness = (layout.total(surprises) + 5 * surprises.mean()) / (layout.lengths + 5)
    unusual = [
        _unusual(corpus[call], part, best[layout.owner == call], surprises[layout.owner == call])
        for call in np.argsort(-oddness, kind="stable")[:UNUSUAL_CALLS]
    ]
    return {"part": part, "examples": examples, "own": own, "unusual": unusual, "surprise": surprises.mean()}


def _examples(utterances: list[Utterance], rows: Array, fits: Array) -> list[str]:
    """Typical turns of a readable length, no two of them alike."""
    chosen: list[Utterance] = []
    for row in sorted(rows, key=lambda row: (not 10 < len(utterances[row].text) < 110, -fits[row]))[:500]:
        words = set(utterances[row].words)
        if all(len(words & set(other.words)) < 0.5 * min(len(words), len(set(other.words))) for other in chosen):
            chosen.append(utterances[row])
        if len(chosen) == EXAMPLES:
            break
    return [utterance.text for utterance in chosen]


def _own_words(dialogue: Dialogue, expected: Array, columns: dict[str, int]) -> tuple[str, list[str]]:
    """The words with the most weight in the dialogue's own topic: said far more than its states would say them."""
    said = Counter(word for utterance in dialogue.utterances for word in without_symbols(utterance.words))
    weights = {
        word: np.log((count + 0.5) / (0.5 + (expected[columns[word]] if word in columns else 0)))
        for word, count in said.items()
        if naming.is_readable(word) and word[0].isalpha()
    }
    return dialogue.id, sorted(weights, key=lambda word: -weights[word])[:OWN_WORDS]


def _unusual(dialogue: Dialogue, part: StatePart, states: Array, surprises: Array) -> dict[str, Any]:
    turns = list(zip(dialogue.utterances, (part.states[state].name for state in states), surprises, strict=True))
    return {"id": dialogue.id, "surprise": surprises.mean(), "length": len(turns), "turns": turns[:SHOWN_TURNS]}


def about_topics(corpus: Corpus, bundle: Bundle) -> dict[str, Any]:
    prediction = served.predict(TopicModel(bundle), corpus)
    topics, tags = [tag[2:] or "O" for tag in prediction.tags], iter(prediction.tags)
    moves: Counter[tuple[str, str]] = Counter()
    for dialogue in corpus:
        moves.update(pairwise([tag[2:] for _, tag in zip(dialogue.utterances, tags, strict=False) if tag[0] == "B"]))
    pairs = zip(utterances_of(corpus), topics, strict=True)
    confusions = Counter((said.topic or "O", topic) for said, topic in pairs if said.tag)
    return {
        "shares": [(topic, count / len(topics)) for topic, count in Counter(topics).most_common()],
        "moves": moves,
        "scores": score(corpus, prediction) if confusions else None,
        "confusions": confusions,
    }
