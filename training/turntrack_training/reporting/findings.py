"""The report's figures about a corpus as plain data, for a program that wants no page."""

from collections import Counter
from itertools import pairwise
from typing import Any

from turntrack.models.bundle import Bundle
from turntrack.models.topics import TopicModel
from turntrack_training.corpus import Corpus, by_dialogue, utterances_of
from turntrack_training.reporting.calls import CallTable, States
from turntrack_training.reporting.flow import flow_of, portraits
from turntrack_training.reporting.unusual import own_words, unusual_calls
from turntrack_training.scoring.scores import score
from turntrack_training.topics import served


def about_states(corpus: Corpus, bundle: Bundle) -> dict[str, Any]:
    """Shares and transitions are those of this corpus. Names and telling words are the bundle's."""
    calls = CallTable(corpus)
    states = States.read(calls, bundle)
    part = flow_of(calls, states.path, bundle.state_part())
    unusual = [
        {"id": call.id, "surprise": call.surprise, "length": call.turns}
        | {"turns": [(line.said, part.names[line.state], line.surprise) for line in call.lines]}
        for call in unusual_calls(calls, states)
    ]
    return {
        "part": part,
        "examples": [portrait.lines for portrait in portraits(calls, states.path, part)],
        "own": own_words(calls, states.path),
        "unusual": unusual,
        "surprise": states.surprises.mean(),
    }


def about_topics(corpus: Corpus, bundle: Bundle) -> dict[str, Any]:
    """Shares of turns, moves between segments and confusions, by the settled tags."""
    prediction = served.predict(TopicModel(bundle), corpus)
    tags = prediction.settled or prediction.tags
    topics = [tag[2:] or "O" for tag in tags]
    moves: Counter[tuple[str, str]] = Counter()
    for call in by_dialogue(corpus, tags):
        moves.update(pairwise(tag[2:] for tag in call if tag[0] == "B"))
    pairs = zip(utterances_of(corpus), topics, strict=True)
    confusions = Counter((said.topic or "O", topic) for said, topic in pairs if said.tag)
    return {
        "shares": [(topic, count / len(topics)) for topic, count in Counter(topics).most_common()],
        "moves": moves,
        "scores": score(corpus, prediction) if confusions else None,
        "confusions": confusions,
    }
