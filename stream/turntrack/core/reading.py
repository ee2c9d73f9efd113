"""The settled reading of a call: its tags once later turns have corrected them."""

from collections.abc import Iterable

from turntrack.core.updates import Summary, TopicUpdate

HORIZON = 8  # a turn is final once so many have followed it
UNFAMILIAR_FROM = 0.5
FITS_FROM = 0.5
FRAMING_TOPICS = ("OPEN", "CLOSE")  # every call has them, so they are no reason for calling


def revise(tags: dict[int, str], update: TopicUpdate | Summary) -> None:
    """Apply a call's next update to its tags, which are by turn."""
    if isinstance(update, TopicUpdate):
        tags[update.turn] = update.tag
    for revision in update.revised or ():
        tags[revision.turn] = revision.tag


def settled_tags(updates: Iterable[object]) -> list[str]:
    """The tags of one call, from its updates in order."""
    tags: dict[int, str] = {}
    for update in updates:
        if isinstance(update, TopicUpdate | Summary):
            revise(tags, update)
    return [tags[turn] for turn in sorted(tags)]


def is_framing(topic: str) -> bool:
    return topic.upper() in FRAMING_TOPICS


def is_reason(topic: str) -> bool:
    """Whether it is a reason for calling. The empty topic stands for the tag O."""
    return bool(topic) and not is_framing(topic)


def fits(fit: float | None) -> bool:
    """Whether a turn's state's name may be shown as a fact. A model that cannot tell is taken at its word."""
    return fit is None or fit >= FITS_FROM


def is_unfamiliar(chance: float | None) -> bool:
    return chance is not None and chance >= UNFAMILIAR_FROM
