"""What a rule listens for: a topic, a state, phrases or a signal, and from whom."""

from functools import cached_property
from typing import Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, model_validator

from turntrack.alerts.speech import PhraseList, RulePhrase, matches
from turntrack.core.session import Turn

ANY = "*"
CONFIDENCE = 0.9


class Listener(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, allow_inf_nan=False, defer_build=True)

    speaker: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise ValueError('write it as { phrases = ["..."] }, or likewise with a topic, state or signal')
        if unknown := [key for key in given if key not in cls.model_fields]:
            raise ValueError(f"there is no key {unknown[0]!r}: the keys are {', '.join(sorted(cls.model_fields))}")
        return given

    def hears(self, speaker: str) -> bool:
        return self.speaker is None or self.speaker == speaker.casefold()

    def phrase_in(self, turn: Turn) -> str | None:
        """Which of its phrases the turn says."""
        return None


class Subject(Listener):
    @model_validator(mode="after")
    def _is_one(self) -> Self:
        options = [name for name in ("topic", "state", "phrases", "signal") if name in type(self).model_fields]
        if sum(getattr(self, name) not in (None, []) for name in options) != 1:
            raise ValueError(f"give exactly one of {', '.join(options)}")
        return self


class Placed(Subject):
    """A topic or a state."""

    topic: str | None = None
    state: str | int | None = None
    confidence: float = Field(CONFIDENCE, ge=0, lt=1)

    @model_validator(mode="after")
    def _is_sure_of_a_topic(self) -> Self:
        if self.topic is None and "confidence" in self.model_fields_set:
            raise ValueError("confidence goes with a topic")
        return self

    def place(self, turn: Turn) -> str | None:
        """The turn's live topic or state, if it is the one that the rule names."""
        if self.topic is not None:
            return turn.topic if self.names(turn.topic) else None
        return str(turn.state) if self.state in (ANY, turn.state, turn.state_name) else None

    def names(self, topic: str | None) -> bool:
        return bool(topic) and self.topic in (ANY, topic)

    def counts_as(self, turn: Turn, place: int) -> str | None:
        """The settled topic at a place of `turn.recent`.

        It is "" if that turn has none or an unfamiliar one, and None if the turn does not count.
        """
        recent = turn.recent
        assert recent
        if self.speaker:
            back = len(recent.tags) - 1 - place
            if not self.hears(turn.earlier[-back][0] if back else turn.speaker):
                return None
        if self.confidence and recent.unfamiliar and not recent.is_familiar(place):
            return ""
        return recent.topics[place] if recent.likelihoods[place] >= self.confidence else None

    def first_place(self, turn: Turn) -> int | None:
        """The first place of `turn.recent` that counts, and has the topic."""
        assert turn.recent
        topics = turn.recent.topics
        if self.topic not in topics and self.topic != ANY:
            return None
        return next((place for place in range(len(topics)) if self.names(self.counts_as(turn, place))), None)


class Phrased(Subject):
    """Something that a turn says, in so many words or by its meaning."""

    phrases: list[str] = []
    signal: str | None = None
    unless: list[str] = []

    @cached_property
    def compiled(self) -> tuple[PhraseList, PhraseList]:
        return PhraseList(map(RulePhrase, self.phrases)), PhraseList(map(RulePhrase, self.unless))

    @model_validator(mode="after")
    def _can_be_said(self) -> Self:
        phrases, excuses = self.compiled
        if excuses.phrases and not (phrases.phrases or self.signal):
            raise ValueError("unless goes with phrases or a signal")
        return self

    def phrase_in(self, turn: Turn) -> str | None:
        if not (self.phrases and self.hears(turn.speaker)):
            return None
        return next((phrase for phrase, _ in matches(turn, *self.compiled)), None)

    def said(self, turn: Turn) -> bool:
        if self.signal is None:
            return self.phrase_in(turn) is not None
        has_signal = self.signal in (turn.signals or ()) and self.hears(turn.speaker)
        return has_signal and not (self.unless and any(matches(turn, self.compiled[1])))


class Sighting(msgspec.Struct, array_like=True, gc=False):
    turn: int
    is_final: bool = True  # a later turn may take back the topic of a recent one


class Moment(Placed, Phrased):
    """A point in a call: the first turn that has any one kind of subject."""

    def sighting(self, turn: Turn, earlier: Sighting | None = None) -> Sighting | None:
        """The `earlier` one if that is final. Else at this turn, or at a recent one whose topic this has made clear."""
        if earlier and earlier.is_final:
            return earlier
        if self.topic is not None:
            assert turn.recent
            if (place := self.first_place(turn)) is None:
                return None
            return Sighting(turn.number + 1 - len(turn.recent.tags) + place, place < turn.recent.final)
        is_here = self.said(turn) if self.state is None else self.hears(turn.speaker) and self.place(turn) is not None
        return Sighting(turn.number) if is_here else None

    def is_said_after(self, other: "Moment", turn: Turn) -> bool:
        """For a turn that has both. Only phrases have a place within a turn."""
        if not (self.phrases and other.phrases):
            return False
        own, others = (min(end for _, end in matches(turn, *moment.compiled)) for moment in (self, other))
        return own > others
