"""The options that say how an utterance is prepared."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from turntrack.cli.options.groups import listed, pairs, repeated, under
from turntrack.intake.preparation import Preparer

_option = under("Speakers and masking")
_AUTO = "auto"
_SPEAKER_HELP = f"A further name for a role; or, for files, `{_AUTO}` to tell the roles in each call by what is said."


@dataclass
class Preparing:
    speaker: Annotated[list[str] | None, repeated("speaker", "NAME=ROLE", _SPEAKER_HELP, _option)] = None
    mask: Annotated[list[str] | None, repeated("mask", "REGEX", "A further pattern to hide.", _option)] = None
    privacy: Annotated[str, _option(envvar="TURNTRACK_PRIVACY", help="What to hide: default or strict.")] = "default"
    cues: Annotated[
        Path | None, _option(envvar="TURNTRACK_CUES", metavar="FILE", help="Further words that announce a secret.")
    ] = None

    @property
    def speakers(self) -> dict[str, str]:
        return pairs((item for item in self._speaker_items if item.lower() != _AUTO), "--speaker")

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
        return Preparer(self.speakers, self.masks, self.privacy, self.cues)
