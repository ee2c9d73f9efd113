"""Which calls' labels a bundle has learned from, so that no score counts them as unseen."""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b

from turntrack.models.bundle import Bundle
from turntrack_training.corpus import Corpus, Dialogue

ROLE = "learned-from.json"


def digest(dialogue: Dialogue) -> str:
    """Of the call's words, so that it is known again under another id."""
    wording = "\n".join(" ".join(utterance.tokens) for utterance in dialogue.utterances)
    return blake2b(wording.encode(errors="replace"), digest_size=6).hexdigest()


def provenance_file(learned_from: Corpus, cross_validated: Mapping[str, Sequence[str]]) -> bytes:
    """For each call that a person labelled: its tags from a model that did not see those labels, or null."""
    digests = [digest(dialogue) for dialogue in learned_from if any(said.by_person for said in dialogue.utterances)]
    record = {call: cross_validated.get(call) for call in digests}
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode()


class Provenance:
    def __init__(self, bundle: Bundle) -> None:
        part = bundle.topic_part()
        self.is_recorded = ROLE in part.files  # a bundle of the first release does not say
        self._calls: dict[str, list[str] | None] = json.loads(bundle.read(part, ROLE)) if self.is_recorded else {}

    def has_learned(self, dialogue: Dialogue) -> bool:
        """Whether training saw a person's labels for this call."""
        return digest(dialogue) in self._calls

    def unseen_tags(self, dialogue: Dialogue, tags: list[str]) -> list[str] | None:
        """Settled tags that may fairly be set against a person's.

        They are the bundle's own `tags` if it did not learn from the call, and else those that cross-validation gave
        it. Without either there are none.
        """
        return self._calls.get(digest(dialogue), tags)
