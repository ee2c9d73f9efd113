"""The options that say how an utterance is prepared."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from turntrack.cli.options.groups import listed, pairs, repeated, under
from turntrack.intake.preparation import Preparer
from turntrack.models.bundle import preparation_in
from turntrack.models.preparation import Preparation

_option = under("Speakers and masking")
_AUTO = "auto"
_SPEAKER_HELP = f"A further name for a role; or, for files, `{_AUTO}` to tell the roles in each call by what is said."


@dataclass
class Preparing:
    speaker: Annotated[list[str] | None, repeated("speaker", "NAME=ROLE", _SPEAKER_HELP, _option)] = None
    mask: Annotated[list[str] | None, repeated("mask", "REGEX", "A further pattern to hide.", _option)] = None
    privacy: Annotated[
        str | None, _option(envvar="TURNTRACK_PRIVACY", help="What to hide: default or strict. [default: the bundle's]")
    ] = None
    cues: Annotated[
        Path | None, _option(envvar="TURNTRACK_CUES", metavar="FILE", help="Further words that announce a secret.")
    ] = None

    def __post_init__(self) -> None:
        self._inherited = Preparation()

    def inherit(self, bundle: Path | None) -> None:
        """Start from the settings that the bundle in this folder was trained with, if there is one."""
        self._inherited = preparation_in(bundle)

    @property
    def speakers(self) -> dict[str, str]:
        given = pairs((item for item in self._speaker_items if item.lower() != _AUTO), "--speaker")
        return self._inherited.speakers | given

    @property
    def auto_roles(self) -> bool:
        return _AUTO in map(str.lower, self._speaker_items)

    @property
    def _speaker_items(self) -> list[str]:
        return listed(self.speaker, "TURNTRACK_SPEAKERS")

    @property
    def masks(self) -> list[str]:
        return listed(self.mask, "TURNTRACK_MASKS")

    def preparer(self) -> Preparer:
        return self._inherited.preparer(self.speakers, self.masks, self.privacy, self.cues)
