"""The calls that a topic tracker learns from: checked, tagged where no person has, and split."""

import logging
from collections import Counter

from turntrack.core.errors import TurntrackError
from turntrack.core.reading import is_framing
from turntrack.models.encoder import Encoder
from turntrack_training.corpus import Corpus, Dialogue, split, utterances_of
from turntrack_training.scoring import provenance
from turntrack_training.scoring.evidence import fair_sample
from turntrack_training.topics.few_labels import teacher, validation

log = logging.getLogger(__name__)
DEV_SHARE = 0.15
MAX_TOPICS = 500
RELIABLE_CALLS = 100


def distinct(corpus: Corpus) -> list[Dialogue]:
    """Without copies, which would be trained on and then scored. Of each call, the best labelled copy stays."""
    kept: dict[str, Dialogue] = {}
    for dialogue in corpus:
        wording = provenance.digest(dialogue)
        kept[wording] = max(kept.get(wording, dialogue), dialogue, key=_labelling)
    if len(kept) < len(corpus):
        log.warning(
            "%d of %d calls repeat another word for word, and are left out", len(corpus) - len(kept), len(corpus)
        )
    return list(kept.values())


def _labelling(dialogue: Dialogue) -> tuple[int, int]:
    return sum(said.by_person for said in dialogue.utterances), sum(bool(said.tag) for said in dialogue.utterances)


def warn_of_weaknesses(corpus: Corpus) -> None:
    """Say what will keep the tracker from being trusted, before minutes go into it."""
    labelled = _labelled(corpus)
    calls = Counter(topic for call in labelled for topic in {said.topic for said in call.utterances} if topic)
    reasons = [topic for topic in calls if not is_framing(topic)]
    if len(corpus) < RELIABLE_CALLS:
        log.warning("%d different calls are too few for a tracker to rely on: it needs some hundreds", len(corpus))
    if len(reasons) == 1:
        log.warning("the labels have one topic, %s, so the tracker will give it to every call", reasons[0])
    if (lone := sorted(topic for topic in reasons if calls[topic] == 1)) and len(labelled) < len(corpus):
        log.warning(
            "only one labelled call has %s. The other calls may well have topics that no label names, and those will "
            "be tagged wrongly: `turntrack discover` finds them",
            " or ".join(lone[:5]),
        )


def prepared(corpus: Corpus, dev: Corpus | None, encoder: Encoder | None, seed: int) -> tuple[Corpus, Corpus]:
    """Calls to train on, each turn with a tag, and calls to stop and calibrate by."""
    checked = fair_sample(corpus)
    if dev is None and len(checked) >= min(len(corpus), validation.FEW_AMONG_OTHERS):
        dev = split(checked, DEV_SHARE, seed)[1]  # before the teacher learns from them
        held = set(map(id, dev))
        corpus = [dialogue for dialogue in corpus if id(dialogue) not in held]
    if teacher.needs_teacher(corpus):
        corpus = teacher.taught(corpus, encoder)
    return with_dev(corpus, dev, seed)


def _labelled(corpus: Corpus) -> list[Dialogue]:
    labelled = [dialogue for dialogue in corpus if any(utterance.tag for utterance in dialogue.utterances)]
    if not labelled:
        raise TurntrackError("the dialogues have no tag or topic column: `turntrack learn` finds their topics")
    return labelled


def with_dev(train: Corpus, dev: Corpus | None, seed: int) -> tuple[Corpus, Corpus]:
    labelled = _labelled(train)
    if dev is None:
        # A person's labels are too precious to hold out while there are others.
        others = [dialogue for dialogue in labelled if not any(said.by_person for said in dialogue.utterances)]
        dev = split(others if 2 * len(others) > len(labelled) else labelled, DEV_SHARE, seed)[1]
        held = set(map(id, dev))
        train = [dialogue for dialogue in train if id(dialogue) not in held]
    spelled = {topic.casefold(): topic for said in utterances_of(train) if (topic := said.topic)}
    for said in utterances_of(dev):
        if said.tag and said.topic:
            said.tag = said.tag[:2] + spelled.get(said.topic.casefold(), said.topic)
    if not {said.tag for said in utterances_of(dev)} & set(tags_of(train)):
        raise TurntrackError("the dev dialogues have no tag that the training dialogues have")
    return train, dev


def tags_of(train: Corpus) -> list[str]:
    topics = sorted({said.topic for said in utterances_of(train) if said.topic})
    if not 1 <= len(topics) <= MAX_TOPICS:
        raise TurntrackError(f"the dialogues have {len(topics)} topics, and training takes 1 to {MAX_TOPICS}")
    return ["O", *(f"{prefix}-{topic}" for topic in topics for prefix in "BI")]
