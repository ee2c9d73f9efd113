"""The shapes of JSON records that hold a whole call. To read another, add a line to `SHAPES`."""

from collections.abc import Callable
from typing import Any, NamedTuple

from turntrack.files.entries import TimeUnit
from turntrack.intake.feeds import Fields, value_at


def _amazon_speakers(record: Fields, turns: list[Fields]) -> None:
    """Contact Lens keeps the roles in a list of its own."""
    roles = {party.get("ParticipantId"): party.get("ParticipantRole") for party in record.get("Participants") or ()}
    for turn in turns:
        if party := turn.get("ParticipantId"):
            turn["speaker"] = turn.get("ParticipantRole") or roles.get(party) or party


def _deepgram_speakers(_: Fields, turns: list[Fields]) -> None:
    """Each channel counts its speakers from 0, so where there are several channels, they are the speakers."""
    has_channels = len({turn.get("channel") for turn in turns}) > 1
    for turn in turns:
        if has_channels or turn.get("speaker") is None:
            turn["speaker"] = turn.get("channel")


class Shape(NamedTuple):
    """A turn's speaker, text and start are found by their usual names, as a table's columns are."""

    turns: str  # the path to the list of turns
    sign: str | None = None  # a further path that must be there
    unit: TimeUnit | None = None  # of a turn's start
    call: str | None = None  # the path to the call's id, if the usual names do not find it
    set_speakers: Callable[[Fields, list[Fields]], None] | None = None


SHAPES = (
    # Transcribe Call Analytics and Contact Lens
    Shape("Transcript", call="CustomerMetadata.ContactId", set_speakers=_amazon_speakers),
    Shape("results.utterances", unit=TimeUnit.s, set_speakers=_deepgram_speakers),  # Deepgram
    Shape("utterances", sign="status", unit=TimeUnit.ms),  # AssemblyAI
    Shape("segments", sign="language", unit=TimeUnit.s),  # WhisperX
    Shape("messages"),  # chat completions
    Shape("conversations"),  # ShareGPT
    *map(Shape, ("utterances", "segments", "turns", "transcript", "conversation", "dialogue")),
)


def why_no_turns(record: Fields) -> str | None:
    """What to do about a service's result for which no turns were asked."""
    if value_at(record, "results.channels"):
        return "the Deepgram result has no utterances: ask for it with utterances=true and diarize=true"
    if "utterances" in record and "status" in record:
        return "the AssemblyAI result has no utterances: ask for it with speaker_labels"
    return None


def unwrapped(record: Fields) -> list[Any]:
    """The calls of an export such as `{"data": [{"messages": ...}, ...]}`, or none."""
    lists = (value for value in record.values() if isinstance(value, list) and value)
    return next((calls for calls in lists if isinstance(calls[0], dict) and shape_of(calls[0])), [])


def shape_of(record: Fields) -> Shape | None:
    for shape in SHAPES:
        if isinstance(value_at(record, shape.turns), list) and (not shape.sign or shape.sign in record):
            return shape
    return None
