"""What is wrong with a corpus, found before hours go into training on it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from turntrack_training.corpus import Corpus, Dialogue, utterances_of

RARE_SESSIONS = 10
_TELLING_TURNS = 4  # shorter dialogues are alike by chance


def check_corpora(files: Mapping[str, Corpus]) -> dict[str, Any]:
    """`files` has "train", and perhaps others."""
    return {
        "files": {name: _sizes(corpus) for name, corpus in files.items()},
        "warnings": list(_warnings(files)),
        "errors": list(_errors(files)),
    }


def _sizes(corpus: Corpus) -> dict[str, Any]:
    utterances = utterances_of(corpus)
    tags = Counter(utterance.tag for utterance in utterances if utterance.tag)
    return {
        "sessions": len(corpus),
        "turns": len(utterances),
        "labelled_turns": tags.total(),
        "longest_session": max(len(dialogue.utterances) for dialogue in corpus),
        "empty_turns": sum(not utterance.tokens for utterance in utterances),
        "speakers": dict(Counter(utterance.speaker for utterance in utterances).most_common(20)),
        "tags": dict(sorted(tags.items())),
    }


def _sessions_by_topic(corpus: Corpus) -> Counter[str]:
    return Counter(topic for dialogue in corpus for topic in {u.topic for u in dialogue.utterances} if topic)


def _warnings(files: Mapping[str, Corpus]) -> Iterator[str]:
    trained = _sessions_by_topic(files["train"])
    if not trained:
        yield "train has no tags: `train states` needs none, and `propose` can suggest some"
    for topic, sessions in sorted(trained.items()):
        if sessions < RARE_SESSIONS:
            yield f"the topic {topic} is too rare to learn: {sessions} sessions have it, of {RARE_SESSIONS} needed"
    known = {topic.casefold() for topic in trained}
    for name, corpus in files.items():
        if unseen := sorted(topic for topic in _sessions_by_topic(corpus) if topic.casefold() not in known):
            yield f"{name} has topics that train lacks: {', '.join(unseen)}"
    for first, second in combinations(files, 2):
        wordings = {_wording(dialogue): dialogue.id for dialogue in files[first]}
        long = (dialogue for dialogue in files[second] if len(dialogue.utterances) >= _TELLING_TURNS)
        if copies := [dialogue.id for dialogue in long if wordings.get(_wording(dialogue), dialogue.id) != dialogue.id]:
            yield f"{len(copies)} sessions of {second} are shared with {first} under other ids, such as {copies[0]}"


def _errors(files: Mapping[str, Corpus]) -> Iterator[str]:
    for name, corpus in files.items():
        if places := [place for dialogue in corpus for place in dialogue.mended]:
            yield f"broken BIO in {name}: {len(places)} I tags continue no segment: {'; '.join(places[:5])}"
    for first, second in combinations(files, 2):
        if shared := sorted({dialogue.id for dialogue in files[first]} & {dialogue.id for dialogue in files[second]}):
            yield f"{len(shared)} sessions are shared between {first} and {second}: {', '.join(shared[:5])}"


def _wording(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(" ".join(utterance.tokens) for utterance in dialogue.utterances)
