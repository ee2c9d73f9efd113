"""What training and the review share: from a corpus and each signal's examples to detectors that can be served."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from scipy.special import expit

from turntrack.core.errors import TurntrackError
from turntrack.intake.preparation import Preparer
from turntrack.intake.text import without_symbols
from turntrack.models.bundle import Signal, SignalPart
from turntrack.models.encoder import Encoder
from turntrack.models.preparation import Preparation
from turntrack_training.chain import Array
from turntrack_training.corpus import Corpus, Utterance, utterances_of
from turntrack_training.encoder.choice import encoder_for, is_english
from turntrack_training.signals.features import SUREST, Features, Head
from turntrack_training.signals.file import LEAST_EXAMPLES, Taught
from turntrack_training.signals.head import Examples, corrected, fit, spread
from turntrack_training.signals.likeness import Turns
from turntrack_training.signals.ready import READY_SIGNALS, ready_log_odds, with_ready
from turntrack_training.signals.served import Match, as_served, matches_in

LEAST_TURNS = 10
_EXAMPLE_WEIGHT = 10  # in turns
_INSISTING = 3  # further fits, at most
_RIVAL_EXAMPLES = 5  # a signal's first, which no review changes
_PUNCTUATED_SHARE = 0.1
_PUNCTUATION = re.compile(r"[.,?!。，？！](?!\d)")


class Lessons:
    def __init__(
        self, corpus: Corpus, signals: Mapping[str, Taught], prepare: Preparer, encoder: Encoder | None, seed: int
    ) -> None:
        self.corpus, self._prepare, self._seed = corpus, prepare, seed
        self._is_english = is_english(corpus)
        self._turns = [said for said in utterances_of(corpus) if without_symbols(said.tokens)]
        self._by_speaker: dict[str, list[Utterance]] = {}
        for said in self._turns:
            self._by_speaker.setdefault(said.speaker.casefold(), []).append(said)
        punctuated = sum(bool(_PUNCTUATION.search(said.text)) for said in self._turns)
        self._is_punctuated = punctuated >= _PUNCTUATED_SHARE * len(self._turns)
        self._distinct: dict[str | None, Turns] = {}
        self._prepared: dict[str, str] = {}
        self._heads: dict[str, tuple[Taught, Head | None]] = {}  # each signal's latest
        for name, taught in signals.items():
            self._require_ready(name, taught)
            self._require_turns(name, taught)
        self._rivals = {
            name: (self.speaker(taught), self.as_turns(taught.examples[:_RIVAL_EXAMPLES]))
            for name, taught in signals.items()
            if not taught.extends  # a turn may be upset, and be about anything as well
        }
        given = [text for taught in signals.values() for text in self.as_turns(taught.examples + taught.unlike)]
        self._features = Features(corpus, given, encoder)
        self._nonsense = self._features.nonsense(seed)

    @classmethod
    def taught_by(
        cls,
        encoder: str | Encoder | None,
        corpus: Corpus,
        signals: Mapping[str, Taught],
        prepare: Preparer | None,
        seed: int = 0,
    ) -> Self:
        """`encoder` is as for `encoder_for`."""
        prepare = prepare or corpus[0].preparation.preparer()
        return cls(corpus, signals, prepare, encoder_for(corpus, encoder, seed), seed)

    def speaker(self, taught: Taught) -> str | None:
        return taught.speaker and self._prepare.role(taught.speaker)

    def turns_for(self, taught: Taught) -> list[Utterance]:
        """Those that could have the signal."""
        speaker = self.speaker(taught)
        return self._turns if speaker is None else self._by_speaker.get(speaker.casefold(), [])

    def share_of_turns(self, taught: Taught, count: int) -> float:
        """Rounded as the signals file keeps it."""
        return min(1.0, float(f"{count / len(self.turns_for(taught)):.4g}"))

    def _require_turns(self, name: str, taught: Taught) -> None:
        if (count := len(self.turns_for(taught))) >= LEAST_TURNS:
            return
        problem = f"signal {name} is learned from your calls' turns, and needs {LEAST_TURNS}. They have {count}"
        if taught.speaker:
            speakers = ", ".join(speaker for speaker, _ in Counter(s.speaker for s in self._turns).most_common(5))
            problem += f" by {taught.speaker!r}, and their speakers are {speakers}: mend the signal's speaker, "
            problem += "or give the roles with --speaker"
        raise TurntrackError(problem)

    def as_turns(self, texts: Iterable[str]) -> list[str]:
        """Examples as the calls would have them: masked, and without punctuation if that is how they came."""
        return [self._prepared.get(text) or self._prepared.setdefault(text, self._as_turn(text)) for text in texts]

    def _as_turn(self, text: str) -> str:
        return self._prepare("", text if self._is_punctuated else _PUNCTUATION.sub("", text))[1]

    def _require_ready(self, name: str, taught: Taught) -> None:
        if taught.extends and name not in READY_SIGNALS:
            raise TurntrackError(f"signal {name} has extends = true, but is none of {', '.join(READY_SIGNALS)}")
        if taught.extends and not self._is_english and len(taught.examples) < LEAST_EXAMPLES:
            raise TurntrackError(
                f"signal {name} extends a ready signal, and those are for English calls only: give it five examples"
            )

    def _extends(self, taught: Taught) -> bool:
        return taught.extends and self._is_english

    def _distinct_turns(self, taught: Taught) -> Turns:
        speaker = self.speaker(taught)
        if speaker not in self._distinct:
            self._distinct[speaker] = Turns([said.text for said in self.turns_for(taught)], self._features, self._seed)
        return self._distinct[speaker]

    def log_odds(self, taught: Taught, name: str) -> tuple[list[str], Array, Array]:
        """The speaker's distinct turns, how often each is said, and its log odds. Zero or more is a match."""
        turns, head = self._distinct_turns(taught), self._head(taught, name)
        log_odds = self._start(taught, name, turns.texts)
        return turns.texts, turns.counts, log_odds + head.log_odds(turns.rows) if head else log_odds

    def judge(self, taught: Taught, name: str, texts: Iterable[str]) -> Array:
        """[text]: the log odds of any texts, which need not be prepared."""
        prepared, head = self.as_turns(texts), self._head(taught, name)
        log_odds = self._start(taught, name, prepared)
        return log_odds + head.log_odds(self._features.of(prepared)) if head else log_odds

    def matches(self, taught: Taught, name: str) -> list[Match]:
        """The turns that have the signal, as it would be served."""
        return matches_in(self.corpus, as_served(*self.detectors({name: taught})))[name]

    def detectors(self, signals: Mapping[str, Taught]) -> tuple[SignalPart, dict[str, bytes]]:
        """The manifest's entry and the bundle's files, for these signals and any ready ones that they leave."""
        heads = {name: head for name, taught in signals.items() if (head := self._head(taught, name))}
        listed = [
            Signal(name=name, speaker=self.speaker(signals[name]), ready=self._extends(signals[name]))
            for name in heads | dict(signals)  # those with a head come first
        ]
        extended = [name if self._extends(signals[name]) else None for name in heads]
        part = SignalPart(signals=listed, preparation=Preparation(**self._prepare.settings))
        files = self._features.export(list(heads.values()), extended) if heads else {}
        return with_ready(part, files) if self._is_english else (part, files)

    def _start(self, taught: Taught, name: str, texts: Sequence[str]) -> Array:
        """The log odds to which a head adds."""
        return ready_log_odds(name, texts).clip(-SUREST, SUREST) if self._extends(taught) else np.zeros(len(texts))

    def _head(self, taught: Taught, name: str) -> Head | None:
        """None for a ready signal that already agrees with all the examples."""
        latest = self._heads.get(name)
        if latest is None or latest[0] != taught:
            self._heads[name] = latest = taught.model_copy(deep=True), self._fitted(taught, name)
        return latest[1]

    def _fitted(self, taught: Taught, name: str) -> Head | None:
        alike, unlike = (list(dict.fromkeys(self.as_turns(texts))) for texts in (taught.examples, taught.unlike))
        given, answers = alike + unlike, np.repeat([1.0, 0.0], [len(alike), len(unlike)])
        if self._extends(taught) and ((self._start(taught, name, given) >= 0) == answers).all():
            return None
        turns, none, start = self._distinct_turns(taught), np.zeros(len(self._nonsense.vectors)), None
        if self._extends(taught):
            start = np.r_[self._start(taught, name, given + turns.texts), none - SUREST]
            chances = corrected(turns, expit(start[len(given) : -len(none)]), given, answers)
        else:
            speaker = self.speaker(taught)
            rivals = [texts for other, (by, texts) in self._rivals.items() if other != name and by == speaker]
            chances = spread(turns, Examples(alike, unlike, rivals))
        answered = dict(zip(given, answers, strict=True))
        chances = np.r_[answers, list(map(answered.get, turns.texts, chances)), none]
        rows = self._features.of(given, examples=True).then(turns.rows).then(self._nonsense)
        weights = np.r_[np.full(len(given), _EXAMPLE_WEIGHT), 1 + np.log(turns.counts), none + 1]
        head = fit(rows, chances, weights, start)
        for _ in range(0 if start is None else _INSISTING):  # an example must win, however sure the detector was
            if not (wrong := ((start + head.log_odds(rows))[: len(given)] >= 0) != answers).any():
                break
            weights[np.flatnonzero(wrong)] *= 3
            head = fit(rows, chances, weights, start)
        return head
