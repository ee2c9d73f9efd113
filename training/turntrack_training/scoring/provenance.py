"""Which calls' labels a bundle has learned from, so that no score counts them as unseen."""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b

from turntrack.models.bundle import Bundle
from turntrack_training.corpus import Corpus, Dialogue
from turntrack_training.scoring.evidence import is_checked

_PERSONS, _OTHERS = "learned-from.json", "trained-on.json"


def digest(dialogue: Dialogue) -> str:
    """Of the call's words, so that it is known again under another id."""
    wording = "\n".join(" ".join(utterance.tokens) for utterance in dialogue.utterances)
    return blake2b(wording.encode(errors="replace"), digest_size=6).hexdigest()


def provenance_files(train: Corpus, cross_validated: Mapping[str, Sequence[str]]) -> dict[str, bytes]:
    """The calls that a person labelled, each with its cross-validated tags or null; and a list of the other calls."""
    persons, others = {}, []
    for dialogue in train:
        call = digest(dialogue)
        if any(said.by_person for said in dialogue.utterances):
            persons[call] = cross_validated.get(call)
        else:
            others.append(call)
    records = {_PERSONS: persons, _OTHERS: others}
    return {role: json.dumps(calls, separators=(",", ":")).encode() for role, calls in records.items()}


class Provenance:
    def __init__(self, bundle: Bundle) -> None:
        part = bundle.topic_part()
        self.is_recorded = _PERSONS in part.files  # older bundles lack one file, or both
        records = {role: json.loads(bundle.read(part, role)) for role in (_PERSONS, _OTHERS) if role in part.files}
        self._calls: dict[str, list[str] | None] = records.get(_PERSONS, {})
        self._trained = {*self._calls, *records.get(_OTHERS, ())}

    def has_learned(self, dialogue: Dialogue) -> bool:
        """Whether training saw the labels that the call has. A person's are new if it saw only a machine's."""
        return digest(dialogue) in (self._calls if is_checked(dialogue) else self._trained)

    def unseen_tags(self, dialogue: Dialogue, tags: list[str]) -> list[str] | None:
        """Settled tags that may fairly be set against a person's.

        They are the bundle's own `tags` if it did not learn from the call, and else those that cross-validation gave
        it. Without either there are none.
        """
        return self._calls.get(digest(dialogue), tags)
