"""The masking and the speakers' roles that a model was trained with. A bundle keeps them, and serves with them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from turntrack.intake.preparation import Preparer
from turntrack.intake.privacy.cues import Cues


class Preparation(BaseModel):
    """The arguments of a `Preparer`."""

    privacy: str = "default"
    masks: list[str] = []
    cues: dict[str, Any] = {}
    speakers: dict[str, str] = {}

    def joined(self, other: "Preparation") -> "Preparation":
        """It hides all that either hides. Where they give one speaker two roles, `other` decides."""
        privacy = other.privacy if self.privacy == "default" else self.privacy
        return Preparation(**_merged(self.model_dump(), other.model_dump()) | {"privacy": privacy})

    def preparer(
        self,
        speakers: Mapping[str, str] | None = None,
        masks: Iterable[str] = (),
        privacy: str | None = None,
        cues: Path | None = None,
    ) -> Preparer:
        """Patterns, cues and speakers are added to these, so that giving one never uncovers what another hid."""
        given = Preparation(masks=list(masks), cues=Cues(cues).content if cues else {}, speakers=dict(speakers or {}))
        both = self.joined(given)
        return Preparer(both.speakers, both.masks, privacy or self.privacy, both.cues)


def _merged(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _merged(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        return list(dict.fromkeys(first + second))
    return second
