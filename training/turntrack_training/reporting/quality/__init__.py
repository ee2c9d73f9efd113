"""How the calls went: the scorecard of rules and signals, and what goes with a bad outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from turntrack.alerts.rules import read_rules
from turntrack.core.errors import TurntrackError
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import Manifest
from turntrack_training.corpus import Corpus
from turntrack_training.reporting.quality.outcomes import Outcome, read_outcome


@dataclass(frozen=True)
class Criteria:
    """What the calls are judged by. `prepare` is how they were prepared, for the speakers that rules name."""

    rules: Path | None = None
    outcome: str | None = None
    bad_outcomes: Sequence[str] = ()
    prepare: Preparer | None = None

    @classmethod
    def of(
        cls, rules: Path | str | None, outcome: str | None, bad: Sequence[str], prepare: Preparer | None
    ) -> "Criteria":
        if bad and not outcome:
            raise TurntrackError("--bad-outcome goes with --outcome")
        return cls(Path(rules) if rules else None, outcome, [bad] if isinstance(bad, str) else bad, prepare)

    def columns(self, by: Sequence[str]) -> list[str]:
        """All that the report needs in `meta`."""
        return [*by, self.outcome] if self.outcome else [*by]

    def check_rules(self, manifest: Manifest | None) -> None:
        if self.rules:
            read_rules(self.rules, manifest)

    def outcome_of(self, corpus: Corpus) -> Outcome | None:
        spoken = [dialogue for dialogue in corpus if dialogue.utterances]
        return read_outcome(spoken, self.outcome, self.bad_outcomes) if self.outcome else None
