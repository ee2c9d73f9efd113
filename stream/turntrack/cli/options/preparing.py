"""The options that say how an utterance is prepared."""

from dataclasses import dataclass
from typing import Annotated

from turntrack.cli.options.groups import listed, pairs, repeated
from turntrack.intake.preparation import Preparer


@dataclass
class Preparing:
    speaker: Annotated[list[str] | None, repeated("speaker", "NAME=ROLE", "A further name for a role.")] = None
    mask: Annotated[list[str] | None, repeated("mask", "REGEX", "A further pattern to hide.")] = None

    @property
    def speakers(self) -> dict[str, str]:
        return pairs(listed(self.speaker, "TURNTRACK_SPEAKERS"), "--speaker")

    @property
    def masks(self) -> list[str]:
        return listed(self.mask, "TURNTRACK_MASKS")

    def preparer(self) -> Preparer:
        return Preparer(self.speakers, self.masks)
